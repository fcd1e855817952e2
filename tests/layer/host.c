/* Hosts that differ from this one:
 *
 *   LAYER_NO_TMPFILE=1   file systems have no unnamed files, as with NFS
 *   LAYER_LOCALE=NAME    the program has set this locale for numbers
 */
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <stdarg.h>
#include <stdlib.h>

__attribute__((constructor)) static void set_locale(void)
{
    const char *name = getenv("LAYER_LOCALE");
    if (name && !setlocale(LC_NUMERIC, name))
        abort();
}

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
