/* Writing a file that appears under its name only when it is complete.
 *
 * Until then it has no name at all where the file system allows, so not even a kill leaves it
 * behind. Elsewhere it is a draft, which a later run removes after a kill. Pipes and devices are
 * written directly. Errors give the cause without the name. */
#ifndef TP_BASE_OUTPUT_H
#define TP_BASE_OUTPUT_H

#include "base/drafts.h"
#include "base/pipes.h"
#include "base/places.h"
#include "base/text.h"
#include "base/threads.h"

/* The outputs that are not complete yet. Start it as {.monitor = TP_MONITOR}. */
typedef struct tp_pending_files {
    tp_monitor monitor;
    struct tp_output *first;
    atomic_bool abandoned;
    tp_draft_folders folders;
    uint64_t machine_id; /* for tp_draft_create */
} tp_pending_files;

/* Removes every incomplete file now, stops the programs and writes that work on them, and lets no
 * other be opened or committed. Any thread may call it. */
void tp_pending_files_abandon(tp_pending_files *pending);

typedef struct tp_output {
    int fd;
    int stream;       /* where `fd` is copied to on commit, or -1 */
    int lock;         /* a duplicate of `fd` that keeps the draft locked on commit, or -1 */
    uint64_t written; /* to the furthest byte */
    char *target;     /* the final name, links followed; NULL when writing directly */
    char *temporary;  /* the incomplete file's name, while it has one */
    bool replaces;    /* the target existed when the output was opened */
    tp_file_kind kind;
    pid_t process_group; /* of a program that writes it, or 0; under the lock of `pending` */
    tp_pending_files *pending;
    struct tp_output *next;
} tp_output;

/* "-" is standard output. Adopting takes the descriptor, and closes it on failure. */
tp_output *tp_output_open(const char *path, tp_pending_files *pending, tp_error *error);
tp_output *tp_output_adopt(int fd, tp_pending_files *pending, tp_error *error);

/* A closed pipe is an error, and raises no signal. */
bool tp_output_gather(tp_output *output, const tp_scatter *scatter, tp_error *error);
bool tp_output_write(tp_output *output, const void *data, size_t size, tp_error *error);
bool tp_output_write_text(tp_output *output, tp_text *text, tp_error *error); /* and frees it */

/* Before any write: collects a stream's bytes in a temporary file, so that they can be rewritten.
 * Plain writes still go to the end. */
bool tp_output_make_seekable(tp_output *output, tp_error *error);
bool tp_output_write_at(tp_output *output, uint64_t offset, const void *data, size_t size,
                        tp_error *error);

/* Has the file system set aside room for so many more bytes, if it can, so that writing them takes
 * less time. They must all be written: the room would stay with the file. */
void tp_output_reserve(tp_output *output, uint64_t size);

/* Copies bytes of a seekable output to another, or to a later or a separate place in itself. The
 * system does that where it can, without passing them through the process. */
bool tp_output_copy(tp_output *output, uint64_t to, const tp_output *source, uint64_t from,
                    uint64_t size, tp_error *error);

/* If the output replaces a file, waits until it is on the disk. Committed after that, it leaves the
 * old file or the new one when the power fails, and never an empty one. */
bool tp_output_sync(tp_output *output, tp_error *error);

/* Gives the file its name, or sends a stream what was collected for it. */
bool tp_output_commit(tp_output *output, tp_error *error);

/* Discards an output that was not committed. */
void tp_output_close(tp_output *output);

#endif
