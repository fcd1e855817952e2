/* Finding the other files of a set, and the OME-XML of one that has only pixels. */
#include "formats/microscopy/ome.h"

#include "base/places.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool climbs(const char *name)
{
    size_t length = strlen(name);
    return *name == '/' || strcmp(name, "..") == 0 || strncmp(name, "../", 3) == 0 ||
           strstr(name, "/../") || (length >= 3 && strcmp(name + length - 3, "/..") == 0);
}

static bool is_within(const char *place, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(place, folder, length) == 0 && (place[length] == '/' || length == 1);
}

bool tp_ome_find_file(const char *path, const char *name, char place[PATH_MAX], tp_error *error)
{
    char joined[PATH_MAX], folder[PATH_MAX];
    int length = tp_folder_length(path);
    if (!*name)
        return tp_fail(error, "its OME-XML refers to another file of its set, but not by name");
    if (!climbs(name)) {
        snprintf(joined, sizeof joined, "%.*s.", length, path);
        if (!realpath(joined, folder))
            return tp_fail(error, "cannot find its folder: %s", strerror(errno));
        errno = ENAMETOOLONG;
        if (snprintf(joined, sizeof joined, "%.*s%s", length, path, name) >= (int)sizeof joined ||
            !realpath(joined, place))
            return tp_fail(error,
                           "cannot open '%s' of its set: %s; to filter each file alone, give their "
                           "folder as the input",
                           name, strerror(errno));
    }
    if (climbs(name) || !is_within(place, folder))
        return tp_fail(error, "'%s' of its set lies outside its folder, so it is not read", name);
    struct stat status;
    return (stat(place, &status) == 0 && S_ISREG(status.st_mode)) ||
           tp_fail(error, "'%s' of its set is not a regular file", name);
}

bool tp_ome_is_missing(const char *path, const char *name)
{
    char joined[PATH_MAX];
    struct stat status;
    return !climbs(name) &&
           snprintf(joined, sizeof joined, "%.*s%s", tp_folder_length(path), path, name) <
               (int)sizeof joined &&
           lstat(joined, &status) != 0 && errno == ENOENT;
}

/* Sets *is_tiff once it has a TIFF's header. */
static char *read_first_description(tp_input *input, bool *is_tiff, tp_error *error)
{
    tp_ifd_source source = {.input = input, .size = input->size};
    tp_ifd ifd = {0};
    uint64_t first;
    char *text = NULL;
    *is_tiff = tp_ifd_read_header(&source, &first, NULL);
    if (*is_tiff && tp_ifd_read(&source, first, &ifd, error)) {
        const tp_field *field = tp_ifd_find(&ifd, TIFFTAG_IMAGEDESCRIPTION);
        if (!(text = strdup(field && field->data ? (const char *)field->data : "")))
            (void)tp_no_memory(error);
    }
    tp_ifd_free(&ifd);
    return text;
}

char *tp_ome_read_companion(const char *path, const char *name, tp_error *error)
{
    char place[PATH_MAX];
    if (!tp_ome_find_file(path, name, place, error))
        return NULL;
    bool is_tiff = true;
    tp_input *input = tp_input_open(place, error);
    char *text = input && tp_input_make_seekable(input, error)
                     ? read_first_description(input, &is_tiff, error)
                     : NULL;
    tp_input_close(input);
    if (is_tiff && !text)
        tp_error_prefix(error, "%s", name);
    return is_tiff ? text : tp_read_text_file(place, TP_METADATA_LIMIT, error);
}
