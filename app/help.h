/* --help and --help-all. */
#ifndef TP_APP_HELP_H
#define TP_APP_HELP_H

#include <stdio.h>

/* The common cases, in at most 24 lines of 80 columns. */
void app_print_help(FILE *file);

/* Every option. packaging/interface.py makes the man page and the completions from this text. */
void app_print_all_help(FILE *file);

#endif
