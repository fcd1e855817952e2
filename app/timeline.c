#include "app/timeline.h"

#include <stdlib.h>
#include <string.h>

static app_activity *find_activity(app_timeline *timeline, const tp_span *span)
{
    int stage = span->lane == TP_LANE_COMPUTE ? span->track : 0;
    for (size_t i = 0; i < timeline->activity_count; i++) {
        app_activity *known = &timeline->activities[i];
        if (known->lane == span->lane && known->stage == stage &&
            strcmp(known->label, span->label) == 0)
            return known;
    }
    app_activity *all = tp_grow(timeline->activities, timeline->activity_count, sizeof *all, NULL);
    if (!all)
        return NULL;
    timeline->activities = all;
    char *label = strdup(span->label);
    if (!label)
        return NULL;
    all[timeline->activity_count] =
        (app_activity){.lane = span->lane, .stage = stage, .label = label, .start = span->start};
    return &all[timeline->activity_count++];
}

static bool keep_span(app_timeline *timeline, const app_activity *activity, const tp_span *span)
{
    app_span *spans = tp_grow(timeline->spans, timeline->span_count, sizeof *spans, NULL);
    if (!spans)
        return false;
    timeline->spans = spans;
    spans[timeline->span_count++] =
        (app_span){(int)(activity - timeline->activities), activity->stage ? 0 : span->track,
                   span->item, span->start, span->end};
    return true;
}

void app_timeline_add(app_timeline *timeline, const tp_span *span)
{
    app_activity *activity = find_activity(timeline, span);
    if (!activity || (timeline->keeps_spans && !keep_span(timeline, activity, span))) {
        timeline->incomplete = true;
        return;
    }
    activity->count++;
    activity->busy += span->end - span->start;
    activity->start = TP_MIN(activity->start, span->start);
    activity->end = TP_MAX(activity->end, span->end);
}

void app_timeline_free(app_timeline *timeline)
{
    for (size_t i = 0; i < timeline->activity_count; i++)
        free(timeline->activities[i].label);
    free(timeline->activities);
    free(timeline->spans);
}

enum {
    STAGE_ROWS = APP_ROWS - TP_LANE_ENCODE - 1
};

int app_row_of(const app_activity *activity)
{
    return (int)activity->lane + (activity->lane > TP_LANE_COMPUTE ? STAGE_ROWS : activity->stage);
}

void app_row_name(int row, char name[16])
{
    static const char *const lanes[] = {"start", "decode", "write", "codec", "read", "encode"};
    int stage = row - TP_LANE_COMPUTE;
    if (stage > 0 && stage <= STAGE_ROWS)
        snprintf(name, 16, "K%d", stage);
    else
        snprintf(name, 16, "%s", lanes[stage <= 0 ? row : row - STAGE_ROWS]);
}

const char *app_device_type(const tp_device_info *device)
{
    return device->type == TP_DEVICE_GPU ? "gpu" : device->type == TP_DEVICE_CPU ? "cpu" : "other";
}
