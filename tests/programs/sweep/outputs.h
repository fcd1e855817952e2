/* The files in the folder "out", which is where a swept job writes. */
#ifndef TESTS_OUTPUTS_H
#define TESTS_OUTPUTS_H

#include <stdbool.h>

/* Takes what is there now for the right result. */
void outputs_remember(void);

/* Empties the folder, but for an older file under the first output's name. */
void outputs_reset(void);

/* What is wrong with the folder after a run, or NULL. */
const char *outputs_complaint(bool succeeded);

#endif
