/* The tilepipe command of a Python wheel. pip puts it in bin, from where no run path could name the
 * wheel's libraries, as their folder has Python's version in its name. So the command proper is a
 * shared object in the package, which this program finds and calls.
 *
 * It is loaded with RTLD_LOCAL, as Python loads the library. Otherwise the system's drivers and
 * codecs would be bound to the wheel's copies of libzstd, libwebp and others, and not to theirs. */
#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tilepipe.h"

/* One prefix may hold a release for each of several Pythons, so the version is part of the search.
 * The last place is that of pip's --target. */
#define RELEASE "/tilepipe-" TP_VERSION ".dist-info"
#define PLACES "/../{lib/python3*/*-packages,lib64/python3*/*-packages,.}" RELEASE

static bool find_packages_folder(char folder[PATH_MAX])
{
    char program[PATH_MAX], pattern[(size_t)2 * PATH_MAX + sizeof PLACES];
    if (!realpath("/proc/self/exe", program))
        return false;
    char *end = pattern;
    for (const char *next = program, *slash = strrchr(program, '/'); next < slash; next++) {
        if (strchr("\\*?[]{},", *next))
            *end++ = '\\';
        *end++ = *next;
    }
    memcpy(end, PLACES, sizeof PLACES);
    glob_t found = {0};
    bool ok = glob(pattern, GLOB_BRACE, NULL, &found) == 0 && realpath(found.gl_pathv[0], folder);
    globfree(&found);
    if (ok)
        *strrchr(folder, '/') = '\0';
    return ok;
}

int main(int argc, char **argv)
{
    char folder[PATH_MAX];
    if (!find_packages_folder(folder)) {
        fputs("tilepipe: the Python package tilepipe " TP_VERSION " is not in the environment "
              "that holds this command; install it again with pip\n",
              stderr);
        return EXIT_FAILURE;
    }
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s/tilepipe/command.so", folder);
    void *command = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    void *symbol = command ? dlsym(command, "main") : NULL;
    if (!symbol) {
        fprintf(stderr, "tilepipe: %s\n", dlerror());
        return EXIT_FAILURE;
    }
    int (*run)(int, char **);
    memcpy((void *)&run, (const void *)&symbol, sizeof run);
    return run(argc, argv);
}
