/* The one interface to every file format. A format is a tp_format and a row in format.c.
 *
 * Errors give the cause; the caller adds the file's name. */
#ifndef TP_FORMATS_FORMAT_H
#define TP_FORMATS_FORMAT_H

#include "base/input.h"
#include "base/layout.h"
#include "base/observer.h"
#include "base/output.h"
#include "formats/metadata.h"

typedef struct tp_format tp_format;

typedef struct tp_reader {
    /* Set by the caller. */
    const char *name; /* for warnings */
    tp_observer *observer;
    int threads;
    size_t band_bytes;    /* a good size for a buffer of rows */
    uint64_t whole_limit; /* bytes, for an image that cannot be streamed */

    /* Set by opening. */
    const tp_format *format;
    tp_input *input;
    tp_layout layout;
    tp_metadata metadata;
    bool records_spans; /* it has threads of its own, so the time of a call is not all work */
    void *state;

    /* Set by reading the last row: the metadata that follows the pixels. */
    tp_metadata trailer;
} tp_reader;

typedef struct tp_writer {
    /* Set by the caller. */
    const tp_format *format;
    tp_output *output;
    tp_layout layout;
    int compression; /* as in tp_options */
    int band_rows;   /* a wish, which opening may change */

    void *state;
} tp_writer;

/* Whole rows on their way to a file. */
typedef struct tp_band {
    int y, rows;
    const uint8_t *pixels;
    const uint8_t *above; /* row y - 1; NULL at the top */
} tp_band;

struct tp_format {
    const char *name;
    const char *extensions[4];
    unsigned depths; /* that it can write: a bit for each tp_depth */
    bool (*recognise)(const uint8_t *start, size_t size);

    /* Opening reads only the header. Rows then come in order, touching; the call that reads the
     * last one also checks the rest of the file. Closing is safe after any failure. */
    bool (*open_reader)(tp_reader *reader, tp_error *error);
    bool (*read_rows)(tp_reader *reader, uint8_t *pixels, int y, int rows, tp_error *error);
    void (*close_reader)(tp_reader *reader);

    /* Each thread has its own encoder. It encodes a band into it while others do theirs, and
     * appends it when the bands above are in the file. */
    bool (*open_writer)(tp_writer *writer, const tp_metadata *metadata, tp_error *error);
    void *(*create_encoder)(const tp_writer *writer, tp_error *error);
    bool (*encode)(const tp_writer *writer, void *encoder, const tp_band *band, tp_error *error);
    bool (*append)(tp_writer *writer, void *encoder, const tp_band *band, tp_error *error);
    void (*destroy_encoder)(void *encoder);
    bool (*finish)(tp_writer *writer, const tp_metadata *trailer, tp_error *error);
    void (*close_writer)(tp_writer *writer);
};

/* Tells the format by content. Close the reader even if this fails. */
bool tp_reader_open(tp_reader *reader, const char *path, tp_error *error);
void tp_reader_close(tp_reader *reader);

/* For a format that has to hold the whole image, because it is `why`: "interlaced". */
uint8_t *tp_reader_alloc_whole(const tp_reader *reader, const char *why, tp_error *error);

/* The format that `name` (if not NULL) or else the path's extension asks for. A stream with
 * neither gets `fallback`. */
const tp_format *tp_format_for_output(const char *name, const char *path, const tp_format *fallback,
                                      tp_error *error);

#endif
