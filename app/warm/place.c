#include "app/warm/place.h"

#include "base/host.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* Batch jobs and su often pass on the name of a runtime folder that is gone, or is another's. */
static void find_path(char path[PATH_MAX])
{
    const char *runtime = getenv("XDG_RUNTIME_DIR");
    struct stat status;
    if (!runtime || *runtime != '/' || stat(runtime, &status) != 0 || status.st_uid != geteuid() ||
        snprintf(path, PATH_MAX, "%s/tilepipe", runtime) >= PATH_MAX)
        snprintf(path, PATH_MAX, "/tmp/tilepipe-%lu", (unsigned long)geteuid());
}

bool warm_folder_open(warm_folder *folder, bool creates, tp_error *error)
{
    find_path(folder->path);
    if (creates) {
        mode_t mask = umask(0);
        int failure = mkdir(folder->path, S_IRWXU) == 0 ? 0 : errno;
        umask(mask);
        if (failure && failure != EEXIST)
            return tp_fail(error, "%s: %s", folder->path, strerror(failure));
    }
    folder->fd = open(folder->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder->fd < 0 && errno != ENOTDIR && errno != ELOOP)
        return tp_fail(error, "%s: %s", folder->path, strerror(errno));
    struct stat status;
    if (folder->fd >= 0 && fstat(folder->fd, &status) == 0 && status.st_uid == geteuid() &&
        !(status.st_mode & (S_IRWXG | S_IRWXO)))
        return true;
    if (folder->fd >= 0)
        close(folder->fd);
    return tp_fail(
        error, "%s is not private: it must be your own folder, with the mode 700, and not a link",
        folder->path);
}

bool warm_folder_lock(const warm_folder *folder, double deadline)
{
    while (flock(folder->fd, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK || tp_now() > deadline)
            return false;
        poll(NULL, 0, 1);
    }
    return true;
}

void warm_folder_unlock(const warm_folder *folder)
{
    flock(folder->fd, LOCK_UN);
}

/* An address holds only 107 bytes, so a long path goes by the folder's descriptor. */
static struct sockaddr_un address_of(const warm_folder *folder, const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const int room = sizeof address.sun_path;
    if (snprintf(address.sun_path, room, "%s/%s", folder->path, name) >= room)
        snprintf(address.sun_path, room, "/proc/self/fd/%d/%.64s", folder->fd, name);
    return address;
}

static int keep_if(bool ok, int fd)
{
    int cause = errno;
    if (!ok && fd >= 0)
        close(fd);
    errno = cause;
    return ok ? fd : -1;
}

int warm_connect(const warm_folder *folder, const char *name)
{
    struct sockaddr_un address = address_of(folder, name);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return keep_if(fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0, fd);
}

int warm_listen(const warm_folder *folder, const char *name)
{
    struct sockaddr_un address = address_of(folder, name);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    unlinkat(folder->fd, name, 0);
    mode_t mask = umask(S_IXUSR | S_IRWXG | S_IRWXO);
    bool ok = fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
              listen(fd, SOMAXCONN) == 0;
    umask(mask);
    return keep_if(ok, fd);
}

bool warm_is_own_peer(int connection)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           peer.uid == geteuid();
}
