/* LAYER_ROOT=FOLDER: /proc/self/cgroup and the files of /sys/fs/cgroup are read under that folder.
 */
#undef _FILE_OFFSET_BITS /* or the header would rename one of the two functions below */
#include <dlfcn.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static FILE *open_under_root(const char *function, const char *path, const char *mode)
{
    char moved[PATH_MAX];
    bool is_group =
        strcmp(path, "/proc/self/cgroup") == 0 || strncmp(path, "/sys/fs/cgroup/", 15) == 0;
    if (is_group && getenv("LAYER_ROOT")) {
        snprintf(moved, sizeof moved, "%s%s", getenv("LAYER_ROOT"), path);
        path = moved;
    }
    return (__extension__(__typeof__(&fopen)) dlsym(RTLD_NEXT, function))(path, mode);
}

FILE *fopen(const char *path, const char *mode)
{
    return open_under_root(__func__, path, mode);
}

FILE *fopen64(const char *path, const char *mode)
{
    return open_under_root(__func__, path, mode);
}
