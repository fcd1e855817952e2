/* The histogram of the picture, with the samples that are clipped marked at its ends. */
#include "viewer/window/window.h"

#include <stdio.h>

enum {
    MARK = 4, /* units of the layout: the width of a clipping mark */
    LABELS = 20
};

/* It spans what the picture shows from black to white. */
void view_ask_for_histogram(view_window *w)
{
    const view_composite *after = &w->snapshot.composites[VIEW_AFTER];
    view_histogram_request request = {0};
    if (w->has_histogram && after->count && !w->snapshot.render.complete)
        return;
    if (w->has_histogram && after->count) {
        const tp_layout *layout = &after->layers[0].buffer->frame;
        const double full = tp_full_scale(layout->depth);
        const view_tone tone = view_tone_of(w, VIEW_AFTER);
        request =
            (view_histogram_request){tp_is_signed_integer(layout->depth) ? -1 : 0, 1,
                                     view_picks_for(w->picks, layout), w->snapshot.render.serial};
        if (tone.white > tone.black) {
            request.low = tone.black / full;
            request.high = tone.white / full;
        }
    }
    if (view_same_histogram_request(&request, &w->requested_histogram))
        return;
    w->requested_histogram = request;
    view_request_histogram(&w->state, &request);
}

/* The tallest of the bins that fall on that column. */
static uint64_t count_at(const struct tp_channel_bins *bins, int column, int columns)
{
    int first = column * TP_BINS / columns,
        end = TP_MAX((column + 1) * TP_BINS / columns, first + 1);
    uint64_t most = 0;
    for (int bin = first; bin < end; bin++)
        most = TP_MAX(most, bins->counts[bin]);
    return most;
}

/* Heights go by the square root, and the end bins do not set the scale, so that a spike of clipped
 * samples does not flatten the rest. Where channels overlap, their colours add up. */
static void draw_bars(view_window *w, const view_histogram *histogram, tp_rect chart)
{
    static const view_colour colours[8] = {0,          0xe0564fff, 0x46b86aff, 0xc9b548ff,
                                           0x4f86e8ff, 0xb765c9ff, 0x48b4c0ff, 0xaab1bfff};
    const struct tp_channel_bins *channels = histogram->bins.channels;
    uint64_t tallest = 1;
    for (int i = 0; i < histogram->channels * (TP_BINS - 2); i++)
        tallest = TP_MAX(tallest, channels[i / (TP_BINS - 2)].counts[1 + i % (TP_BINS - 2)]);
    for (int column = 0; column < chart.width; column++) {
        int heights[TP_BINNED_CHANNELS] = {0};
        for (int c = 0;
             c < TP_BINNED_CHANNELS && (c < histogram->channels || histogram->channels == 1); c++) {
            uint64_t count = count_at(&channels[c % histogram->channels], column, chart.width);
            heights[c] = (int)ceil(chart.height * sqrt(fmin(1, (double)count / (double)tallest)));
        }
        for (int from = 0, to, reaching;; from = to) {
            to = chart.height, reaching = 0;
            for (int c = 0; c < TP_BINNED_CHANNELS; c++) {
                reaching |= (heights[c] > from) << c;
                to = heights[c] > from ? TP_MIN(to, heights[c]) : to;
            }
            if (!reaching)
                break;
            view_fill(w->draw,
                      (tp_rect){chart.x + column, chart.y + chart.height - to, 1, to - from},
                      colours[reaching]);
        }
    }
}

/* True if no sample is above an eighth of the range, as where 12 bits lie in 16. */
static bool is_dark(const view_histogram *histogram)
{
    bool is_empty = true;
    for (int c = 0; c < histogram->channels; c++) {
        for (int bin = TP_BINS / 8; bin < TP_BINS; bin++)
            is_empty &= histogram->bins.channels[c].counts[bin] == 0;
    }
    return is_empty;
}

/* Marks one end, by the channel that has most there. Its label gives the share, or else the value
 * at that end. A stretch always leaves samples beyond its ends, but those are not lost. */
static void draw_end(view_window *w, const view_histogram *histogram, bool is_high, tp_rect mark,
                     tp_rect label)
{
    double share = 0,
           value = (is_high ? histogram->bins.high : histogram->bins.low) * histogram->full_scale;
    for (int c = 0; c < histogram->channels && !w->stretches; c++) {
        const struct tp_channel_bins *bins = &histogram->bins.channels[c];
        share = fmax(share, (double)(is_high ? bins->at_high : bins->at_low) /
                                (double)TP_MAX(bins->total, 1));
    }
    char text[48];
    if (is_high && !w->stretches && is_dark(histogram))
        snprintf(text, sizeof text, "C stretches it");
    else if (share == 0)
        snprintf(text, sizeof text, "%.*g", fabs(value) < 100 ? 3 : 6,
                 fabs(value) < 100 ? value : round(value));
    else if (share < 0.001)
        snprintf(text, sizeof text, "<0.1%% clipped");
    else
        snprintf(text, sizeof text, "%s%.*f%% clipped", histogram->is_exact ? "" : "~", share < 0.1,
                 100 * share);
    view_fill(w->draw, mark, share > 0 ? VIEW_ERROR : VIEW_BORDER);
    view_text(w->atlas, label, is_high ? VIEW_RIGHT : VIEW_LEFT, VIEW_SMALL,
              share > 0 ? VIEW_ERROR : VIEW_FAINT, text);
}

void view_draw_histogram(view_window *w, tp_rect area)
{
    const view_histogram *histogram = &w->snapshot.histogram;
    view_add_hotspot(w, (view_hotspot){area, .help = "The picture's samples, from black to white. "
                                                     "Red marks those at an end or beyond it."});
    tp_rect labels = view_cut_bottom(&area, view_px(w, LABELS));
    view_fill(w->draw, area, VIEW_BACKDROP);
    if (!histogram->channels)
        return;
    draw_end(w, histogram, false, view_cut_left(&area, view_px(w, MARK)),
             view_cut_left(&labels, labels.width / 2));
    draw_end(w, histogram, true, view_cut_right(&area, view_px(w, MARK)), labels);
    draw_bars(w, histogram, view_inset(area, view_px(w, 1), 0));
}
