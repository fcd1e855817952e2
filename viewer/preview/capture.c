#include "viewer/preview/capture.h"

#include "base/host.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Makes the same call of the callbacks that feed the console, if the run writes a file. */
#define FORWARD(capture, call, ...)                                                                \
    if ((capture)->forward && (capture)->forward->call)                                            \
    (capture)->forward->call((capture)->forward->user, __VA_ARGS__)

static void on_warning(void *user, const char *message)
{
    view_capture *capture = user;
    FORWARD(capture, on_warning, message);
    if (!capture->in_place) /* each move of a slider would repeat it */
        view_notice(capture->state, "%s", message);
}

static void on_failure(void *user, const char *message)
{
    view_capture *capture = user;
    FORWARD(capture, on_failure, message);
    view_notice(capture->state, "%s", message);
}

static void on_progress(void *user, uint64_t done, uint64_t total)
{
    view_capture *capture = user;
    view_state *state = capture->state;
    FORWARD(capture, on_progress, done, total);
    tp_lock(&state->monitor);
    if (!state->input.likely && capture->first_pixels && total > capture->first_pixels)
        state->input.likely =
            (int)TP_MIN(state->input.first - 1 + total / capture->first_pixels, INT32_MAX);
    if (state->activity.owner == user) {
        state->activity.done = done;
        state->activity.total = total;
    }
    tp_unlock(&state->monitor);
}

static void on_span(void *user, const tp_span *span)
{
    view_capture *capture = user;
    view_activity *activity = &capture->state->activity;
    FORWARD(capture, on_span, span);
    tp_lock(&capture->state->monitor);
    if (activity->owner == capture && span->lane != TP_LANE_START)
        activity->spans[activity->span_count++ % VIEW_MAX_SPANS] = (struct view_span){
            span->lane, span->track, capture->began + span->start, capture->began + span->end};
    tp_unlock(&capture->state->monitor);
}

static int factor_of(const view_capture *capture, int side)
{
    return capture->reduction.level ? capture->reduction.factors[side] : 1;
}

/* The frame's input at its full size. */
static tp_layout full_input(const view_capture *capture, tp_layout input)
{
    if (capture->reduction.level) {
        input.width = capture->reduction.full[0];
        input.height = capture->reduction.full[1];
    }
    return input;
}

/* A region is kept with `scale` times the capture's step. */
static view_pixel_buffer *make_buffer(view_capture *capture, int side, const tp_layout *frame,
                                      tp_rect region, double scale)
{
    view_state *state = capture->state;
    const int factor = factor_of(capture, side);
    tp_rect rect = tp_whole_rect(frame);
    tp_layout computed = *frame;
    computed.width = TP_DIV_UP(frame->width, factor);
    computed.height = TP_DIV_UP(frame->height, factor);
    int step = view_step_for(&computed, state->budget);
    if (capture->region.width) {
        step = TP_MAX(1, (int)(capture->step * scale) / factor);
        rect = tp_overlap(region, rect);
        rect = (tp_rect){rect.x / factor * factor, rect.y / factor * factor,
                         rect.width + rect.x % factor, rect.height + rect.y % factor};
    }
    return view_buffer_create(frame, rect, step * factor, &state->preallocated, &capture->failure);
}

static bool has_one_input(const view_capture *capture)
{
    return capture->state->args->options.iterate || capture->state->args->options.stack;
}

/* Returns a render that has a buffer for the input, but none yet for the result. */
static view_render *start_render(view_capture *capture, int frame, const tp_layout *input)
{
    tp_geometry geometry = {.size = sizeof geometry};
    if (!tp_chain_geometry(capture->chain, capture->stage_count, input, &geometry,
                           &capture->failure))
        return NULL;
    view_render *render = view_render_create(frame, &geometry, &capture->failure);
    if (!render)
        return NULL;
    render->is_region = capture->region.width > 0;
    render->level = capture->reduction.level;
    render->factor = factor_of(capture, VIEW_AFTER);
    view_pixel_buffer *before =
        capture->shared_input
            ? view_buffer_retain(capture->shared_input)
            : make_buffer(capture, VIEW_BEFORE, input,
                          view_input_under(&geometry, capture->region, input),
                          fmin(view_input_step(&geometry, 0), view_input_step(&geometry, 1)));
    render->buffers[VIEW_BEFORE] = before;
    if (!before)
        view_render_release(&render);
    else if (has_one_input(capture) && !capture->shared_input)
        capture->shared_input = view_buffer_retain(before);
    return render;
}

/* Removes the frame's early render from the list, and returns it. NULL if it has none. */
static view_render *take_early(view_capture *capture, int frame)
{
    for (size_t i = 0; i < capture->early_count; i++) {
        view_render *render = capture->early[i];
        if (render->frame == frame) {
            capture->early[i] = capture->early[--capture->early_count];
            return render;
        }
    }
    return NULL;
}

static view_render *make_render(view_capture *capture, const tp_frame_info *frame)
{
    view_render *render = take_early(capture, frame->number);
    const tp_layout input = full_input(capture, frame->input);
    render = render ? render : start_render(capture, frame->number, &input);
    if (!render || capture->copies)
        return render;
    tp_layout output = frame->output;
    output.width = render->geometry.width;
    output.height = render->geometry.height;
    render->buffers[VIEW_AFTER] = make_buffer(capture, VIEW_AFTER, &output, capture->region, 1);
    if (!render->buffers[VIEW_AFTER])
        view_render_release(&render);
    return render;
}

static view_render **find_render(view_capture *capture, int frame)
{
    for (int i = 0; i < VIEW_MAX_IN_FLIGHT; i++) {
        if (capture->renders[i] && capture->renders[i]->frame == frame)
            return &capture->renders[i];
    }
    return NULL;
}

/* A frame whose file is damaged never ends, so if no place is free the oldest render is dropped. */
static void track_render(view_capture *capture, view_render *render)
{
    view_render **place = capture->renders;
    for (view_render **other = place; *place && other < capture->renders + VIEW_MAX_IN_FLIGHT;
         other++) {
        if (!*other || (*other)->frame < (*place)->frame)
            place = other;
    }
    view_render_release(place);
    *place = render;
}

static void unlock_and_maybe_cancel(view_capture *capture)
{
    bool is_job = capture->context == capture->state->args->context; /* it must finish */
    bool ends = capture->stop || (capture->failure.status && !is_job);
    tp_unlock(&capture->state->monitor);
    if (ends)
        tp_context_cancel(capture->context);
}

static void on_frame(void *user, const tp_frame_info *frame)
{
    view_capture *capture = user;
    view_state *state = capture->state;
    const tp_device_info *device = tp_context_device_at(capture->context, 0);
    const int *expected = capture->reduction.sides[0];
    tp_lock(&state->monitor);
    if (capture->reduction.level &&
        (frame->input.width != expected[0] || frame->input.height != expected[1])) {
        tp_error_set(&capture->failure, TP_FAILED, "its levels are not the first frame's");
        unlock_and_maybe_cancel(capture);
        return;
    }
    if (state->activity.owner == capture && device) {
        state->activity.frames++;
        snprintf(state->activity.device, sizeof state->activity.device, "%s", device->name);
    }
    state->input.layout = full_input(capture, frame->input);
    state->input.seen = TP_MAX(state->input.seen, frame->number);
    if (frame->number == state->input.first && !capture->region.width && !capture->in_place)
        capture->first_pixels = tp_image_pixels(&frame->output);
    state->input.is_sequence |= state->input.read_once && frame->number > state->input.first;
    bool wanted = capture->wants && capture->wants(capture, frame->number);
    tp_unlock(&state->monitor);

    view_render *render = capture->in_place ? capture->renders[0]
                          : wanted          ? make_render(capture, frame)
                                            : NULL;
    view_render *unwanted = take_early(capture, frame->number);
    view_render_release(&unwanted);
    tp_lock(&state->monitor);
    if (render) {
        const tp_rect all = {0, 0, render->geometry.width, render->geometry.height};
        render->tiled = capture->crop.width ? capture->crop : all;
        render->tile_columns = frame->tile_columns;
        render->tile_rows = frame->tile_rows;
        if (!capture->in_place)
            track_render(capture, render);
        if (capture->on_update)
            capture->on_update(capture, render);
    }
    unlock_and_maybe_cancel(capture);
}

static void on_colours(void *user, int frame, const tp_conversion *const conversions[2])
{
    view_capture *capture = user;
    view_render **render = find_render(capture, frame);
    for (int side = 0; render && side < 2; side++) {
        if (conversions[side] != capture->conversions[side]) {
            view_colours_release(capture->colours[side]);
            capture->conversions[side] = conversions[side];
            capture->colours[side] = conversions[side]
                                         ? view_colours_create(conversions[side], &capture->failure)
                                         : NULL;
        }
        view_pixel_buffer *buffer = (*render)->buffers[side];
        if (buffer && !buffer->colours)
            buffer->colours = view_colours_retain(capture->colours[side]);
    }
}

static void on_yuv(void *user, int frame, const tp_yuv *yuv, int y, const tp_image *rows)
{
    view_capture *capture = user;
    view_render **render = find_render(capture, frame);
    tp_lock(&capture->state->monitor);
    capture->state->input.yuv = *yuv;
    bool may_be_held = render && view_in_memory(capture->state);
    tp_unlock(&capture->state->monitor);
    if (may_be_held)
        view_buffer_store_yuv((*render)->buffers[VIEW_BEFORE], yuv, y, rows, &capture->failure);
}

static bool wants_tiles(void *user, int frame)
{
    const view_capture *capture = user;
    return find_render(user, frame) || has_one_input(capture) || capture->looks_ahead;
}

/* Copies without the lock, and returns with it. */
static void keep_and_lock(view_capture *capture, int side, view_pixel_buffer *buffer,
                          const tp_tile *tile)
{
    const int factor = factor_of(capture, side);
    const tp_rect origin = side == VIEW_AFTER ? capture->crop : (tp_rect){0};
    tp_rect place = {origin.x / factor + tile->x, origin.y / factor + tile->y,
                     tile->image.layout.width, tile->image.layout.height};
    if (!capture->in_place)
        view_buffer_store(buffer, &tile->image, place, factor);
    place =
        (tp_rect){place.x * factor, place.y * factor, place.width * factor, place.height * factor};
    tp_lock(&capture->state->monitor);
    view_coverage_add(&buffer->coverage, tp_overlap(place, buffer->rect));
}

static tp_layout layout_of_frame(const tp_tile *tile)
{
    tp_layout layout = tile->image.layout;
    layout.width = tile->frame_width;
    layout.height = tile->frame_height;
    return layout;
}

/* The early render for an input's tile, or NULL if its frame will not be wanted. */
static view_render **find_early(view_capture *capture, const tp_tile *tile)
{
    tp_lock(&capture->state->monitor);
    bool is_wanted = tile->frame >= capture->state->request.frame;
    tp_unlock(&capture->state->monitor);
    const tp_layout input = full_input(capture, layout_of_frame(tile));
    view_render *render = take_early(capture, tile->frame);
    render = render || !is_wanted ? render : start_render(capture, tile->frame, &input);
    view_render **all =
        render ? realloc((void *)capture->early, (capture->early_count + 1) * sizeof(view_render *))
               : NULL;
    if (!all) {
        view_render_release(&render);
        return NULL;
    }
    capture->early = all;
    all[capture->early_count] = render;
    return &all[capture->early_count++];
}

/* The input of an iteration or a stack comes long before any frame, so it is shown meanwhile. */
static void start_shared_input(view_capture *capture, const tp_tile *tile)
{
    view_state *state = capture->state;
    const tp_layout input = layout_of_frame(tile);
    view_render *render = start_render(capture, tile->frame, &input);
    tp_lock(&state->monitor);
    state->input.layout = input;
    if (render && state->cache.count == 0)
        view_cache_add(&state->cache, render, 0);
    view_render_release(&render);
    unlock_and_maybe_cancel(capture);
}

static void on_input(void *user, const tp_tile *tile)
{
    view_capture *capture = user;
    if (has_one_input(capture) && !capture->shared_input)
        start_shared_input(capture, tile);
    view_render **render = find_render(capture, tile->frame);
    if (!render && capture->looks_ahead)
        render = find_early(capture, tile);
    view_pixel_buffer *buffer = render ? (*render)->buffers[VIEW_BEFORE] : capture->shared_input;
    if (!buffer || view_coverage_fills(&buffer->coverage, buffer->rect))
        return;
    keep_and_lock(capture, VIEW_BEFORE, buffer, tile);
    tp_unlock(&capture->state->monitor);
}

static void on_tile(void *user, const tp_tile *tile)
{
    view_capture *capture = user;
    view_render **place = find_render(capture, tile->frame);
    if (!place)
        return;
    view_render *render = *place;
    int side = capture->copies ? VIEW_BEFORE : VIEW_AFTER;
    keep_and_lock(capture, side, render->buffers[side], tile);
    render->complete = tile->last;
    if (capture->on_update)
        capture->on_update(capture, render);
    if (tile->last)
        view_render_release(place);
    unlock_and_maybe_cancel(capture);
}

void view_capture_begin(view_capture *capture, tp_options *options, bool quiet)
{
    view_state *state = capture->state;
    if (!capture->copies) {
        view_copy_stages(&capture->stages, &state->request.stages);
        capture->stage_count = state->request.stage_count;
        capture->looks_ahead = state->request.looks_ahead && !has_one_input(capture);
    }
    options->user = capture;
    options->on_warning = on_warning;
    options->on_failure = on_failure;
    options->on_progress = on_progress;
    options->on_span = quiet ? NULL : on_span;
    options->on_frame = on_frame;
    options->wants_tiles = wants_tiles;
    options->on_input = capture->wants && !capture->copies ? on_input : NULL;
    options->on_tile = capture->wants || capture->in_place ? on_tile : NULL;
    if (capture->wants)
        capture->hooks = (tp_preview_hooks){
            capture->copies || !state->may_save_yuv ? NULL : state->usual_target.data,
            .on_colours = on_colours, .on_yuv = on_yuv};
    tp_context_set_hooks(capture->context, &capture->hooks);
    capture->began = tp_now();
    view_activity *activity = &state->activity;
    if (quiet || (state->writing && capture->context != state->writer.context &&
                  capture->context != state->args->context))
        return;
    activity->owner = capture;
    activity->context = capture->context;
    activity->began = capture->began;
    activity->done = activity->total = 0;
    activity->frames = 0;
    if (!state->request.playing)
        activity->span_count = 0;
}

void view_capture_end(view_capture *capture, tp_error *outcome)
{
    view_activity *activity = &capture->state->activity;
    if (activity->owner == capture) {
        activity->owner = NULL;
        activity->ended = tp_now();
    }
    for (int i = 0; i < VIEW_MAX_IN_FLIGHT; i++)
        view_render_release(&capture->renders[i]);
    while (capture->early_count > 0)
        view_render_release(&capture->early[--capture->early_count]);
    free((void *)capture->early);
    view_buffer_release(capture->shared_input);
    tp_text_free(&capture->stages);
    tp_context_set_hooks(capture->context, NULL);
    view_colours_release(capture->colours[VIEW_BEFORE]);
    view_colours_release(capture->colours[VIEW_AFTER]);
    if (capture->failure.status)
        *outcome = capture->failure;
    if (capture->reduction.level && outcome->status && outcome->status != TP_CANCELLED) {
        capture->state->needs_full_size = capture->state->request.serial;
        outcome->status = TP_CANCELLED;
    }
}
