/* The preview window, as the app sees it. window/ implements this, or absent.c without GLFW. */
#ifndef TP_VIEWER_VIEWER_H
#define TP_VIEWER_VIEWER_H

#include "base/common.h"

/* The command line, and the job that it asks for. */
typedef struct viewer_args {
    const char *program;
    const char *input, *output; /* without an output there is no job, only a preview */
    const char *const *stages;  /* as typed after -f */
    size_t stage_count;
    const tp_chain *chain;    /* made of those stages */
    const char *const *flags; /* the other options as typed, without --view and the reports */
    size_t flag_count;
    const char *device;
    tp_options options;            /* without callbacks */
    const tp_options *job_options; /* the same, with the callbacks that feed the console */
    tp_context *context;           /* the job's, which a signal cancels */

    /* Runs the job on that context as the command does without a window, with its closing line and
     * its reports. Any thread may call it, once. */
    bool (*run)(void *app, const tp_options *options, tp_error *error);
    /* Prints a line on standard error. Any thread may call it. */
    void (*say)(void *app, const char *format, ...) TP_PRINTF(2);
    /* Makes a signal cancel this context too, so that it leaves no file. NULL undoes that. */
    void (*guard)(void *app, tp_context *context);
    void *app;
} viewer_args;

typedef enum viewer_result {
    VIEWER_DONE,
    VIEWER_FAILED,
    VIEWER_UNAVAILABLE /* no display, or a build without GLFW; the job has not been run */
} viewer_result;

/* Shows the window until it is closed. Call it on the main thread. `error` explains a failure. */
viewer_result viewer_show(const viewer_args *args, tp_error *error);

#endif
