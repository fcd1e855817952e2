#include "app/job.h"

#include "app/measure.h"
#include "viewer/viewer.h"

#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

TP_PRINTF(2) static void say(void *user, const char *format, ...)
{
    app_job *job = user;
    char message[2 * sizeof(tp_error)];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    tp_lock(&job->console_lock);
    app_console_say(&job->console, message);
    tp_unlock(&job->console_lock);
}

static void on_warning(void *user, const char *message)
{
    say(user, "warning: %s", message);
}

static void on_failure(void *user, const char *message)
{
    say(user, "%s", message);
}

static void wait_while_paused(app_job *job)
{
    tp_lock(&job->pause);
    while (job->is_paused)
        tp_wait(&job->pause);
    tp_unlock(&job->pause);
}

static void on_frame(void *user, const tp_frame_info *frame)
{
    (void)frame;
    wait_while_paused(user);
}

static void on_progress(void *user, uint64_t done, uint64_t total)
{
    app_job *job = user;
    wait_while_paused(job);
    tp_lock(&job->console_lock);
    app_console_progress(&job->console, done, total);
    tp_unlock(&job->console_lock);
}

static void on_measure(void *user, const tp_measurement *measurement)
{
    app_print_measurement(measurement, ((const app_job *)user)->command.json);
}

static void on_span(void *user, const tp_span *span)
{
    app_timeline_add(&((app_job *)user)->timeline, span);
}

static bool make_chain(app_job *job, tp_error *error)
{
    const app_command *command = &job->command;
    job->chain = tp_chain_create(error);
    for (size_t i = 0; job->chain && i < command->stage_count; i++) {
        if (!tp_chain_add(job->chain, command->stages[i], error))
            return false;
        tp_text_printf(&job->chain_text, "%s%s", i ? " > " : "", command->stages[i]);
    }
    return job->chain && (!job->chain_text.failed || tp_no_memory(error));
}

/* True for a shard that has left its chunks beside OUT. */
static bool is_part_of_store(const app_command *command)
{
    char path[PATH_MAX];
    int length = (int)strlen(command->output);
    length -= length > 0 && command->output[length - 1] == '/';
    return command->options.shard_count > 0 &&
           snprintf(path, sizeof path, "%.*s.partial", length, command->output) < PATH_MAX &&
           access(path, F_OK) == 0;
}

static void say_done(app_job *job, const app_report *report)
{
    const tp_stats *stats = report->stats;
    double bytes = (double)stats->output_bytes;
    tp_text line = {0};
    tp_text_printf(&line,
                   "%s: ", strcmp(report->output, "-") == 0 ? "standard output" : report->output);
    if (stats->frames != 1)
        tp_text_printf(&line, "%" PRIu64 " frames, ", stats->frames);
    if (stats->skipped)
        tp_text_printf(&line, "%" PRIu64 " already there, ", stats->skipped);
    if (stats->frames) {
        tp_text_printf(&line, "%dx%d, %.1f %s, %s", stats->output.width, stats->output.height,
                       bytes / (bytes < 1e6 ? 1e3 : 1e6), bytes < 1e6 ? "kB" : "MB", report->chain);
        if (job->command.options.iterate > 1)
            tp_text_printf(&line, " %d times", job->command.options.iterate);
        if (job->command.has_default_chain && !job->command.measure)
            tp_text_add(&line, " (the default chain; choose another with -f, see --list-filters)");
        tp_text_printf(&line, ", %" PRIu64 " %s, %s", stats->tiles,
                       stats->tiles == 1 ? "tile" : "tiles", report->device->name);
        if (stats->devices > 1)
            tp_text_printf(&line, " and %d more", stats->devices - 1);
        tp_text_add(&line, ", ");
    }
    tp_text_printf(&line, "%.2f s", stats->seconds);
    if (is_part_of_store(&job->command))
        tp_text_add(&line, "; after the last shard, finish the store with --resume and no --shard");
    say(job, "%s", line.failed ? "done, but out of memory for this line" : line.data);
    tp_text_free(&line);
}

static bool run(void *shared, const tp_options *options, tp_error *error)
{
    static const tp_device_info unused = {.name = "none", .type = TP_DEVICE_OTHER};
    app_job *job = shared;
    const app_command *command = &job->command;
    tp_stats stats = {.size = sizeof stats};
    bool ok = tp_run_file(job->context, job->chain, command->input, command->output, options,
                          &stats, error);
    job->peak_device_bytes = stats.peak_device_bytes;
    /* A batch that went on past a damaged file has results to report. */
    if (!command->output || (!ok && !(stats.failed && stats.frames && error->status == TP_FAILED)))
        return ok;
    const tp_device_info *device = tp_context_device_at(job->context, 0);
    app_report report = {&job->timeline, &stats,          device ? device : &unused,
                         command->input, command->output, tp_text_string(&job->chain_text)};
    if (!command->quiet)
        say_done(job, &report);
    if (command->stats)
        app_write_stats(job->reports.takes_stdout ? stderr : stdout, &report);
    return app_reports_write(&job->reports, &report, ok ? error : NULL) && ok;
}

static void guard(void *job, tp_context *context)
{
    app_signals_guard(&((app_job *)job)->signals, context);
}

static bool view(app_job *job, const tp_options *options, tp_error *error)
{
    const app_command *command = &job->command;
    viewer_args args = {
        .program = command->program,
        .input = command->input,
        .output = command->output,
        .stages = command->stages,
        .stage_count = command->stage_count,
        .chain = job->chain,
        .flags = command->flags,
        .flag_count = command->flag_count,
        .device = command->device,
        .options = command->options,
        .job_options = options,
        .run = run,
        .context = job->context,
        .say = say,
        .guard = guard,
        .app = job,
    };
    viewer_result result = viewer_show(&args, error);
    if (result != VIEWER_UNAVAILABLE || !command->output)
        return result == VIEWER_DONE;
    say(job, "warning: %s; going on without the window", error->message);
    return run(job, options, error);
}

/* Left alone, glibc keeps freed blocks of up to 32 MiB for each thread, which no budget counts, and
 * which an idle background process could not give back. */
static void return_large_blocks(void)
{
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, 4 * TP_MIB);
    mallopt(M_TRIM_THRESHOLD, 8 * TP_MIB);
#endif
}

void app_job_init(app_job *job)
{
    *job =
        (app_job){.console_lock = TP_MONITOR, .pending.monitor = TP_MONITOR, .pause = TP_MONITOR};
}

void app_job_pause(app_job *job, bool is_paused)
{
    tp_lock(&job->pause);
    job->is_paused = is_paused;
    tp_wake_and_unlock(&job->pause);
}

static bool make_context(app_job *job, tp_error *error)
{
    job->context = tp_context_create(job->command.device, error);
    return job->context && app_signals_watch(&job->signals, job->context, &job->pending, error);
}

bool app_job_run(app_job *job, tp_error *error)
{
    const app_command *command = &job->command;
    if (!command->output && (command->stats || command->stats_json || command->trace))
        return tp_misuse(error, "reports are of a job that writes; give OUT");
    if (command->options.memory || job->is_served)
        return_large_blocks();
    if (!make_chain(job, error) || (!job->is_served && !make_context(job, error)) ||
        (command->output &&
         !app_reports_open(&job->reports, command, job->chain, &job->pending, error)))
        return false;
    job->timeline.keeps_spans = command->trace != NULL;
    tp_options options = command->options;
    options.user = job;
    options.on_warning = on_warning;
    options.on_failure = on_failure;
    options.on_progress = job->console.wants_bar ? on_progress : NULL;
    options.on_frame = job->is_served ? on_frame : NULL;
    options.on_measure = command->measure ? on_measure : NULL;
    options.on_span = command->stats || job->reports.count ? on_span : NULL;
    return command->view ? view(job, &options, error) : run(job, &options, error);
}

void app_job_close(app_job *job)
{
    if (!job->is_served)
        tp_context_destroy(job->context);
    tp_chain_destroy(job->chain);
    tp_text_free(&job->chain_text);
    app_timeline_free(&job->timeline);
    app_command_free(&job->command);
}
