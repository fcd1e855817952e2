/* What a command line asks for. */
#ifndef TP_APP_COMMAND_H
#define TP_APP_COMMAND_H

#include "base/common.h"

typedef enum app_action {
    APP_RUN,
    APP_HELP,
    APP_HELP_ALL,
    APP_VERSION,
    APP_INFO,
    APP_LIST_DEVICES,
    APP_LIST_FILTERS,
    APP_END_WARM /* --keep-warm 0, and no job */
} app_action;

/* Its words end with NULL, which it counts, unless there are none. */
typedef struct app_list {
    const char **words;
    size_t count;
} app_list;

/* Its strings point into argv or the environment. */
typedef struct app_command {
    app_action action;
    const char *program, *input, *output;
    const char **stages;
    size_t stage_count;
    bool has_default_chain;
    app_list settings, before, select; /* `options` has them too */
    const char *device;
    tp_options options;
    const char **flags; /* the words of the options that make or shape the output */
    size_t flag_count;
    bool quiet, stats, view, json, measure;
    const char *stats_json, *trace;
    const char *keep_warm; /* or NULL */
    double warm_seconds;   /* what that says */
} app_command;

#endif
