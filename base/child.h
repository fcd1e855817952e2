/* Another program, started without a shell. It has its own process group and ends with its owner.
 */
#ifndef TP_BASE_CHILD_H
#define TP_BASE_CHILD_H

#include "base/text.h"

#include <stdatomic.h>
#include <sys/types.h>

/* A command is a text with a zero after each word. */
void tp_add_word(tp_text *command, const char *format, ...) TP_PRINTF(2);

/* Splits at spaces, so it is for our own words and numbers, and never for a user's. */
void tp_add_words(tp_text *command, const char *format, ...) TP_PRINTF(2);

/* What it gets as its descriptors 0, 1, 3 and 4; -1 is /dev/null. */
typedef struct tp_child_files {
    int input, output, third, fourth;
} tp_child_files;

/* Zero is one that has not been started. */
typedef struct tp_child {
    /* Set by the caller. */
    const char *const *harmless; /* parts of lines that are no complaint, up to a NULL; or NULL */
    const char *missing;         /* what to do if the program is not there */

    char name[16];
    pid_t pid; /* until it has been waited for */
    bool has_log;
    int log; /* its standard error */
    off_t heard;
    char first[600], last[300]; /* of its complaints */
} tp_child;

/* Finds the first word on the PATH. Close the child even if this fails. */
bool tp_child_start(tp_child *child, const tp_text *command, tp_child_files files, tp_error *error);

/* True if it has complained so far. */
bool tp_child_listen(tp_child *child);

/* Until it has ended. Its number stays taken, so others may still signal it. */
void tp_child_await(const tp_child *child);

/* True if it ends with status 0; else the error has its complaints. */
bool tp_child_finish(tp_child *child, tp_error *error);

/* Sets the error to "<name> <what>: <complaints>". Is false. */
bool tp_child_blame(tp_child *child, const char *what, tp_error *error);

/* Kills it if it still runs. */
void tp_child_close(tp_child *child);

typedef struct tp_line_taker {
    void (*take)(void *user, const char *line); /* without its end; long ones are cut */
    void *user;
    const atomic_bool *stopped;
} tp_line_taker;

/* Starts and finishes it, handing over each line of its output. */
bool tp_child_run(tp_child *child, const tp_text *command, int third, tp_line_taker taker,
                  tp_error *error);

/* Neither end is inherited by programs that others start. */
bool tp_open_pipe(int ends[2], tp_error *error);

#endif
