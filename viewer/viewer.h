/* The preview window. */
#ifndef TP_VIEWER_VIEWER_H
#define TP_VIEWER_VIEWER_H

#include "tilepipe.h"

/* The command line, and the job that it asks for. */
typedef struct viewer_args {
    const char *program;
    const char *input, *output; /* no output: only a preview */
    const char *const *stages;  /* as typed after -f */
    size_t stage_count;
    const tp_chain *chain;    /* made of those stages */
    const char *const *flags; /* the other options as typed, without --view and the reports */
    size_t flag_count;
    const char *device;
    tp_options options; /* without callbacks */

    /* Runs the job as the command does without a window, with its closing line and reports, and
     * makes the calls of `watcher` (only its callbacks and `user` count) as well. Any thread may
     * call it, once. It uses `context`, which a signal cancels. */
    bool (*run)(void *app, const tp_options *watcher, tp_error *error);
    tp_context *context;
    /* Prints a line on standard error; for any thread. */
    void (*say)(void *app, const char *line);
    /* Has a signal cancel this context too, so that it leaves no file. NULL ends that. */
    void (*guard)(void *app, tp_context *context);
    void *app;
} viewer_args;

typedef enum viewer_result {
    VIEWER_DONE,
    VIEWER_FAILED,
    VIEWER_UNAVAILABLE /* no display, or a build without GLFW; the job has not been run */
} viewer_result;

/* Shows the window until it is closed. For the main thread. Unless done, `error` says why. */
viewer_result viewer_show(const viewer_args *args, tp_error *error);

#endif
