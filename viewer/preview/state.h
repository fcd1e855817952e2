/* The preview state: what the window shares with the threads that make its pictures.
 *
 * The window makes a request: these stages, this frame, and this region first. Four workers, each
 * with its own context, answer it. The first three add renders to the image cache:
 * - the writer runs the command line's job, and later each save;
 * - the player reads the input, and waits in a callback until the next frame is requested;
 * - the previewer runs the chain on the frame that the player has left in memory;
 * - the measurer counts the samples of the newest result, while the others rest.
 *
 * Where a frame cannot be previewed from memory, the player runs the chain itself, and the
 * previewer only fetches the visible region from the file. The lock is held for bookkeeping alone:
 * never while pixels are copied or drawn, nor across a call on a running context. */
#ifndef TP_VIEWER_PREVIEW_STATE_H
#define TP_VIEWER_PREVIEW_STATE_H

#include "base/threads.h"
#include "pipeline/preview.h"
#include "viewer/images/image_cache.h"
#include "viewer/preview/source.h"

enum {
    VIEW_MAX_SPANS = 1024
};

typedef struct view_request {
    unsigned serial, chain_version; /* the first counts every change, the second those of stages */
    tp_text stages;
    int stage_count;
    bool remembers;   /* a frame depends on those before it, */
    bool looks_ahead; /* and on those after it too */
    int frame;        /* if there is no frame of that number, the next one is meant */
    bool backwards;   /* in that case, the previous one is meant instead */
    bool playing;
    tp_rect visible; /* of the output */
    int step;        /* how many output pixels, at least, lie across one of the screen */
} view_request;

/* What a histogram is of. Zero asks for none. */
typedef struct view_histogram_request {
    double low, high; /* as in tp_bins */
    view_picks picks;
    unsigned drawn; /* the serial of the result on the screen; measuring sooner would delay it */
} view_histogram_request;

static inline bool view_same_histogram_request(const view_histogram_request *a,
                                               const view_histogram_request *b)
{
    return a->low == b->low && a->high == b->high && a->drawn == b->drawn &&
           memcmp(&a->picks, &b->picks, sizeof a->picks) == 0;
}

typedef struct view_histogram {
    unsigned version; /* counts the changes; 0 before the first */
    tp_bins bins;
    int channels;
    double full_scale; /* the stored value that reads as 1 */
    bool is_exact;     /* it has every pixel of the result */
} view_histogram;

/* The run that the lanes and the status line show. Times are those of tp_now. */
typedef struct view_activity {
    const void *owner; /* the run's view_capture, or NULL once it has ended */
    tp_context *context;
    double began, ended;
    uint64_t done, total; /* pixels */
    int frames;
    char device[256];
    struct view_span {
        tp_lane lane;
        int track;
        double start, end;
    } spans[VIEW_MAX_SPANS]; /* a ring */
    size_t span_count;
} view_activity;

typedef struct view_worker {
    tp_thread_group thread;
    tp_context *context;
    bool busy;
    bool dropped; /* what it is doing is no longer wanted */
    double began;
} view_worker;

typedef enum view_writing {
    VIEW_NOT_WRITING,
    VIEW_JOB,
    VIEW_SAVE
} view_writing;

typedef struct view_state {
    const viewer_args *args;
    void (*wake)(void); /* wakes the window; it may block, so callbacks must not call it */
    uint64_t budget;    /* bytes for one pixel buffer */
    view_source source;
    tp_text usual_target; /* a name like those that saves get, for its format */
    bool may_save_yuv;
    view_preallocation preallocated;
    tp_thread_pool pool; /* of the workers */

    tp_monitor monitor; /* guards all that follows */
    bool closing;
    view_input_info input;
    view_request request;
    bool found;               /* the player has reached the requested frame */
    int found_frame;          /* the last one that it reached */
    unsigned resolved;        /* the serial of the last request that is complete or has failed */
    bool too_large;           /* a frame did not fit the budget */
    unsigned needs_full_size; /* the serial of a request that has failed on a level */
    view_pixel_buffer *held;  /* the whole input of `held_frame` */
    int held_frame;
    view_image_cache cache;
    view_activity activity;
    view_histogram_request histogram_request;
    view_histogram histogram;
    tp_error problem; /* why that request failed, or TP_OK */
    char notice[512];
    double noticed_at;

    view_worker writer, player, previewer, measurer;
    struct { /* the player's run */
        bool copies, input_consumed;
        unsigned chain_version;
        int passed; /* the run can deliver only the frames after this one */
    } player_run;
    unsigned previewed_serial; /* the request that the previewer last worked on */
    int previewed_frame;
    struct { /* the previewer's last region, and whether it is working on that now */
        unsigned serial;
        tp_rect rect;
        int step;
        bool running;
    } region;
    view_writing writing;
    tp_error job;    /* how the job ended, until a save makes good a failure */
    tp_error saving; /* how the last save ended */
    tp_text target;  /* of the last save */
    tp_text saved_stages;
    bool is_saved; /* `target` holds what those stages make */
} view_state;

/* ---- For the window, without the lock ---- */

/* Reads the input's headers. Close the state even if this fails. */
bool view_state_open(view_state *state, const viewer_args *args, tp_error *error);

/* Starts the workers, and the job if there is one. */
bool view_start_workers(view_state *state, void (*wake)(void), tp_error *error);

/* Cancels whatever runs, and waits for it. */
void view_stop_workers(view_state *state);
void view_state_close(view_state *state);

/* `chain` is made of the stages, or is NULL if they cannot be read. */
void view_request_stages(view_state *state, const tp_text *stages, const tp_chain *chain);
void view_request_playing(view_state *state, bool playing);
void view_request_region(view_state *state, tp_rect visible, int step);
void view_request_histogram(view_state *state, const view_histogram_request *request);

/* False if that frame is the requested one already, or cannot be reached. */
bool view_request_frame(view_state *state, int frame, bool backwards);

/* Cancels work that is no longer wanted. Call it often while a worker is busy. */
void view_cancel_stale_runs(view_state *state);

/* Starts running those stages to the file `target`, or leaves a notice of why not. */
void view_start_save(view_state *state, const tp_text *stages, const char *target);

/* Changes the layout of a result into the one that a save would give it, and sets its YUV. */
void view_fit_to_target(const view_state *state, const tp_yuv *input, tp_layout *result,
                        tp_yuv *output);

void view_notice(view_state *state, const char *format, ...) TP_PRINTF(2);

/* ---- For the workers, with the lock ---- */

void view_worker_begin(view_worker *worker);

/* True if the previewer can run the chain on a frame in memory, without reading the file. */
bool view_in_memory(const view_state *state);

/* Marks a request as complete, or with `failure` as failed. */
void view_resolve(view_state *state, unsigned serial, const tp_error *failure);

/* Keeps a render's input for the previewer. False unless it is complete and at full size. */
bool view_hold(view_state *state, const view_render *render);

/* The levels that a run for the request may read. */
view_levels view_usable_levels(const view_state *state);

/* The options of a run that writes no file. */
tp_options view_preview_options(const view_state *state);

/* Sets the options to cover the frames from `first` to `last`, and the earlier ones that they
 * depend on. Returns the number of the frame that the run will start from. */
int view_select_frames(const view_state *state, int first, int last, tp_options *options);

/* A run is stale if it no longer serves the request. */
bool view_player_is_stale(const view_state *state);
bool view_previewer_is_stale(const view_state *state);
bool view_wants_region(const view_state *state);

/* The workers' threads, which take the lock themselves. */
void view_run_job(void *shared, int number);
void view_run_player(void *shared, int number);
void view_run_previewer(void *shared, int number);
void view_run_measurer(void *shared, int number);

#endif
