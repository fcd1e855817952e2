#include "pipeline/paths/stores.h"

#include "formats/zarr/node.h"
#include "pipeline/paths/names.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static bool ends_in(const char *path, const char *ending)
{
    size_t end = strlen(path), length = strlen(ending);
    while (end > 0 && path[end - 1] == '/')
        end--;
    return end >= length && strncasecmp(path + end - length, ending, length) == 0;
}

const char *tp_store_by_name(const char *path)
{
    static const struct {
        const char *ending, *kind;
    } stores[] = {
        {".zarr", "Zarr"},         {".zarr.zip", "Zarr"}, {".n5", "N5"},
        {".icechunk", "Icechunk"}, {".tiledb", "TileDB"}, {".precomputed", "Neuroglancer"},
        {".dzi", "Deep Zoom"},
    };
    for (int i = 0; i < TP_COUNT(stores); i++) {
        if (ends_in(path, stores[i].ending))
            return stores[i].kind;
    }
    return NULL;
}

static bool holds(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX && access(path, F_OK) == 0;
}

const char *tp_store_by_content(const char *folder)
{
    if (tp_is_zarr(folder))
        return "Zarr";
    /* N5's own file has a name that is too common to tell by itself. */
    const char *named = tp_store_by_name(folder);
    return named && holds(folder, "attributes.json") ? named : NULL;
}

bool tp_is_zarr(const char *path)
{
    return *path && tp_zarr_is_node(AT_FDCWD, path);
}

bool tp_is_unfinished_store(const char *path)
{
    return ends_in(path, ".zarr.partial") || ends_in(path, ".zarr.replaced");
}

bool tp_check_outside_store(const char *input, const char *output, tp_error *error)
{
    char store[PATH_MAX], place[PATH_MAX];
    if (!tp_is_zarr(input) || strcmp(output, "-") == 0 || !tp_find_place(store, input, NULL) ||
        !tp_find_place(place, output, NULL))
        return true;
    bool is_input = strcmp(store, place) == 0; /* which is for the check of clashes to judge */
    for (char *slash; !is_input && tp_is_zarr(store) && (slash = strrchr(store, '/'));
         *slash = '\0') {
        size_t length = strlen(store);
        if (strncmp(place, store, length) == 0 && place[length] == '/')
            return tp_misuse(
                error, "%s: it lies within a store that the job reads; write to another place",
                output);
    }
    return true;
}
