#include "app/console.h"
#include "app/lists.h"
#include "app/reports.h"
#include "app/signals.h"
#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct app {
    app_command command;
    app_console console;
    app_timeline timeline;
    app_reports reports;
    app_signals signals;
    tp_drafts drafts;
    tp_chain *chain;
    tp_text chain_text;
    tp_context *context;
} app;

static void on_warning(void *user, const char *message)
{
    app_console_say(&((app *)user)->console, "warning: %s", message);
}

static void on_progress(void *user, uint64_t done, uint64_t total)
{
    app_console_progress(&((app *)user)->console, done, total);
}

static void on_span(void *user, const tp_span *span)
{
    app_timeline_add(&((app *)user)->timeline, span);
}

static bool make_chain(app *a, tp_error *error)
{
    a->chain = tp_chain_create(error);
    for (size_t i = 0; a->chain && i < a->command.stage_count; i++) {
        if (!tp_chain_add(a->chain, a->command.stages[i], error))
            return false;
        tp_text_printf(&a->chain_text, "%s%s", i ? " > " : "", a->command.stages[i]);
    }
    return a->chain != NULL;
}

static void say_done(app *a, const app_report *report)
{
    const tp_stats *stats = report->stats;
    double bytes = (double)stats->output_bytes;
    app_console_say(&a->console, "%s: %dx%d, %.1f %s, %s, %" PRIu64 " %s, %s, %.2f s",
                    strcmp(report->output, "-") == 0 ? "standard output" : report->output,
                    stats->output.width, stats->output.height, bytes / (bytes < 1e6 ? 1e3 : 1e6),
                    bytes < 1e6 ? "kB" : "MB", report->chain, stats->tiles,
                    stats->tiles == 1 ? "tile" : "tiles", report->device->name, stats->seconds);
}

static bool run(app *a, tp_error *error)
{
    app_command *command = &a->command;
    if (!make_chain(a, error))
        return false;
    a->context = tp_context_create(command->device, error);
    if (!a->context || !app_signals_watch(&a->signals, a->context, &a->drafts, error) ||
        !app_reports_open(&a->reports, command, &a->drafts, error))
        return false;

    tp_options *options = &command->options;
    options->user = a;
    options->on_warning = on_warning;
    options->on_progress = on_progress;
    options->on_span = command->stats || a->reports.count ? on_span : NULL;
    a->timeline.keeps_spans = command->trace != NULL;
    tp_stats stats = {.size = sizeof stats};
    if (!tp_run_file(a->context, a->chain, command->input, command->output, options, &stats, error))
        return false;

    app_report report = {&a->timeline,   &stats,          tp_context_device(a->context, error),
                         command->input, command->output, tp_text_string(&a->chain_text)};
    if (!command->quiet)
        say_done(a, &report);
    if (command->stats)
        app_write_stats(a->reports.takes_stdout ? stderr : stdout, &report);
    return app_reports_write(&a->reports, &report, error);
}

static bool act(app *a, tp_error *error)
{
    switch (a->command.action) {
    case APP_HELP:
        app_print_help(stdout);
        return true;
    case APP_VERSION:
        puts("tilepipe " TP_VERSION);
        return true;
    case APP_LIST_DEVICES:
        return app_list_devices(error);
    case APP_LIST_FILTERS:
        return app_list_filters(error);
    default:
        return run(a, error);
    }
}

int main(int argc, char **argv)
{
    static app a; /* the signal thread outlives main */
    static char error_buffer[BUFSIZ];
    setvbuf(stderr, error_buffer, _IOLBF, sizeof error_buffer);
    a.drafts.monitor = TP_MONITOR;
    tp_error error = {0};
    bool ok = app_parse(&a.command, argc, argv, &error);
    a.console = app_console_open(a.command.quiet);
    ok = ok && act(&a, &error) &&
         (fflush(stdout) == 0 || tp_fail(&error, "standard output: %s", strerror(errno)));

    app_reports_close(&a.reports);
    app_signals_release(&a.signals);
    if (!ok)
        app_console_say(&a.console, "%s", error.message);
    tp_context_destroy(a.context);
    tp_chain_destroy(a.chain);
    tp_text_free(&a.chain_text);
    app_timeline_free(&a.timeline);
    free(a.command.stages);
    return ok ? EXIT_SUCCESS : error.status == TP_USAGE ? 2 : EXIT_FAILURE;
}
