/* Users' text (names of files, kernels and devices) stays text wherever it is written. */
#ifndef TP_APP_ESCAPE_H
#define TP_APP_ESCAPE_H

#include <stdio.h>

/* Bytes that are not UTF-8 become U+FFFD. */
void app_put_json(FILE *file, const char *text); /* with its quotes */
void app_put_xml(FILE *file, const char *text);

/* Control characters other than tab and newline become '?', so none commands the terminal. */
void app_put_plain(FILE *file, const char *text);

#endif
