/* Reads the values of options. A bad value is wrong usage, and the message gives an example. */
#ifndef TP_APP_VALUES_H
#define TP_APP_VALUES_H

#include "base/common.h"

bool app_read_count(const char *name, const char *text, int *count, tp_error *error);
bool app_read_size(const char *name, const char *text, uint64_t *bytes, tp_error *error);

bool app_read_tiles(const char *text, tp_options *to, tp_error *error);
bool app_read_level(const char *text, tp_options *to, tp_error *error);
bool app_read_kappa(const char *text, tp_options *to, tp_error *error);
bool app_read_nodata(const char *text, tp_options *to, tp_error *error);
bool app_read_frames(const char *text, tp_options *to, tp_error *error);
bool app_read_fps(const char *text, tp_options *to, tp_error *error);
bool app_read_matrix(const char *text, tp_options *to, tp_error *error);

/* Takes "I/N", or "auto" for this process's place among those that Slurm or MPI started. */
bool app_read_shard(const char *text, tp_options *options, tp_error *error);

#endif
