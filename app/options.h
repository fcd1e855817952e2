/* Reads the command line. */
#ifndef TP_APP_OPTIONS_H
#define TP_APP_OPTIONS_H

#include "app/command.h"

/* Free the command even if this fails. */
bool app_parse(app_command *command, int argc, char **argv, tp_error *error);

void app_command_free(app_command *command);

#endif
