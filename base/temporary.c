#include "base/temporary.h"

#include "base/host.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int tp_open_temporary(tp_error *error)
{
    static const char name[] = "/tilepipe-XXXXXX";
    char folder[PATH_MAX - sizeof name], path[PATH_MAX];
    tp_lock_environment();
    const char *stated = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s", stated && *stated ? stated : "/tmp");
    tp_unlock_environment();
    snprintf(path, sizeof path, "%s%s", folder, name);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        tp_fail(error, "cannot create a temporary file in %s: %s", folder, strerror(errno));
    else
        unlink(path);
    return fd;
}

bool tp_copy_temporary(int file, uint64_t at, uint8_t *block, size_t bytes, bool writes,
                       tp_error *error)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t count = writes ? pwrite(file, block + done, bytes - done, (off_t)(at + done))
                               : pread(file, block + done, bytes - done, (off_t)(at + done));
        if (count == 0 || (count < 0 && errno != EINTR))
            return tp_fail(error, "cannot %s a temporary file: %s; TMPDIR says where",
                           writes ? "write" : "read", strerror(count ? errno : EIO));
        done += (size_t)TP_MAX(count, 0);
    }
    return true;
}
