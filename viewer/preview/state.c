#include "viewer/preview/state.h"

#include "base/host.h"
#include "viewer/chain/command.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Seconds that a stale run may go on for, so that a moving slider gets any pictures at all. */
static const double grace_period = 0.2;

/* Bytes of one buffer. Two of this size take about as long to fault in as OpenCL takes to start. */
static const size_t most_preallocated = 128 * TP_MIB;

bool view_state_open(view_state *state, const viewer_args *args, tp_error *error)
{
    const tp_options *options = &args->options;
    uint64_t memory = options->memory ? options->memory : tp_host_memory() / 2;
    state->args = args;
    state->monitor = state->pool.monitor = TP_MONITOR;
    state->budget = memory / (2 * (uint64_t)VIEW_MAX_RENDERS);
    view_input_info *input = &state->input;
    if (!view_source_open(&state->source, input, args, error))
        return false;
    view_choose_target(args, input->is_sequence, state->source.is_store, &state->usual_target);
    tp_yuv saved;
    view_fit_to_target(state, &(tp_yuv){8, .matrix = 709}, &(tp_layout){2, 2, 3, TP_DEPTH_U8, 0},
                       &saved);
    state->may_save_yuv = saved.bits;
    state->too_large = state->source.levels.count > 1 ||
                       (input->layout.width && view_step_for(&input->layout, state->budget) > 1);
    if (!state->too_large && tp_image_bytes(&input->layout) <= most_preallocated)
        state->preallocated.bytes = tp_image_bytes(&input->layout);
    state->request.frame = input->first;
    state->request.playing = !args->output && (input->read_once || options->every);
    state->found_frame = INT_MIN;
    return true;
}

/* In a folder each file keeps its format. */
void view_fit_to_target(const view_state *state, const tp_yuv *input, tp_layout *result,
                        tp_yuv *output)
{
    tp_options options = state->args->options;
    const char *target = tp_text_string(&state->usual_target);
    if (tp_preview_saved(target, &options, input, result, output) || options.format)
        return;
    options.format = state->source.format;
    tp_preview_saved(target, &options, input, result, output);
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

bool view_start_workers(view_state *state, void (*wake)(void), tp_error *error)
{
    const viewer_args *args = state->args;
    state->wake = wake;
    state->player.context = create_context(args->device, error);
    state->previewer.context = create_context(args->device, error);
    state->measurer.context = create_context(args->device, error);
    state->writing = args->output ? VIEW_JOB : VIEW_NOT_WRITING;
    return state->player.context && state->previewer.context && state->measurer.context &&
           tp_thread_group_start(&state->measurer.thread, &state->pool, 1, view_run_measurer, state,
                                 error) &&
           tp_thread_group_start(&state->player.thread, &state->pool, 1, view_run_player, state,
                                 error) &&
           tp_thread_group_start(&state->previewer.thread, &state->pool, 1, view_run_previewer,
                                 state, error) &&
           (!args->output || tp_thread_group_start(&state->writer.thread, &state->pool, 1,
                                                   view_run_job, state, error));
}

void view_stop_workers(view_state *state)
{
    tp_lock(&state->monitor);
    state->closing = true;
    bool job_runs = state->writing == VIEW_JOB;
    tp_wake_and_unlock(&state->monitor);
    if (job_runs)
        tp_context_cancel(state->args->context);
    view_worker *workers[] = {&state->writer, &state->player, &state->previewer, &state->measurer};
    for (int i = 0; i < TP_COUNT(workers); i++) {
        if (workers[i]->context)
            tp_context_cancel(workers[i]->context);
    }
    for (int i = 0; i < TP_COUNT(workers); i++)
        tp_thread_group_join(&workers[i]->thread);
}

void view_state_close(view_state *state)
{
    tp_thread_pool_close(&state->pool);
    tp_context_destroy(state->writer.context);
    tp_context_destroy(state->player.context);
    tp_context_destroy(state->previewer.context);
    tp_context_destroy(state->measurer.context);
    view_source_close(&state->source);
    view_cache_clear(&state->cache);
    view_preallocation_free(&state->preallocated);
    view_buffer_release(state->held);
    tp_text_free(&state->request.stages);
    tp_text_free(&state->usual_target);
    tp_text_free(&state->saved_stages);
    tp_text_free(&state->target);
}

void view_worker_begin(view_worker *worker)
{
    worker->busy = true;
    worker->dropped = false;
    worker->began = tp_now();
    tp_context_reset(worker->context);
}

bool view_in_memory(const view_state *state)
{
    const tp_options *options = &state->args->options;
    return !options->profile && !state->too_large && !state->input.has_nodata &&
           !options->iterate && !options->stack &&
           (!state->request.remembers || (state->input.read_once && !state->request.looks_ahead));
}

void view_request_stages(view_state *state, const tp_text *stages, const tp_chain *chain)
{
    view_request *request = &state->request;
    tp_lock(&state->monitor);
    view_copy_stages(&request->stages, stages);
    if (chain) {
        request->stage_count = tp_chain_length(chain);
        request->looks_ahead = tp_chain_halo_z(chain) > 0;
        request->remembers = tp_chain_remembers(chain) || request->looks_ahead;
    }
    request->chain_version++;
    request->serial++;
    bool being_read = state->player.busy && state->player_run.copies;
    if (!view_in_memory(state) ||
        (!being_read && (!state->held || state->held_frame != request->frame)))
        state->found = false;
    tp_wake_and_unlock(&state->monitor);
}

bool view_request_frame(view_state *state, int frame, bool backwards)
{
    tp_lock(&state->monitor);
    frame = TP_CLAMP(frame, state->input.first, state->input.last);
    bool reachable =
        !state->input.read_once || (frame > state->request.frame && state->player.busy);
    bool moves = frame != state->request.frame && reachable && state->writing != VIEW_JOB;
    if (moves) {
        state->request.frame = frame;
        state->request.backwards = backwards;
        state->request.serial++;
        state->found = false;
    }
    tp_wake_and_unlock(&state->monitor);
    return moves;
}

void view_request_playing(view_state *state, bool playing)
{
    tp_lock(&state->monitor);
    view_request *request = &state->request;
    if (request->playing && !playing && state->input.read_once && !state->found && state->held &&
        state->held_frame == state->found_frame) { /* a pipe's next frame may be long in coming */
        request->frame = state->found_frame;
        request->serial++;
        state->found = true;
    }
    request->playing = playing && state->writing != VIEW_JOB;
    tp_wake_and_unlock(&state->monitor);
}

void view_request_region(view_state *state, tp_rect visible, int step)
{
    tp_lock(&state->monitor);
    state->request.visible = visible;
    state->request.step = step;
    tp_wake_and_unlock(&state->monitor);
}

void view_request_histogram(view_state *state, const view_histogram_request *request)
{
    tp_lock(&state->monitor);
    state->histogram_request = *request;
    tp_wake_and_unlock(&state->monitor);
}

static void cancel_if_stale(view_state *state, view_worker *worker,
                            bool (*is_stale)(const view_state *))
{
    tp_lock(&state->monitor);
    worker->dropped |= worker->busy && is_stale(state);
    bool cancel = worker->busy && worker->dropped && tp_now() - worker->began > grace_period;
    tp_unlock(&state->monitor);
    if (cancel) /* should this hit its next run instead, the worker starts that one again */
        tp_context_cancel(worker->context);
}

void view_cancel_stale_runs(view_state *state)
{
    cancel_if_stale(state, &state->player, view_player_is_stale);
    cancel_if_stale(state, &state->previewer, view_previewer_is_stale);
}

void view_notice(view_state *state, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    tp_lock(&state->monitor);
    vsnprintf(state->notice, sizeof state->notice, format, values);
    state->noticed_at = tp_now();
    tp_unlock(&state->monitor);
    va_end(values);
}

void view_resolve(view_state *state, unsigned serial, const tp_error *failure)
{
    if (failure)
        view_cache_drop_unfinished(&state->cache, serial);
    if (serial < state->resolved)
        return;
    state->resolved = serial;
    state->problem.status = TP_OK;
    if (failure)
        state->problem = *failure;
    pthread_cond_broadcast(&state->monitor.changed);
}

bool view_hold(view_state *state, const view_render *render)
{
    view_pixel_buffer *input = render->buffers[VIEW_BEFORE];
    state->too_large |= input && input->step > 1;
    if (!input || input->step > 1 ||
        !view_coverage_fills(&input->coverage, tp_whole_rect(&input->frame)))
        return false;
    view_buffer_release(state->held);
    state->held = view_buffer_retain(input);
    state->held_frame = render->frame;
    pthread_cond_broadcast(&state->monitor.changed);
    return true;
}

view_levels view_usable_levels(const view_state *state)
{
    bool has_failed = state->needs_full_size == state->request.serial;
    return has_failed ? (view_levels){0} : state->source.levels;
}

tp_options view_preview_options(const view_state *state)
{
    tp_options options = view_reading_options(state->args);
    if (state->input.is_light && !options.linear && !options.raw && !options.profile)
        options.depth = TP_DEPTH_SAME; /* integers would hold linear light, and look dark */
    return options;
}

int view_select_frames(const view_state *state, int first, int last, tp_options *options)
{
    if (options->iterate || options->stack || state->input.read_once || !state->input.is_sequence)
        return state->input.first;
    options->has_frames = true;
    options->first_frame = state->request.remembers ? state->input.first : first;
    options->last_frame = state->request.looks_ahead ? state->input.last : last;
    return options->first_frame;
}
