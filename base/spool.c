#include "base/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int tp_open_spool(tp_error *error)
{
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : "/tmp";
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/tilepipe-XXXXXX", folder);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        tp_fail(error, "cannot create a temporary file in %s: %s", folder, strerror(errno));
    else
        unlink(path);
    return fd;
}
