/* The spans of a run, and the reports that are made from them. */
#ifndef TP_APP_TIMELINE_H
#define TP_APP_TIMELINE_H

#include "base/common.h"

#include <stdio.h>

/* One kind of work: the spans that share a lane and a label (and, in compute, a stage). */
typedef struct app_activity {
    tp_lane lane;
    int stage; /* 0 outside the compute lane */
    char *label;
    uint64_t count;
    double busy, start, end;
} app_activity;

typedef struct app_span {
    int activity, track;
    int64_t item;
    double start, end;
} app_span;

/* Zero is an empty one. */
typedef struct app_timeline {
    bool keeps_spans; /* else only the totals, so that memory stays flat */
    bool incomplete;  /* memory ran out */
    app_activity *activities;
    size_t activity_count;
    app_span *spans;
    size_t span_count;
} app_timeline;

void app_timeline_add(app_timeline *timeline, const tp_span *span);
void app_timeline_free(app_timeline *timeline);

/* A row is a lane as users see it, such as "decode" or "K2". Rows count from the top, with gaps. */
enum {
    APP_ROWS = TP_LANE_ENCODE + 1 + 64
};
int app_row_of(const app_activity *activity);
void app_row_name(int row, char name[16]);

typedef struct app_report {
    const app_timeline *timeline;
    const tp_stats *stats;
    const tp_device_info *device;
    const char *input, *output, *chain;
} app_report;

const char *app_device_type(const tp_device_info *device);

void app_write_stats(FILE *file, const app_report *report);
void app_write_stats_json(FILE *file, const app_report *report);
void app_write_trace_json(FILE *file, const app_report *report);
void app_write_trace_svg(FILE *file, const app_report *report);

#endif
