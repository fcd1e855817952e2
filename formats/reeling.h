/* The inside of a reel, for the formats that hold several frames. */
#ifndef TP_FORMATS_REELING_H
#define TP_FORMATS_REELING_H

#include "formats/reel.h"

/* Its reader adds to it while a writer looks. */
typedef struct tp_timing {
    tp_monitor monitor;
    double *times; /* seconds */
    size_t count;
    int base[2]; /* they are multiples of this fraction of a second */
} tp_timing;

typedef struct tp_reeling {
    tp_reader settings;
    const char *path; /* only while it is being opened */
    tp_input *input;
    int64_t passed; /* frames before the one at hand */
    tp_timing timing;
    void *own; /* the format's */
} tp_reeling;

typedef struct tp_reel_writing {
    tp_output *output;
    uint64_t frames; /* that have been ended */
    void *own;       /* the format's */
} tp_reel_writing;

/* What such a format has beside its reader and writer, which find the reel in their `reel`. Any
 * may be NULL. Closing is safe after any failure; NULL frees `own`. */
typedef struct tp_reel_format {
    bool (*open)(tp_reel *reel, tp_error *error);
    bool (*count)(tp_reel *reel, tp_error *error);
    /* Moves on to the frame that the format's open_reader will open, if it is called. */
    bool (*advance)(tp_reel *reel, bool *ended, tp_error *error);
    void (*close)(void *own);

    bool (*choose_yuv)(const tp_format *format, const char *path, const tp_layout *seen,
                       const tp_yuv *input, const tp_options *options, tp_yuv *output,
                       tp_error *error);
    bool (*end)(tp_reel_writer *reel, tp_error *error); /* before the output is committed */
    void (*close_writer)(void *own);
} tp_reel_format;

/* Opens the reel's frame at hand. */
bool tp_reader_open_frame(tp_reader *reader, tp_reel *reel, tp_error *error);

/* When the next frame is shown, and when that one was; false if the reel does not say. */
bool tp_reel_add_time(tp_reel *reel, double seconds, tp_error *error);
bool tp_reel_time(const tp_reel *reel, int64_t index, double *seconds);

/* Of small numbers, for a positive rate or aspect. */
void tp_nearest_fraction(double value, int fraction[2]);

#endif
