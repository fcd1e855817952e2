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
