/* Beneath the picture: the lanes of the latest run, and the status line. */
#include "base/places.h"
#include "viewer/window/window.h"

#include <stdio.h>

/* Seconds that the lanes show at most. */
static const double longest_view = 6;

static void draw_spans(view_window *w, tp_rect chart, int pitch)
{
    const view_activity *activity = &w->snapshot.activity;
    size_t count = TP_MIN(activity->span_count, VIEW_MAX_SPANS);
    double from = INFINITY, to = activity->owner && w->snapshot.busy ? w->snapshot.now : 0;
    for (size_t i = 0; i < count; i++) {
        from = fmin(from, activity->spans[i].start);
        to = fmax(to, activity->spans[i].end);
    }
    from = fmax(from, to - (w->snapshot.playing ? 1 : longest_view));
    if (!(to > from))
        return;
    for (const struct view_span *span = activity->spans; span < activity->spans + count; span++) {
        if (span->end < from)
            continue;
        int left = (int)(fmax(span->start - from, 0) / (to - from) * chart.width);
        int right = (int)((span->end - from) / (to - from) * chart.width);
        int width = right - left > 3 ? right - left - 1 : TP_MAX(right - left, view_px(w, 1));
        view_fill(w->draw,
                  (tp_rect){chart.x + TP_MIN(left, chart.width - width),
                            chart.y + ((int)span->lane - TP_LANE_DECODE) * pitch, width,
                            chart.height},
                  view_lane_colour(w, span->lane, span->track));
    }
    char text[32];
    snprintf(text, sizeof text, to - from < 1 ? "%.0f ms" : "%.1f s",
             to - from < 1 ? ceil(1e3 * (to - from)) : to - from);
    view_text(w->atlas,
              (tp_rect){chart.x + chart.width, chart.y + 4 * pitch, view_px(w, 50), chart.height},
              VIEW_RIGHT, VIEW_SMALL, VIEW_FAINT, text);
}

void view_draw_lanes(view_window *w)
{
    static const char *const names[] = {"decode", "write", "compute", "read", "encode"};
    view_fill(w->draw, w->lanes, VIEW_SURFACE);
    int pitch = view_px(w, 14), margin = view_px(w, 12), label = view_px(w, 60);
    tp_rect chart = {w->lanes.x + margin + label, w->lanes.y + view_px(w, 10),
                     w->lanes.width - 2 * margin - label - view_px(w, 50), view_px(w, 10)};
    for (int i = 0; i < TP_COUNT(names); i++) {
        int y = chart.y + i * pitch;
        view_text(w->atlas, (tp_rect){chart.x - label, y, label, chart.height}, VIEW_LEFT,
                  VIEW_SMALL, VIEW_FAINT, names[i]);
        view_fill(w->draw, (tp_rect){chart.x, y, chart.width, chart.height}, VIEW_BACKDROP);
    }
    draw_spans(w, chart, pitch);
}

static void add_progress(tp_text *text, const view_snapshot *snapshot)
{
    const view_activity *activity = &snapshot->activity;
    double seconds = (activity->owner ? snapshot->now : activity->ended) - activity->began;
    if (activity->owner && activity->total)
        tp_text_printf(text, " %.0f%%",
                       floor(100.0 * (double)activity->done / (double)activity->total));
    else if (!activity->owner)
        tp_text_printf(text, seconds < 1 ? " in %.0f ms" : " in %.1f s",
                       seconds * (seconds < 1 ? 1e3 : 1));
    if (!activity->done || seconds <= 0)
        return;
    double rate = (double)activity->done / seconds / 1e6;
    if (rate >= 0.01)
        tp_text_printf(text, " · %.*f MP/s", rate < 1 ? 2 : rate < 100, rate);
    if (activity->frames > 1)
        tp_text_printf(text, " · %.1f frames/s", activity->frames / seconds);
}

static void describe(const view_window *w, tp_text *text)
{
    const view_snapshot *snapshot = &w->snapshot;
    bool running = snapshot->activity.owner && snapshot->busy;
    const bool is_saving = snapshot->writing == VIEW_SAVE;
    if (snapshot->playing) {
        tp_text_printf(text, "%s · %.1f frames/s", is_saving ? "Saving and playing" : "Playing",
                       w->play_rate);
    } else if ((running && !snapshot->activity.done && !snapshot->tile_count) ||
               (is_saving && !running)) {
        tp_text_add(text, is_saving ? "Saving…" : "Starting…");
    } else if (running) {
        tp_text_add(text, snapshot->writing == VIEW_JOB ? "Writing"
                          : snapshot->writing           ? "Saving"
                                                        : "Rendering");
        add_progress(text, snapshot);
    } else if (snapshot->busy) {
        tp_text_add(text, "Reading…");
    } else if (snapshot->problem.status) {
        tp_text_add(text, "Failed");
    } else if (snapshot->activity.owner) {
        tp_text_add(text, "Ready"); /* the run waits until a later frame is wanted */
    } else {
        tp_text_add(text, "Done");
        add_progress(text, snapshot);
    }
}

/* Says in what way the picture is not the chain's result, if it is not. */
static void describe_view(const view_window *w, tp_text *text)
{
    const view_document *document = &w->settings.document;
    const int last = view_document_find(document, document->looks_after);
    const char *name = tp_chain_filter(w->settings.chain, last);
    if (w->boxed)
        tp_text_add(text, "Drag the box; Enter shows the result");
    else if (name)
        tp_text_printf(text, "The picture after %s", name + tp_folder_length(name));
    if (w->snapshot.render.level)
        tp_text_printf(text, text->length ? ", from level %d" : "From level %d",
                       w->snapshot.render.level);
}

void view_draw_status(view_window *w)
{
    const view_activity *activity = &w->snapshot.activity;
    view_fill(w->draw, w->status, VIEW_SURFACE);
    tp_rect bar = {w->status.x, w->status.y, w->status.width, 1};
    view_fill(w->draw, bar, VIEW_BORDER);
    if (activity->owner && activity->total && w->snapshot.busy && !w->snapshot.playing) {
        bar.width = (int)(bar.width * fmin(1, (double)activity->done / (double)activity->total));
        bar.height = view_px(w, 2);
        view_fill(w->draw, bar, VIEW_ACCENT);
    }
    tp_rect line = view_inset(w->status, view_px(w, 12), 0);
    int gap = view_px(w, 24);
    tp_text text = {0};
    describe(w, &text);
    int used = view_text(w->atlas, line, VIEW_LEFT, VIEW_PLAIN, VIEW_TEXT, tp_text_string(&text));
    line.x += used + gap;
    line.width -= used + gap;
    tp_text_free(&text);
    if (w->stretches)
        tp_text_add(&text, "Contrast stretched  ·  ");
    if (w->snapshot.render.references)
        tp_text_printf(&text, "Zoom %.*f%%  ·  ", w->zoom < 0.1, 100 * w->zoom);
    tp_text_add(&text, "H lists the keys");
    line.width -=
        view_text(w->atlas, line, VIEW_RIGHT, VIEW_SMALL, VIEW_FAINT, tp_text_string(&text)) + gap;
    tp_text_free(&text);
    describe_view(w, &text);
    view_text(w->atlas, line, VIEW_LEFT, VIEW_SMALL, text.length ? VIEW_ACCENT : VIEW_FAINT,
              text.length ? tp_text_string(&text) : activity->device);
    tp_text_free(&text);
}
