#include "viewer/preview/state.h"

#include "base/host.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

/* Seconds. Unwanted work may finish within this, so that a moving slider gets pictures at all. */
static const double patience = 0.2;

/* Bytes of a sheet: two of them take about as long to get as OpenCL takes to start. */
static const size_t most_stocked = 128 * TP_MIB;

static bool is_pipe(const char *path)
{
    struct stat status;
    return strcmp(path, "-") == 0 ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

static bool probe(view_source *source, const viewer_request *request, tp_options options,
                  tp_error *error)
{
    tp_input_info info = {.size = sizeof info};
    if (!tp_probe(request->input, &options, &info, error))
        return false;
    source->layout = info.layout;
    source->has_nodata = info.has_nodata;
    source->is_sequence = info.is_sequence && info.frames != 1;
    source->first = info.first_frame;
    source->counted = info.frames > 0;
    if (info.frames)
        source->last = info.last_frame;
    source->has_gaps = info.frames && info.frames <= (int64_t)info.last_frame - info.first_frame;
    if (info.fps[0] && !options.fps[0])
        source->fps = (double)info.fps[0] / info.fps[1];
    return true;
}

bool view_studio_open(view_studio *studio, const viewer_request *request, tp_error *error)
{
    const tp_options *options = &request->options;
    uint64_t memory = options->memory ? options->memory : tp_host_memory() / 2;
    studio->request = request;
    studio->monitor = TP_MONITOR;
    studio->budget = memory / (2 * (uint64_t)VIEW_MAX_SHOTS);
    view_source *source = &studio->source;
    *source = (view_source){
        .once = is_pipe(request->input),
        .first = options->has_frames ? options->first_frame : 1,
        .last = options->has_frames ? options->last_frame : INT_MAX,
        .stride = 1,
        .fps = options->fps[0] ? (double)options->fps[0] / options->fps[1] : 25,
    };
    /* A job can do without: it names a damaged first file itself, and goes on. */
    if (!source->once && !probe(source, request, view_preview_options(studio), error) &&
        !request->output)
        return false;
    if (options->stack) /* it makes one frame, of whatever number */
        *source = (view_source){source->layout,  source->once, source->has_nodata,
                                .last = INT_MAX, .stride = 1,  .fps = source->fps};
    if (options->iterate) {
        int passes = options->iterate;
        source->stride = options->every ? TP_MIN(options->every, passes) : passes;
        source->first = source->stride;
        source->last = passes;
        source->counted = true;
        source->is_sequence = source->first < source->last;
        source->has_gaps = false;
    }
    studio->too_large = source->layout.width && view_step_for(&source->layout, studio->budget) > 1;
    if (!studio->too_large && tp_image_bytes(&source->layout) <= most_stocked)
        studio->stock.bytes = tp_image_bytes(&source->layout);
    studio->wish.frame = source->first;
    studio->wish.playing = !request->output && (source->once || options->every);
    studio->found_frame = INT_MIN;
    return true;
}

/* Previews need their frames in order, so of several devices they take the first. */
static tp_context *create_context(const char *device, tp_error *error)
{
    char first[32];
    if (device && strcmp(device, "all") == 0)
        device = NULL;
    if (device && !device[strspn(device, "0123456789,")]) {
        snprintf(first, sizeof first, "%.*s", (int)strcspn(device, ","), device);
        device = first;
    }
    return tp_context_create(device, error);
}

bool view_studio_start(view_studio *studio, void (*wake)(void), tp_error *error)
{
    const viewer_request *request = studio->request;
    studio->wake = wake;
    studio->player.context = create_context(request->device, error);
    studio->tuner.context = create_context(request->device, error);
    studio->writing = request->output ? VIEW_JOB : VIEW_NOT_WRITING;
    return studio->player.context && studio->tuner.context &&
           tp_thread_group_start(&studio->player.crew, &studio->player.pool, 1, view_run_player,
                                 studio, error) &&
           tp_thread_group_start(&studio->tuner.crew, &studio->tuner.pool, 1, view_run_tuner,
                                 studio, error) &&
           (!request->output || tp_thread_group_start(&studio->writer.crew, &studio->writer.pool, 1,
                                                      view_run_job, studio, error));
}

void view_studio_stop(view_studio *studio)
{
    tp_lock(&studio->monitor);
    studio->closing = true;
    bool job_runs = studio->writing == VIEW_JOB;
    tp_wake_and_unlock(&studio->monitor);
    if (job_runs)
        tp_context_cancel(studio->request->context);
    view_worker *workers[] = {&studio->writer, &studio->player, &studio->tuner};
    for (int i = 0; i < TP_COUNT(workers); i++) {
        if (workers[i]->context)
            tp_context_cancel(workers[i]->context);
    }
    for (int i = 0; i < TP_COUNT(workers); i++)
        tp_thread_group_join(&workers[i]->crew);
}

void view_studio_close(view_studio *studio)
{
    tp_thread_pool_close(&studio->writer.pool);
    tp_thread_pool_close(&studio->player.pool);
    tp_thread_pool_close(&studio->tuner.pool);
    tp_context_destroy(studio->writer.context);
    tp_context_destroy(studio->player.context);
    tp_context_destroy(studio->tuner.context);
    view_gallery_clear(&studio->gallery);
    view_stock_empty(&studio->stock);
    view_sheet_release(studio->held);
    tp_text_free(&studio->wish.stages);
    tp_text_free(&studio->target);
}

void view_worker_begin(view_worker *worker)
{
    worker->busy = true;
    worker->dropped = false;
    worker->began = tp_now();
    tp_context_reset(worker->context);
}

bool view_in_memory(const view_studio *studio)
{
    const tp_options *options = &studio->request->options;
    return !studio->too_large && !studio->source.has_nodata && !options->iterate &&
           !options->stack && (!studio->wish.remembers || studio->source.once);
}

void view_wish_stages(view_studio *studio, const tp_text *stages, bool remembers)
{
    view_wish *wish = &studio->wish;
    tp_lock(&studio->monitor);
    view_copy_stages(&wish->stages, stages);
    wish->stage_count = 0;
    for (const char *stage = NULL; (stage = view_next_stage(stages, stage));)
        wish->stage_count++;
    wish->remembers = remembers;
    wish->edition++;
    wish->serial++;
    bool being_read = studio->player.busy && studio->reel.copies;
    if (!view_in_memory(studio) ||
        (!being_read && (!studio->held || studio->held_frame != wish->frame)))
        studio->found = false;
    tp_wake_and_unlock(&studio->monitor);
}

bool view_wish_frame(view_studio *studio, int frame, bool backwards)
{
    tp_lock(&studio->monitor);
    frame = TP_CLAMP(frame, studio->source.first, studio->source.last);
    bool reachable = !studio->source.once || (frame > studio->wish.frame && studio->player.busy);
    bool moves = frame != studio->wish.frame && reachable && studio->writing != VIEW_JOB;
    if (moves) {
        studio->wish.frame = frame;
        studio->wish.backwards = backwards;
        studio->wish.serial++;
        studio->found = false;
    }
    tp_wake_and_unlock(&studio->monitor);
    return moves;
}

void view_wish_playing(view_studio *studio, bool playing)
{
    tp_lock(&studio->monitor);
    view_wish *wish = &studio->wish;
    if (wish->playing && !playing && studio->source.once && !studio->found && studio->held &&
        studio->held_frame == studio->found_frame) { /* a pipe's next frame may be long in coming */
        wish->frame = studio->found_frame;
        wish->serial++;
        studio->found = true;
    }
    wish->playing = playing && studio->writing != VIEW_JOB;
    tp_wake_and_unlock(&studio->monitor);
}

void view_wish_region(view_studio *studio, tp_rect visible, int step)
{
    tp_lock(&studio->monitor);
    studio->wish.visible = visible;
    studio->wish.step = step;
    tp_wake_and_unlock(&studio->monitor);
}

static void prune(view_studio *studio, view_worker *worker, bool (*is_stale)(const view_studio *))
{
    tp_lock(&studio->monitor);
    worker->dropped |= worker->busy && is_stale(studio);
    bool cancel = worker->busy && worker->dropped && tp_now() - worker->began > patience;
    tp_unlock(&studio->monitor);
    if (cancel) /* should this hit its next run instead, the worker starts that one again */
        tp_context_cancel(worker->context);
}

void view_studio_prune(view_studio *studio)
{
    prune(studio, &studio->player, view_player_is_stale);
    prune(studio, &studio->tuner, view_tuner_is_stale);
}

void view_notice(view_studio *studio, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    tp_lock(&studio->monitor);
    vsnprintf(studio->notice, sizeof studio->notice, format, args);
    studio->noticed_at = tp_now();
    tp_unlock(&studio->monitor);
    va_end(args);
}

void view_settle(view_studio *studio, unsigned serial, const tp_error *failure)
{
    if (failure)
        view_gallery_withdraw(&studio->gallery, serial);
    if (serial < studio->settled)
        return;
    studio->settled = serial;
    studio->problem.status = TP_OK;
    if (failure)
        studio->problem = *failure;
    pthread_cond_broadcast(&studio->monitor.changed);
}

bool view_hold(view_studio *studio, const view_shot *shot)
{
    view_sheet *input = shot->sheets[VIEW_BEFORE];
    studio->too_large |= input && input->step > 1;
    if (!input || input->step > 1 || !view_cover_holds(&input->cover, tp_whole_rect(&input->frame)))
        return false;
    view_sheet_release(studio->held);
    studio->held = view_sheet_retain(input);
    studio->held_frame = shot->frame;
    pthread_cond_broadcast(&studio->monitor.changed);
    return true;
}

tp_options view_preview_options(const view_studio *studio)
{
    tp_options options = studio->request->options;
    options.format = NULL;
    options.resume = false;
    options.shard = options.shard_count = 0;
    options.gather = 1;
    return options;
}

int view_select_frames(const view_studio *studio, int first, int last, tp_options *options)
{
    if (options->iterate || options->stack || studio->source.once || !studio->source.is_sequence)
        return studio->source.first;
    options->has_frames = true;
    options->first_frame = studio->wish.remembers ? studio->source.first : first;
    options->last_frame = last;
    return options->first_frame;
}
