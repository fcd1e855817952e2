/* Pipes and sockets, for a library: no signal, and no wait without an end. */
#ifndef TP_BASE_PIPES_H
#define TP_BASE_PIPES_H

#include "base/scatter.h"

#include <stdatomic.h>

enum {
    TP_STOP_CHECK_MS = 50 /* between looks at a flag that ends a wait */
};

/* False, with the status TP_CANCELLED, once the flag is set. */
static inline bool tp_not_cancelled(const atomic_bool *flag, tp_error *error)
{
    return !*flag || (tp_error_set(error, TP_CANCELLED, "cancelled"), tp_false());
}

/* How a descriptor can be written without waiting. */
typedef enum tp_file_kind {
    TP_KIND_FILE, /* or a device: it takes what it is given */
    TP_KIND_PIPE, /* one that does not block */
    TP_KIND_SHARED_PIPE,
    TP_KIND_SOCKET
} tp_file_kind;

/* May replace *fd. What other processes share with it stays as it is. */
tp_file_kind tp_prepare_writing(int *fd);

/* Writes some of what follows the first `done` bytes, as writev does. A full pipe is EAGAIN after
 * a short wait, and a closed one EPIPE without SIGPIPE. */
ssize_t tp_write_some(int fd, tp_file_kind kind, const tp_scatter *scatter, size_t done);

/* Where `fd` is a pipe and the system allows: fewer turns between its two ends. */
void tp_enlarge_pipe(int fd);

/* True for the error of a write to a closed pipe, at which a command ends with SIGPIPE. */
bool tp_is_closed_pipe(const tp_error *error);

#endif
