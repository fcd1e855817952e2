/* FITS. Its header and plain data are read and written here, so that rows go straight between the
 * file and the stores on every thread. CFITSIO decodes tile compression.
 *
 *   fits_cards.c    the cards of a header
 *   fits_file.c     finding a file's first image, and checking what its header says
 *   fits_gzip.c     files that are gzipped as a whole
 *   fits_read.c     the decoder
 *   fits_samples.c  between the file's samples and ours
 *   fits_tiles.c    the calls into CFITSIO
 *   fits_write.c    the encoder
 *   fits_adapt.c    correcting a header for what a job does
 *   fits_wcs.c      the same for its world coordinates
 *
 * The metadata has the whole header as one item, in the form of an uncompressed primary one. Its
 * `code` is 1 if the samples are the stored ones that BSCALE and BZERO still apply to. */
#ifndef TP_FORMATS_FITS_FITS_H
#define TP_FORMATS_FITS_FITS_H

#include "formats/common/container.h"
#include "formats/fits/fits_cards.h"

extern const tp_format tp_fits_format;

/* For an input that has not been read yet. */
bool tp_fits_is_gzipped(tp_input *input);

/* A view of the item, for reading only. */
static inline tp_cards tp_cards_of(const tp_item *item)
{
    return (tp_cards){.data = (char *)item->data, .length = item->size};
}

/* What a job makes of the frames that one output file stands for. */
typedef struct tp_fits_job {
    const tp_change *change;
    int64_t pages; /* of the output */

    /* The input's frames: so many from `first`, unless they are listed. The count is 0 if the pages
     * are no frames of one file. */
    int64_t first, count;
    const int64_t *frames;
    unsigned combined; /* a bit for each tp_plane_axis along which they are stacked */

    bool sums;
    bool stretches; /* the result is no longer in the input's unit */
    bool spreads;   /* a pixel depends on its neighbours */
} tp_fits_job;

/* Corrects the header if there is one, and lists in `lost` what had to go. */
bool tp_fits_adapt(tp_metadata *metadata, const tp_fits_job *job, tp_text *lost, tp_error *error);

/* ---- Between its parts ---- */

enum {
    TP_FITS_MOST_AXES = 8
};

typedef struct tp_fits_image {
    tp_cards cards;
    int bitpix, axes;
    int64_t size[TP_FITS_MOST_AXES]; /* 1 beyond `axes` */
    int channels;                    /* 3 if the third axis is colour; else 1 */
    bool top_down;
    double scale, zero;
    bool has_blank;
    int64_t blank;

    int unit;       /* the place of its HDU in the file, from 1 */
    uint64_t start; /* of the data */

    /* Of a compressed one; else zero. */
    int64_t tile[TP_FITS_MOST_AXES];
    tp_card_text method; /* as ZCMPTYPE names it */
    bool is_quantised;
} tp_fits_image;

/* Fills in all up to `blank` from the cards. */
bool tp_fits_describe(tp_fits_image *image, tp_error *error);

/* Sets *has_more if other HDUs follow, or any before it holds data. Free the cards even if this
 * fails. */
bool tp_fits_find_image(const tp_input *input, tp_fits_image *image, bool *has_more,
                        tp_error *error);

/* Whether the header marks three planes as red, green and blue. */
bool tp_fits_says_rgb(const tp_cards *cards);

/* States NAXIS and each NAXISn, in their places. */
void tp_fits_set_axes(tp_cards *cards, int axes, const int64_t *size);

/* Exchanges the input for a temporary file that has it unpacked. */
bool tp_fits_gunzip(tp_input **input, tp_error *error);

bool tp_fits_open(tp_container *container, tp_error *error);
void tp_fits_close(void *image);
bool tp_fits_open_decoder(tp_decoder *decoder, tp_error *error);
bool tp_fits_decode(tp_decoder *decoder, const tp_region *region, tp_error *error);
void tp_fits_close_decoder(tp_decoder *decoder);

/* FITS stores unsigned integers, and signed bytes, with their top bit flipped and this BZERO. */
double tp_fits_zero_of(tp_depth depth);

/* Copies samples of so many bytes, `from_step` and `to_step` samples apart. It may reverse their
 * bytes, and then flips the bits of `flip`. */
void tp_fits_copy(uint8_t *to, size_t to_step, const uint8_t *from, size_t from_step, size_t count,
                  size_t bytes, bool reverses, uint64_t flip);

/* Turns stored samples in the host's byte order into physical values, as f32 or f64. */
void tp_fits_to_physical(const tp_fits_image *image, uint8_t *to, tp_depth depth, size_t to_step,
                         const uint8_t *from, size_t count);

/* Reads whole rows of a plane, as stored samples in the host's byte order. Rows are the file's. */
typedef struct tp_fits_tiles tp_fits_tiles;
bool tp_fits_tiles_open(tp_fits_tiles **opened, const tp_fits_image *image, const tp_input *input,
                        tp_error *error);
bool tp_fits_tiles_read(tp_fits_tiles *tiles, int64_t plane, int first_row, int rows, void *samples,
                        tp_error *error);
void tp_fits_tiles_close(tp_fits_tiles *tiles);

/* The input's pixel coordinates are `matrix` times the output's, plus `shift`. Both count as FITS
 * does, with the centre of the file's first pixel at 1. Only the first two axes mix. */
typedef struct tp_fits_map {
    double matrix[TP_FITS_MOST_AXES][TP_FITS_MOST_AXES], shift[TP_FITS_MOST_AXES];
} tp_fits_map;

/* Whether the first two axes are only shifted, and whether they are not even that. */
bool tp_fits_only_shifts(const tp_fits_map *map);
bool tp_fits_stays(const tp_fits_map *map);

void tp_fits_follow_wcs(tp_cards *cards, const tp_fits_map *map, tp_text *lost);

/* Removes the world coordinates of all axes after the second. */
void tp_fits_drop_further_wcs(tp_cards *cards, tp_text *lost);

#endif
