/* The #include lines of a kernel file. Each file that is found is put in its line's place, so the
 * program's text holds all of the code, and a driver's cache cannot hide a change to a header. */
#ifndef TP_KERNELS_TEXT_INCLUDES_H
#define TP_KERNELS_TEXT_INCLUDES_H

#include "base/common.h"

enum {
    TP_MAX_INCLUDED_FILES = 256,
    TP_MAX_INCLUDE_DEPTH = 64,
    TP_MAX_INCLUDE_LINES = 4096, /* counted again each time that their file is included */
    TP_MAX_INCLUDED_MIB = 16     /* likewise */
};

/* In the code's #line directives, a stage's file is called this and the stage's id. A file that
 * it includes has "_" and its own number, from 1, after that. So no path stands in the code. */
#define TP_STAGE_FILE "tp_stage_file_"

/* The files that a kernel includes, at any depth, each once. */
typedef struct tp_includes {
    char **paths;
    int count;
} tp_includes;

/* Replaces *code, the text of the file at `path`, for the stage with that id. Conditions are
 * left to the compiler, and so is a line whose file is not found. Free `includes` even if this
 * fails. */
bool tp_expand_includes(char **code, const char *path, int stage, tp_includes *includes,
                        tp_error *error);
void tp_includes_free(tp_includes *includes);

/* If `text` starts with a name of the #line directives, returns its end and sets the two numbers;
 * `file` is 0 for the stage's own. Else returns NULL. */
const char *tp_read_stage_file(const char *text, long *stage, long *file);

#endif
