#include "base/places.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool tp_is_standard_output(const char *path)
{
    struct stat named, standard;
    return strcmp(path, "-") == 0 ||
           (lstat(path, &named) == 0 && S_ISLNK(named.st_mode) && stat(path, &named) == 0 &&
            fstat(STDOUT_FILENO, &standard) == 0 && named.st_dev == standard.st_dev &&
            named.st_ino == standard.st_ino);
}

bool tp_is_stream(const char *path)
{
    struct stat status;
    return tp_is_standard_output(path) ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

int tp_folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

tp_short_text tp_descriptor_path(int fd)
{
    tp_short_text path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
    return path;
}

char *tp_follow_links(const char *path, tp_error *error)
{
    const int most_links = 40; /* as Linux */
    tp_text name = {0};
    tp_text_add(&name, path);
    for (int links = 0; !name.failed && links < most_links; links++) {
        char target[PATH_MAX];
        ssize_t length = readlink(name.data, target, sizeof target);
        if (length <= 0)
            return name.data;
        name.length = target[0] == '/' ? 0 : (size_t)tp_folder_length(name.data);
        tp_text_append(&name, target, (size_t)length);
    }
    tp_fail(error, "cannot create it: %s", strerror(name.failed ? ENOMEM : ELOOP));
    tp_text_free(&name);
    return NULL;
}

static bool is_same_node(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool tp_is_same_place(const char *a, const char *b)
{
    char folders[2][PATH_MAX];
    snprintf(folders[0], PATH_MAX, "%.*s.", tp_folder_length(a), a);
    snprintf(folders[1], PATH_MAX, "%.*s.", tp_folder_length(b), b);
    return !tp_is_stream(a) &&
           (is_same_node(a, b) || (strcmp(a + tp_folder_length(a), b + tp_folder_length(b)) == 0 &&
                                   is_same_node(folders[0], folders[1])));
}

bool tp_make_folders_with(mode_t mode, const char *path, tp_error *error)
{
    char *folder = strndup(path, (size_t)tp_folder_length(path));
    if (!folder)
        return tp_no_memory(error);
    struct stat status;
    bool ok = true, exists = !*folder || stat(folder, &status) == 0;
    for (char *slash = exists ? NULL : strchr(folder + 1, '/'); ok && slash;
         slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        /* Another shard may be making it at the same moment. */
        int cause = mkdir(folder, mode) == 0 ? 0 : errno;
        if (cause && !(stat(folder, &status) == 0 && S_ISDIR(status.st_mode)))
            ok = tp_fail(error, "cannot create the folder %s: %s", folder,
                         strerror(cause == EEXIST ? ENOTDIR : cause));
        *slash = '/';
    }
    free(folder);
    return ok;
}
