#include "pipeline/core/callbacks.h"

#include "pipeline/core/shown.h"

#include <stdlib.h>

/* Progress is counted where a frame's pixels end up: here, unless they go on to an encoder. */
static void count_tile(tp_frame *frame, bool is_input, tp_rect stored, const uint8_t *pixels,
                       size_t stride, bool last)
{
    (void)pixels, (void)stride, (void)last;
    tp_rect rect = tp_seen_rect(stored, &frame->compiled->graph.made.yuv);
    if (!is_input && !frame->encoding && frame->progress_weight)
        tp_advance(&frame->queue->run->observer, frame->progress_weight * tp_rect_pixels(rect));
}

static void show_stored_yuv(tp_frame *frame, tp_rect stored, const uint8_t *pixels, size_t stride)
{
    tp_run *run = frame->queue->run;
    const tp_image_desc *input = frame->compiled->graph.spec.sources;
    tp_image rows = {input->layout, (void *)pixels, stride};
    rows.layout.height = stored.height;
    tp_lock(&run->observer.monitor);
    run->context->hooks->on_yuv(run->options.user, frame->number, &input->yuv, stored.y, &rows);
    tp_unlock(&run->observer.monitor);
}

static bool shows_stored_yuv(const tp_frame *frame)
{
    return frame->compiled->graph.spec.sources->yuv.bits &&
           tp_hooks_of(frame->queue->run->context)->on_yuv;
}

static void show_tile(tp_frame *frame, bool is_input, tp_rect stored, const uint8_t *pixels,
                      size_t stride, bool last)
{
    tp_observer *observer = &frame->queue->run->observer;
    const tp_graph *graph = &frame->compiled->graph;
    const tp_image_desc *image = is_input ? graph->spec.sources : &graph->made;
    tp_rect rect = tp_seen_rect(stored, &image->yuv);
    count_tile(frame, is_input, stored, pixels, stride, last);
    if (is_input && shows_stored_yuv(frame))
        show_stored_yuv(frame, stored, pixels, stride);
    if (image->is_intermediate ||
        !(is_input ? observer->options->on_input : observer->options->on_tile))
        return;
    tp_layout whole = tp_shown_layout(frame, image);
    tp_tile tile = {is_input && frame->step.numbers ? *frame->step.numbers : frame->number,
                    whole.width,
                    whole.height,
                    rect.x,
                    rect.y,
                    {whole, (void *)pixels, stride},
                    last};
    tile.image.layout.width = rect.width;
    tile.image.layout.height = rect.height;
    void *converted = NULL;
    if (!tp_is_shown_as_stored(frame, image)) {
        tp_error error;
        converted = tile.image.pixels = tp_alloc(tp_image_bytes(&tile.image.layout), 1, &error);
        if (!converted) {
            tp_frame_fail_run(frame, &error);
            return;
        }
        tile.image.stride = tp_row_bytes(&tile.image.layout);
        tp_show_rows(frame, image, pixels, stride, &tile.image);
    }
    if (is_input)
        TP_NOTIFY(observer, on_input, &tile);
    else
        TP_NOTIFY(observer, on_tile, &tile);
    free(converted);
}

void tp_announce_frame(tp_frame *frame)
{
    tp_run *run = frame->queue->run;
    const tp_plan *plan = frame->plan;
    const tp_graph *graph = plan->graph;
    if (frame->role == TP_ROLE_INTERNAL || tp_run_only_measures(run))
        return;
    frame->show = show_tile;
    const int *grid = plan->sweeps[plan->sweep_count - 1].grid;
    tp_frame_info info = {frame->number, tp_shown_layout(frame, graph->spec.sources),
                          tp_shown_layout(frame, &graph->made), grid[0], grid[1]};
    tp_lock(&run->monitor);
    if (graph->spec.sources->is_intermediate) /* an iteration's input went by earlier */
        info.input = run->stats.input;
    run->stats.input = info.input;
    run->stats.output = info.output;
    run->stats.tile_columns = grid[0];
    run->stats.tile_rows = grid[1];
    run->stats.tiles = (uint64_t)grid[0] * (uint64_t)grid[1];
    tp_unlock(&run->monitor);
    if (frame->role == TP_ROLE_LOAD)
        return;
    TP_NOTIFY(&run->observer, on_frame, &info);
    const tp_preview_hooks *hooks = tp_hooks_of(run->context);
    if (hooks->on_colours) {
        tp_lock(&run->observer.monitor);
        hooks->on_colours(run->options.user, info.number, frame->screen_conversions);
        tp_unlock(&run->observer.monitor);
    }
    if (run->options.wants_tiles) {
        tp_lock(&run->observer.monitor);
        if (!run->options.wants_tiles(run->options.user, info.number))
            frame->show = count_tile;
        tp_unlock(&run->observer.monitor);
    }
    frame->shows_input =
        frame->show == show_tile && (run->options.on_input || shows_stored_yuv(frame));
    frame->shows_output = frame->show == show_tile && run->options.on_tile;
}
