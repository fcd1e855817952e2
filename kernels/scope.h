/* Gives each piece of one program its own file scope, which C does not have.
 *
 * Two kernel files may well both define `hash`, and a chain may use one file twice. A name that an
 * earlier piece declared gets a prefix throughout the later one, and a piece's macros end with it.
 * Names that do not clash stay as they were written. */
#ifndef TP_KERNELS_SCOPE_H
#define TP_KERNELS_SCOPE_H

#include "base/text.h"

/* Zero is a program with no piece yet. */
typedef struct tp_scope {
    struct tp_name *names; /* sorted */
    size_t count;
    int pieces;
} tp_scope;

/* Running out of memory marks `program` as failed. */
void tp_scope_add(tp_scope *scope, const char *piece, tp_text *program);
void tp_scope_free(tp_scope *scope);

/* The length of the prefix that `text` starts with, or 0: to show a name as it was written. */
size_t tp_scope_prefix_length(const char *text);

#endif
