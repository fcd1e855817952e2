/* Finds the paths whose meaning depends on the process that opens them. */
#include "app/warm/warm.h"

#include "base/places.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_within(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || !path[length]);
}

static bool is_special(const char *path)
{
    return is_within(path, "/proc") || (is_within(path, "/dev") && !is_within(path, "/dev/shm") &&
                                        !is_within(path, "/dev/null"));
}

/* It takes one name at a time, as realpath would go on through /proc to the file that is open
 * there. `known` is the part that has been followed, and has no links. */
bool warm_is_own_path(const char *path)
{
    const int most_links = 40;
    char known[PATH_MAX] = "", rest[PATH_MAX], target[PATH_MAX];
    if ((*path != '/' && !getcwd(known, sizeof known)) ||
        snprintf(rest, sizeof rest, "%s", path) >= PATH_MAX)
        return true;
    if (strcmp(known, "/") == 0)
        *known = '\0';
    int links = 0;
    for (char *next = rest, *name; (name = strsep(&next, "/"));) {
        size_t end = strlen(known);
        if (!*name || strcmp(name, ".") == 0)
            continue;
        if (strcmp(name, "..") == 0) {
            known[TP_MAX(tp_folder_length(known) - 1, 0)] = '\0';
            continue;
        }
        if (snprintf(known + end, PATH_MAX - end, "/%s", name) >= (int)(PATH_MAX - end) ||
            is_within(known, "/proc") || is_within(known, "/dev/fd"))
            return true;
        ssize_t length = readlink(known, target, sizeof target);
        if (length <= 0)
            continue;
        size_t room = PATH_MAX - (size_t)length;
        if (++links > most_links ||
            snprintf(target + length, room, "/%s", next ? next : "") >= (int)room)
            return true;
        known[*target == '/' ? 0 : end] = '\0';
        next = memcpy(rest, target, strlen(target) + 1);
    }
    return is_special(known);
}
