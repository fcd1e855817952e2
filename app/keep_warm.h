/* --keep-warm: which jobs go to the background process, and how they are done there. */
#ifndef TP_APP_KEEP_WARM_H
#define TP_APP_KEEP_WARM_H

#include "app/command.h"

/* True if the job has been dealt with, and *status is as app_act returns it. Else this process is
 * to carry out the command. Call it before any thread starts. */
bool app_run_warm(const app_command *command, int argc, char **argv, int *status);

#endif
