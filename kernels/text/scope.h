/* Gives each piece of one program its own file scope, which C does not have.
 *
 * Two kernel files may well both define `hash`, and a chain may use one file twice. A name that an
 * earlier piece declared gets a prefix throughout the later one, and a piece's macros end with it.
 * Names that do not clash stay as they were written. */
#ifndef TP_KERNELS_TEXT_SCOPE_H
#define TP_KERNELS_TEXT_SCOPE_H

#include "base/text.h"

/* Each piece ends with a zero byte. The first is common to the others, and is copied as it is. */
bool tp_join_pieces(const tp_text *pieces, tp_text *program, tp_error *error);

/* The same, except that included files are common to all pieces, as in one C file. That suits a
 * guarded header whose macros declare names, since those cannot be given a prefix. */
bool tp_join_pieces_sharing_headers(const tp_text *pieces, tp_text *program, tp_error *error);

/* The length of the prefix that `text` starts with, or 0: to show a name as it was written. */
size_t tp_scope_prefix_length(const char *text);

#endif
