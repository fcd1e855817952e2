#include "pipeline/paths/stores.h"

#include "base/common.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

const char *tp_store_by_name(const char *path)
{
    static const struct {
        const char *ending, *kind;
    } stores[] = {
        {".zarr", "Zarr"},         {".zarr.zip", "Zarr"}, {".n5", "N5"},
        {".icechunk", "Icechunk"}, {".tiledb", "TileDB"}, {".precomputed", "Neuroglancer"},
        {".dzi", "Deep Zoom"},
    };
    size_t end = strlen(path);
    while (end > 0 && path[end - 1] == '/')
        end--;
    for (int i = 0; i < TP_COUNT(stores); i++) {
        size_t length = strlen(stores[i].ending);
        if (end >= length && strncasecmp(path + end - length, stores[i].ending, length) == 0)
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
    if (holds(folder, "zarr.json") || holds(folder, ".zarray") || holds(folder, ".zgroup"))
        return "Zarr";
    /* N5's own file has a name that is too common to tell by itself. */
    const char *named = tp_store_by_name(folder);
    return named && holds(folder, "attributes.json") ? named : NULL;
}
