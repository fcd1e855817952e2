#include "base/observer.h"

#include "base/host.h"

#include <stdarg.h>
#include <stdio.h>

void tp_observer_init(tp_observer *observer, const tp_options *options)
{
    *observer = (tp_observer){.options = options, .epoch = tp_now(), .monitor = TP_MONITOR};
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
    observer->options->on_warning(observer->options->user, warning.message);
    tp_unlock(&observer->monitor);
}

void tp_progress(tp_observer *observer, uint64_t done, uint64_t total)
{
    if (!observer->options->on_progress)
        return;
    tp_lock(&observer->monitor);
    observer->options->on_progress(observer->options->user, done, total);
    tp_unlock(&observer->monitor);
}

void tp_record(tp_observer *observer, tp_span span)
{
    if (!observer->options->on_span)
        return;
    span.start -= observer->epoch;
    span.end -= observer->epoch;
    tp_lock(&observer->monitor);
    observer->options->on_span(observer->options->user, &span);
    tp_unlock(&observer->monitor);
}

void tp_record_since(tp_observer *observer, double start, tp_lane lane, int track, int64_t item,
                     const char *label)
{
    tp_record(observer, (tp_span){lane, track, item, label, start, tp_now()});
}
