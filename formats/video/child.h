/* A child process in a process group of its own, started without a shell. */
#ifndef TP_FORMATS_VIDEO_CHILD_H
#define TP_FORMATS_VIDEO_CHILD_H

#include "base/text.h"

#include <stdatomic.h>
#include <sys/types.h>

/* A command is a text with a zero after each word. */
void tp_add_word(tp_text *command, const char *format, ...) TP_PRINTF(2);

/* Splits at spaces, so it is for fixed words and numbers, and never for a user's text. */
void tp_add_words(tp_text *command, const char *format, ...) TP_PRINTF(2);

/* What it gets as its descriptors 0, 1, 3 and 4; -1 is /dev/null. */
typedef struct tp_child_files {
    int input, output, third, fourth;
} tp_child_files;

/* A zeroed one has not been started. Its complaints are the lines of its standard error. */
typedef struct tp_child {
    /* Set by the caller. */
    const char *const *harmless; /* parts of lines that are no complaint, up to a NULL; or NULL */
    const char *missing;         /* what to do if the program is not there */

    char name[16];
    pid_t pid;  /* until it has been waited for */
    bool ended; /* by itself, as tp_child_finish has seen */
    bool has_log;
    int log; /* its standard error */
    off_t log_read;
    char first[600], last[300]; /* of its complaints */
} tp_child;

/* Finds the first word on the PATH. Close the child even if this fails. */
bool tp_child_start(tp_child *child, const tp_text *command, tp_child_files files, tp_error *error);

/* True if it has complained so far. */
bool tp_child_complained(tp_child *child);

/* Waits for it to end but does not reap it, so other threads may still signal its pid. */
void tp_child_await(const tp_child *child);

/* True if it ends with status 0; else the error has its complaints. */
bool tp_child_finish(tp_child *child, tp_error *error);

/* Sets the error to "<name> <what>: <complaints>". Returns false. */
bool tp_child_fail(tp_child *child, const char *what, tp_error *error);

/* Kills it if it still runs. */
void tp_child_close(tp_child *child);

typedef struct tp_line_handler {
    void (*handle)(void *user, const char *line); /* without its end; long ones are cut */
    void *user;
    const atomic_bool *stopped;
} tp_line_handler;

/* Starts and finishes it, handing over each line of its output. */
bool tp_child_run(tp_child *child, const tp_text *command, int third, tp_line_handler handler,
                  tp_error *error);

/* Neither end is inherited by programs that others start. */
bool tp_open_pipe(int ends[2], tp_error *error);

#endif
