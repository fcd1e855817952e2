/* The outlines of a run's tiles, each in the colour of its state. */
#include "viewer/window/window.h"

#include <stdio.h>

/* Seconds. The outlines of a quicker preview would only flicker. */
static const double outlined_after = 0.3;

static int count_active(const view_window *w)
{
    return view_active_before(&w->settings.document, w->settings.document.count);
}

view_colour view_lane_colour(const view_window *w, tp_lane lane, int stage)
{
    static const view_colour stages[] = {0xffb224ff, 0xf562a8ff, 0xa98bffff,
                                         0xff7a45ff, 0x6f8cffff, 0xe8d9b0ff};
    static const view_colour lanes[] = {
        [TP_LANE_START] = VIEW_BORDER, [TP_LANE_DECODE] = 0x76829aff,
        [TP_LANE_WRITE] = 0x3cc8e6ff,  [TP_LANE_COMPUTE] = 0x3fd6a0ff, /* a codec */
        [TP_LANE_READ] = 0xb5e04aff,   [TP_LANE_ENCODE] = 0x76829aff,
    };
    return lane == TP_LANE_COMPUTE && stage >= 1 && stage <= count_active(w)
               ? stages[(stage - 1) % TP_COUNT(stages)]
               : lanes[lane];
}

/* Far corners are pulled in, as floats cannot hold them exactly. */
static tp_rect near_the_window(const view_window *w, tp_rect tile)
{
    return tp_overlap(view_on_screen(w, tile), view_inset(w->picture, -16, -16));
}

static void draw_grid(view_window *w)
{
    const view_render *render = &w->snapshot.render;
    const view_composite *after = &w->snapshot.composites[VIEW_AFTER];
    tp_rect all = render->tiled, visible = tp_overlap(view_visible_region(w), all);
    int64_t columns = render->tile_columns, rows = render->tile_rows;
    if (!visible.width || fmin(all.width * w->zoom / (double)columns,
                               all.height * w->zoom / (double)rows) < view_px(w, 5))
        return;
    for (int64_t row = (visible.y - all.y) * rows / all.height; row < rows; row++) {
        int top = all.y + (int)(row * all.height / rows);
        int bottom = all.y + (int)((row + 1) * all.height / rows);
        if (top >= visible.y + visible.height)
            return;
        for (int64_t column = (visible.x - all.x) * columns / all.width; column < columns;
             column++) {
            int left = all.x + (int)(column * all.width / columns);
            int right = all.x + (int)((column + 1) * all.width / columns);
            if (left >= visible.x + visible.width)
                break;
            tp_rect tile = {left, top, right - left, bottom - top};
            bool done = after->count && view_coverage_contains(&after->layers[0].coverage, tile);
            view_outline(w->draw, near_the_window(w, tile), view_px(w, 1),
                         done ? 0x3fd08a60 : 0xffffff24);
        }
    }
}

static void draw_state(view_window *w, const tp_tile_state *state)
{
    tp_rect origin = w->snapshot.render.tiled;
    const int factor = w->snapshot.render.factor;
    tp_rect box =
        near_the_window(w, (tp_rect){origin.x + state->x * factor, origin.y + state->y * factor,
                                     state->width * factor, state->height * factor});
    view_colour colour = view_lane_colour(w, state->lane, state->stage);
    view_fill(w->draw, box, view_fade(colour, 0x28));
    view_outline(w->draw, box, view_px(w, 2), colour);
    char label[32];
    if (state->lane == TP_LANE_COMPUTE)
        snprintf(label, sizeof label, "K%d", TP_MIN(state->stage, TP_MAX(count_active(w), 1)));
    else
        snprintf(label, sizeof label, state->lane == TP_LANE_WRITE ? "writing" : "reading");
    box = tp_overlap(box, w->picture);
    tp_rect tag = {box.x, box.y, view_text_width(w->atlas, VIEW_SMALL, label) + view_px(w, 12),
                   view_px(w, 17)};
    if (view_contains(box, tag)) {
        view_fill(w->draw, tag, colour);
        view_text(w->atlas, tag, VIEW_CENTRE, VIEW_SMALL, VIEW_BACKDROP, label);
    }
}

void view_draw_tiles(view_window *w)
{
    const view_snapshot *snapshot = &w->snapshot;
    bool is_job = snapshot->writing == VIEW_JOB;
    if (!snapshot->activity.owner || snapshot->writing == VIEW_SAVE || snapshot->render.complete ||
        !snapshot->render.tile_rows ||
        (!is_job && snapshot->now - snapshot->activity.began < outlined_after))
        return;
    draw_grid(w);
    for (int i = 0; i < snapshot->tile_count; i++) {
        if (snapshot->tiles[i].frame == snapshot->render.frame)
            draw_state(w, &snapshot->tiles[i]);
    }
}
