/* The worker that makes files: the command line's job, and each save. */
#include "base/host.h"
#include "viewer/preview/capture.h"

#include <stdio.h>
#include <sys/stat.h>

/* A job's frames are only sampled. Between two lie at least so many seconds, and so many for each
 * pixel: some ten times what converting YUV and copying it twice takes from the pipeline. */
static const double least_interval = 0.1, interval_a_pixel = 150e-9;

typedef struct job {
    view_capture capture;
    double kept_at;
    int kept_frame;
    bool awaited; /* that frame is unfinished */
    int passed;   /* frames that have started since */
} job;

static bool wants(view_capture *capture, int frame)
{
    job *j = (job *)capture;
    uint64_t pixels = tp_image_pixels(&capture->state->input.layout);
    double rest = TP_MAX(least_interval, interval_a_pixel * (double)pixels);
    bool lost = ++j->passed > 4 * VIEW_MAX_IN_FLIGHT && tp_now() - j->kept_at > 2; /* damaged */
    if (frame != capture->state->input.last &&
        ((j->awaited && !lost) || tp_now() - j->kept_at < rest))
        return false;
    j->kept_at = tp_now();
    j->kept_frame = frame;
    j->awaited = true;
    j->passed = 0;
    return true;
}

static void on_update(view_capture *capture, view_render *render)
{
    job *j = (job *)capture;
    view_state *state = capture->state;
    if (!render->serial) {
        render->is_written = true;
        state->request.frame = state->found_frame = render->frame;
        view_cache_add(&state->cache, render, ++state->request.serial);
    }
    if (render->complete) {
        view_cache_drop_hidden(&state->cache, render);
        j->awaited &= render->frame != j->kept_frame;
    }
}

static ino_t file_at(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? status.st_ino : 0;
}

/* Previews go on from the job's last picture. */
static void hand_over(view_state *state, const tp_error *outcome)
{
    const view_render *render = view_cache_overview(&state->cache);
    bool held = render && view_hold(state, render);
    state->job = *outcome;
    state->player_run.input_consumed = state->input.read_once;
    state->found = held || state->input.read_once || (render && !view_in_memory(state)) ||
                   outcome->status != TP_OK;
    if (state->found)
        view_resolve(state, state->request.serial, outcome->status ? outcome : NULL);
}

void view_run_job(void *shared, int number)
{
    (void)number;
    view_state *state = shared;
    const viewer_args *args = state->args;
    job j = {.capture = {state, args->context, .chain = args->chain, .forward = args->job_options,
                         .wants = wants, .on_update = on_update}};
    tp_options options = args->options;
    ino_t input = file_at(args->input);
    tp_lock(&state->monitor);
    view_capture_begin(&j.capture, &options, false);
    tp_unlock(&state->monitor);

    tp_error outcome = {0}, ignored;
    if (args->run(args->app, &options, &outcome))
        outcome.status = TP_OK;
    view_preallocation_free(&state->preallocated);
    bool replaced = args->options.in_place && (!input || input != file_at(args->input));

    tp_lock(&state->monitor);
    view_capture_end(&j.capture, &ignored);
    state->input.read_once |= replaced;
    state->writing = VIEW_NOT_WRITING;
    hand_over(state, &outcome);
    tp_wake_and_unlock(&state->monitor);
    state->wake();
}

/* A save's warnings are printed as a job's are. The last one also stays on the screen. */
typedef struct saving {
    const viewer_args *args;
    char warning[256];
} saving;

static void say_warning(void *user, const char *message)
{
    saving *s = user;
    s->args->say(s->args->app, "warning: %s", message);
    snprintf(s->warning, sizeof s->warning, ". Warning: %s", message);
}

static void say_failure(void *user, const char *message)
{
    const saving *s = user;
    s->args->say(s->args->app, "%s", message);
}

static void save(void *shared, int number)
{
    (void)number;
    view_state *state = shared;
    const viewer_args *args = state->args;
    saving s = {.args = args};
    const tp_options console = {.user = &s, .on_warning = say_warning, .on_failure = say_failure};
    view_capture capture = {state, state->writer.context, .forward = &console};
    tp_options options = args->options;
    options.resume = false;
    tp_lock(&state->monitor);
    view_capture_begin(&capture, &options, false);
    tp_unlock(&state->monitor);

    tp_error outcome = {0};
    const char *target = tp_text_string(&state->target);
    tp_chain *chain = view_make_chain(&state->saved_stages, &outcome);
    args->guard(args->app, capture.context);
    bool ok =
        chain && tp_run_file(capture.context, chain, args->input, target, &options, NULL, &outcome);
    args->guard(args->app, NULL);
    tp_chain_destroy(chain);
    args->say(args->app, ok ? "saved %s" : "%s was not saved: %s", target, outcome.message);
    view_notice(state, ok ? "Saved %s%s" : "%s was not saved: %s", target,
                ok ? s.warning : outcome.message);

    tp_lock(&state->monitor);
    view_capture_end(&capture, &outcome);
    state->writing = VIEW_NOT_WRITING;
    state->is_saved = ok;
    state->saving = outcome;
    if (ok && args->output && strcmp(target, args->output) == 0)
        state->job.status = TP_OK;
    tp_wake_and_unlock(&state->monitor);
    state->wake();
}

void view_start_save(view_state *state, const tp_text *stages, const char *target)
{
    tp_lock(&state->monitor);
    const char *obstacle = state->writing           ? "a file is still being written"
                           : state->input.read_once ? "the input cannot be read again"
                                                    : NULL;
    tp_unlock(&state->monitor);
    if (obstacle) {
        view_notice(state, "Cannot save: %s", obstacle);
        return;
    }
    tp_thread_group_join(&state->writer.thread);
    tp_error error;
    if (!state->writer.context)
        state->writer.context = tp_context_create(state->args->device, &error);
    tp_lock(&state->monitor);
    tp_text_free(&state->target);
    tp_text_add(&state->target, target);
    view_copy_stages(&state->saved_stages, stages);
    state->is_saved = false;
    bool ok = state->writer.context && (!state->target.failed || tp_no_memory(&error)) &&
              tp_thread_group_start(&state->writer.thread, &state->pool, 1, save, state, &error);
    state->writing = ok ? VIEW_SAVE : VIEW_NOT_WRITING;
    tp_unlock(&state->monitor);
    if (!ok)
        view_notice(state, "Cannot save: %s", error.message);
}
