/* Where a pipe's bytes wait, for a format that must seek. */
#ifndef TP_BASE_TEMPORARY_H
#define TP_BASE_TEMPORARY_H

#include "base/common.h"

/* A file without a name, in TMPDIR. Returns its descriptor, or -1. */
int tp_open_temporary(tp_error *error);

#endif
