/* Built programs on disk, for PoCL on a CPU. That driver preprocesses a program and its own headers
 * before it looks in its cache, which takes ten times as long as loading a binary.
 *
 * PoCL puts kernels for any work-group size into a binary, and by default compiles others for its
 * launches. So there is a cache only where POCL_WORK_GROUP_SPECIALIZATION is 0, as the command sets
 * it: elsewhere, saving would compile every kernel twice.
 *
 * The folder is $TILEPIPE_CACHE, or else "tilepipe" in the user's cache folder. "off" means none.
 * Nothing here is ever an error, as the caller can build from the source. */
#ifndef TP_TILING_PROGRAM_CACHE_H
#define TP_TILING_PROGRAM_CACHE_H

#include "tiling/device.h"

/* One program's place in the cache. If zero, nothing is loaded or saved. */
typedef struct tp_cache_entry {
    tp_text path;
    tp_text key; /* all that the binary depends on */
} tp_cache_entry;

/* `source` must include no file. */
tp_cache_entry tp_cache_entry_for(const tp_device *device, const char *source, const char *options);
void tp_cache_entry_free(tp_cache_entry *entry);

/* A program that is still to be built, or NULL. The file must be whole, have this very key, and be
 * one that only the user can write. */
cl_program tp_cache_load(const tp_cache_entry *entry, const tp_device *device);

/* Replaces the file in one step. The driver compiles the program's kernels for this. */
void tp_cache_save(const tp_cache_entry *entry, cl_program built);

#endif
