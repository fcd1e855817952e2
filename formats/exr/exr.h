/* OpenEXR. The header is read and written here, so that attributes of any type pass as they are.
 * The OpenEXR library finds the chunks and undoes their compression.
 *
 *   exr_header.c     the attributes
 *   exr_channels.c   which of the file's channels are colour, alpha and bands
 *   exr_lines.c      between the file's planes and pixels
 *   exr_zip.c        the commonest compression, by faster code than the library's
 *   exr_library.c    all that calls the library
 *   exr_read.c, exr_write.c
 */
#ifndef TP_FORMATS_EXR_EXR_H
#define TP_FORMATS_EXR_EXR_H

#include "formats/common/format.h"
#include "formats/deflate/deflate.h"
#include "formats/deflate/inflate.h"

#define TP_EXR_MAGIC "v/1\1"

extern const tp_format tp_exr_format;

/* These are the file's own codes. */
typedef enum tp_exr_compression {
    TP_EXR_NONE,
    TP_EXR_RLE,
    TP_EXR_ZIPS,
    TP_EXR_ZIP,
    TP_EXR_PIZ, /* the last that loses nothing */
    TP_EXR_PXR24,
    TP_EXR_B44,
    TP_EXR_B44A,
    TP_EXR_DWAA,
    TP_EXR_DWAB
} tp_exr_compression;

typedef enum tp_exr_type {
    TP_EXR_UINT,
    TP_EXR_HALF,
    TP_EXR_FLOAT
} tp_exr_type;

enum {
    TP_EXR_TILED = 0x200,
    TP_EXR_LONG_NAMES = 0x400,
    TP_EXR_DEEP = 0x800,
    TP_EXR_MULTIPART = 0x1000
};

enum {
    TP_EXR_NAME_BYTES = 256,
    TP_EXR_MOST_CHANNELS = TP_MAX_BANDS
};

static inline int tp_exr_chunk_rows(tp_exr_compression compression)
{
    return (const int[]){1, 1, 1, 16, 32, 16, 32, 32, 32, 256}[compression];
}

typedef struct tp_exr_channel {
    char name[TP_EXR_NAME_BYTES];
    tp_exr_type type;
    bool is_perceptually_linear;
    size_t offset; /* the bytes that the planes before it have for each pixel */
} tp_exr_channel;

/* A line of a chunk has a plane for each channel, in the order of their names. */
typedef struct tp_exr_image {
    tp_layout layout;         /* in memory, with depth f16 or f32 */
    tp_exr_channel *channels; /* in the order of a pixel's samples */
    int count;
    size_t pixel_bytes; /* in the file */
    bool straightens;   /* alpha is straight in memory, and premultiplied in the file */
    tp_exr_compression compression;
    int chunk[2]; /* the width and height of a tile, or of a group of lines */
    uint32_t flags;
    bool has_levels;
    bool is_subsampled;
    int origin[2];
} tp_exr_image;

/* ---- exr_header.c ---- */

/* Fills in all but the layout's channels and depth, and leaves the channels in the file's order. */
bool tp_exr_read_header(tp_exr_image *image, tp_decoder *decoder, tp_error *error);

/* For tp_series_count. */
uint64_t tp_exr_find_end(tp_input *input);

/* Sets the image's origin, and leaves the output where the table of chunks begins. */
bool tp_exr_write_header(tp_exr_image *image, const tp_metadata *metadata, tp_output *output,
                         tp_error *error);

/* ---- exr_channels.c ---- */

/* Puts the channels in a pixel's order, and notes what is unusual about them in the metadata. */
bool tp_exr_arrange_channels(tp_exr_image *image, tp_metadata *metadata, tp_error *error);

/* The channels that the metadata lists, in the order of a pixel's samples; NULL if it has none. */
const tp_exr_channel *tp_exr_listed_channels(const tp_metadata *metadata, int *count);

/* Makes that list one of the metadata's picked samples, of which so many are colours and alpha. */
bool tp_exr_pick_channels(tp_metadata *metadata, int channels, tp_error *error);

/* Names the layout's channels for writing. They get the input's types if `keeps_types`. */
bool tp_exr_choose_channels(tp_exr_image *image, const tp_metadata *metadata, bool keeps_types,
                            tp_error *error);

/* The channel whose plane starts at that offset, so that they can be walked in the file's order. */
const tp_exr_channel *tp_exr_channel_at(const tp_exr_image *image, size_t offset);

static inline size_t tp_exr_sample_bytes(const tp_exr_channel *channel)
{
    return channel->type == TP_EXR_HALF ? 2 : 4;
}

/* ---- exr_lines.c ---- */

/* `floats` is working memory, with room for a float for each sample of the line. Unpacking is false
 * if it has rounded an integer. */
bool tp_exr_unpack(const tp_exr_image *image, const uint8_t *line, size_t width, float *floats,
                   uint8_t *pixels);
void tp_exr_pack(const tp_exr_image *image, const uint8_t *pixels, float *floats, uint8_t *line);

/* ---- exr_zip.c ---- */

/* `scratch` has room for `size` bytes, which is what the lines have, and TP_INFLATE_SPARE more. */
bool tp_exr_unzip(const uint8_t *packed, size_t packed_size, uint8_t *scratch, uint8_t *lines,
                  size_t size);

/* Returns the packed size, or 0 on failure. `packed` has room for tp_exr_zip_bound. */
size_t tp_exr_zip(tp_deflater *deflater, const uint8_t *lines, size_t size, uint8_t *scratch,
                  uint8_t *packed, tp_error *error);
size_t tp_exr_zip_bound(size_t size);

/* ---- exr_library.c ---- */

typedef struct tp_exr_reader tp_exr_reader;
typedef struct tp_exr_compressor tp_exr_compressor;

/* May change the image's chunks to those that it gives. The image and the decoder must last. Close
 * *reader even if this fails. */
bool tp_exr_reader_open(tp_exr_reader **reader, tp_exr_image *image, const tp_decoder *decoder,
                        tp_error *error);
void tp_exr_reader_close(tp_exr_reader *reader);

/* The lines of the chunk at `rect`, which last until that thread's next call; or NULL. */
const uint8_t *tp_exr_read_chunk(tp_exr_reader *reader, int thread, tp_rect rect, tp_error *error);

/* For one thread. Close *compressor even if this fails. */
bool tp_exr_compressor_open(tp_exr_compressor **compressor, const tp_exr_image *image,
                            tp_error *error);
void tp_exr_compressor_close(tp_exr_compressor *compressor);

/* Compresses the chunk that starts at row y. Returns bytes that last until the next call and sets
 * *size, which was that of the lines; or returns NULL. */
const uint8_t *tp_exr_compress(tp_exr_compressor *compressor, int y, const uint8_t *lines,
                               size_t *size, tp_error *error);

/* ---- exr_read.c ---- */

bool tp_exr_open_decoder(tp_decoder *decoder, tp_error *error);
bool tp_exr_decode(tp_decoder *decoder, const tp_region *region, tp_error *error);
void tp_exr_close_decoder(tp_decoder *decoder);
extern const struct tp_container_format tp_exr_hooks;

#endif
