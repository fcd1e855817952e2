/* The one interface to every file format. A format is a tp_format and a row in format.c.
 *
 * Errors give the cause; the caller adds the file's name. */
#ifndef TP_FORMATS_FORMAT_H
#define TP_FORMATS_FORMAT_H

#include "base/input.h"
#include "base/layout.h"
#include "base/observer.h"
#include "base/output.h"
#include "base/yuv.h"
#include "formats/metadata.h"

typedef struct tp_format tp_format;

typedef struct tp_reader {
    /* Set by the caller. */
    const char *name; /* for warnings */
    tp_observer *observer;
    int threads;          /* opening lowers it to how many may call at once */
    size_t band_bytes;    /* a good size for a buffer of rows */
    uint64_t whole_limit; /* bytes, for an image that cannot be streamed */
    bool raw;             /* samples of an odd depth keep their counts, and are not scaled up */

    /* Set by opening. */
    const tp_format *format;
    struct tp_reel *reel;
    tp_input *input; /* the reel's */
    tp_layout layout;
    tp_yuv yuv;
    tp_metadata metadata;
    int band_rows, parts; /* it is read in bands of so many rows, each in so many calls */
    bool concurrent;      /* calls may come in any order, from `threads` threads */
    bool records_spans;   /* it has threads of its own, so the time of a call is not all work */
    int orientation;      /* as in TIFF; from 2, tp_reader_read turns the image upright */
    void *state;
    struct tp_reading *reading;

    /* Set by reading the last row: metadata that follows the pixels in a pipe. */
    tp_metadata trailer;
} tp_reader;

/* A band's rows touch. A call fills one part of them: a tile's columns, or everything. */
typedef struct tp_piece {
    uint8_t *pixels;
    int y, rows, part, thread;
} tp_piece;

typedef struct tp_writer {
    /* Set by the caller. */
    const tp_format *format;
    tp_output *output;
    tp_layout layout;
    tp_yuv yuv;
    int compression, quality; /* as in tp_options */
    int band_rows;            /* a wish, which opening may change */
    uint64_t whole_limit;     /* bytes, for a format that is encoded whole */

    struct tp_reel_writer *reel; /* if it is one of its frames; `output` is then the reel's */
    int part_width;              /* of a tile; opening leaves it as the image's otherwise */
    tp_text dropped;             /* names of what the file could not hold */
    void *state;
} tp_writer;

/* Pixels on their way to a file: the columns from `x` of whole rows that touch. */
typedef struct tp_band {
    int x, y, width, rows;
    const uint8_t *pixels; /* at column 0 */
    const uint8_t *above;  /* row y - 1; NULL at the top */
} tp_band;

/* What a format can hold: a bit for each tp_item_kind, and these. */
enum {
    TP_HOLDS_RESOLUTION = 1 << TP_ITEM_KINDS,
    TP_HOLDS_NODATA = 2 << TP_ITEM_KINDS,
    TP_HOLDS_BANDS = 4 << TP_ITEM_KINDS,
    TP_HOLDS_COMMON = 1 << TP_ITEM_PROFILE | 1 << TP_ITEM_EXIF | 1 << TP_ITEM_XMP |
                      1 << TP_ITEM_TEXT | TP_HOLDS_RESOLUTION
};

#define TP_ANY_CHANNELS (1 << 1 | 1 << 2 | 1 << 3 | 1 << 4)

struct tp_format {
    const char *name;
    const char *extensions[5];
    unsigned depths, channels, holds; /* that it can write, as bits */
    bool holds_frames;                /* it can write more than one */
    bool is_video;
    const struct tp_reel_format *reel;
    bool (*recognise)(const uint8_t *start, size_t size);

    /* Opening reads only the header. The call that reads the last row also checks the rest of the
     * file. Closing is safe after any failure; NULL frees the state. */
    bool (*open_reader)(tp_reader *reader, tp_error *error);
    bool (*read)(tp_reader *reader, const tp_piece *piece, tp_error *error);
    void (*close_reader)(tp_reader *reader);

    /* Each thread has its own encoder. It encodes a band into it while others do theirs, and
     * appends it when the bands before are in the file. A format that does all its work in
     * `append` has no encoders. */
    bool (*open_writer)(tp_writer *writer, const tp_metadata *metadata, tp_error *error);
    void *(*create_encoder)(const tp_writer *writer, tp_error *error);
    bool (*encode)(const tp_writer *writer, void *encoder, const tp_band *band, tp_error *error);
    bool (*append)(tp_writer *writer, void *encoder, const tp_band *band, tp_error *error);
    void (*destroy_encoder)(void *encoder);
    bool (*finish)(tp_writer *writer, const tp_metadata *trailer, tp_error *error);
    void (*close_writer)(tp_writer *writer); /* NULL frees the state */
};

/* Tells the format by content. Fails, naming it, for a known format that is not read. */
const tp_format *tp_format_of_input(tp_input *input, tp_error *error);

/* The format that `name` (if not NULL) or else the path's extension asks for. A stream with
 * neither gets `fallback`, or PNG or Y4M if that cannot be written. */
const tp_format *tp_format_for_output(const char *name, const char *path, const tp_format *fallback,
                                      tp_error *error);

/* Opens the first frame of anything but a video. Close the reader even if this fails. */
bool tp_reader_open(tp_reader *reader, const char *path, tp_error *error);
bool tp_reader_read(tp_reader *reader, const tp_piece *piece, tp_error *error);
tp_metadata *tp_reader_trailer(tp_reader *reader);
bool tp_reader_read_whole(tp_reader *reader, uint8_t *pixels, tp_error *error);
void tp_reader_close(tp_reader *reader);

/* For an image that takes `bytes` because it is `why`: "interlaced". */
bool tp_reader_may_hold(const tp_reader *reader, uint64_t bytes, const char *why, tp_error *error);
uint8_t *tp_reader_alloc_whole(const tp_reader *reader, const char *why, tp_error *error);

/* Explains a file that ran out, or could not be read, with `rows` rows complete. Is false. */
bool tp_reader_fail_short(const tp_reader *reader, int rows, tp_error *error);

/* Both take out of `metadata` what the format cannot hold, and name it in `dropped`. */
bool tp_writer_open(tp_writer *writer, tp_metadata *metadata, tp_error *error);
bool tp_writer_finish(tp_writer *writer, tp_metadata *trailer, tp_error *error);
void tp_writer_close(tp_writer *writer);

#endif
