#include "app/keep_warm.h"

#include "app/action.h"
#include "app/warm/warm.h"
#include "pipeline/renew.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

/* The background process's state. */
typedef struct served {
    const char *device; /* of the first job; it is only read at the start */
    tp_context *context;
    app_job job;
    int status; /* of the last job */
} served;

static void give_memory_back(void *user)
{
    tp_context_trim(((served *)user)->context);
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

static void await_job(served *s)
{
    app_job_init(&s->job);
    s->job.is_served = true;
    s->job.context = s->context;
}

static bool open_context(void *user)
{
    served *s = user;
    s->context = tp_context_create(s->device, NULL);
    await_job(s);
    return s->context != NULL;
}

static int run(void *user, int argc, char **argv)
{
    served *s = user;
    const app_command *command = &s->job.command;
    tp_error error = {0};
    bool is_parsed = app_parse(&s->job.command, argc, argv, &error);
    /* What earlier jobs have left must count neither against a budget nor in a report. */
    if (command->options.memory || command->options.device_memory || command->stats ||
        command->stats_json)
        give_memory_back(s);
    s->status = app_act(&s->job, is_parsed, &error);
    return s->status;
}

static bool renew(void *user)
{
    const uint64_t most_kept_bytes = 256 * TP_MIB;
    served *s = user;
    app_job_close(&s->job);
    if (s->job.peak_device_bytes > most_kept_bytes)
        give_memory_back(s);
    await_job(s);
    /* OpenCL looks for drivers only once, so a process that may have found none is of no use. */
    return tp_context_renew(s->context) &&
           (s->status != EXIT_FAILURE || tp_context_is_warm(s->context));
}

static void close_context(void *user)
{
    tp_context_destroy(((served *)user)->context);
}

static void cancel(void *user)
{
    served *s = user;
    tp_pending_files_abandon(&s->job.pending);
    tp_context_cancel(s->context);
}

static void pause_job(void *user, bool is_paused)
{
    app_job_pause(&((served *)user)->job, is_paused);
}

/* Any piece of a stage or a setting may be a path. A backslash only escapes what follows it. */
static bool has_own_path(const char *text)
{
    char piece[PATH_MAX];
    for (size_t length = 0;; text++) {
        if (*text && !strchr(":,=", *text)) {
            text += *text == '\\' && text[1];
            if (length + 1 < sizeof piece)
                piece[length++] = *text;
            continue;
        }
        piece[length] = '\0';
        if (length > 0 && warm_is_own_path(piece))
            return true;
        if (!*text)
            return false;
        length = 0;
    }
}

static bool names_own_path(const app_command *command)
{
    const char *const paths[] = {command->input, command->output, command->stats_json,
                                 command->trace, command->options.profile};
    bool found = false;
    for (int i = 0; i < TP_COUNT(paths); i++)
        found = found || (paths[i] && warm_is_own_path(paths[i]));
    for (size_t i = 0; i < command->stage_count; i++)
        found = found || has_own_path(command->stages[i]);
    for (const char *const *word = command->before.words; word && *word; word++)
        found = found || has_own_path(*word);
    for (const char *const *word = command->settings.words; word && *word; word++)
        found = found || has_own_path(*word);
    return found;
}

bool app_run_warm(const app_command *command, int argc, char **argv, int *status)
{
    tp_error error = {0};
    if (command->keep_warm && command->warm_seconds == 0 && !warm_end_all(&error)) {
        tp_error_prefix(&error, "warning: no background process was ended");
        app_console_say(&(app_console){0}, error.message);
    }
    if (command->warm_seconds == 0 || command->action != APP_RUN || command->view ||
        names_own_path(command))
        return false;
    static served state;
    state.device = command->device;
    const warm_worker worker = {&state,           open_context,  run,    renew,
                                give_memory_back, close_context, cancel, pause_job};
    const warm_job job = {argc, argv, command->device, command->warm_seconds,
                          app_ending_signals(SIGTSTP)};
    warm_outcome outcome = warm_submit(&job, &worker, status, &error);
    if (outcome == WARM_UNAVAILABLE)
        tp_error_prefix(&error, "warning: going on without --keep-warm");
    if (outcome == WARM_UNAVAILABLE || outcome == WARM_LOST)
        app_console_say(&(app_console){0}, error.message);
    if (outcome == WARM_LOST)
        *status = EXIT_FAILURE;
    return outcome == WARM_DONE || outcome == WARM_LOST;
}
