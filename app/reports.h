/* The files that --stats-json and --trace name. */
#ifndef TP_APP_REPORTS_H
#define TP_APP_REPORTS_H

#include "app/options.h"
#include "app/timeline.h"
#include "base/output.h"

/* Zero means that no report was asked for. */
typedef struct app_reports {
    struct app_report_file {
        const char *path;
        void (*write)(FILE *file, const app_report *report);
        tp_output *output;
    } files[2];
    int count;
    bool takes_stdout; /* the image or a report goes there */
} app_reports;

/* Call it before the run, so that a bad name costs no work and replaces no file of the job. Close
 * the reports even if it fails. */
bool app_reports_open(app_reports *reports, const app_command *command, const tp_chain *chain,
                      tp_pending_files *pending, tp_error *error);
bool app_reports_write(app_reports *reports, const app_report *report, tp_error *error);
void app_reports_close(app_reports *reports);

#endif
