/* A run's callbacks: they turn its tiles into shots, and its spans into lanes. */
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
    tp_text stages;
    int stage_count;
    const tp_chain *chain;
    const tp_options *forward;
    bool copies;    /* the chain is empty, so its tiles are the input */
    bool in_place;  /* the run writes into the sheet of shots[0], which the owner has made */
    tp_rect region; /* the only part to keep, if it has a width */
    int step;       /* of that part */
    tp_rect crop;   /* what a last stage cuts out, if it has a width */

    /* Both are called with the lock, and may be NULL. `on_update` follows the start of a shot and
     * each of its tiles, and may set `stop` to end the run. */
    bool (*wants)(view_capture *capture, int frame);
    void (*on_update)(view_capture *capture, view_render *render);
    bool stop;

    view_render *renders[VIEW_MAX_IN_FLIGHT];
    view_pixel_buffer *shared_input; /* the one input of an iteration or a stack */
    size_t
        first_pixels; /* of the first frame, if the run has it: its total then tells the length */
    double began;
    tp_error failure; /* of a callback */
};

/* With the lock. Sets the callbacks in `options`. Unless `quiet`, the lanes now show this run. */
void view_capture_begin(view_capture *capture, tp_options *options, bool quiet);

/* With the lock. Puts a callback's own failure, if there was one, in `outcome`. */
void view_capture_end(view_capture *capture, tp_error *outcome);

#endif
