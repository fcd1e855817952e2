/* The control of one parameter: a slider, a switch, a choice, a colour or a field of text. */
#include "viewer/window/window.h"

#include <stdio.h>

enum {
    LINE = 22 /* units of the layout, for the name and the value */
};

static view_scale scale_for(const view_window *w, const view_control *control)
{
    const tp_layout input = view_input_of_stage(w, control->stage);
    return view_scale_of(control, &input, w->args->options.raw);
}

void view_nudge(view_window *w, int direction)
{
    if (w->selected < 0)
        view_select_next(w, 1);
    if (w->selected < 0)
        return;
    const view_control *control = &w->settings.controls[w->selected];
    if (view_widget_of(control) <= VIEW_CHOICE)
        view_edit_argument(w, view_slider_step(control, scale_for(w, control), direction).text);
}

void view_reset_control(view_window *w)
{
    if (w->selected >= 0)
        view_edit_argument(w, w->settings.controls[w->selected].first);
}

static void take_choice(view_window *w, const view_menu_entry *entry)
{
    if (!entry)
        return;
    if (w->selected >= 0)
        view_edit_argument(w, entry->name);
    view_close_menu(w);
}

static void open_choices(view_window *w, const tp_parameter *declared)
{
    view_open_menu(w, "Type to search", w->list, take_choice);
    tp_short_text choice;
    for (int i = 0; *(choice = view_choice_at(declared->choices, i)).text; i++) {
        view_add_entry(w, choice.text, NULL, NULL);
        if (declared->text && strcmp(choice.text, declared->text) == 0)
            w->menu.highlighted = i;
    }
}

void view_activate(view_window *w)
{
    if (w->selected < 0 || !view_may_edit(w))
        return;
    const view_control *control = &w->settings.controls[w->selected];
    const view_widget widget = view_widget_of(control);
    const char *given = view_given_text(&control->declared);
    if (widget == VIEW_SWITCH) {
        view_edit_argument(w, control->declared.value ? "0" : "1");
    } else if (widget == VIEW_CHOICE) {
        open_choices(w, &control->declared);
    } else {
        w->typing = w->panel.width > 0;
        snprintf(w->typed, sizeof w->typed, "%s", widget == VIEW_FIELD && given ? given : "");
    }
}

static void press_row(view_window *w, const view_hotspot *spot)
{
    view_select(w, w->settings.controls[spot->index].stage, spot->index);
}

static void press_value(view_window *w, const view_hotspot *spot)
{
    press_row(w, spot);
    view_activate(w);
}

static void reset_row(view_window *w, const view_hotspot *spot)
{
    press_row(w, spot);
    view_reset_control(w);
}

static void drag_slider(view_window *w, const view_hotspot *spot)
{
    const view_control *control = &w->settings.controls[spot->index];
    double place = view_place_along(w, view_inset(spot->rect, spot->part, 0));
    view_edit_argument(w, view_slider_text(control, scale_for(w, control), place).text);
}

/* As 0xRRGGBBAA. */
static view_colour colour_of(const view_control *control)
{
    view_colour colour = 0;
    for (int i = 0; i < 4; i++)
        colour = colour << 8 | (view_colour)lroundf(UINT8_MAX * control->traits.colour[i]);
    return colour;
}

static void drag_colour(view_window *w, const view_hotspot *spot)
{
    const int shift = 24 - 8 * spot->part;
    view_colour colour = colour_of(&w->settings.controls[spot->index]) & ~(0xffU << shift);
    colour |= (view_colour)lround(UINT8_MAX * view_place_along(w, spot->rect)) << shift;
    if (spot->part < 3 && !(colour & 0xff)) /* or the change would not show */
        colour |= 0xff;
    bool is_opaque = (colour & 0xff) == 0xff;
    char text[16];
    snprintf(text, sizeof text, "#%0*x", is_opaque ? 6 : 8, is_opaque ? colour >> 8 : colour);
    view_edit_argument(w, text);
}

/* Takes the swatch's room off the left of `line`. `spot` is the row's. */
static void draw_colour(view_window *w, view_hotspot spot, tp_rect *line, tp_rect below)
{
    static const char *const letters[] = {"R", "G", "B", "A"};
    static const view_colour tints[] = {0xff6b6bff, 0x3fd08aff, VIEW_ACCENT, VIEW_FAINT};
    const view_control *control = &w->settings.controls[spot.index];
    tp_rect swatch = view_inset(view_cut_left(line, view_px(w, 28)), view_px(w, 2), view_px(w, 3));
    view_fill(w->draw, view_inset(swatch, -1, -1), VIEW_FAINT);
    view_fill(w->draw, (tp_rect){swatch.x, swatch.y, swatch.width / 2, swatch.height}, VIEW_BORDER);
    view_fill(w->draw, swatch, colour_of(control));
    const int gap = view_px(w, 4), width = (below.width - 3 * gap) / 4;
    spot.press = press_row;
    spot.drag = drag_colour;
    for (spot.part = 0; spot.part < 4; spot.part++) {
        spot.rect = view_cut_left(&below, width);
        view_text(w->atlas, view_cut_left(&spot.rect, view_px(w, 9)), VIEW_LEFT, VIEW_SMALL,
                  tints[spot.part], letters[spot.part]);
        view_cut_left(&below, gap);
        view_add_hotspot(w, spot);
        view_slider(w, spot.rect, control->traits.colour[spot.part], tints[spot.part]);
    }
}

/* The margins at its ends count as the slider's, so that its extremes are easy to hit. */
static void draw_slider(view_window *w, view_hotspot spot, tp_rect below, bool is_enabled)
{
    const view_control *control = &w->settings.controls[spot.index];
    spot.part = below.x - w->list.x;
    spot.rect = view_inset(below, -spot.part, 0);
    spot.press = press_row;
    spot.drag = drag_slider;
    view_add_hotspot(w, spot);
    view_slider(w, below,
                control->declared.text ? view_slider_place(control, scale_for(w, control)) : -1,
                is_enabled ? VIEW_ACCENT : VIEW_MUTED);
}

void view_draw_control(view_window *w, int control, tp_rect row)
{
    const view_control *own = &w->settings.controls[control];
    const view_widget widget = view_widget_of(own);
    const bool is_enabled =
        w->snapshot.writing != VIEW_JOB && !w->settings.document.bypassed[own->stage];
    const bool is_typed = w->typing && control == w->selected;
    const view_hotspot spot = {row, control, .press = press_value, .reset = reset_row,
                               .help = own->declared.help};
    view_add_hotspot(w, spot);
    if (control == w->selected)
        view_round_box(w->atlas, view_inset(row, -view_px(w, 8), 0), view_px(w, 6), VIEW_RAISED);
    if (control == w->selected && w->menu.choose == take_choice)
        w->menu.anchor = row;

    tp_rect below = view_inset(row, 0, view_px(w, 2)),
            line = view_cut_top(&below, view_px(w, LINE - 2));
    view_cut_bottom(&below, view_px(w, 2));
    tp_rect name = {line.x, line.y, line.width * 2 / 3, line.height};
    int used = view_text(w->atlas, name, VIEW_LEFT, VIEW_PLAIN, is_enabled ? VIEW_TEXT : VIEW_FAINT,
                         own->declared.name);
    view_cut_left(&line, used + view_px(w, 12));
    const char *text = is_typed ? w->typed : own->declared.text ? own->declared.text : "not set";
    view_colour colour = is_typed                                        ? VIEW_TEXT
                         : is_enabled && view_given_text(&own->declared) ? VIEW_ACCENT
                                                                         : VIEW_FAINT;
    if (widget == VIEW_FIELD) {
        view_field(w, below, text, colour, is_typed);
    } else if (widget == VIEW_CHOICE) {
        view_hotspot field = spot;
        field.rect = below;
        view_drop_down(w, field, text, colour);
    } else if (widget == VIEW_SWITCH) {
        view_switch(w, view_inset(view_cut_left(&below, view_px(w, 32)), 0, view_px(w, 2)),
                    own->declared.value != 0);
        view_text(w->atlas, line, VIEW_RIGHT, VIEW_MONO, colour,
                  own->declared.value ? "on" : "off");
    } else {
        if (widget == VIEW_COLOUR)
            draw_colour(w, spot, &line, below);
        else
            draw_slider(w, spot, below, is_enabled);
        if (is_typed)
            view_field(w, line, text, colour, true);
        else
            view_text(w->atlas, line, VIEW_RIGHT, VIEW_MONO, colour, text);
    }
}
