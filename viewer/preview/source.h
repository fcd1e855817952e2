/* What the headers say of the input. */
#ifndef TP_VIEWER_PREVIEW_SOURCE_H
#define TP_VIEWER_PREVIEW_SOURCE_H

#include "base/yuv.h"
#include "viewer/chain/levels.h"
#include "viewer/viewer.h"

/* The part that changes as frames are read. */
typedef struct view_input_info {
    tp_layout layout;
    tp_yuv yuv;
    bool read_once; /* a pipe, or a file that the job has replaced */
    bool has_nodata;
    bool is_light, is_log; /* its first file is OpenEXR, or DPX */
    bool is_sequence, has_gaps;
    int first, last, stride; /* frame numbers; `last` is only a bound until they are counted */
    bool counted;
    int seen, likely; /* until then: the highest that has been read, and a guess of the last */
    double fps;
} view_input_info;

/* The last frame, as far as can be told. */
static inline int view_end_of(const view_input_info *input)
{
    int guess = TP_CLAMP(TP_MAX(input->seen, input->likely), input->first, input->last);
    return input->counted ? input->last : guess;
}

typedef enum view_axis {
    VIEW_T,
    VIEW_Z,
    VIEW_C,
    VIEW_AXES
} view_axis;

/* The part that never changes, so any thread may read it. Zero knows nothing. */
typedef struct view_source {
    char format[16]; /* of its first file, or empty */
    bool is_store;   /* it is one image in a folder */
    view_levels levels;
    /* Of a hyperstack: its planes along each axis, and how many frames lie between two of them. */
    int sizes[VIEW_AXES], strides[VIEW_AXES];
    struct view_channel {
        char name[64];  /* or empty */
        int32_t colour; /* 0xRRGGBB, or -1 */
    } * channels;       /* as in tp_file_info */
    int channel_count;
} view_source;

/* Close the source even if this fails. */
bool view_source_open(view_source *source, view_input_info *input, const viewer_args *args,
                      tp_error *error);
void view_source_close(view_source *source);

/* The command line's options, less those that only concern writing. */
tp_options view_reading_options(const viewer_args *args);

#endif
