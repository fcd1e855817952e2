/* TIFF and BigTIFF:
 *
 *   tiff_file.c         libtiff's handles, one for each thread
 *   tiff_outline.c      what a directory holds, at a glance
 *   tiff_pages.c        finding the pages
 *   tiff_levels.c       finding their levels
 *   tiff_choice.c       going from a page to the level that is read
 *   tiff_series.c       hyperstacks, and stacks with one directory
 *   tiff_slide.c        slides, and their label and macro pictures both ways
 *   tiff_read.c         strips and tiles, decoded by libtiff on all threads
 *   tiff_tiles.c        finding and decoding one of them
 *   tiff_j2k.c          those in JPEG 2000
 *   tiff_samples.c      from the file's samples to a tp_layout's
 *   tiff_nodata.c       GDAL's nodata value through that conversion
 *   tiff_lab.c          CIELab as sRGB
 *   tiff_mask.c         reading a page's mask
 *   tiff_tags.c         metadata, both ways
 *   tiff_write.c        strips and tiles of every level, encoded on all threads
 *   tiff_chunks.c       choosing their sides, codec and predictor
 *   tiff_pack.c         predicting and compressing one of them
 *   tiff_page.c         appending them, and listing them in their directories
 *   tiff_cog.c          the order of a Cloud Optimized GeoTIFF
 *   tiff_compress.c     the codecs and predictors that are left to libtiff
 *   tiff_fields.c       the fields that say how those are stored
 *   tiff_directories.c  the header and the directories that are written
 */
#ifndef TP_FORMATS_TIFF_TIFF_H
#define TP_FORMATS_TIFF_TIFF_H

#include "formats/common/container.h"
#include "formats/metadata/colour.h"
#include "formats/metadata/ifd.h"
#include "formats/tiff/tiff_j2k.h"
#include "formats/tiff/tiff_pages.h"

#include <tiffio.h>

extern const tp_format tp_tiff_format, tp_cog_format;

/* An uncompressed chunk is only copied. More threads would spend longer on waking each other. */
#define TP_TIFF_COPYING_THREADS 4

/* One thread's libtiff handle on a page. It is open while `tiff` is set. */
typedef struct tp_tiff_file {
    TIFF *tiff;
    const tp_input *input;
    tp_ifd_source source; /* of that input */
    uint64_t page;        /* where its directory is */
    uint64_t position;
    tp_text *sink;               /* gets what libtiff writes; if NULL, that is discarded */
    bool out_of_memory;          /* libtiff skips a tag that it has no memory for */
    char message[256];           /* libtiff's first error, or warning of damage */
    uint32_t sides[2];           /* of the image */
    unsigned long short_jpeg[2]; /* the sides of a stream that has not filled its chunk, else 0 */

    /* libtiff would hold 16 bytes for every tile in every handle. So where `lists` is set, it is
     * told that the image is one pixel, and is given each tile's bytes. */
    struct tp_tiff_list *lists;
    tp_tiff_values side_fields[2];
    uint32_t tile_sides[2], tiles[2]; /* across and down */

    uint8_t *packed;
    size_t packed_room;
} tp_tiff_file;

/* A failure leaves it closed. Closing accepts a zeroed one. */
bool tp_tiff_file_open(tp_tiff_file *file, const tp_input *input, uint64_t page, tp_error *error);
void tp_tiff_file_close(tp_tiff_file *file);

/* While opening: sets `lists`, if the directory allows it. */
bool tp_tiff_lists_open(tp_tiff_file *file, const tp_tiff_outline *outline, tp_error *error);

/* A chunk is a strip or a tile. These give their number, and the index of the one with a pixel. */
uint64_t tp_tiff_chunk_count(const tp_tiff_file *file);
uint32_t tp_tiff_chunk_at(const tp_tiff_file *file, int x, int y, int plane);

typedef struct tp_tiff_extent {
    uint64_t offset, bytes;
} tp_tiff_extent;

/* Where the directory says that a chunk is, which may be outside the file. If it does not say, the
 * extent is zero and the result is false. */
bool tp_tiff_locate(tp_tiff_file *file, uint32_t index, tp_tiff_extent *extent);

/* The bytes of a chunk that decodes to `plain_bytes`, until the next call, or NULL. It may shorten
 * the extent. */
uint8_t *tp_tiff_read_packed(tp_tiff_file *file, tp_tiff_extent *extent, size_t plain_bytes);

/* By libtiff, whose `message` counts as a failure too. */
bool tp_tiff_decode_chunk(tp_tiff_file *file, uint32_t index, uint8_t *to, size_t size);

/* A handle for writing, without an input. NULL on failure. */
TIFF *tp_tiff_file_create(tp_tiff_file *file);

/* A field of 16 bits, or its default in TIFF, or `otherwise`. */
int tp_tiff_field(TIFF *tiff, uint32_t tag, int otherwise);

/* How a file's samples become the decoder's pixels. */
typedef struct tp_tiff_samples {
    int count, bits, format, photometric; /* as the file has them */
    bool planar, associated, raw;
    bool by_libtiff; /* a colour space that libtiff turns into 8-bit RGBA */
    bool plain;      /* they need no conversion */
    bool inverts;    /* min-is-white becomes min-is-black */
    bool same_bits;  /* each sample is unpacked as it is */
    tp_depth stored; /* the depth that the file's samples have, or 0 if theirs is odd */
    double unit;     /* the factor from the file's values to the decoder's */
    tp_layout layout;
    uint16_t *palette[3];
    int palette_shift;
    tp_cmyk cmyk;
    void *lab; /* Little CMS's transform */

    bool has_nodata, nodata_is_rounded;
    double file_nodata, nodata; /* before and after unpacking */
} tp_tiff_samples;

/* Fills in the decoder's channels, bands and depth, and fits its metadata to them. */
bool tp_tiff_samples_open(tp_tiff_samples *samples, TIFF *tiff, tp_decoder *decoder,
                          tp_error *error);

void tp_tiff_samples_close(tp_tiff_samples *samples);

/* One of the file's values, as the decoder gives it. */
double tp_tiff_rescale(const tp_tiff_samples *samples, double value);

/* Fits the metadata's nodata to the decoder's samples. */
void tp_tiff_nodata_open(tp_tiff_samples *samples, tp_decoder *decoder);

/* As tp_tiff_rescale, but the result is nodata if the value was, and only then. */
double tp_tiff_rescale_with_nodata(const tp_tiff_samples *samples, double value);

bool tp_tiff_lab_open(tp_tiff_samples *samples, tp_error *error);
void tp_tiff_lab_convert(const tp_tiff_samples *samples, int width, uint8_t *row);
void tp_tiff_lab_close(tp_tiff_samples *samples);

/* One thread's reader of a mask. A zeroed one is closed. */
typedef struct tp_tiff_mask {
    tp_tiff_file file;
    int chunk_width, chunk_rows, bits;
    size_t line_bytes;
    uint8_t *chunk;
    int64_t held; /* the index of that chunk, or -1 */
} tp_tiff_mask;

/* Sets *at to where the directory of a page's mask is, if it has one. */
bool tp_tiff_mask_find(const tp_decoder *decoder, uint64_t page, uint64_t *at, tp_error *error);

/* Opens the mask whose directory is at `at`, for an image of that layout. */
bool tp_tiff_mask_open(tp_tiff_mask *mask, const tp_input *input, uint64_t at,
                       const tp_layout *layout, tp_error *error);

/* Fills the last sample of each of the region's pixels. */
bool tp_tiff_mask_read(tp_tiff_mask *mask, const tp_layout *layout, const tp_region *region,
                       tp_error *error);
void tp_tiff_mask_close(tp_tiff_mask *mask);

/* Unpacks a row of one plane (of all samples, unless the file is planar) into `row`, which has
 * tp_tiff_row_bytes. Once all planes are there, finishing converts it to pixels in place. */
size_t tp_tiff_row_bytes(const tp_tiff_samples *samples, int width);
void tp_tiff_unpack(const tp_tiff_samples *samples, const uint8_t *from, int plane, int width,
                    uint8_t *row);
void tp_tiff_finish_row(const tp_tiff_samples *samples, int width, uint8_t *row);

/* Sets *chunks to how many strips or tiles the page lists. */
bool tp_tiff_read_tags(tp_decoder *decoder, uint64_t page, uint64_t *chunks, tp_error *error);
/* Adds the tags that give inks or Lab their meaning, for samples that stay in that form. */
bool tp_tiff_keep_model_tags(tp_decoder *decoder, uint64_t page, tp_error *error);
bool tp_tiff_write_tags(tp_encoder *encoder, const tp_metadata *metadata, tp_ifd *ifd,
                        tp_error *error);

/* For a reduced level: what a reader of that alone needs of the full size's directory. */
bool tp_tiff_write_level_tags(const tp_metadata *metadata, const tp_ifd *full, int level,
                              tp_ifd *ifd, tp_error *error);

/* Sets the decoder's levels. Unless it reads the full size, this replaces the page and its count of
 * chunks with those of the level, and sets the directory of that level's mask. */
bool tp_tiff_choose_level(tp_decoder *decoder, uint64_t *page, uint64_t *mask, uint64_t *chunks,
                          tp_error *error);

bool tp_tiff_open_decoder(tp_decoder *decoder, tp_error *error);
bool tp_tiff_decode(tp_decoder *decoder, const tp_region *region, tp_error *error);
void tp_tiff_close_decoder(tp_decoder *decoder);

/* That thread's handle, if the decoder's pixels are just what libtiff decodes from its tiles. NULL
 * otherwise, and on failure. */
tp_tiff_file *tp_tiff_plain_tiles(const tp_decoder *decoder, int thread);

/* How a page's strips or tiles are written. */
typedef struct tp_tiff_chunks {
    tp_layout layout; /* of the page, without its mask */
    int width, rows;
    bool tiled, compressed, has_mask, is_cog;
    int levels;                 /* with the full size */
    tp_pyramid halving;         /* the method that makes them */
    bool is_reduced;            /* `layout` is of a level */
    int compression, predictor; /* as in their tags; the second is 0 for none */
    int quality, sampling;      /* of JPEG, else 0; the second is 0 for grey too */
    bool by_libtiff; /* it predicts and compresses the pixels; a mask is always deflated */
    bool predicted;  /* by the writer itself, which does only bytes */
} tp_tiff_chunks;

#define TP_TIFF_CODECS "none|lzw|deflate|zstd|jpeg"

enum {
    TP_TIFF_USUAL_TILE_LIMIT = 2048 /* a longer side must be asked for */
};

extern const tp_setting tp_tiff_settings[];

static inline bool tp_is_deep_colour_in_strips(const tp_tiff_chunks *chunks)
{
    return !chunks->tiled && !tp_is_grey(&chunks->layout) &&
           tp_sample_bytes(chunks->layout.depth) == 2 && !tp_is_float(chunks->layout.depth);
}

void tp_tiff_narrow(const char *codec, tp_format *format);
tp_tiff_chunks tp_tiff_choose_chunks(const tp_encoder *encoder, const tp_metadata *metadata);

/* Refuses settings that do not suit each other or the image. */
bool tp_tiff_check_chunks(const tp_tiff_chunks *chunks, const tp_metadata *metadata,
                          tp_error *error);

/* Replaces the content of `packed` with one chunk's bytes. It may change `plain`. */
bool tp_tiff_compress(const tp_encoder *encoder, const tp_tiff_chunks *chunks, uint8_t *plain,
                      int rows, tp_text *packed, tp_error *error);

/* Both add to a directory the fields that a reader needs to decode the chunks. */
bool tp_tiff_describe_pixels(const tp_tiff_chunks *chunks, const tp_metadata *metadata, tp_ifd *ifd,
                             tp_error *error);
bool tp_tiff_describe_mask(const tp_tiff_chunks *chunks, tp_ifd *ifd, tp_error *error);

/* The `priv` of a TIFF that is written. It is zeroed until the first page. */
typedef struct tp_tiff_writer {
    bool big;
    tp_layout first_page; /* if its description holds for the others; else zero */
    uint64_t link;        /* where the next directory's offset goes */

    bool defers; /* the directories to the end, so that the pages' pixels are contiguous */
    tp_ifd *deferred;
    size_t deferred_count, deferred_bytes;

    uint64_t directories; /* in the file's list so far, deferred ones included */
    tp_metadata pictures; /* a slide's, which follow the last page */
    bool is_slide;        /* it has Aperio's description, so they get Aperio's flags */
} tp_tiff_writer;

/* Sets *kept if the file will end with that picture, which is one of a page's items. */
bool tp_tiff_keep_picture(tp_encoder *encoder, const tp_metadata *metadata, const tp_item *item,
                          bool *kept, tp_error *error);
bool tp_tiff_write_pictures(tp_tiff_writer *writer, tp_output *output, tp_error *error);

/* For a page of at most `bytes`. Ending it may take the directory's fields. */
bool tp_tiff_writer_begin_page(tp_tiff_writer *writer, tp_output *output, uint64_t bytes,
                               uint64_t planned, tp_error *error);
bool tp_tiff_writer_end_page(tp_tiff_writer *writer, tp_output *output, tp_ifd *ifd,
                             tp_error *error);
/* Appends a directory that is not in the chain of pages, and sets *at to its offset. */
bool tp_tiff_write_directory(const tp_tiff_writer *writer, tp_output *output, const tp_ifd *ifd,
                             uint64_t *at, tp_error *error);
bool tp_tiff_writer_end(tp_container_writer *container, tp_error *error);
void tp_tiff_writer_free(void *priv);

#endif
