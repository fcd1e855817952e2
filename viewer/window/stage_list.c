/* The panel's list: for each stage a heading with its buttons, and then its controls. */
#include "base/places.h"
#include "viewer/window/window.h"

#include <stdio.h>

/* In units of the layout. */
enum {
    MARGIN = 16,
    HEADING = 38,
    CONTROL = 46,
    BOX_BUTTON = 32,
    ICON = 18
};

/* Where a stage's heading starts in the list, or for the place past the last, where the list ends.
 */
static int top_of_stage(const view_window *w, int stage)
{
    int y = stage * view_px(w, HEADING);
    for (size_t i = 0; i < w->settings.count && w->settings.controls[i].stage < stage; i++)
        y += view_px(w, CONTROL);
    for (int i = 0; i < stage; i++)
        y += view_has_box(&w->settings, i) ? view_px(w, BOX_BUTTON) : 0;
    return y;
}

void view_select(view_window *w, int stage, int control)
{
    w->stage = stage;
    w->selected = control;
    w->typing = false;
    if (stage < 0)
        return;
    int top = top_of_stage(w, stage), bottom = top_of_stage(w, stage + 1);
    if (control >= 0) {
        int index = w->settings.controls[control].index;
        bottom = top + view_px(w, HEADING) + (index + 1) * view_px(w, CONTROL);
        top = index ? bottom - view_px(w, CONTROL) : top;
    }
    if (!w->held.drag) /* nothing may move away under the pointer */
        w->scroll = TP_MIN(TP_MAX(w->scroll, bottom - w->list.height), top);
}

/* The stage's first control (1) or its last (-1). -1 if it has none. */
static int outer_control(const view_settings *settings, int stage, int direction)
{
    int found = -1;
    for (int i = 0; i < (int)settings->count; i++) {
        if (settings->controls[i].stage == stage && (found < 0 || direction < 0))
            found = i;
    }
    return found;
}

void view_select_next(view_window *w, int direction)
{
    const view_settings *settings = &w->settings;
    const int count = settings->document.count;
    int next = w->selected >= 0 ? w->selected + direction
               : direction > 0  ? outer_control(settings, w->stage, 1)
                                : -1;
    if (next >= 0 && next < (int)settings->count && settings->controls[next].stage == w->stage) {
        view_select(w, w->stage, next);
    } else if (count > 0) {
        int stage = ((direction < 0 ? TP_MAX(w->stage, 0) : w->stage) + direction + count) % count;
        view_select(w, stage, outer_control(settings, stage, direction));
    }
}

static void press_heading(view_window *w, const view_hotspot *spot)
{
    view_select(w, spot->index, -1);
}

/* A heading is moved when it is let go, so dragging only has to hold it. */
static void hold_heading(view_window *w, const view_hotspot *spot)
{
    (void)w, (void)spot;
}

static int stage_pointed_at(const view_window *w)
{
    int stage = 0, y = w->pointer[1] - w->list.y + w->scroll;
    while (stage < w->settings.document.count - 1 && y >= top_of_stage(w, stage + 1))
        stage++;
    return stage;
}

static void drop_heading(view_window *w, const view_hotspot *spot)
{
    if (stage_pointed_at(w) != spot->index)
        view_edit_move(w, spot->index, stage_pointed_at(w));
}

static void press_remove(view_window *w, const view_hotspot *spot)
{
    view_edit_remove(w, spot->index);
}

static void press_bypass(view_window *w, const view_hotspot *spot)
{
    view_edit_bypass(w, spot->index);
}

static void press_look(view_window *w, const view_hotspot *spot)
{
    view_edit_look(w, spot->index);
}

static void press_box(view_window *w, const view_hotspot *spot)
{
    view_show_box(w, w->boxed == w->settings.document.ids[spot->index] ? -1 : spot->index);
}

static void draw_eye(view_window *w, tp_rect box, view_colour colour, view_colour behind)
{
    tp_rect lid = view_inset(box, view_px(w, 1), view_px(w, 4));
    view_round_box(w->atlas, lid, lid.height, colour);
    lid = view_inset(lid, view_px(w, 1), view_px(w, 1));
    view_round_box(w->atlas, lid, lid.height, behind);
    view_round_box(w->atlas, view_inset(box, view_px(w, 6), view_px(w, 6)), box.width, colour);
}

/* Takes their room off the right of `line`. */
static void draw_buttons(view_window *w, int stage, tp_rect *line, view_colour behind)
{
    const view_document *document = &w->settings.document;
    view_hotspot spot = {view_cut_right(line, view_px(w, ICON - 4)), stage, .press = press_remove,
                         .help = "Removes the stage (Delete)."};
    view_text(w->atlas, spot.rect, VIEW_RIGHT, VIEW_PLAIN,
              view_add_hotspot(w, spot) ? VIEW_ERROR : VIEW_FAINT, "×");
    view_cut_right(line, view_px(w, 5));
    spot = (view_hotspot){view_cut_right(line, view_px(w, 24)), stage, .press = press_bypass,
                          .help = "Bypasses the stage, or lets it work again (D)."};
    view_add_hotspot(w, spot);
    view_switch(w, view_inset(spot.rect, 0, view_px(w, 2)), !document->bypassed[stage]);
    view_cut_right(line, view_px(w, 5));
    spot = (view_hotspot){
        view_cut_right(line, view_px(w, ICON)), stage, .press = press_look,
        .help = "Shows the picture as it is after this stage (L). A save still runs them all."};
    bool is_lit = view_add_hotspot(w, spot), is_on = document->looks_after == document->ids[stage];
    draw_eye(w, spot.rect, is_on ? VIEW_ACCENT : is_lit ? VIEW_TEXT : VIEW_FAINT, behind);
    view_cut_right(line, view_px(w, 4));
}

static void draw_heading(view_window *w, int stage, tp_rect row)
{
    const view_document *document = &w->settings.document;
    const bool is_off = document->bypassed[stage];
    view_cut_top(&row, view_px(w, 8));
    view_cut_bottom(&row, view_px(w, 2));
    view_add_hotspot(
        w, (view_hotspot){
               row, stage, .press = press_heading, .drag = hold_heading, .release = drop_heading,
               .help = "Drag it to reorder the stages, or press Shift with Up or Down."});
    view_colour behind = stage == w->stage ? VIEW_RAISED : VIEW_SURFACE;
    view_round_box(w->atlas, view_inset(row, -view_px(w, 8), 0), view_px(w, 6), behind);
    tp_rect line = view_inset(row, 0, (row.height - view_px(w, ICON)) / 2);
    int number = view_active_before(document, stage) + 1;
    char tag[16];
    snprintf(tag, sizeof tag, is_off ? "off" : "K%d", number);
    tp_rect chip = view_cut_left(&line, view_px(w, number < 10 ? 26 : 32));
    view_round_box(w->atlas, chip, view_px(w, 4),
                   is_off ? VIEW_MUTED : view_lane_colour(w, TP_LANE_COMPUTE, number));
    view_text(w->atlas, chip, VIEW_CENTRE, VIEW_SMALL, is_off ? VIEW_TEXT : VIEW_BACKDROP, tag);
    view_cut_left(&line, view_px(w, 6));
    draw_buttons(w, stage, &line, behind);
    const char *name = tp_chain_filter(w->settings.chain, stage);
    view_text(w->atlas, line, VIEW_LEFT, VIEW_BOLD, is_off ? VIEW_FAINT : VIEW_TEXT,
              name + tp_folder_length(name));
}

static void draw_box_button(view_window *w, int stage, tp_rect row)
{
    bool is_on = w->boxed == w->settings.document.ids[stage];
    view_button(w,
                (view_hotspot){view_inset(row, 0, view_px(w, 5)), stage, .press = press_box,
                               .help = "Shows the stage's input, with the box on it (X)."},
                is_on ? "Show the result" : "Drag the box on the picture", is_on);
}

/* Where the heading that is being dragged would go. */
static void draw_drop_mark(view_window *w)
{
    int stage = stage_pointed_at(w);
    if (w->held.drag != hold_heading || stage == w->held.index)
        return;
    int y = w->list.y - w->scroll + top_of_stage(w, stage + (stage > w->held.index));
    view_fill(w->draw,
              view_inset((tp_rect){w->list.x, y + view_px(w, 2), w->list.width, view_px(w, 2)},
                         view_px(w, 8), 0),
              VIEW_ACCENT);
}

void view_draw_stage_list(view_window *w)
{
    const view_settings *settings = &w->settings;
    const tp_rect list = w->list;
    const int length = top_of_stage(w, settings->document.count);
    w->scroll = TP_CLAMP(w->scroll, 0, length - list.height);
    tp_rect rest = view_inset((tp_rect){list.x, list.y - w->scroll, list.width, length},
                              view_px(w, MARGIN), 0);
    int control = 0;
    for (int stage = 0; stage < settings->document.count; stage++) {
        draw_heading(w, stage, view_cut_top(&rest, view_px(w, HEADING)));
        for (; control < (int)settings->count && settings->controls[control].stage == stage;
             control++) {
            tp_rect row = view_cut_top(&rest, view_px(w, CONTROL));
            if (tp_overlap(row, list).width)
                view_draw_control(w, control, row);
        }
        if (view_has_box(settings, stage))
            draw_box_button(w, stage, view_cut_top(&rest, view_px(w, BOX_BUTTON)));
    }
    draw_drop_mark(w);
    if (settings->document.count == 0)
        view_paragraph(w->atlas, view_inset(list, view_px(w, MARGIN), view_px(w, 12)),
                       view_px(w, 18), VIEW_PLAIN, VIEW_FAINT,
                       "There is no stage yet, so the picture is the input. Press A to add one.");
    if (length > list.height && list.height > 0)
        view_round_box(w->atlas,
                       (tp_rect){list.x + list.width - view_px(w, 6),
                                 list.y + w->scroll * list.height / length, view_px(w, 4),
                                 list.height * list.height / length},
                       view_px(w, 2), VIEW_MUTED);
}
