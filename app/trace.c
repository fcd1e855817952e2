/* --trace: the timeline in Chrome's trace-event format, or as a picture. */
#include "app/escape.h"
#include "app/timeline.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* How many tracks each row has; 0 for a row that is not used. */
static void count_tracks(const app_timeline *timeline, int tracks[APP_ROWS])
{
    memset(tracks, 0, APP_ROWS * sizeof *tracks);
    for (const app_span *span = timeline->spans; span < timeline->spans + timeline->span_count;
         span++) {
        int row = app_row_of(&timeline->activities[span->activity]);
        tracks[row] = TP_MAX(tracks[row], span->track + 1);
    }
}

static bool is_on_device(const app_activity *activity)
{
    return activity->lane >= TP_LANE_WRITE && activity->lane <= TP_LANE_READ;
}

static int thread_id(int row, int track)
{
    return 10000 * (row + 1) + track;
}

void app_write_trace_json(FILE *file, const app_report *report)
{
    const app_timeline *timeline = report->timeline;
    fputs(
        "{\"displayTimeUnit\": \"ms\", \"traceEvents\": [\n"
        "{\"ph\": \"M\", \"pid\": 1, \"tid\": 0, \"name\": \"process_name\", \"args\": {\"name\": ",
        file);
    app_put_json(file, report->device->name);
    fputs("}}", file);
    int tracks[APP_ROWS];
    count_tracks(timeline, tracks);
    char lane[16];
    for (int row = 0; row < APP_ROWS; row++) {
        app_row_name(row, lane);
        for (int track = 0; track < tracks[row]; track++) {
            fprintf(file,
                    ",\n{\"ph\": \"M\", \"pid\": 1, \"tid\": %d, \"name\": \"thread_name\", "
                    "\"args\": {\"name\": \"%s",
                    thread_id(row, track), lane);
            fprintf(file, track ? " %d\"}}" : "\"}}", track + 1);
        }
    }
    for (size_t i = 0; i < timeline->span_count; i++) {
        const app_span *span = &timeline->spans[i];
        const app_activity *activity = &timeline->activities[span->activity];
        app_row_name(app_row_of(activity), lane);
        fprintf(file, ",\n{\"ph\": \"X\", \"pid\": 1, \"tid\": %d, \"cat\": \"%s\", \"name\": ",
                thread_id(app_row_of(activity), span->track), lane);
        app_put_json(file, activity->label);
        fprintf(file, ", \"ts\": %.3f, \"dur\": %.3f, \"args\": {\"%s\": %" PRId64 "}}",
                1e6 * span->start, 1e6 * (span->end - span->start),
                is_on_device(activity) ? "tile" : "row", span->item);
    }
    fputs("\n]}\n", file);
}

/* ---- The picture: the whole run, then the first tiles on the device, enlarged ---- */

enum {
    WIDTH = 1000,
    LEFT = 150,
    PLOT = WIDTH - LEFT - 30,
    ROW_GAP = 6,
    HEADING = 26,
    AXIS = 44,
    TOP = 64,
    ENLARGED_TILES = 8
};

typedef struct panel {
    const app_timeline *timeline;
    const char *title;
    bool enlarged;
    double start, end;
    int tracks[APP_ROWS];
} panel;

static bool shows(const panel *p, const app_span *span)
{
    return !p->enlarged ||
           (is_on_device(&p->timeline->activities[span->activity]) && span->item < ENLARGED_TILES);
}

static int row_height(int tracks)
{
    return tracks ? TP_CLAMP(5 * tracks, 22, 80) : 0;
}

static int panel_height(const panel *p)
{
    int height = HEADING + AXIS;
    for (int row = 0; row < APP_ROWS; row++)
        height += p->tracks[row] ? row_height(p->tracks[row]) + ROW_GAP : 0;
    return height;
}

static double x_of(const panel *p, double seconds)
{
    return LEFT + PLOT * fmax(0, fmin((seconds - p->start) / (p->end - p->start), 1));
}

static const char *colour_of(const panel *p, const app_span *span)
{
    static const char *const by_lane[] = {"#94a3b8", "#0d9488", "#2563eb",
                                          "#ea580c", "#7c3aed", "#16a34a"};
    static const char *const by_tile[ENLARGED_TILES] = {"#2563eb", "#ea580c", "#16a34a", "#dc2626",
                                                        "#7c3aed", "#0d9488", "#ca8a04", "#db2777"};
    return p->enlarged ? by_tile[span->item]
                       : by_lane[p->timeline->activities[span->activity].lane];
}

static void draw_track(FILE *file, const panel *p, int row, int track, double y, double height)
{
    const double thinnest = 1.5, letter = 6.5;
    double drawn_to = 0; /* what it covers is left out, so that the file stays small */
    for (size_t i = 0; i < p->timeline->span_count; i++) {
        const app_span *span = &p->timeline->spans[i];
        const app_activity *activity = &p->timeline->activities[span->activity];
        if (span->track != track || app_row_of(activity) != row || !shows(p, span))
            continue;
        double x = x_of(p, span->start), end = x_of(p, span->end);
        if (end <= drawn_to && !p->enlarged)
            continue;
        double width = fmax(end - x - (end - x > 4 ? 0.7 : 0), thinnest);
        drawn_to = x + width;
        fprintf(file, "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"%s\"/>\n",
                x, y, width, height, colour_of(p, span));
        char tile[24];
        snprintf(tile, sizeof tile, "%" PRId64, span->item + 1);
        const char *text = is_on_device(activity) ? tile : activity->label;
        if (height < 14 || width < letter * (double)strlen(text) + 3)
            continue;
        fprintf(file, "<text x=\"%.1f\" y=\"%.1f\" fill=\"#fff\" text-anchor=\"middle\">",
                x + width / 2, y + height / 2 + 4);
        app_put_xml(file, text);
        fputs("</text>\n", file);
    }
}

static void draw_row(FILE *file, const panel *p, int row, int y)
{
    int height = row_height(p->tracks[row]);
    char lane[16];
    app_row_name(row, lane);
    fprintf(file, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"#f1f5f9\"/>\n", LEFT,
            y, PLOT, height);
    fprintf(file, "<text x=\"20\" y=\"%d\" font-weight=\"bold\">%s</text>\n", y + height / 2 + 4,
            lane);
    char note[17] = "";
    for (size_t i = 0; i < p->timeline->activity_count; i++) {
        const app_activity *activity = &p->timeline->activities[i];
        if (activity->stage && app_row_of(activity) == row)
            snprintf(note, sizeof note, "%s", activity->label);
    }
    if (p->tracks[row] > 1)
        snprintf(note, sizeof note, "%d threads", p->tracks[row] % 10000);
    fprintf(file, "<text x=\"%d\" y=\"%d\" fill=\"#64748b\" text-anchor=\"end\">", LEFT - 8,
            y + height / 2 + 4);
    app_put_xml(file, note);
    fputs("</text>\n", file);
    double each = (double)height / p->tracks[row];
    for (int track = 0; track < p->tracks[row]; track++)
        draw_track(file, p, row, track, y + track * each, p->tracks[row] > 1 ? 0.85 * each : each);
}

static void draw_axis(FILE *file, const panel *p, int y)
{
    double rough = (p->end - p->start) / 8, power = pow(10, floor(log10(rough)));
    double step = power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : 2);
    bool seconds = step >= 1;
    for (long tick = lround(ceil(p->start / step)); (double)tick * step <= p->end; tick++) {
        double x = x_of(p, (double)tick * step);
        fprintf(
            file,
            "<path d=\"M%.1f %dv5\" stroke=\"#64748b\"/>"
            "<text x=\"%.1f\" y=\"%d\" fill=\"#64748b\" text-anchor=\"middle\">%.8g %s</text>\n",
            x, y - 4, x, y + 14, (double)tick * step * (seconds ? 1 : 1e3), seconds ? "s" : "ms");
    }
}

static void draw_panel(FILE *file, const panel *p, int y)
{
    fprintf(file, "<text x=\"%d\" y=\"%d\" font-size=\"13\">%s</text>\n", LEFT, y + 16, p->title);
    y += HEADING;
    for (int row = 0; row < APP_ROWS; row++) {
        if (p->tracks[row]) {
            draw_row(file, p, row, y);
            y += row_height(p->tracks[row]) + ROW_GAP;
        }
    }
    draw_axis(file, p, y);
}

void app_write_trace_svg(FILE *file, const app_report *report)
{
    const app_timeline *timeline = report->timeline;
    const tp_stats *stats = report->stats;
    panel whole = {timeline, "The whole run", .end = stats->seconds};
    panel first = {timeline, "The first tiles on the device, a colour each", true,
                   .start = INFINITY};
    count_tracks(timeline, whole.tracks);
    for (size_t i = 0; i < timeline->span_count; i++) {
        const app_span *span = &timeline->spans[i];
        if (shows(&first, span)) {
            first.tracks[app_row_of(&timeline->activities[span->activity])] = 1;
            first.start = fmin(first.start, span->start);
            first.end = fmax(first.end, span->end + 1e-6);
        }
    }
    int height = TOP + panel_height(&whole) + panel_height(&first);
    fprintf(file,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
            "viewBox=\"0 0 %d %d\" font-family=\"sans-serif\" font-size=\"11\" fill=\"#0f172a\">\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
            "<text x=\"20\" y=\"28\" font-size=\"16\" font-weight=\"bold\">",
            WIDTH, height, WIDTH, height);
    app_put_xml(file, report->chain);
    fputs(" on ", file);
    app_put_xml(file, report->device->name);
    fputs("</text>\n<text x=\"20\" y=\"48\" font-size=\"13\" fill=\"#64748b\">", file);
    app_put_xml(file, report->input);
    fprintf(file, ", %dx%d, %" PRIu64 " %s, %.0f ms</text>\n", stats->input.width,
            stats->input.height, stats->tiles, stats->tiles == 1 ? "tile" : "tiles",
            1e3 * stats->seconds);
    draw_panel(file, &whole, TOP);
    if (first.start < first.end)
        draw_panel(file, &first, TOP + panel_height(&whole));
    fputs("</svg>\n", file);
}
