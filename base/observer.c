#include "base/observer.h"

#include "base/host.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_REPEATS = 3
};

void tp_observer_init(tp_observer *observer, const tp_options *options)
{
    *observer = (tp_observer){.options = options, .epoch = tp_now(), .monitor = TP_MONITOR};
}

static bool is_worth_saying(tp_observer *observer, const char *message)
{
    const char *colon = strstr(message, ": "), *cause = colon ? colon + 2 : message;
    uint32_t name = 0;
    for (const char *letter = message; letter < cause; letter++)
        name = name * 31 + (uint8_t)*letter;
    struct tp_repeated *kind = observer->warned, *end = kind + observer->warned_count;
    while (kind < end && strncmp(kind->cause, cause, sizeof kind->cause - 1) != 0)
        kind++;
    if (kind == observer->warned + TP_COUNT(observer->warned))
        return true;
    if (kind == end) {
        observer->warned_count++;
        memcpy(kind->cause, cause, strnlen(cause, sizeof kind->cause - 1));
    } else if (kind->last_name == name) {
        return false;
    }
    kind->last_name = name;
    return ++kind->count <= MOST_REPEATS;
}

void tp_warn(tp_observer *observer, const char *format, ...)
{
    if (!observer->options->on_warning)
        return;
    tp_error warning;
    va_list args;
    va_start(args, format);
    vsnprintf(warning.message, sizeof warning.message, format, args);
    va_end(args);
    tp_lock(&observer->monitor);
    if (is_worth_saying(observer, warning.message))
        observer->options->on_warning(observer->options->user, warning.message);
    tp_unlock(&observer->monitor);
}

void tp_warn_of_the_rest(tp_observer *observer)
{
    for (int i = 0; i < observer->warned_count; i++) {
        const struct tp_repeated *kind = &observer->warned[i];
        if (kind->count <= MOST_REPEATS)
            continue;
        char message[sizeof kind->cause + 64];
        snprintf(message, sizeof message, "and %" PRIu64 " more: %s", kind->count - MOST_REPEATS,
                 kind->cause);
        TP_NOTIFY(observer, on_warning, message);
    }
}

void tp_expect(tp_observer *observer, uint64_t total)
{
    if (!observer->options->on_progress)
        return;
    tp_lock(&observer->monitor);
    observer->total = total;
    tp_unlock(&observer->monitor);
}

/* Deferred files are taken to shrink or grow as the frames so far have, and unopened ones to make
 * as many pixels for each byte. */
static double pixels_to_come(const tp_workload *known)
{
    double deferred = known->deferred * (known->taken > 0 ? known->made / known->taken : 1);
    return deferred +
           (known->opened > 0 ? (known->made + deferred) * known->unopened / known->opened : 0);
}

void tp_revise_total(tp_observer *observer, tp_workload change, double rest)
{
    if (!observer->options->on_progress)
        return;
    tp_lock(&observer->monitor);
    tp_workload *known = &observer->known;
    /* A frame that fails halfway is withdrawn whole, though a part of it has counted as done. */
    known->made = fmax(known->made, (double)observer->done) + change.made;
    known->taken += change.taken;
    known->deferred = fmax(known->deferred + change.deferred, 0);
    known->opened += change.opened;
    known->unopened = fmax(known->unopened + change.unopened, 0);
    double later = pixels_to_come(known), total = known->made + fmax(rest, 0) + later;
    observer->total = rest < 0 && later == 0 ? 0 : (uint64_t)fmin(total, 0x1p63);
    tp_unlock(&observer->monitor);
}

void tp_withdraw(tp_observer *observer, uint64_t pixels)
{
    if (!observer->options->on_progress)
        return;
    tp_lock(&observer->monitor);
    observer->known.made = fmax(observer->known.made - (double)pixels, 0);
    observer->total -= TP_MIN(observer->total, pixels);
    tp_unlock(&observer->monitor);
}

void tp_advance(tp_observer *observer, uint64_t pixels)
{
    if (!observer->options->on_progress)
        return;
    tp_lock(&observer->monitor);
    observer->done += pixels;
    observer->options->on_progress(observer->options->user, observer->done,
                                   observer->total ? TP_MAX(observer->total, observer->done) : 0);
    tp_unlock(&observer->monitor);
}

void tp_record(tp_observer *observer, tp_span span)
{
    if (!observer->options->on_span)
        return;
    span.start -= observer->epoch;
    span.end -= observer->epoch;
    TP_NOTIFY(observer, on_span, &span);
}

void tp_record_since(tp_observer *observer, double start, tp_lane lane, int track, int64_t item,
                     const char *label)
{
    tp_record(observer, (tp_span){lane, track, item, label, start, tp_now()});
}
