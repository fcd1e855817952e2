/* The previewer answers a change: first the visible region, then the rest of the frame. */
#include "viewer/preview/capture.h"
#include "viewer/preview/stream_preview.h"

#include <stdlib.h>

typedef struct previewer {
    view_state *state;
    view_render *whole; /* kept while unfinished, so that a region in between loses no work */
} previewer;

/* A part of a video's frame would have other chroma than the whole. */
static bool can_crop(const view_state *state)
{
    return state->request.stage_count < VIEW_MAX_STAGES && !state->args->options.iterate &&
           !state->may_save_yuv;
}

static bool uses_stream(const view_state *state)
{
    return state->request.remembers && view_in_memory(state);
}

static bool region_serves(const view_state *state)
{
    return state->region.serial == state->request.serial &&
           view_contains(state->region.rect, state->request.visible) &&
           state->region.step <= state->request.step;
}

static bool has_frame(const view_state *state)
{
    return state->found && state->held && state->held_frame == state->request.frame;
}

bool view_wants_region(const view_state *state)
{
    const view_request *request = &state->request;
    const view_render *overview = view_cache_overview(&state->cache);
    bool resolved = state->resolved == request->serial;
    if (!overview || !request->visible.width || request->playing || state->writing == VIEW_JOB ||
        (resolved && state->problem.status) || region_serves(state) || uses_stream(state))
        return false;
    if (view_in_memory(state) ? !has_frame(state)
                              : state->input.read_once || request->frame != state->found_frame)
        return false;
    for (int side = 0; side < 2; side++) {
        const view_pixel_buffer *buffer = overview->buffers[side];
        double scale = side == VIEW_BEFORE ? view_input_step(&overview->geometry, 0) : 1;
        if (buffer && buffer->step > 1 && buffer->step > request->step * scale)
            return true;
    }
    const view_pixel_buffer *after = overview->buffers[VIEW_AFTER];
    size_t all = (size_t)overview->geometry.width * (size_t)overview->geometry.height;
    return !resolved && can_crop(state) && 2 * tp_rect_pixels(request->visible) < all &&
           !(overview->serial == request->serial && after &&
             view_coverage_contains(&after->coverage, request->visible));
}

static bool wants_whole(const view_state *state)
{
    return view_in_memory(state) && has_frame(state) && state->writing != VIEW_JOB &&
           state->resolved != state->request.serial;
}

bool view_previewer_is_stale(const view_state *state)
{
    return state->previewed_serial != state->request.serial || view_wants_region(state);
}

/* Somewhat more than is visible, so that a small move needs no new run. */
static tp_rect choose_region(view_state *state)
{
    tp_rect rect = state->request.visible;
    int x = rect.width / 16, y = rect.height / 16;
    state->region.serial = state->request.serial;
    state->region.rect = (tp_rect){rect.x - x, rect.y - y, rect.width + 2 * x, rect.height + 2 * y};
    state->region.step = view_in_memory(state) ? 1 : state->request.step;
    state->region.running = true;
    return state->region.rect;
}

static bool wants(view_capture *capture, int frame)
{
    return frame == capture->state->previewed_frame;
}

static void on_update(view_capture *capture, view_render *render)
{
    view_state *state = capture->state;
    if (!render->serial)
        view_cache_add(&state->cache, render, state->previewed_serial);
    if (!render->complete)
        return;
    view_cache_drop_hidden(&state->cache, render);
    if (state->previewed_serial >= state->resolved)
        state->problem.status = TP_OK;
    capture->stop = !capture->in_place;
}

/* Leaves capture->renders[0] NULL if the result is too large to keep. */
static bool prepare_render(previewer *p, view_capture *capture, view_pixel_buffer *input,
                           const tp_geometry *geometry, const tp_layout *made, tp_error *error)
{
    view_state *state = p->state;
    tp_layout output = *made;
    output.width = geometry->width;
    output.height = geometry->height;
    if (view_step_for(&output, state->budget) > 1)
        return true;
    bool is_region = capture->region.width > 0;
    if (!is_region && p->whole) {
        capture->renders[0] = view_render_retain(p->whole);
        return true;
    }
    view_render *render = capture->renders[0] =
        view_render_create(state->previewed_frame, geometry, error);
    if (!render)
        return false;
    render->is_region = is_region;
    render->buffers[VIEW_BEFORE] = view_buffer_retain(input);
    render->buffers[VIEW_AFTER] = view_buffer_create(
        &output, is_region ? capture->region : tp_whole_rect(&output), 1, NULL, error);
    if (!render->buffers[VIEW_AFTER])
        return false;
    view_buffer_inherit_colours(render->buffers[VIEW_AFTER], input);
    if (!is_region)
        p->whole = view_render_retain(render);
    return true;
}

/* Makes the YUV that would be saved, and then reads that as a later job would. */
static bool run_through_yuv(view_capture *capture, const tp_chain *chain, const tp_image *input,
                            const tp_yuv *yuv, const tp_image *output, const tp_options *options,
                            tp_error *error)
{
    tp_image stored = {.layout = tp_yuv_storage(yuv)};
    stored.pixels = tp_alloc(tp_image_bytes(&stored.layout), 1, error);
    tp_options making = *options;
    making.on_tile = NULL;
    capture->hooks.output_yuv = *yuv;
    bool ok = stored.pixels &&
              tp_run_memory(capture->context, chain, input, &stored, 1, &making, NULL, error);
    const tp_options reading = {sizeof reading,
                                .has_frames = true,
                                .first_frame = options->first_frame,
                                .last_frame = options->last_frame,
                                .threads = options->threads,
                                .memory = options->memory,
                                .device_memory = options->device_memory,
                                .user = options->user,
                                .on_tile = options->on_tile};
    capture->hooks = (tp_preview_hooks){.input_yuv = *yuv};
    tp_chain *none = ok ? tp_chain_create(error) : NULL;
    ok = none && tp_run_memory(capture->context, none, &stored, output, 1, &reading, NULL, error);
    tp_chain_destroy(none);
    free(stored.pixels);
    return ok;
}

static bool run_in_memory(previewer *p, view_capture *capture, const tp_chain *chain,
                          view_pixel_buffer *input, const tp_geometry *geometry,
                          const tp_options *options, tp_error *error)
{
    view_state *state = p->state;
    tp_image output;
    if (!tp_chain_output(chain, &input->frame, options, &output.layout, error))
        return false;
    tp_yuv saved = {0};
    if (state->may_save_yuv && !tp_is_float(input->frame.depth)) {
        tp_layout fitted = output.layout;
        view_fit_to_target(state, &input->yuv, &fitted, &saved);
        output.layout = saved.bits ? fitted : output.layout;
    }
    tp_lock(&state->monitor);
    bool ok = prepare_render(p, capture, input, geometry, &output.layout, error);
    const view_render *render = capture->renders[0];
    if (ok && !render) {
        state->too_large = true;
        state->found = false;
        ok = tp_false();
        error->status = TP_CANCELLED;
    }
    tp_unlock(&state->monitor);
    if (!ok)
        return false;
    const view_pixel_buffer *after = render->buffers[VIEW_AFTER];
    output.pixels = (void *)view_buffer_pixel(after, capture->crop.x, capture->crop.y);
    output.stride = after->image.stride;
    const tp_image *source = input->yuv.bits ? &input->stored : &input->image;
    capture->hooks.input_yuv = input->yuv;
    return saved.bits
               ? run_through_yuv(capture, chain, source, &saved, &output, options, error)
               : tp_run_memory(capture->context, chain, source, &output, 1, options, NULL, error);
}

/* What remains of the whole frame. Once a region has run, a crop here saves compiling again. */
static tp_rect rest_of_frame(const previewer *p, bool after_region, tp_rect all)
{
    const view_coverage *coverage = p->whole ? &p->whole->buffers[VIEW_AFTER]->coverage : NULL;
    int done = coverage && coverage->count && coverage->rects[0].width == all.width
                   ? coverage->rects[0].height
                   : 0;
    done = TP_MIN(done, all.height - 1);
    return after_region ? (tp_rect){0, done, all.width, all.height - done} : (tp_rect){0};
}

/* Without the lock. `input` is NULL for a region that is read from the file. */
static bool run(previewer *p, view_capture *capture, tp_chain *chain, view_pixel_buffer *input,
                const tp_layout *layout, const view_levels *levels, bool crops, tp_options *options,
                tp_error *error)
{
    tp_geometry geometry = {.size = sizeof geometry};
    if (!tp_chain_geometry(chain, capture->stage_count, layout, &geometry, error))
        return false;
    tp_rect all = {0, 0, geometry.width, geometry.height};
    if (capture->region.width) {
        capture->region = tp_overlap(capture->region, all);
        if (!capture->region.width) /* the size has changed */
            return true;
    }
    if (!input)
        return view_capture_file(capture, chain, levels, crops, options, error);
    if (!capture->region.width)
        capture->crop = rest_of_frame(p, crops, all);
    else if (crops)
        capture->crop = capture->region;
    return (!capture->crop.width || view_add_crop(chain, capture->crop, error)) &&
           run_in_memory(p, capture, chain, input, &geometry, options, error);
}

static void run_request(previewer *p, bool is_region)
{
    view_state *state = p->state;
    if (state->previewed_serial != state->request.serial)
        view_render_release(&p->whole);
    state->previewed_serial = state->request.serial;
    int frame = state->previewed_frame = state->request.frame;
    view_pixel_buffer *input = view_in_memory(state) ? view_buffer_retain(state->held) : NULL;
    view_capture capture = {state, state->previewer.context, .in_place = input != NULL,
                            .wants = input ? NULL : wants, .on_update = on_update};
    if (is_region)
        capture.region = choose_region(state);
    capture.step = state->region.step;
    bool crops = can_crop(state) && state->region.serial == state->previewed_serial;
    tp_layout layout = input ? input->frame : state->input.layout;
    tp_options options = view_preview_options(state);
    if (is_region) /* a grid that was meant for the whole frame */
        options.tile_columns = options.tile_rows = 0;
    if (input) {
        options.has_frames = true;
        options.first_frame = options.last_frame = frame;
    } else {
        view_select_frames(state, frame, frame, &options);
    }
    view_capture_begin(&capture, &options, false);
    const view_levels levels = view_usable_levels(state);
    view_worker_begin(&state->previewer);
    tp_unlock(&state->monitor);

    tp_error outcome = {0};
    tp_chain *chain = view_make_chain(&capture.stages, &outcome);
    capture.chain = chain;
    if (chain)
        run(p, &capture, chain, input, &layout, &levels, crops, &options, &outcome);
    tp_chain_destroy(chain);
    view_buffer_release(input);

    tp_lock(&state->monitor);
    view_capture_end(&capture, &outcome);
    state->previewer.busy = state->region.running = false;
    if (outcome.status == TP_CANCELLED) {
        if (is_region && !capture.stop)
            state->region.serial = 0;
    } else if (outcome.status || !is_region) {
        view_resolve(state, state->previewed_serial, outcome.status ? &outcome : NULL);
        view_render_release(&p->whole);
    }
}

void view_run_previewer(void *shared, int number)
{
    (void)number;
    view_state *state = shared;
    previewer p = {state, NULL};
    view_stream_preview preview = {0};
    tp_lock(&state->monitor);
    while (!state->closing) {
        bool is_region = view_wants_region(state);
        if (!is_region && !wants_whole(state)) {
            tp_wait(&state->monitor);
            continue;
        }
        if (uses_stream(state))
            view_stream_preview_run(&preview, state);
        else if (preview.chain)
            view_stream_preview_close(&preview, state);
        else
            run_request(&p, is_region);
        tp_wake_and_unlock(&state->monitor);
        state->wake();
        tp_lock(&state->monitor);
    }
    view_stream_preview_close(&preview, state);
    view_render_release(&p.whole);
    tp_unlock(&state->monitor);
}
