#include "pipeline/core/callbacks.h"

#include <stdlib.h>

/* For looking at: each pixel takes its nearest chroma. */
static void yuv_to_rgb(const tp_yuv *yuv, const uint8_t *from, size_t stride, const tp_image *to)
{
    tp_yuv_terms t = tp_terms_of(yuv);
    tp_depth depth = to->layout.depth;
    size_t width = (size_t)yuv->width, u = width << yuv->shift[1];
    size_t v = u + (size_t)tp_chroma_side(yuv, 0), channels = (size_t)to->layout.channels;
    double full = tp_full_scale(depth), per_luma = full / t.luma_range;
    double per_blue = full * (2 - 2 * t.blue) / t.chroma_range,
           blue_in_green = t.blue / (1 - t.red - t.blue);
    double per_red = full * (2 - 2 * t.red) / t.chroma_range,
           red_in_green = t.red / (1 - t.red - t.blue);
    for (int y = 0; y < to->layout.height; y++) {
        const uint8_t *row = from + stride * (size_t)(y >> yuv->shift[1]);
        uint8_t *out = (uint8_t *)to->pixels + to->stride * (size_t)y;
        for (size_t x = 0; x < width; x++) {
            size_t site = x >> yuv->shift[0], place = x + width * (size_t)(y & yuv->shift[1]);
            double luma = (tp_sample_at(row, place, depth) - t.black) * per_luma + 0.5;
            double blue =
                yuv->mono ? 0 : (tp_sample_at(row, u + site, depth) - t.neutral) * per_blue;
            double red = yuv->mono ? 0 : (tp_sample_at(row, v + site, depth) - t.neutral) * per_red;
            const double rgb[3] = {luma + red, luma - blue_in_green * blue - red_in_green * red,
                                   luma + blue};
            for (size_t c = 0; c < channels && c < 3; c++)
                tp_set_sample(out, channels * x + c, depth, TP_CLAMP(rgb[c], 0, full));
        }
    }
}

/* Progress is counted where a frame's pixels end up: here, unless they go on to an encoder. */
static void count_tile(tp_frame *frame, bool is_input, tp_rect stored, const uint8_t *pixels,
                       size_t stride, bool last)
{
    (void)pixels, (void)stride, (void)last;
    tp_rect rect = tp_seen_rect(stored, &frame->compiled->graph.made.yuv);
    if (!is_input && !frame->encoding && frame->progress_weight)
        tp_advance(&frame->queue->run->observer, frame->progress_weight * tp_rect_pixels(rect));
}

static void show_tile(tp_frame *frame, bool is_input, tp_rect stored, const uint8_t *pixels,
                      size_t stride, bool last)
{
    tp_observer *observer = &frame->queue->run->observer;
    const tp_graph *graph = &frame->compiled->graph;
    const tp_image_desc *image = is_input ? graph->spec.sources : &graph->made;
    tp_rect rect = tp_seen_rect(stored, &image->yuv);
    count_tile(frame, is_input, stored, pixels, stride, last);
    if (image->is_intermediate ||
        !(is_input ? observer->options->on_input : observer->options->on_tile))
        return;
    tp_layout whole = tp_seen(image);
    tp_tile tile = {frame->number, whole.width, whole.height,
                    rect.x,        rect.y,      {whole, (void *)pixels, stride},
                    last};
    tile.image.layout.width = rect.width;
    tile.image.layout.height = rect.height;
    void *converted = NULL;
    if (image->yuv.bits) {
        tp_error error;
        converted = tile.image.pixels = tp_alloc(tp_image_bytes(&tile.image.layout), 1, &error);
        if (!converted) {
            tp_frame_fail_run(frame, &error);
            return;
        }
        tile.image.stride = tp_row_bytes(&tile.image.layout);
        yuv_to_rgb(&image->yuv, pixels, stride, &tile.image);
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
    if (frame->role == TP_ROLE_INTERNAL)
        return;
    frame->show = show_tile;
    const int *grid = plan->sweeps[plan->sweep_count - 1].grid;
    tp_frame_info info = {frame->number, tp_seen(graph->spec.sources), tp_seen(&graph->made),
                          grid[0], grid[1]};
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
    if (run->options.wants_tiles) {
        tp_lock(&run->observer.monitor);
        if (!run->options.wants_tiles(run->options.user, info.number))
            frame->show = count_tile;
        tp_unlock(&run->observer.monitor);
    }
}
