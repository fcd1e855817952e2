/* LAYER_NO_TMPFILE=1: file systems have no unnamed files, as with NFS. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>

int open(const char *path, int flags, ...)
{
    va_list args;
    va_start(args, flags);
    int unnamed = (flags & O_TMPFILE) == O_TMPFILE;
    int mode = unnamed || flags & O_CREAT ? va_arg(args, int) : 0;
    va_end(args);
    if (unnamed && getenv("LAYER_NO_TMPFILE")) {
        errno = EOPNOTSUPP;
        return -1;
    }
    return openat(AT_FDCWD, path, flags, mode);
}
