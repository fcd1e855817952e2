/* The inside of a container, for the formats that hold several frames. */
#ifndef TP_FORMATS_COMMON_CONTAINER_FORMAT_H
#define TP_FORMATS_COMMON_CONTAINER_FORMAT_H

#include "formats/common/container.h"

/* Its decoder adds to it while an encoder looks. */
typedef struct tp_timing {
    tp_monitor monitor;
    double *times; /* seconds */
    size_t count;
    int base[2]; /* they are multiples of this fraction of a second */
} tp_timing;

typedef struct tp_container_state {
    tp_decoder settings;
    const char *path; /* only while it is being opened */
    tp_input *input;
    int64_t passed; /* frames before the one at hand */
    tp_timing timing;
    void *own; /* the format's */
} tp_container_state;

typedef struct tp_container_writer_state {
    tp_output *output;
    uint64_t frames; /* that have been ended */
    void *own;       /* the format's */
} tp_container_writer_state;

/* What such a format has beside its decoder and encoder, which find the container in their
 * `container`. Any may be NULL. Closing is safe after any failure; NULL frees `own`. */
typedef struct tp_container_format {
    bool (*open)(tp_container *container, tp_error *error);
    bool (*count)(tp_container *container, tp_error *error);
    /* Moves on to the frame that the format's open_decoder will open, if it is called. */
    bool (*advance)(tp_container *container, bool *ended, tp_error *error);
    void (*close)(void *own);

    bool (*choose_yuv)(const tp_format *format, const char *path, const tp_layout *seen,
                       const tp_yuv *input, const tp_options *options, tp_yuv *output,
                       tp_error *error);
    bool (*end)(tp_container_writer *container,
                tp_error *error); /* before the output is committed */
    void (*close_encoder)(void *own);
} tp_container_format;

/* Opens the container's frame at hand. */
bool tp_decoder_open_frame(tp_decoder *decoder, tp_container *container, tp_error *error);

/* When the next frame is shown, and when that one was; false if the container does not say. */
bool tp_container_add_time(tp_container *container, double seconds, tp_error *error);
bool tp_container_time(const tp_container *container, int64_t index, double *seconds);

/* Of small numbers, for a positive rate or aspect. */
void tp_nearest_fraction(double value, int fraction[2]);

#endif
