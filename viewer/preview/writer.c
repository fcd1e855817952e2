/* The worker that makes files: the command line's job, and each save. */
#include "base/host.h"
#include "viewer/preview/capture.h"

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
    uint64_t pixels = tp_image_pixels(&capture->studio->source.layout);
    double rest = TP_MAX(least_interval, interval_a_pixel * (double)pixels);
    bool lost = ++j->passed > 4 * VIEW_MAX_IN_FLIGHT && tp_now() - j->kept_at > 2; /* damaged */
    if (frame != capture->studio->source.last &&
        ((j->awaited && !lost) || tp_now() - j->kept_at < rest))
        return false;
    j->kept_at = tp_now();
    j->kept_frame = frame;
    j->awaited = true;
    j->passed = 0;
    return true;
}

static void news(view_capture *capture, view_shot *shot)
{
    job *j = (job *)capture;
    view_studio *studio = capture->studio;
    if (!shot->serial) {
        studio->wish.frame = studio->found_frame = shot->frame;
        view_gallery_add(&studio->gallery, shot, ++studio->wish.serial);
    }
    if (shot->complete) {
        view_gallery_tidy(&studio->gallery, shot);
        j->awaited &= shot->frame != j->kept_frame;
    }
}

static ino_t file_at(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? status.st_ino : 0;
}

/* Tuning goes on from the job's last picture. */
static void hand_over(view_studio *studio, const tp_error *outcome)
{
    const view_shot *shot = view_gallery_overview(&studio->gallery);
    bool held = shot && view_hold(studio, shot);
    studio->job = *outcome;
    studio->reel.spent = studio->source.once;
    studio->found = held || studio->source.once || (shot && !view_in_memory(studio)) ||
                    outcome->status != TP_OK;
    if (studio->found)
        view_settle(studio, studio->wish.serial, outcome->status ? outcome : NULL);
}

void view_run_job(void *shared, int number)
{
    (void)number;
    view_studio *studio = shared;
    const viewer_request *request = studio->request;
    job j = {.capture = {studio, request->context, .chain = request->chain, .wants = wants,
                         .news = news}};
    tp_options watcher = {.size = sizeof watcher};
    ino_t input = file_at(request->input);
    tp_lock(&studio->monitor);
    view_capture_begin(&j.capture, &watcher, false);
    tp_unlock(&studio->monitor);

    tp_error outcome = {0}, unkept;
    if (request->run(request->app, &watcher, &outcome))
        outcome.status = TP_OK;
    view_stock_empty(&studio->stock);
    bool replaced = request->options.in_place && (!input || input != file_at(request->input));

    tp_lock(&studio->monitor);
    view_capture_end(&j.capture, &unkept);
    studio->source.once |= replaced;
    studio->writing = VIEW_NOT_WRITING;
    hand_over(studio, &outcome);
    tp_wake_and_unlock(&studio->monitor);
    studio->wake();
}

static void save(void *shared, int number)
{
    (void)number;
    view_studio *studio = shared;
    const viewer_request *request = studio->request;
    view_capture capture = {.studio = studio, .context = studio->writer.context};
    tp_options options = request->options;
    options.resume = false;
    tp_lock(&studio->monitor);
    unsigned edition = studio->wish.edition;
    view_capture_begin(&capture, &options, false);
    tp_unlock(&studio->monitor);

    tp_error outcome = {0};
    const char *target = tp_text_string(&studio->target);
    tp_chain *chain = view_make_chain(&capture.stages, &outcome);
    request->guard(request->app, capture.context);
    bool ok = chain &&
              tp_run_file(capture.context, chain, request->input, target, &options, NULL, &outcome);
    request->guard(request->app, NULL);
    tp_chain_destroy(chain);
    tp_text line = {0};
    tp_text_printf(&line, ok ? "saved %s" : "%s was not saved: %s", target, outcome.message);
    request->say(request->app, line.failed ? target : line.data);
    tp_text_free(&line);
    view_notice(studio, ok ? "Saved %s" : "%s was not saved: %s", target, outcome.message);

    tp_lock(&studio->monitor);
    view_capture_end(&capture, &outcome);
    studio->writing = VIEW_NOT_WRITING;
    studio->written = ok ? edition : 0;
    studio->saving = outcome;
    if (ok && request->output && strcmp(target, request->output) == 0)
        studio->job.status = TP_OK;
    tp_wake_and_unlock(&studio->monitor);
    studio->wake();
}

void view_studio_save(view_studio *studio, const char *target)
{
    tp_lock(&studio->monitor);
    const char *obstacle = studio->writing       ? "a file is still being written"
                           : studio->source.once ? "the input cannot be read again"
                                                 : NULL;
    tp_unlock(&studio->monitor);
    if (obstacle) {
        view_notice(studio, "Cannot save: %s", obstacle);
        return;
    }
    tp_thread_group_join(&studio->writer.crew);
    tp_error error;
    if (!studio->writer.context)
        studio->writer.context = tp_context_create(studio->request->device, &error);
    tp_lock(&studio->monitor);
    tp_text_free(&studio->target);
    tp_text_add(&studio->target, target);
    studio->written = 0;
    bool ok =
        studio->writer.context && (!studio->target.failed || tp_no_memory(&error)) &&
        tp_thread_group_start(&studio->writer.crew, &studio->writer.pool, 1, save, studio, &error);
    studio->writing = ok ? VIEW_SAVE : VIEW_NOT_WRITING;
    tp_unlock(&studio->monitor);
    if (!ok)
        view_notice(studio, "Cannot save: %s", error.message);
}
