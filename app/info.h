/* --info, on standard output. */
#ifndef TP_APP_INFO_H
#define TP_APP_INFO_H

#include "app/console.h"
#include "app/options.h"

bool app_print_info(const app_command *command, app_console *console, tp_error *error);

#endif
