/* The calls that give files their names and take them away:
 *
 *   LAYER_KILL=NAME:N     SIGKILL comes in place of the N-th call of that name. A test that
 *                         watches from outside would often miss the moment.
 *   LAYER_NO_EXCHANGE=1   two folders cannot change places, as on NFS
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void count_call(const char *name)
{
    static atomic_long calls;
    const char *text = getenv("LAYER_KILL");
    size_t length = strlen(name);
    if (text && strncmp(text, name, length) == 0 && text[length] == ':' &&
        ++calls == strtol(text + length + 1, NULL, 10))
        raise(SIGKILL);
}

int renameat(int old_folder, const char *old, int new_folder, const char *new)
{
    count_call("renameat");
    return (int)syscall(SYS_renameat2, old_folder, old, new_folder, new, 0);
}

int renameat2(int old_folder, const char *old, int new_folder, const char *new, unsigned flags)
{
    count_call("renameat2");
    if (flags & RENAME_EXCHANGE && getenv("LAYER_NO_EXCHANGE")) {
        errno = EINVAL;
        return -1;
    }
    return (int)syscall(SYS_renameat2, old_folder, old, new_folder, new, flags);
}

int linkat(int old_folder, const char *old, int new_folder, const char *new, int flags)
{
    count_call("linkat");
    return (int)syscall(SYS_linkat, old_folder, old, new_folder, new, flags);
}

int unlinkat(int folder, const char *path, int flags)
{
    count_call("unlinkat");
    return (int)syscall(SYS_unlinkat, folder, path, flags);
}

int remove(const char *path)
{
    if (strstr(path, ".partial/")) /* a driver removes files of its own */
        count_call("remove");
    return unlink(path) == 0 ? 0 : errno == EISDIR ? rmdir(path) : -1;
}
