/* The command line. */
#ifndef TP_APP_OPTIONS_H
#define TP_APP_OPTIONS_H

#include "base/common.h"

#include <stdio.h>

typedef enum app_action {
    APP_RUN,
    APP_HELP,
    APP_VERSION,
    APP_LIST_DEVICES,
    APP_LIST_FILTERS
} app_action;

/* Its strings are the arguments' own. */
typedef struct app_command {
    app_action action;
    const char *input, *output;
    const char **stages;
    size_t stage_count;
    const char *device;
    tp_options options;
    bool quiet, stats;
    const char *stats_json, *trace;
} app_command;

/* Free `stages` even if this fails. */
bool app_parse(app_command *command, int argc, char **argv, tp_error *error);

void app_print_help(FILE *file);

#endif
