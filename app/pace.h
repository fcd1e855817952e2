/* Steady figures for a progress bar, from a total that is only an estimate and keeps changing. The
 * caller gives the time, so this needs no clock. */
#ifndef TP_APP_PACE_H
#define TP_APP_PACE_H

#include "base/common.h"

#include <math.h>
#include <stdio.h>

/* Set `start`, and leave the rest zero. Times are in seconds. */
typedef struct app_pace {
    double start;
    double part; /* from 0 to 1 */
    double rate; /* pixels a second */
    double left; /* negative while it is too early to tell */

    double first_time, last_time; /* of progress; the rate leaves out the start-up before it */
    uint64_t first_done, last_done;
} app_pace;

/* New work slows the bar down and never moves it back, unless it was full. */
static inline double app_pace_part(const app_pace *pace, uint64_t done, uint64_t total)
{
    if (done == total || pace->part == 0 || pace->part == 1)
        return (double)done / (double)total;
    double share = (double)(done - pace->last_done) / (double)(total - pace->last_done);
    return pace->part + (1 - pace->part) * share;
}

/* The time counts down, and drifts towards each new estimate. It drifts faster near the start,
 * where the last estimate was poor, and near the end, so that it does not stop short. */
static inline double app_pace_left(const app_pace *pace, double now, uint64_t pixels)
{
    const double warm_up = 1, slowest_drift = 10;
    double measured = now - pace->first_time, step = now - pace->last_time;
    if (pixels == 0)
        return 0;
    if (measured < warm_up || pace->rate == 0)
        return -1;
    double estimate = (double)pixels / pace->rate, counted = pace->left - step;
    if (counted <= 0)
        return estimate;
    double drift = fmin(fmin(measured, estimate) / 3, slowest_drift);
    return estimate + (counted - estimate) * exp(-step / drift);
}

/* `done` never falls, and `total` is 0 or at least `done`, as tp_options promises. */
static inline void app_pace_update(app_pace *pace, double now, uint64_t done, uint64_t total)
{
    if (!pace->first_done) {
        pace->first_time = now;
        pace->first_done = done;
    }
    bool is_first = done == pace->first_done;
    pace->rate = (double)(is_first ? done : done - pace->first_done) /
                 fmax(now - (is_first ? pace->start : pace->first_time), 1e-6);
    pace->part = total ? app_pace_part(pace, done, total) : 0;
    pace->left = total ? app_pace_left(pace, now, total - done) : -1;
    pace->last_time = now;
    pace->last_done = done;
}

typedef struct app_time {
    char text[32];
} app_time;

/* As 0:05 or 2:03:05, rounded up; dashes if it is negative. */
static inline app_time app_time_text(double seconds)
{
    app_time time = {"-:--"};
    int all = (int)ceil(fmin(seconds, INT32_MAX));
    if (all >= 3600)
        snprintf(time.text, sizeof time.text, "%d:%02d:%02d", all / 3600, all / 60 % 60, all % 60);
    else if (seconds >= 0)
        snprintf(time.text, sizeof time.text, "%d:%02d", all / 60, all % 60);
    return time;
}

#endif
