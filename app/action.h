/* Doing what a command line asks for, in the command's own process or in a background one. */
#ifndef TP_APP_ACTION_H
#define TP_APP_ACTION_H

#include "app/job.h"

/* Carries out the job's command, or only reports `error` if that was not parsed. Returns the exit
 * status, or the negative number of a signal to die of. The job is still to be closed. */
int app_act(app_job *job, bool is_parsed, tp_error *error);

#endif
