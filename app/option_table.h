/* Every option of the command, for the parser and for the help. */
#ifndef TP_APP_OPTION_TABLE_H
#define TP_APP_OPTION_TABLE_H

#include "app/command.h"

/* Where an option's value goes, and how it is read. */
typedef enum app_option_kind {
    APP_END,
    APP_HEADING,
    APP_ACTION, /* `first` is the app_action */
    APP_FLAG,
    APP_TEXT,
    APP_CHOICE, /* of the words in `value`; the first is stored as `first` */
    APP_COUNT,
    APP_SIZE,
    APP_STAGE,
    APP_LISTED, /* it may be repeated, into an app_list */
    APP_OTHER   /* `read` reads it */
} app_option_kind;

typedef struct app_option {
    app_option_kind kind;
    const char *name, *value, *help;
    size_t field; /* of app_command */
    int first;
    char letter;
    bool (*read)(const char *text, tp_options *to, tp_error *error);
} app_option;

/* In the order of the help, up to one of the kind APP_END. */
extern const app_option app_options[];

#endif
