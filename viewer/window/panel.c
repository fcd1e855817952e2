/* The panel at the right: the input, the stages, the result, and where S saves. */
#include "viewer/window/window.h"

#include <stdio.h>

/* In units of the layout. */
enum {
    MARGIN = 16,
    HEAD = 58,
    TOOLS = 36,
    RESULT = 44,
    HISTOGRAM = 74,
    FOOT = 56,
    LEAST_LIST = 130 /* the histogram gives way to that */
};

static void describe(char *text, size_t room, const tp_layout *layout, const tp_yuv *yuv)
{
    static const char *const channels[] = {"", "grey", "grey, alpha", "RGB", "RGBA"};
    size_t bits = 8 * tp_sample_bytes(layout->depth);
    int length = snprintf(text, room, "%d × %d · ", layout->width, layout->height);
    text += length;
    room -= (size_t)length;
    if (yuv->bits && !yuv->mono)
        snprintf(text, room, "%d-bit 4:%s", yuv->bits,
                 yuv->shift[1]   ? "2:0"
                 : yuv->shift[0] ? "2:2"
                                 : "4:4");
    else if (layout->bands)
        snprintf(text, room, "%d bands of %c%zu", layout->channels + layout->bands,
                 tp_is_float(layout->depth)            ? 'f'
                 : tp_is_signed_integer(layout->depth) ? 's'
                                                       : 'u',
                 bits);
    else
        snprintf(text, room, "%zu-bit %s%s", yuv->bits ? (size_t)yuv->bits : bits,
                 tp_is_float(layout->depth)            ? "float "
                 : tp_is_signed_integer(layout->depth) ? "signed "
                                                       : "",
                 channels[layout->channels]);
}

static void draw_line_above(view_window *w, tp_rect area)
{
    view_fill(w->draw, view_cut_top(&area, 1), VIEW_BORDER);
}

static void draw_head(view_window *w, tp_rect area)
{
    const char *input = w->args->input;
    view_fill(w->draw, view_cut_bottom(&area, 1), VIEW_BORDER);
    area = view_inset(area, view_px(w, MARGIN), 0);
    view_cut_top(&area, view_px(w, 10));
    view_text(w->atlas, view_cut_top(&area, view_px(w, 20)), VIEW_TAIL, VIEW_BOLD, VIEW_TEXT,
              strcmp(input, "-") == 0 ? "Standard input" : input);
    char text[96];
    describe(text, sizeof text, &w->snapshot.input.layout, &w->snapshot.input.yuv);
    if (w->snapshot.input.layout.width)
        view_text(w->atlas, view_cut_top(&area, view_px(w, 20)), VIEW_LEFT, VIEW_SMALL, VIEW_FAINT,
                  text);
}

static void press_add(view_window *w, const view_hotspot *spot)
{
    (void)spot;
    view_open_stage_menu(w);
}

static void press_travel(view_window *w, const view_hotspot *spot)
{
    view_travel(w, spot->index);
}

static void draw_tools(view_window *w, tp_rect area)
{
    const view_history *history = &w->history;
    draw_line_above(w, area);
    area = view_inset(area, view_px(w, MARGIN), view_px(w, 7));
    for (int direction = 1; direction >= -1; direction -= 2) {
        bool can = history->at + (size_t)direction < history->count;
        view_button(w,
                    (view_hotspot){view_cut_right(&area, view_px(w, 42)), direction,
                                   .press = can ? press_travel : NULL,
                                   .help = direction < 0 ? "Takes the last change back (Ctrl+Z)."
                                                         : "Makes it again (Ctrl+Shift+Z)."},
                    direction < 0 ? "Undo" : "Redo", false);
        view_cut_right(&area, view_px(w, 4));
    }
    view_button(
        w,
        (view_hotspot){area, .press = press_add,
                       .help = "Adds a filter or a kernel file after the chosen stage (A)."},
        "Add a stage", false);
}

/* It is worked out again only when the chain or the input's layout has changed. */
static void find_result(view_window *w)
{
    const view_input_info *input = &w->snapshot.input;
    if (w->result.is_known && tp_same_layout(&w->result.input, &input->layout) &&
        memcmp(&w->result.input_yuv, &input->yuv, sizeof input->yuv) == 0)
        return;
    w->result.is_known = true;
    w->result.input = input->layout;
    w->result.input_yuv = input->yuv;
    const tp_options options = view_reading_options(w->args);
    if (w->active && input->layout.width &&
        tp_chain_output(w->active, &input->layout, &options, &w->result.layout, &(tp_error){0}))
        view_fit_to_target(&w->state, &input->yuv, &w->result.layout, &w->result.yuv);
    else
        w->result.layout.width = 0;
}

static void draw_result(view_window *w, tp_rect area)
{
    draw_line_above(w, area);
    area = view_inset(area, view_px(w, MARGIN), 0);
    view_cut_top(&area, view_px(w, 5));
    tp_rect line = view_cut_top(&area, view_px(w, 20));
    int used = view_text(w->atlas, line, VIEW_LEFT, VIEW_BOLD, VIEW_TEXT, "Output");
    view_cut_left(&line, used + view_px(w, 12));
    view_draw_sample_choice(w, view_inset(line, 0, view_px(w, 1)));
    find_result(w);
    char text[96];
    describe(text, sizeof text, &w->result.layout, &w->result.yuv);
    if (w->result.layout.width)
        view_text(w->atlas, area, VIEW_LEFT, VIEW_SMALL, VIEW_FAINT, text);
}

/* Shows the help of what is in use or pointed at, or else where S saves. */
static void draw_foot(view_window *w, tp_rect area)
{
    draw_line_above(w, area);
    bool is_in_use = w->selected >= 0 && (w->typing || (w->held.drag && w->held.reset));
    const char *about = is_in_use        ? w->settings.controls[w->selected].declared.help
                        : w->menu.choose ? NULL
                                         : w->pointed_at.help;
    int leading = view_px(w, 15);
    tp_rect box = view_inset(area, view_px(w, MARGIN), view_px(w, 5));
    if (about && *about) {
        char help[256];
        view_plain_text(help, sizeof help, about);
        box.y += (box.height - view_paragraph(w->atlas, box, leading, VIEW_SMALL, 0, help)) / 2;
        view_paragraph(w->atlas, box, leading, VIEW_SMALL, VIEW_FAINT, help);
        return;
    }
    bool is_job = w->snapshot.writing == VIEW_JOB, cannot = w->snapshot.input.read_once && !is_job;
    box = (tp_rect){box.x, area.y + view_px(w, 10), box.width, view_px(w, 18)};
    view_text(w->atlas, box, VIEW_LEFT, VIEW_SMALL, VIEW_FAINT,
              cannot                ? "This input is read only once,"
              : w->snapshot.writing ? "Writing"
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
    tp_rect rest = w->panel;
    w->has_histogram =
        rest.height >= view_px(w, HEAD + LEAST_LIST + TOOLS + RESULT + HISTOGRAM + FOOT);
    bool has_result = rest.height >= view_px(w, HEAD + LEAST_LIST / 2.0 + TOOLS + RESULT + FOOT);
    draw_head(w, view_cut_top(&rest, view_px(w, HEAD)));
    tp_rect foot = view_cut_bottom(&rest, has_result ? view_px(w, FOOT) : 0);
    if (w->has_histogram)
        view_draw_histogram(
            w, view_inset(view_cut_bottom(&rest, view_px(w, HISTOGRAM)), view_px(w, MARGIN), 0));
    if (has_result)
        draw_result(w, view_cut_bottom(&rest, view_px(w, RESULT)));
    if (rest.height >= view_px(w, TOOLS))
        draw_tools(w, view_cut_bottom(&rest, view_px(w, TOOLS)));
    w->list = rest;
    view_clip_to(w, w->list);
    view_draw_stage_list(w);
    view_clip_to(w, w->panel);
    if (has_result)
        draw_foot(w, foot);
}
