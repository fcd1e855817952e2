/* Temporary files, which vanish when they are closed. */
#ifndef TP_BASE_TEMPORARY_H
#define TP_BASE_TEMPORARY_H

#include "base/common.h"

/* A file without a name, in TMPDIR. Returns its descriptor, or -1. */
int tp_open_temporary(tp_error *error);

/* Writes a block to a place in such a file, or reads it from there. Any thread may call it. */
bool tp_copy_temporary(int file, uint64_t at, uint8_t *block, size_t bytes, bool writes,
                       tp_error *error);

#endif
