/* The picture: before and after, the divider between them, and the values under the pointer. */
#include "viewer/chain/command.h"
#include "viewer/window/window.h"

static int divider_x(const view_window *w)
{
    return w->picture.x + (int)lround(w->divider * w->picture.width);
}

/* It stays in the window when the divider is at an edge. */
static tp_rect divider_handle(const view_window *w)
{
    int side = view_px(w, 28), x = divider_x(w) - side / 2;
    return (tp_rect){TP_CLAMP(x, w->picture.x, w->picture.x + w->picture.width - side),
                     w->picture.y + (w->picture.height - side) / 2, side, side};
}

void view_drag_picture(view_window *w, const view_hotspot *spot)
{
    (void)spot;
    view_pan(w, w->moved_by[0], w->moved_by[1]);
}

static void drag_divider(view_window *w, const view_hotspot *spot)
{
    (void)spot;
    double place = (double)(w->pointer[0] - w->picture.x) / TP_MAX(w->picture.width, 1);
    if (w->moved_by[0])
        w->divider = TP_CLAMP(place, 0, 1);
}

/* Whether that side's floats are linear light, which needs the sRGB curve for the screen. */
static bool shows_light(const view_window *w, int side)
{
    const tp_options *options = &w->args->options;
    const view_input_info *input = &w->snapshot.input;
    if (options->linear || options->raw || options->encode == TP_ENCODE_NONE)
        return options->linear;
    if (side == VIEW_BEFORE)
        return input->is_light;
    bool makes_light = w->snapshot.render.is_written && view_writes_light(w->args);
    if (options->profile)
        return makes_light;
    if (options->encode == TP_ENCODE_AUTO && (input->is_log || w->shows_look))
        return false;
    return input->is_light || (makes_light && !tp_is_float(input->layout.depth));
}

view_tone view_tone_of(const view_window *w, int side)
{
    if (!w->stretches)
        return (view_tone){.linear = shows_light(w, side), .picks = w->picks};
    return view_stretch(&w->snapshot.composites[side], w->picks,
                        w->snapshot.input.has_nodata || w->args->options.has_nodata);
}

static void draw_side(view_window *w, int side, tp_rect area, view_colour tint)
{
    const view_composite *composite = &w->snapshot.composites[side];
    if (area.width <= 0)
        return;
    view_viewport viewport = {w->picture, view_camera_of(w), view_tone_of(w, side),
                              .at_rest =
                                  !w->snapshot.playing && w->snapshot.now - w->moved_at > 0.08};
    if (!view_canvas_draw(&w->canvases[side], w->draw, composite, &viewport, area, tint))
        view_text(w->atlas, area, VIEW_CENTRE, VIEW_PLAIN, VIEW_ERROR, "No memory for the picture");
}

static void draw_divider(view_window *w)
{
    int x = divider_x(w), width = view_px(w, 2), gap = view_px(w, 10);
    tp_rect area = w->picture, handle = divider_handle(w);
    const tp_rect line = {x - view_px(w, 6), area.y, view_px(w, 12), area.height};
    bool lit = view_add_hotspot(w, (view_hotspot){line, .drag = drag_divider});
    lit |= view_add_hotspot(w, (view_hotspot){handle, .drag = drag_divider});
    if (w->divider > 0) {
        view_fill(w->draw, (tp_rect){x - width / 2, area.y, width, area.height}, VIEW_TEXT);
        view_badge(w, x - gap, area.y + gap, VIEW_RIGHT, VIEW_SMALL, 0x000000b0, VIEW_TEXT,
                   "Before");
        view_badge(w, x + gap, area.y + gap, VIEW_LEFT, VIEW_SMALL, 0x000000b0, VIEW_TEXT, "After");
    }
    view_round_box(w->atlas, handle, handle.width,
                   lit              ? VIEW_ACCENT
                   : w->divider > 0 ? VIEW_TEXT
                                    : view_fade(VIEW_TEXT, 0xa0));
    for (int direction = -1; direction <= 1; direction += 2)
        view_triangle(w->atlas, handle.x + handle.width / 2 + direction * view_px(w, 6),
                      handle.y + handle.height / 2, 2 * view_px(w, 4), direction, VIEW_BACKDROP);
}

/* Returns the top buffer that has (*x, *y), and moves those to the pixel that it really holds. */
static const view_pixel_buffer *find_pixel(const view_composite *composite, int *x, int *y)
{
    for (const struct view_layer *layer = composite->layers;
         layer < composite->layers + composite->count; layer++) {
        const view_pixel_buffer *buffer = layer->buffer;
        if (!view_coverage_contains(&layer->coverage, (tp_rect){*x, *y, 1, 1}))
            continue;
        *x -= (*x - buffer->rect.x) % buffer->step;
        *y -= (*y - buffer->rect.y) % buffer->step;
        return buffer;
    }
    return NULL;
}

static void add_values(tp_text *text, const view_pixel_buffer *buffer, int x, int y)
{
    const tp_layout *frame = &buffer->frame;
    int count = TP_MIN(frame->channels + frame->bands, 8);
    for (int i = 0; i < count; i++) {
        double value = tp_sample_at(view_buffer_pixel(buffer, x, y), (size_t)i, frame->depth);
        tp_text_printf(text, " %*.*g", frame->depth == TP_DEPTH_U8 ? 3 : 5,
                       tp_basic_depth(frame->depth) == TP_DEPTH_F32 ? 6 : 5, value);
    }
}

static void draw_values(view_window *w)
{
    view_camera camera = view_camera_of(w);
    const tp_geometry *geometry = &w->snapshot.render.geometry;
    double across = (w->pointer[0] + 0.5 - camera.x) / camera.zoom;
    double down = (w->pointer[1] + 0.5 - camera.y) / camera.zoom;
    if (!view_points_at(w, w->picture) || across < 0 || across >= geometry->width || down < 0 ||
        down >= geometry->height)
        return;
    int x = (int)across, y = (int)down;
    const view_pixel_buffer *after = find_pixel(&w->snapshot.composites[VIEW_AFTER], &x, &y);
    double input[2];
    view_input_point(geometry, x + 0.5, y + 0.5, input);
    int in_x = (int)floor(TP_CLAMP(input[0], -1, TP_MAX_WIDTH));
    int in_y = (int)floor(TP_CLAMP(input[1], -1, TP_MAX_HEIGHT));
    const view_pixel_buffer *before =
        find_pixel(&w->snapshot.composites[VIEW_BEFORE], &in_x, &in_y);
    tp_text text = {0};
    tp_text_printf(&text, "%d, %d ", x, y);
    if (before)
        add_values(&text, before, in_x, in_y);
    if (after) {
        tp_text_add(&text, " →");
        add_values(&text, after, x, y);
    }
    view_badge(w, w->picture.x + view_px(w, 10), w->picture.y + w->picture.height - view_px(w, 32),
               VIEW_LEFT, VIEW_MONO, 0x000000ff, VIEW_TEXT, tp_text_string(&text));
    tp_text_free(&text);
}

/* True if the request has had no pixel for a while, as when its kernels are being compiled. */
static bool is_long_out_of_date(const view_snapshot *snapshot)
{
    const double patience = 0.7; /* seconds */
    const view_activity *activity = &snapshot->activity;
    return snapshot->resolved != snapshot->serial && snapshot->render.serial != snapshot->serial &&
           !snapshot->playing && !snapshot->writing && activity->owner && !activity->done &&
           snapshot->now - activity->began > patience;
}

void view_draw_picture(view_window *w)
{
    tp_rect area = w->picture;
    w->canvases[VIEW_BEFORE].coarse = w->canvases[VIEW_AFTER].coarse = false;
    if (!w->snapshot.render.references)
        return;
    view_add_hotspot(w, (view_hotspot){area, .drag = view_drag_picture});
    int split = w->boxed ? 0 : divider_x(w) - area.x;
    tp_rect right = {area.x + split, area.y, area.width - split, area.height};
    draw_side(w, VIEW_BEFORE, (tp_rect){area.x, area.y, split, area.height}, 0xffffffff);
    if (!w->snapshot.has_result) /* the input stands in, dimmed */
        draw_side(w, VIEW_BEFORE, right, 0x707070ff);
    draw_side(w, VIEW_AFTER, right, is_long_out_of_date(&w->snapshot) ? 0x909090ff : 0xffffffff);
    if (!w->hides_tiles)
        view_draw_tiles(w);
    (w->boxed ? view_draw_box : draw_divider)(w);
    draw_values(w);
}
