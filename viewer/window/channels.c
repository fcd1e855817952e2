/* Which channel is shown: among the planes of a hyperstack, and among the samples of a pixel. */
#include "viewer/window/window.h"

#include <stdio.h>
#include <stdlib.h>

static int count_samples(const tp_layout *layout)
{
    return layout->channels + layout->bands;
}

/* Of the result that is on the screen, or zero. */
static tp_layout shown_layout(const view_window *w)
{
    const view_composite *after = &w->snapshot.composites[VIEW_AFTER];
    return after->count ? after->layers[0].buffer->frame : (tp_layout){0};
}

/* What the file says of that sample of the input, in that plane along c. NULL if nothing. */
static const struct view_channel *find_channel(const view_window *w, int plane, int sample)
{
    const view_source *source = &w->state.source;
    int index = plane * count_samples(&w->snapshot.input.layout) + sample;
    return index < source->channel_count ? &source->channels[index] : NULL;
}

const char *view_plane_name(const view_window *w, int plane, tp_short_text *room)
{
    const struct view_channel *channel = find_channel(w, plane, 0);
    snprintf(room->text, sizeof room->text, "%d", plane + 1);
    return channel && *channel->name ? channel->name : room->text;
}

static void press_plane(view_window *w, const view_hotspot *spot)
{
    view_go_along_axis(w, VIEW_C, spot->index);
}

static int button_width(view_window *w, int plane)
{
    const char *name = view_plane_name(w, plane, &(tp_short_text){""});
    return view_text_width(w->atlas, VIEW_SMALL, name) + view_px(w, 28);
}

bool view_draw_channel_buttons(view_window *w, tp_rect row)
{
    const int count = w->state.source.sizes[VIEW_C], gap = view_px(w, 4);
    int width = -gap;
    for (int plane = 0; plane < count && width <= row.width; plane++)
        width += button_width(w, plane) + gap;
    for (int plane = 0; plane < count && width <= row.width; plane++) {
        tp_rect box = view_cut_left(&row, button_width(w, plane));
        width -= box.width + gap;
        view_cut_left(&row, gap);
        view_button(w, (view_hotspot){box, plane, .press = press_plane},
                    view_plane_name(w, plane, &(tp_short_text){""}),
                    plane == view_place_on_axis(w, VIEW_C));
        const struct view_channel *channel = find_channel(w, plane, 0);
        if (channel && channel->colour >= 0)
            view_fill(w->draw, view_inset(view_cut_bottom(&box, view_px(w, 2)), view_px(w, 5), 0),
                      (view_colour)channel->colour << 8 | 0xff);
    }
    return width <= 0;
}

/* The file's names hold only while the chain keeps the samples. */
static const char *sample_name(const view_window *w, const tp_layout *layout, int sample)
{
    static const char *const colours[] = {"red", "green", "blue"};
    const struct view_channel *channel = find_channel(w, view_place_on_axis(w, VIEW_C), sample);
    if (channel && *channel->name &&
        count_samples(layout) == count_samples(&w->snapshot.input.layout))
        return channel->name;
    if (sample < 0 || sample >= layout->channels ||
        (sample == 0 && layout->bands && tp_is_grey(layout)))
        return "";
    return tp_has_alpha(layout) && sample == layout->channels - 1 ? "alpha"
           : tp_is_grey(layout)                                   ? "grey"
                                : colours[sample % TP_COUNT(colours)];
}

/* Reads one to three numbers from 1, with commas between them. */
static bool read_picks(const char *text, int samples, view_picks *picks)
{
    *picks = (view_picks){0};
    for (char *end;; text = end + 1) {
        long number = strtol(text, &end, 10);
        if (number < 1 || number > samples || picks->count == TP_COUNT(picks->samples))
            return false;
        picks->samples[picks->count++] = (int)number - 1;
        if (*end != ',')
            return !*end;
    }
}

static void take_samples(view_window *w, const view_menu_entry *entry)
{
    const tp_layout layout = shown_layout(w);
    view_picks picks = {0};
    if (entry == w->menu.entries ||
        read_picks(entry ? entry->name : w->typed, count_samples(&layout), &picks)) {
        w->picks = picks;
        view_close_menu(w);
    } else {
        snprintf(w->menu.problem, sizeof w->menu.problem,
                 "Type up to three numbers from 1 to %d, with commas between them.",
                 count_samples(&layout));
    }
}

static void open_samples(view_window *w, const view_hotspot *spot)
{
    const tp_layout layout = shown_layout(w);
    view_open_menu(w, "Or type three: 3,2,1", spot->rect, take_samples);
    view_add_entry(w, layout.bands ? "usual" : "all", NULL, NULL);
    for (int sample = 0; sample < count_samples(&layout); sample++)
        view_add_entry(w, tp_number_text(sample + 1).text, sample_name(w, &layout, sample), NULL);
    w->menu.highlighted =
        w->picks.count == 1 ? TP_MIN(w->picks.samples[0] + 1, (int)w->menu.count - 1) : 0;
}

void view_draw_sample_choice(view_window *w, tp_rect box)
{
    const tp_layout layout = shown_layout(w);
    const view_picks picks = view_picks_for(w->picks, &layout);
    if (count_samples(&layout) < 2)
        return;
    tp_text text = {0};
    for (int i = 0; i < picks.count; i++)
        tp_text_printf(&text, i ? ",%d" : "%d", picks.samples[i] + 1);
    if (picks.count == 1)
        tp_text_printf(&text, " %s", sample_name(w, &layout, *picks.samples));
    if (!picks.count)
        tp_text_add(&text, !layout.bands         ? "all channels"
                           : tp_is_grey(&layout) ? "first band"
                                                 : "colour bands");
    view_drop_down(
        w,
        (view_hotspot){
            box, .press = open_samples,
            .help =
                "Shows one channel as grey, or three as red, green and blue (N). All are saved."},
        tp_text_string(&text), picks.count ? VIEW_ACCENT : VIEW_FAINT);
    tp_text_free(&text);
}

void view_next_channel(view_window *w)
{
    const int planes = w->state.source.sizes[VIEW_C];
    const tp_layout layout = shown_layout(w);
    int next = w->picks.count ? w->picks.samples[0] + 1 : 0;
    if (planes > 1)
        view_go_along_axis(w, VIEW_C, (view_place_on_axis(w, VIEW_C) + 1) % planes);
    else
        w->picks = next < count_samples(&layout) && count_samples(&layout) > 1
                       ? (view_picks){1, {next}}
                       : (view_picks){0};
}
