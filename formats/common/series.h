/* A series is several whole image files, one after another in one file or pipe.
 *
 *   series_piped.c     those that are found one at a time, as a pipe delivers them
 *   series_counted.c   those that are counted first, in a file or in a pipe's temporary copy
 */
#ifndef TP_FORMATS_COMMON_SERIES_H
#define TP_FORMATS_COMMON_SERIES_H

#include "formats/common/format.h"

struct tp_container;

/* Whether an image starts with these bytes. It is shown at most four. */
typedef bool tp_recogniser(const uint8_t *start, size_t size);

typedef struct tp_series {
    tp_recogniser *recognise; /* or NULL for the format's signature */

    /* Of an open-ended one. */
    enum {
        TP_SERIES_IN_IMAGE,
        TP_SERIES_AFTER_IMAGE,
        TP_SERIES_ENDED
    } place;

    /* Of a counted one: where each image starts in the input's descriptor, and where all end. */
    uint64_t *starts, end;
} tp_series;

/* ---- For a job ---- */

/* An open-ended series counts as one frame. Before the first, this makes its count unknown, so
 * that it gives every image. It does nothing to other containers. */
void tp_series_allow_more(struct tp_container *container);

/* Once a frame of an open-ended series has been decoded: whether another image follows. A writer
 * that keeps the pipe open and sends nothing for `seconds` is taken to have no more. */
bool tp_series_has_more(struct tp_container *container, double seconds);

/* ---- For the formats ---- */

/* While opening: makes a pipe or standard input an open-ended series. The format's decoder must
 * then call tp_series_image_read. */
bool tp_series_open(struct tp_container *container, tp_recogniser *recognise, tp_error *error);

/* The hooks of a format that needs no more than that. */
extern const struct tp_container_format tp_series_hooks;

/* Says that the decoder has read its whole image. With `more_may_follow` the input stands at the
 * byte after it; without, the decoder has accounted for the rest of the input. */
void tp_series_image_read(const tp_decoder *decoder, bool more_may_follow);

/* While opening: makes the input seekable, and counts its images. `find_end` gets the input at an
 * image's start, and returns the offset after it. Each decoder then sees its image as the input. */
bool tp_series_count(struct tp_container *container, tp_recogniser *recognise,
                     uint64_t (*find_end)(tp_input *input), tp_error *error);

/* For a decoder of a seekable input, whose image ends at `end`: warns if more than a padding of
 * zeros follows. */
void tp_series_warn_of_rest(const tp_decoder *decoder, uint64_t end);

/* ---- For the container ---- */

/* For the formats that read a pipe from its temporary copy: finds further images in that, or warns
 * of them. */
bool tp_series_search_pipe(struct tp_container *container, tp_error *error);

bool tp_series_advance(struct tp_container *container, bool *ended, tp_error *error);
bool tp_series_skip(struct tp_container *container, tp_error *error); /* if it is open-ended */
void tp_series_free(tp_series *series);

/* ---- Between its parts ---- */

/* Passes over padding, and says whether an image starts there. Warns of other data. */
bool tp_series_find_image(struct tp_container *container, tp_recogniser *recognise);

/* Narrows the input of a counted series to its current image. */
void tp_series_select(struct tp_container *container);

#endif
