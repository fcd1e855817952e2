/* The outlines of a run's tiles, each in the colour of its state. */
#include "viewer/window/window.h"

#include <stdio.h>

/* Seconds. The outlines of a quicker preview would only flicker. */
static const double outlined_after = 0.3;

view_colour view_lane_colour(const view_window *w, tp_lane lane, int stage)
{
    static const view_colour stages[] = {0xffb224ff, 0xf562a8ff, 0xa98bffff, 0xff7a45ff};
    static const view_colour lanes[] = {
        [TP_LANE_START] = VIEW_GROOVE, [TP_LANE_DECODE] = 0x76829aff,
        [TP_LANE_WRITE] = 0x3cc8e6ff,  [TP_LANE_COMPUTE] = VIEW_FAINT,
        [TP_LANE_READ] = 0xb5e04aff,   [TP_LANE_ENCODE] = 0x76829aff,
    };
    return lane == TP_LANE_COMPUTE && stage >= 1 && stage <= w->settings.stage_count
               ? stages[(stage - 1) % TP_COUNT(stages)]
               : lanes[lane];
}

/* Far corners are pulled in, as floats cannot hold them exactly. */
static tp_rect near_the_window(const view_window *w, tp_rect tile)
{
    return view_overlap(view_on_screen(w, tile), view_inset(w->picture, -16, -16));
}

static void draw_grid(view_window *w)
{
    const view_shot *shot = &w->scene.shot;
    const view_pile *after = &w->scene.piles[VIEW_AFTER];
    tp_rect all = shot->tiled, sight = view_overlap(view_in_sight(w), all);
    int64_t columns = shot->tile_columns, rows = shot->tile_rows;
    if (!sight.width || fmin(all.width * w->zoom / (double)columns,
                             all.height * w->zoom / (double)rows) < view_px(w, 5))
        return;
    for (int64_t row = (sight.y - all.y) * rows / all.height; row < rows; row++) {
        int top = all.y + (int)(row * all.height / rows);
        int bottom = all.y + (int)((row + 1) * all.height / rows);
        if (top >= sight.y + sight.height)
            return;
        for (int64_t column = (sight.x - all.x) * columns / all.width; column < columns; column++) {
            int left = all.x + (int)(column * all.width / columns);
            int right = all.x + (int)((column + 1) * all.width / columns);
            if (left >= sight.x + sight.width)
                break;
            tp_rect tile = {left, top, right - left, bottom - top};
            bool done = after->count && view_cover_holds(&after->layers[0].cover, tile);
            view_outline(w->pen, near_the_window(w, tile), view_px(w, 1),
                         done ? 0x3fd08a60 : 0xffffff24);
        }
    }
}

static void draw_state(view_window *w, const tp_tile_state *state)
{
    tp_rect origin = w->scene.shot.tiled;
    tp_rect box = near_the_window(
        w, (tp_rect){origin.x + state->x, origin.y + state->y, state->width, state->height});
    view_colour colour = view_lane_colour(w, state->lane, state->stage);
    view_fill(w->pen, box, view_fade(colour, 0x28));
    view_outline(w->pen, box, view_px(w, 2), colour);
    char label[32];
    if (state->lane == TP_LANE_COMPUTE)
        snprintf(label, sizeof label, "K%d", TP_MIN(state->stage, w->settings.stage_count));
    else
        snprintf(label, sizeof label, state->lane == TP_LANE_WRITE ? "writing" : "reading");
    box = view_overlap(box, w->picture);
    tp_rect tag = {box.x, box.y, view_text_width(w->ink, VIEW_SMALL, label) + view_px(w, 12),
                   view_px(w, 17)};
    if (view_holds(box, tag)) {
        view_fill(w->pen, tag, colour);
        view_text(w->ink, tag, VIEW_CENTRE, VIEW_SMALL, VIEW_BACKDROP, label);
    }
}

void view_draw_tiles(view_window *w)
{
    const view_scene *scene = &w->scene;
    bool is_job = scene->writing == VIEW_JOB;
    if (!scene->activity.owner || scene->writing == VIEW_SAVE || scene->shot.complete ||
        !scene->shot.tile_rows || (!is_job && scene->now - scene->activity.began < outlined_after))
        return;
    draw_grid(w);
    for (int i = 0; i < scene->tile_count; i++) {
        if (scene->tiles[i].frame == scene->shot.frame)
            draw_state(w, &scene->tiles[i]);
    }
}
