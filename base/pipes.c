#include "base/pipes.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

tp_file_kind tp_prepare_writing(int *fd)
{
    struct stat status;
    if (fstat(*fd, &status) != 0 || !(S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
        return TP_KIND_FILE;
    if (S_ISSOCK(status.st_mode))
        return TP_KIND_SOCKET;
    if (fcntl(*fd, F_GETFL) & O_NONBLOCK)
        return TP_KIND_PIPE;
    char path[32]; /* opened again, it has flags of its own */
    snprintf(path, sizeof path, "/proc/self/fd/%d", *fd);
    int reopened = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    if (reopened < 0)
        return TP_KIND_SHARED_PIPE;
    close(*fd);
    *fd = reopened;
    return TP_KIND_PIPE;
}

static bool is_pending(int number)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, number);
}

/* SIGPIPE goes to the thread that writes, so it is blocked here and then consumed. */
static ssize_t write_quietly(int fd, tp_file_kind kind, struct iovec *parts, int count)
{
    sigset_t only, before;
    sigemptyset(&only);
    sigaddset(&only, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &only, &before);
    bool earlier = sigismember(&before, SIGPIPE) && is_pending(SIGPIPE);
    ssize_t wrote =
        kind == TP_KIND_SOCKET
            ? sendmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = count}, MSG_DONTWAIT)
            : writev(fd, parts, count);
    int cause = errno, number;
    if (!earlier && is_pending(SIGPIPE))
        sigwait(&only, &number);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = cause;
    return wrote;
}

static bool await_room(int fd)
{
    bool ready = poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, TP_STOP_CHECK_MS) > 0;
    errno = EAGAIN;
    return ready;
}

ssize_t tp_write_some(int fd, tp_file_kind kind, const tp_scatter *scatter, size_t done)
{
    /* A pipe that blocks promises room for only so much. */
    bool blocks = kind == TP_KIND_SHARED_PIPE;
    if (blocks && !await_room(fd))
        return -1;
    struct iovec parts[TP_SCATTER_BATCH];
    int count = tp_scatter_next(scatter, done, blocks ? PIPE_BUF : INT_MAX, parts);
    if (count == 0)
        return 0;
    ssize_t wrote = kind != TP_KIND_FILE ? write_quietly(fd, kind, parts, count)
                    : count == 1         ? write(fd, parts->iov_base, parts->iov_len)
                                         : writev(fd, parts, count);
    if (wrote < 0 && errno == EAGAIN)
        await_room(fd);
    return wrote;
}

void tp_enlarge_pipe(int fd)
{
#ifdef F_SETPIPE_SZ
    const int most_for_a_user = 1 << 20; /* unless the system was told otherwise */
    int size = fcntl(fd, F_GETPIPE_SZ);
    if (size > 0 && size < most_for_a_user)
        fcntl(fd, F_SETPIPE_SZ, most_for_a_user);
#else
    (void)fd;
#endif
}

bool tp_is_closed_pipe(const tp_error *error)
{
    const char *cause = strrchr(error->message, ':');
    return cause && cause[1] == ' ' && strcmp(cause + 2, strerror(EPIPE)) == 0;
}
