#include "kernels/text/search.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_in(const char *folder, size_t length, const char *below, const char *name,
                  char path[PATH_MAX])
{
    return length > 0 &&
           snprintf(path, PATH_MAX, "%.*s%s/%s", (int)length, folder, below, name) < PATH_MAX &&
           access(path, F_OK) == 0;
}

static size_t folder_length(const char *path)
{
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash ? (size_t)(slash - path) : 0;
}

/* The samples lie at a known distance from the file that holds this code: the command in bin or in
 * a build folder, or the library in lib. Either may be one folder deeper. A Python package has
 * them beside its library. */
static bool is_sample(const char *name, char path[PATH_MAX])
{
    static const char *const places[] = {"/../share/tilepipe/kernels",
                                         "/../../share/tilepipe/kernels", "/../samples/kernels",
                                         "/../../samples/kernels", "/samples/kernels"};
    char holders[2][PATH_MAX] = {"", ""};
    Dl_info library;
    const char *names[2] = {dladdr(places, &library) ? library.dli_fname : "", "/proc/self/exe"};
    for (int i = 0; i < 2; i++) {
        if (!strchr(names[i], '/') || !realpath(names[i], holders[i]))
            continue;
        for (size_t k = 0; k < sizeof places / sizeof *places; k++) {
            if (is_in(holders[i], folder_length(holders[i]), places[k], name, path))
                return true;
        }
    }
    return false;
}

char *tp_find_kernel_file(const char *name, const char *named_in)
{
    char path[PATH_MAX];
    if (*name != '/' && is_in(named_in, folder_length(named_in), "", name, path))
        return strdup(path);
    if (*name == '/' || access(name, F_OK) == 0)
        return strdup(name);
    const char *folders = getenv("TILEPIPE_KERNELS");
    for (size_t length; folders && *folders; folders += length + (folders[length] == ':')) {
        length = strcspn(folders, ":");
        if (is_in(folders, length, "", name, path))
            return strdup(path);
    }
    return strdup(is_sample(name, path) ? path : name);
}
