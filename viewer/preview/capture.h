/* The callbacks of a worker's run. They store its tiles in renders, and its spans in the lanes. */
#ifndef TP_VIEWER_PREVIEW_CAPTURE_H
#define TP_VIEWER_PREVIEW_CAPTURE_H

#include "viewer/preview/state.h"

enum {
    VIEW_MAX_IN_FLIGHT = 8 /* more frames than a device has slots */
};

typedef struct view_capture view_capture;

struct view_capture {
    view_state *state;
    tp_context *context;
    tp_text stages; /* a copy of the request's */
    int stage_count;
    const tp_chain *chain;     /* those stages, and perhaps the crop below, at the full size */
    const tp_options *forward; /* callbacks to call as well, or NULL */
    bool copies;               /* the run has no stages, so its output tiles are the input */
    bool in_place;  /* the run writes straight into renders[0], which the worker has made */
    tp_rect region; /* the only part to keep, if it has a width */
    int step;       /* of that part */
    tp_rect crop;   /* what a last stage cuts out, if it has a width */
    view_reduction reduction; /* the run's own coordinates are smaller by this */
    tp_preview_hooks hooks;

    /* Both are called with the lock, and may be NULL. `wants` says whether to keep a frame.
     * `on_update` follows a render's start and each of its tiles, and may set `stop`. */
    bool (*wants)(view_capture *capture, int frame);
    void (*on_update)(view_capture *capture, view_render *render);
    bool stop; /* cancels the run */

    view_render *renders[VIEW_MAX_IN_FLIGHT];
    bool looks_ahead;
    /* Of such a chain: renders whose input has come, steps before their frame. */
    view_render **early;
    size_t early_count;
    view_pixel_buffer *shared_input; /* the one input of an iteration or a stack */
    size_t first_pixels; /* of the first frame; the run's total over this guesses the length */
    const tp_conversion *conversions[2]; /* the last frame's, before and after, */
    view_colours *colours[2];            /* and the copies that its buffers share */
    double began;
    tp_error failure; /* of a callback */
};

/* Call it with the lock. Copies the requested stages, and sets the callbacks in `options`. Unless
 * `quiet`, the lanes and the status line now show this run. */
void view_capture_begin(view_capture *capture, tp_options *options, bool quiet);

/* Call it without the lock. Runs `chain`, which becomes the capture's, on the input file. It reads
 * a small level if one of `levels` serves. With `crops`, it computes only the capture's region. */
bool view_capture_file(view_capture *capture, tp_chain *chain, const view_levels *levels,
                       bool crops, tp_options *options, tp_error *error);

/* Appends a stage that cuts the rectangle out. */
bool view_add_crop(tp_chain *chain, tp_rect rect, tp_error *error);

/* Call it with the lock. If a callback failed, its error replaces `outcome`. A run that has
 * failed on a level counts as cancelled, and the request is tried again at the full size. */
void view_capture_end(view_capture *capture, tp_error *outcome);

#endif
