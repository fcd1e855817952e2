/* Temporary files, which vanish when they are closed. */
#ifndef TP_BASE_TEMPORARY_H
#define TP_BASE_TEMPORARY_H

#include "base/common.h"

/* A file without a name, in TMPDIR. Returns its descriptor, or -1. */
int tp_open_temporary(tp_error *error);

#endif
