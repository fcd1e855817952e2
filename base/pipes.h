/* Writing to pipes and sockets without SIGPIPE, and without a wait that cannot be cancelled. */
#ifndef TP_BASE_PIPES_H
#define TP_BASE_PIPES_H

#include "base/scatter.h"

#include <stdatomic.h>

enum {
    TP_STOP_CHECK_MS = 50 /* between checks of a flag that cancels a wait */
};

/* False, with the status TP_CANCELLED, once the flag is set. */
static inline bool tp_not_cancelled(const atomic_bool *flag, tp_error *error)
{
    return !*flag || (tp_error_set(error, TP_CANCELLED, "cancelled"), tp_false());
}

/* How a descriptor can be written without waiting. */
typedef enum tp_file_kind {
    TP_KIND_FILE,        /* or a device: it takes what it is given */
    TP_KIND_PIPE,        /* one that does not block */
    TP_KIND_SHARED_PIPE, /* one that blocks, as other processes share its flags */
    TP_KIND_SOCKET
} tp_file_kind;

/* May replace *fd by one that does not block. Flags that other processes share stay unchanged. */
tp_file_kind tp_prepare_writing(int *fd);

/* Writes some of what follows the first `done` bytes, as writev does. A full pipe is EAGAIN after
 * a short wait, and a closed one EPIPE without SIGPIPE. */
ssize_t tp_write_some(int fd, tp_file_kind kind, const tp_scatter *scatter, size_t done);

/* Enlarges a pipe's buffer where the system allows, so that its ends wait less for each other. */
void tp_enlarge_pipe(int fd);

/* True for the error of a write to a closed pipe, at which a command ends with SIGPIPE. */
bool tp_is_closed_pipe(const tp_error *error);

#endif
