/* --stats and --stats-json. */
#include "app/escape.h"
#include "app/timeline.h"

#include <inttypes.h>

/* Calls `put` for each activity, from the top lane down. */
static void each_activity(FILE *file, const app_timeline *timeline,
                          void (*put)(FILE *, const app_activity *, const char *lane, bool first))
{
    bool first = true;
    for (int row = 0; row < APP_ROWS; row++) {
        char lane[16];
        app_row_name(row, lane);
        for (size_t i = 0; i < timeline->activity_count; i++) {
            if (app_row_of(&timeline->activities[i]) == row) {
                put(file, &timeline->activities[i], lane, first);
                first = false;
            }
        }
    }
}

static void put_line(FILE *file, const app_activity *activity, const char *lane, bool first)
{
    if (first)
        fputs("lane       busy ms    from ms      to ms    count  work\n", file);
    fprintf(file, "%-7s %10.2f %10.2f %10.2f %8" PRIu64 "  ", lane, 1e3 * activity->busy,
            1e3 * activity->start, 1e3 * activity->end, activity->count);
    app_put_plain(file, activity->label);
    fputc('\n', file);
}

void app_write_stats(FILE *file, const app_report *report)
{
    const tp_stats *stats = report->stats;
    each_activity(file, report->timeline, put_line);
    fprintf(file, "%-7s %10s %10.2f %10.2f\n\n", "all", "", 0.0, 1e3 * stats->seconds);
    fputs("device       ", file);
    app_put_plain(file, report->device->name);
    fprintf(file, ", %.1f MB of buffers\n", 1e-6 * (double)stats->peak_device_bytes);
    fprintf(file, "tiles        %" PRIu64 " (%dx%d), %" PRIu64 " launches\n", stats->tiles,
            stats->tile_columns, stats->tile_rows, stats->launches);
    fprintf(file, "to device    %.1f MB in %" PRIu64 " writes\n",
            1e-6 * (double)stats->bytes_to_device, stats->writes);
    fprintf(file, "from device  %.1f MB in %" PRIu64 " reads\n",
            1e-6 * (double)stats->bytes_from_device, stats->reads);
}

static void put_object(FILE *file, const app_activity *activity, const char *lane, bool first)
{
    fprintf(file, "%s\n    {\"lane\": \"%s\", \"work\": ", first ? "" : ",", lane);
    app_put_json(file, activity->label);
    fprintf(file, ", \"count\": %" PRIu64 ", \"busy\": %.9f, \"start\": %.9f, \"end\": %.9f}",
            activity->count, activity->busy, activity->start, activity->end);
}

void app_write_stats_json(FILE *file, const app_report *report)
{
    const tp_stats *stats = report->stats;
    const struct {
        const char *key, *value;
    } texts[] = {
        {"input", report->input},
        {"output", report->output},
        {"chain", report->chain},
        {"device", report->device->name},
        {"device_type", app_device_type(report->device)},
    };
    const struct {
        const char *key;
        uint64_t value;
    } counts[] = {
        {"width", (uint64_t)stats->output.width},
        {"height", (uint64_t)stats->output.height},
        {"frames", stats->frames},
        {"skipped", stats->skipped},
        {"failed", stats->failed},
        {"decoded_on_device", stats->decoded_on_device},
        {"encoded_on_device", stats->encoded_on_device},
        {"devices", (uint64_t)stats->devices},
        {"tiles", stats->tiles},
        {"tile_columns", (uint64_t)stats->tile_columns},
        {"tile_rows", (uint64_t)stats->tile_rows},
        {"writes", stats->writes},
        {"launches", stats->launches},
        {"reads", stats->reads},
        {"bytes_to_device", stats->bytes_to_device},
        {"bytes_from_device", stats->bytes_from_device},
        {"peak_device_bytes", stats->peak_device_bytes},
        {"output_bytes", stats->output_bytes},
    };
    fputs("{\n", file);
    for (int i = 0; i < TP_COUNT(texts); i++) {
        fprintf(file, "  \"%s\": ", texts[i].key);
        app_put_json(file, texts[i].value);
        fputs(",\n", file);
    }
    for (int i = 0; i < TP_COUNT(counts); i++)
        fprintf(file, "  \"%s\": %" PRIu64 ",\n", counts[i].key, counts[i].value);
    fprintf(file, "  \"seconds\": %.6f,\n  \"lanes\": [", stats->seconds);
    each_activity(file, report->timeline, put_object);
    fputs("\n  ]\n}\n", file);
}
