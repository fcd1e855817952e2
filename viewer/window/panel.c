/* The panel at the right: the input, each stage's controls, and where S saves. */
#include "viewer/window/window.h"

#include <stdio.h>

/* In units of the layout. */
enum {
    MARGIN = 16,
    HEAD = 58,
    FOOT = 56,
    STAGE = 38,
    LINE = 22,
    CONTROL = 46,
    KNOB = 14
};

static tp_rect list_area(const view_window *w)
{
    return (tp_rect){w->panel.x, w->panel.y + view_px(w, HEAD), w->panel.width,
                     w->panel.height - view_px(w, HEAD) - view_px(w, FOOT)};
}

/* The row that follows so many stage headings and controls. */
static tp_rect row_after(const view_window *w, int stages, size_t controls, int height)
{
    int y = stages * view_px(w, STAGE) + (int)controls * view_px(w, CONTROL) - w->scroll;
    return view_inset((tp_rect){w->panel.x, list_area(w).y + y, w->panel.width, view_px(w, height)},
                      view_px(w, MARGIN), 0);
}

static tp_rect control_row(const view_window *w, int control)
{
    return row_after(w, w->settings.controls[control].stage + 1, (size_t)control, CONTROL);
}

static tp_rect track_in(const view_window *w, tp_rect row)
{
    return (tp_rect){row.x, row.y + view_px(w, LINE + 8), row.width, view_px(w, 4)};
}

view_scale view_scale_for(const view_window *w, const view_control *control)
{
    tp_layout input = w->snapshot.input.layout;
    tp_geometry before = {.size = sizeof before};
    if (tp_chain_geometry(w->settings.chain, control->stage, &input, &before, NULL)) {
        input.width = before.width;
        input.height = before.height;
    }
    return view_scale_of(control, &input, w->args->options.raw);
}

int view_control_pointed_at(const view_window *w, bool *on_value)
{
    for (int i = 0; i < (int)w->settings.count && view_points_at(w, list_area(w)); i++) {
        tp_rect row = control_row(w, i);
        if (!view_points_at(w, view_inset(row, -view_px(w, MARGIN), 0)))
            continue;
        *on_value =
            w->pointer[1] < row.y + view_px(w, LINE) || !view_has_slider(&w->settings.controls[i]);
        return i;
    }
    return -1;
}

double view_place_pointed_at(const view_window *w)
{
    tp_rect track = view_inset(control_row(w, w->selected), view_px(w, KNOB) / 2, 0);
    return (double)(w->pointer[0] - track.x) / TP_MAX(track.width, 1);
}

void view_scroll_panel(view_window *w, int pixels)
{
    tp_rect list = list_area(w);
    int length = row_after(w, w->settings.stage_count, w->settings.count, 0).y + w->scroll - list.y;
    w->scroll = TP_CLAMP(w->scroll + pixels, 0, length - list.height);
}

void view_select(view_window *w, int control)
{
    w->selected = control;
    w->typing = false;
    if (control < 0 || !w->panel.width)
        return;
    tp_rect list = list_area(w), row = control_row(w, control);
    view_scroll_panel(w, TP_MIN(row.y - list.y, 0) +
                             TP_MAX(row.y + row.height - list.y - list.height, 0));
}

static void draw_head(view_window *w)
{
    static const char *const channels[] = {"", "grey", "grey, alpha", "RGB", "RGBA"};
    static const char *const depths[] = {"", "8-bit", "16-bit", "signed 16-bit", "float"};
    const char *input = w->args->input;
    tp_rect line = {w->panel.x + view_px(w, MARGIN), w->panel.y + view_px(w, 10),
                    w->panel.width - 2 * view_px(w, MARGIN), view_px(w, 20)};
    view_text(w->atlas, line, VIEW_TAIL, VIEW_BOLD, VIEW_TEXT,
              strcmp(input, "-") == 0 ? "Standard input" : input);
    const tp_layout *layout = &w->snapshot.input.layout;
    char text[96];
    snprintf(text, sizeof text, "%d × %d · %s %s", layout->width, layout->height,
             depths[layout->depth], channels[layout->channels]);
    line.y += line.height;
    if (layout->width)
        view_text(w->atlas, line, VIEW_LEFT, VIEW_SMALL, VIEW_FAINT, text);
    view_fill(w->draw, (tp_rect){w->panel.x, list_area(w).y - 1, w->panel.width, 1}, VIEW_BORDER);
}

static void draw_heading(view_window *w, int stage, tp_rect row)
{
    char tag[16];
    snprintf(tag, sizeof tag, "K%d", stage + 1);
    tp_rect chip = {row.x, row.y + view_px(w, 13), view_px(w, stage < 9 ? 26 : 32), view_px(w, 18)};
    view_round_box(w->atlas, chip, view_px(w, 4), view_lane_colour(w, TP_LANE_COMPUTE, stage + 1));
    view_text(w->atlas, chip, VIEW_CENTRE, VIEW_SMALL, VIEW_BACKDROP, tag);
    int indent = chip.width + view_px(w, 8);
    const char *name = tp_chain_filter(w->settings.chain, stage), *slash = strrchr(name, '/');
    view_text(w->atlas, (tp_rect){row.x + indent, chip.y, row.width - indent, chip.height},
              VIEW_LEFT, VIEW_BOLD, VIEW_TEXT, slash ? slash + 1 : name);
}

static void draw_slider(view_window *w, const view_control *control, tp_rect row, bool enabled)
{
    tp_rect track = track_in(w, row);
    int knob = view_px(w, KNOB);
    int x =
        (int)lround(view_slider_place(control, view_scale_for(w, control)) * (track.width - knob));
    view_round_box(w->atlas, track, track.height, VIEW_BORDER);
    if (!view_control_text(control))
        return;
    track.width = x + knob / 2;
    view_round_box(w->atlas, track, track.height, enabled ? VIEW_ACCENT : 0x596173ff);
    view_round_box(w->atlas,
                   (tp_rect){track.x + x, track.y + (track.height - knob) / 2, knob, knob}, knob,
                   enabled ? VIEW_TEXT : 0x76829aff);
}

static void draw_field(view_window *w, tp_rect box, const char *text, bool typing)
{
    view_round_box(w->atlas, box, view_px(w, 4), VIEW_BACKDROP);
    tp_rect inner = view_inset(box, view_px(w, 6), 0);
    int width = view_text(w->atlas, inner, VIEW_TAIL, VIEW_MONO, VIEW_TEXT, text);
    if (typing)
        view_fill(w->draw,
                  view_inset((tp_rect){inner.x + width, box.y, view_px(w, 2), box.height}, 0,
                             view_px(w, 3)),
                  VIEW_ACCENT);
}

static void draw_control(view_window *w, int index)
{
    const view_control *control = &w->settings.controls[index];
    tp_rect row = control_row(w, index),
            line = {row.x, row.y + view_px(w, 2), row.width, view_px(w, LINE - 2)};
    bool enabled = w->snapshot.writing != VIEW_JOB, typing = w->typing && index == w->selected;
    if (index == w->selected)
        view_round_box(w->atlas, view_inset(row, -view_px(w, 8), 0), view_px(w, 6), 0x2a2f3aff);
    int used =
        view_text(w->atlas, (tp_rect){line.x, line.y, line.width * 2 / 3, line.height}, VIEW_LEFT,
                  VIEW_PLAIN, enabled ? VIEW_TEXT : VIEW_FAINT, control->declared.name) +
        view_px(w, 12);
    const char *text = view_control_text(control) ? view_control_text(control) : "not set";
    if (!view_has_slider(control)) {
        line.y += line.height;
        draw_field(w, line, typing ? w->typed : text, typing);
        return;
    }
    line = (tp_rect){line.x + used, line.y, line.width - used, line.height};
    if (typing)
        draw_field(w, line, w->typed, true);
    else
        view_text(w->atlas, line, VIEW_RIGHT, VIEW_MONO,
                  enabled && control->text ? VIEW_ACCENT : VIEW_FAINT, text);
    draw_slider(w, control, row, enabled);
}

/* Shows the help of the control that is in use or pointed at, or else where S saves. */
static void draw_foot(view_window *w)
{
    tp_rect list = list_area(w);
    tp_rect foot = {list.x, list.y + list.height, list.width, view_px(w, FOOT)};
    view_fill(w->draw, (tp_rect){foot.x, foot.y, foot.width, 1}, VIEW_BORDER);
    bool on_value;
    int index =
        w->drag == VIEW_SLIDER || w->typing ? w->selected : view_control_pointed_at(w, &on_value);
    int leading = view_px(w, 15);
    tp_rect box = view_inset(foot, view_px(w, MARGIN), view_px(w, 5));
    if (index >= 0 && *w->settings.controls[index].declared.help) {
        char help[256], *to = help; /* without the Markdown of the reference page */
        for (const char *from = w->settings.controls[index].declared.help;
             *from && to < help + sizeof help - 1; from++) {
            *to = *from;
            to += *from != '`';
        }
        *to = '\0';
        box.y += (box.height - view_paragraph(w->atlas, box, leading, VIEW_SMALL, 0, help)) / 2;
        view_paragraph(w->atlas, box, leading, VIEW_SMALL, VIEW_FAINT, help);
        return;
    }
    bool is_job = w->snapshot.writing == VIEW_JOB, cannot = w->snapshot.input.read_once && !is_job;
    box = (tp_rect){box.x, foot.y + view_px(w, 10), box.width, view_px(w, 18)};
    view_text(w->atlas, box, VIEW_LEFT, VIEW_SMALL, VIEW_FAINT,
              cannot   ? "This input is read only once,"
              : is_job ? "Writing"
                       : "S saves to");
    box.y += box.height;
    view_text(w->atlas, box, VIEW_TAIL, cannot ? VIEW_SMALL : VIEW_PLAIN,
              cannot ? VIEW_FAINT : VIEW_TEXT,
              cannot   ? "so S cannot save it."
              : is_job ? w->args->output
                       : tp_text_string(&w->target));
}

void view_draw_panel(view_window *w)
{
    view_fill(w->draw, w->panel, VIEW_SURFACE);
    draw_head(w);
    draw_foot(w);
    view_scroll_panel(w, 0);
    tp_rect list = list_area(w);
    view_clip(w->draw, list);
    size_t control = 0;
    for (int stage = 0; stage < w->settings.stage_count; stage++) {
        draw_heading(w, stage, row_after(w, stage, control, STAGE));
        for (; control < w->settings.count && w->settings.controls[control].stage == stage;
             control++) {
            if (tp_overlap(control_row(w, (int)control), list).width)
                draw_control(w, (int)control);
        }
    }
    int length = row_after(w, w->settings.stage_count, control, 0).y + w->scroll - list.y;
    if (length > list.height && list.height > 0)
        view_round_box(w->atlas,
                       (tp_rect){list.x + list.width - view_px(w, 6),
                                 list.y + w->scroll * list.height / length, view_px(w, 4),
                                 list.height * list.height / length},
                       view_px(w, 2), 0x596173ff);
}
