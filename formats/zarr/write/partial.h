/* OUT.partial: the folder that a store is built in, and that takes OUT's place at the end.
 *
 * It holds a record of the job that it belongs to, which is there before any chunk. A file gets
 * its name only when it is complete. Several processes may work in it at once, and share nothing
 * but the file system. */
#ifndef TP_FORMATS_ZARR_WRITE_PARTIAL_H
#define TP_FORMATS_ZARR_WRITE_PARTIAL_H

#include "base/text.h"
#include "base/threads.h"

#define TP_PARTIAL_SUFFIX ".partial"
#define TP_REPLACED_SUFFIX ".replaced" /* the old OUT, where two folders cannot change places */

typedef enum tp_partial_use {
    TP_PARTIAL_AFRESH, /* what it holds is removed */
    TP_PARTIAL_RESUME, /* what it holds is kept if it is this job's */
    TP_PARTIAL_SHARE   /* likewise, and other processes may be using it */
} tp_partial_use;

/* Zero is a closed one. */
typedef struct tp_partial {
    char *target, *path; /* OUT with its links followed, and the folder */
    int folder;
    bool is_open;
    bool is_joined;       /* an earlier process has begun it */
    bool is_ours_to_drop; /* no other process has used it, or will */
    uint64_t token;       /* tells this process's drafts from those of others */
    _Atomic uint64_t drafts, files, bytes;
} tp_partial;

/* `record` has lines of "what: value". It fails if the folder is to be kept but has another record,
 * or if OUT is something else than a store. Close it even then. */
bool tp_partial_open(tp_partial *partial, const char *output, const char *record,
                     tp_partial_use use, tp_error *error);

/* Leaves the folder for a later run, unless it has nothing that could be kept. */
void tp_partial_close(tp_partial *partial);

/* An empty file counts as missing, since a crash of the machine may leave one. */
bool tp_partial_has(const tp_partial *partial, const char *name);

/* A file that is being written. Any number of threads may each have one. */
typedef struct tp_partial_file {
    tp_partial *partial;
    int fd;
    char draft[64];
    uint64_t size;
} tp_partial_file;

bool tp_partial_file_open(tp_partial_file *file, tp_partial *partial, tp_error *error);
bool tp_partial_file_write(tp_partial_file *file, const void *data, size_t size, tp_error *error);

/* For a file that has been opened: names it if `ok`, and else discards it. `name` may have folders.
 */
bool tp_partial_file_close(tp_partial_file *file, bool ok, const char *name, tp_error *error);

/* Those three in one. */
bool tp_partial_put(tp_partial *partial, const char *name, const void *data, size_t size,
                    tp_error *error);

/* Puts the folder in OUT's place, and removes the old OUT. With `syncs` it is on the disk first. */
bool tp_partial_commit(tp_partial *partial, bool syncs, tp_error *error);

#endif
