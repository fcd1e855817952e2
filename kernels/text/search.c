#include "kernels/text/search.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static size_t folder_length(const char *path)
{
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash ? (size_t)(slash - path) : 0;
}

static bool visit_folder(const char *start, size_t length, const char *below,
                         tp_folder_visit *visit, void *user)
{
    char folder[PATH_MAX];
    return length > 0 &&
           snprintf(folder, PATH_MAX, "%.*s%s", (int)length, start, below) < PATH_MAX &&
           visit(user, folder);
}

/* The samples lie at a known distance from the file that holds this code: the command in bin or in
 * a build folder, or the library in lib. Either may be one folder deeper. A Python package has
 * them beside its library. */
static bool visit_samples(tp_folder_visit *visit, void *user)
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
            if (visit_folder(holders[i], folder_length(holders[i]), places[k], visit, user))
                return true;
        }
    }
    return false;
}

bool tp_visit_kernel_folders(tp_folder_visit *visit, void *user)
{
    const char *folders = getenv("TILEPIPE_KERNELS");
    for (size_t length; folders && *folders; folders += length + (folders[length] == ':')) {
        length = strcspn(folders, ":");
        if (visit_folder(folders, length, "", visit, user))
            return true;
    }
    return visit_samples(visit, user);
}

typedef struct search {
    const char *name;
    char path[PATH_MAX];
} search;

static bool has_file(void *user, const char *folder)
{
    search *s = user;
    return snprintf(s->path, PATH_MAX, "%s/%s", folder, s->name) < PATH_MAX &&
           access(s->path, F_OK) == 0;
}

char *tp_find_kernel_file(const char *name, const char *named_in)
{
    search s = {.name = name};
    if (*name != '/' && visit_folder(named_in, folder_length(named_in), "", has_file, &s))
        return strdup(s.path);
    if (*name == '/' || access(name, F_OK) == 0)
        return strdup(name);
    return strdup(tp_visit_kernel_folders(has_file, &s) ? s.path : name);
}
