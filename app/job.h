/* The job that a command line asks for, with its messages and reports. */
#ifndef TP_APP_JOB_H
#define TP_APP_JOB_H

#include "app/console.h"
#include "app/reports.h"
#include "app/signals.h"
#include "base/text.h"

typedef struct app_job {
    app_command command;
    app_console console;
    tp_monitor console_lock; /* the console is written to from several threads */
    app_timeline timeline;
    app_reports reports;
    app_signals signals;
    tp_pending_files pending;
    tp_chain *chain;
    tp_text chain_text;
    tp_context *context;

    /* In a background process, which owns the context and watches for signals itself. */
    bool is_served;
    tp_monitor pause;
    bool is_paused; /* under `pause` */
    uint64_t peak_device_bytes;
} app_job;

void app_job_init(app_job *job);

/* Holds the run up at its next frame or step of the progress bar, or lets it go on. Any thread may
 * call it. */
void app_job_pause(app_job *job, bool is_paused);

/* Runs the job, in the window if the command asks for one. Close the job even if this fails. */
bool app_job_run(app_job *job, tp_error *error);
void app_job_close(app_job *job);

#endif
