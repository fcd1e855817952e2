#include "pipeline/paths/store_outputs.h"

#include "formats/png/png.h"
#include "pipeline/paths/stores.h"

#include <stdlib.h>
#include <string.h>

bool tp_is_store_output(const tp_listing *listing, const char *output)
{
    const tp_format *format =
        tp_format_for_output(listing->routing.options->format, output, &tp_png_format, NULL);
    return format && format->is_folder;
}

static bool is_pattern(const char *path)
{
    tp_pattern pattern;
    bool found = !tp_pattern_parse(&pattern, path, NULL) || pattern.found;
    tp_pattern_free(&pattern);
    return found;
}

static bool refuse(const char *output, const char *kind, tp_error *error)
{
    bool is_zipped = strcasestr(output, ".zarr.zip");
    if (strcmp(kind, "Zarr") == 0 && !is_zipped)
        return tp_misuse(error,
                         "%s: other formats' files cannot be written as a Zarr store, or into one; "
                         "state the format zarr, or name a plain folder",
                         output);
    return tp_misuse(error,
                     "%s: %s%s stores cannot be written; write Zarr or a TIFF, or name a plain "
                     "folder",
                     output, is_zipped ? "zipped " : "", kind);
}

bool tp_find_store_output(tp_listing *listing, tp_error *error)
{
    const char *output = listing->output;
    struct stat status;
    bool exists = stat(output, &status) == 0;
    bool is_folder = exists ? S_ISDIR(status.st_mode) : !*tp_base_name(output);
    const char *kind = tp_store_by_name(output);
    if (!kind && exists && is_folder)
        kind = tp_store_by_content(output);
    size_t length = strlen(output);
    while (length > 1 && output[length - 1] == '/')
        length--;
    char *name = strndup(output, length);
    if (!name)
        return tp_no_memory(error);
    bool is_written = tp_is_store_output(listing, name);
    if (is_written && (kind || !is_folder) && (exists || !is_pattern(output))) {
        listing->output = listing->routing.store = name;
        return true;
    }
    free(name);
    return !kind || is_written || refuse(output, kind, error);
}
