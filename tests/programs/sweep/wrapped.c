/* SConstruct finds the names for --wrap in the lines that begin with WRAP. */
#include "wrapped.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#define WRAP(type, name, ...)                                                                      \
    type __real_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)

enum {
    MOST_BLOCKS = 1 << 16
};

/* Set only while one thread runs. */
static char failing[16];
static long failing_nth;

static atomic_long counted;
static atomic_int threads;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct block {
    const void *memory, *caller;
    long nth;
} blocks[MOST_BLOCKS];
static int block_count;

void wrapped_arm(const char *kind, long nth)
{
    snprintf(failing, sizeof failing, "%.*s", (int)strcspn(kind, ":"), kind);
    failing_nth = nth;
    counted = 0;
}

__attribute__((constructor)) static void arm_from_environment(void)
{
    const char *text = getenv("WRAPPED_FAIL"), *colon = text ? strchr(text, ':') : NULL;
    if (colon)
        wrapped_arm(text, strtol(colon + 1, NULL, 10));
}

long wrapped_counted(void)
{
    return counted;
}

int wrapped_threads(void)
{
    return threads;
}

void wrapped_leaks(void (*each)(long nth, const void *caller))
{
    for (; block_count > 0; block_count--)
        each(blocks[block_count - 1].nth, blocks[block_count - 1].caller);
}

/* Counts a call, if its kind is armed for one failure or for all from then on. */
static bool fails(const char *once, const char *from_then_on, int code)
{
    bool lasts = strcmp(failing, from_then_on) == 0;
    if (!*failing || (!lasts && strcmp(failing, once) != 0))
        return false;
    long number = ++counted;
    if (failing_nth == 0 || number < failing_nth || (number > failing_nth && !lasts))
        return false;
    errno = code;
    return true;
}

/* ---- Memory ---- */

#define NO_MEMORY fails("alloc", "starved", ENOMEM)
#define KEPT(memory) keep(memory, __builtin_return_address(0))

static void *keep(void *memory, const void *caller)
{
    pthread_mutex_lock(&lock);
    if (block_count == MOST_BLOCKS)
        abort();
    if (memory)
        blocks[block_count++] = (struct block){memory, caller, failing_nth};
    pthread_mutex_unlock(&lock);
    return memory;
}

/* It may be one that another library allocated. */
static void forget(const void *memory)
{
    pthread_mutex_lock(&lock);
    for (int i = block_count - 1; memory && i >= 0; i--) {
        if (blocks[i].memory == memory) {
            blocks[i] = blocks[--block_count];
            break;
        }
    }
    pthread_mutex_unlock(&lock);
}

WRAP(void *, malloc, size_t size)
{
    return NO_MEMORY ? NULL : KEPT(__real_malloc(size));
}

WRAP(void *, calloc, size_t count, size_t size)
{
    return NO_MEMORY ? NULL : KEPT(__real_calloc(count, size));
}

WRAP(void *, aligned_alloc, size_t alignment, size_t size)
{
    return NO_MEMORY ? NULL : KEPT(__real_aligned_alloc(alignment, size));
}

WRAP(int, posix_memalign, void **memory, size_t alignment, size_t size)
{
    int code = NO_MEMORY ? ENOMEM : __real_posix_memalign(memory, alignment, size);
    if (code == 0)
        KEPT(*memory);
    return code;
}

WRAP(void *, realloc, void *memory, size_t size)
{
    if (NO_MEMORY)
        return NULL;
    forget(memory);
    return KEPT(__real_realloc(memory, size));
}

WRAP(char *, strdup, const char *text)
{
    return NO_MEMORY ? NULL : KEPT(__real_strdup(text));
}

WRAP(char *, strndup, const char *text, size_t most)
{
    return NO_MEMORY ? NULL : KEPT(__real_strndup(text, most));
}

WRAP(void *, mmap, void *at, size_t size, int access, int flags, int fd, off_t offset)
{
    return NO_MEMORY ? MAP_FAILED : KEPT(__real_mmap(at, size, access, flags, fd, offset));
}

WRAP(int, munmap, void *memory, size_t size)
{
    forget(memory);
    return __real_munmap(memory, size);
}

WRAP(void, free, void *memory)
{
    forget(memory);
    __real_free(memory);
}

/* ---- Threads ---- */

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *how, void *(*work)(void *),
     void *argument)
{
    if (fails("thread", "crowded", EAGAIN))
        return EAGAIN;
    threads++;
    return __real_pthread_create(thread, how, work, argument);
}

WRAP(int, pthread_join, pthread_t thread, void **result)
{
    threads--;
    return __real_pthread_join(thread, result);
}

WRAP(int, pthread_detach, pthread_t thread)
{
    threads--;
    return __real_pthread_detach(thread);
}

/* ---- Files ---- */

#define DISK_IS_FULL fails("", "write", ENOSPC)
#define IO_ERROR fails("file", "", EIO)

static bool is_interrupted(size_t *size)
{
    if (!fails("", "short", EINTR))
        return false;
    static _Thread_local bool interrupted;
    *size -= *size / 2;
    interrupted = !interrupted;
    return interrupted;
}

WRAP(ssize_t, write, int fd, const void *data, size_t size)
{
    return DISK_IS_FULL || is_interrupted(&size) ? -1 : __real_write(fd, data, size);
}

WRAP(ssize_t, pwrite, int fd, const void *data, size_t size, off_t at)
{
    return DISK_IS_FULL || is_interrupted(&size) ? -1 : __real_pwrite(fd, data, size, at);
}

WRAP(ssize_t, read, int fd, void *data, size_t size)
{
    return IO_ERROR || is_interrupted(&size) ? -1 : __real_read(fd, data, size);
}

WRAP(ssize_t, pread, int fd, void *data, size_t size, off_t at)
{
    return IO_ERROR || is_interrupted(&size) ? -1 : __real_pread(fd, data, size, at);
}

/* Of these, a short one moves half of the first part. */
#define VECTORED(fault, call)                                                                      \
    struct iovec first = *parts;                                                                   \
    if ((fault) || is_interrupted(&first.iov_len))                                                 \
        return -1;                                                                                 \
    if (first.iov_len < parts->iov_len)                                                            \
        parts = &first, count = 1;                                                                 \
    return call

WRAP(ssize_t, writev, int fd, const struct iovec *parts, int count)
{
    VECTORED(DISK_IS_FULL, __real_writev(fd, parts, count));
}

WRAP(ssize_t, readv, int fd, const struct iovec *parts, int count)
{
    VECTORED(IO_ERROR, __real_readv(fd, parts, count));
}

WRAP(ssize_t, preadv, int fd, const struct iovec *parts, int count, off_t at)
{
    VECTORED(IO_ERROR, __real_preadv(fd, parts, count, at));
}

WRAP(int, open, const char *path, int flags, ...)
{
    va_list args;
    va_start(args, flags);
    int mode = (flags & O_TMPFILE) == O_TMPFILE || flags & O_CREAT ? va_arg(args, int) : 0;
    va_end(args);
    return IO_ERROR ? -1 : __real_open(path, flags, mode);
}

/* As on Linux, the descriptor is gone even if it fails. */
WRAP(int, close, int fd)
{
    int result = __real_close(fd);
    return IO_ERROR ? -1 : result;
}

WRAP(int, linkat, int from_folder, const char *from, int to_folder, const char *to, int flags)
{
    return IO_ERROR ? -1 : __real_linkat(from_folder, from, to_folder, to, flags);
}

WRAP(int, rename, const char *from, const char *to)
{
    return IO_ERROR ? -1 : __real_rename(from, to);
}

WRAP(DIR *, opendir, const char *path)
{
    return IO_ERROR ? NULL : __real_opendir(path);
}

WRAP(struct dirent *, readdir, DIR *folder)
{
    return IO_ERROR ? NULL : __real_readdir(folder);
}
