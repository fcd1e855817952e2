#include "base/library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static void *open_library(const char *file)
{
#ifdef __APPLE__
    char name[128]; /* libz.so.1 is called libz.1.dylib there */
    const char *suffix = strstr(file, ".so");
    if (suffix) {
        snprintf(name, sizeof name, "%.*s%s.dylib", (int)(suffix - file), file, suffix + 3);
        file = name;
    }
#endif
    return dlopen(file, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
}

bool tp_library_load_for(const char *purpose, const char *file, const char *package,
                         const char *names, void *functions, tp_error *error)
{
    void *library = open_library(file);
    if (!library)
        return tp_fail(error, "%s needs %s; install the package %s (%s)", purpose, file, package,
                       dlerror());
    for (char *next = functions; *names; names += strlen(names) + 1) {
        void *function = dlsym(library, names);
        if (!function)
            break;
        memcpy(next, (const void *)&function, sizeof function);
        next += sizeof function;
    }
    dlclose(library);
    return !*names ||
           tp_fail(error, "%s has no function %s; update the package %s", file, names, package);
}
