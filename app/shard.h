/* The value of --shard. */
#ifndef TP_APP_SHARD_H
#define TP_APP_SHARD_H

#include "base/common.h"

/* Takes "I/N", or "auto" for this process's place among those that Slurm or MPI started. */
bool app_read_shard(const char *text, tp_options *options, tp_error *error);

#endif
