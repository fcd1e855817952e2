#include "pipeline/paths/search.h"

#include "pipeline/paths/non_images.h"
#include "pipeline/paths/stores.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_LEVELS = 64 /* of folders below IN; a folder that is mounted inside itself has no end */
};

void tp_omit(tp_omission *omission, const char *name)
{
    if (omission->count++ == 0 || strcmp(name, omission->first) < 0)
        snprintf(omission->first, sizeof omission->first, "%.*s", NAME_MAX, name);
}

bool tp_search_add(tp_search *search, tp_text *path, int number, tp_error *error)
{
    tp_listing *listing = search->listing;
    tp_entry *entries =
        path->failed ? NULL : tp_grow(listing->entries, listing->count, sizeof *entries, error);
    if (!entries) {
        tp_text_free(path);
        return tp_no_memory(error);
    }
    while (path->length > 1 && path->data[path->length - 1] == '/' && tp_is_zarr(path->data))
        path->data[--path->length] = '\0'; /* so that a store's name is its base name */
    listing->entries = entries;
    entries[listing->count++] = (tp_entry){.input = path->data, .number = number};
    return true;
}

/* `below` is a folder's path from IN. */
static int level_of(const char *below)
{
    int level = 1;
    for (; *below; below++)
        level += *below == '/';
    return level;
}

/* Takes over `path`. */
static bool add_subfolder(tp_search *search, tp_text *path, tp_error *error)
{
    /* One that may not be read becomes an entry, so that it fails by name and alone. */
    if (access(path->data, R_OK) != 0 && errno == EACCES)
        return tp_search_add(search, path, 1, error);
    char **grown = NULL;
    if (level_of(path->data + search->listing->root_length) > MOST_LEVELS)
        tp_fail(error, "%s: it is over the limit of %d levels of folders", path->data, MOST_LEVELS);
    else
        grown = tp_grow(search->subfolders, search->subfolder_count, sizeof *grown, error);
    if (!grown) {
        tp_text_free(path);
        return false;
    }
    search->subfolders = grown;
    grown[search->subfolder_count++] = path->data;
    return true;
}

static bool is_output(const tp_search *search, const char *folder)
{
    struct stat status;
    return stat(folder, &status) == 0 && status.st_dev == search->output.st_dev &&
           status.st_ino == search->output.st_ino;
}

/* Where a folder is counted if it is not entered; NULL if it is. */
static tp_omission *why_not_entered(tp_search *search, const char *folder)
{
    struct stat status;
    if (!search->observer->options->recursive)
        return &search->folders;
    if (lstat(folder, &status) == 0 && S_ISLNK(status.st_mode))
        return &search->links;
    return tp_store_by_content(folder) ? &search->stores : NULL;
}

/* A phone's folder has a short video beside each live photo, under the same name. */
static bool passes_over_videos(const tp_search *search)
{
    const char *name = search->observer->options->format;
    const tp_format *format = name ? tp_format_for_output(name, "", NULL, NULL) : NULL;
    return search->listing->root_length && format && format->passes_over_videos;
}

bool tp_search_consider(tp_search *search, tp_text *path, bool is_regular, tp_error *error)
{
    tp_listed_kind kind =
        path->failed ? TP_LISTED_IMAGE : tp_classify(path->data, is_regular, search->input);
    search->has_stores |= kind == TP_LISTED_STORE;
    bool is_left_video = kind == TP_LISTED_IMAGE && !path->failed &&
                         tp_is_named_video(path->data) && passes_over_videos(search);
    if ((kind == TP_LISTED_IMAGE && !is_left_video) ||
        (kind == TP_LISTED_STORE && !is_output(search, path->data)))
        return tp_search_add(search, path, 1, error);
    const char *name = path->data + search->listing->root_length;
    if (kind == TP_LISTED_FOLDER && *tp_base_name(name) != '.' && !is_output(search, path->data)) {
        tp_omission *omission = why_not_entered(search, path->data);
        if (!omission)
            return add_subfolder(search, path, error);
        tp_omit(omission, name);
    } else if (kind == TP_LISTED_UNUSED) {
        tp_omit(&search->unused, name);
    } else if (is_left_video) {
        tp_omit(&search->videos, name);
    }
    tp_text_free(path);
    return true;
}

bool tp_search_scan(tp_search *search, const char *folder, const char *name, tp_visit *visit,
                    tp_error *error)
{
    DIR *files = opendir(folder);
    if (!files)
        return tp_fail(error, "%s: %s", name, strerror(errno));
    bool ok = true;
    while (ok) {
        errno = 0;
        const struct dirent *file = readdir(files);
        if (!file) {
            ok = errno == 0 || tp_fail(error, "%s: %s", name, strerror(errno));
            break;
        }
        ok = visit(search, folder, file, error);
    }
    closedir(files);
    return ok;
}

static bool visit_in_folder(tp_search *search, const char *folder, const struct dirent *file,
                            tp_error *error)
{
    if (file->d_name[0] == '.')
        return true;
    tp_text path = {0};
    tp_text_printf(&path, "%s%s%s", folder, *tp_base_name(folder) ? "/" : "", file->d_name);
    return tp_search_consider(search, &path, file->d_type == DT_REG, error);
}

bool tp_search_folder(tp_search *search, tp_error *error)
{
    const char *input = search->input, *store = tp_store_by_content(input);
    if (store)
        return tp_fail(error, "%s: %s stores cannot be read; convert it to Zarr or TIFF", input,
                       store);
    search->listing->root_length = strlen(input) + (*tp_base_name(input) != '\0');
    bool ok = tp_search_scan(search, input, input, visit_in_folder, error);
    for (size_t i = 0; i < search->subfolder_count; i++) { /* the list grows meanwhile */
        char *folder = search->subfolders[i];
        ok = ok && tp_search_scan(search, folder, folder, visit_in_folder, error);
        free(folder);
    }
    free(search->subfolders);
    if (!ok)
        return false;
    if (search->listing->count == 0 && search->folders.count)
        return tp_fail(error,
                       "%s: it holds no images, only folders such as %s; name one of them, or make "
                       "the search recursive",
                       input, search->folders.first);
    tp_search_warn(search);
    return search->listing->count > 0 || tp_fail(error, "%s: it holds no images", input);
}

static void warn_of(const tp_search *search, const tp_omission *omission, const char *one,
                    const char *several, const char *why)
{
    if (omission->count == 1)
        tp_warn(search->observer, "%s: the %s %s is passed over; %s", search->input, one,
                omission->first, why);
    else if (omission->count)
        tp_warn(search->observer, "%s: %zu %s are passed over, such as %s; %s", search->input,
                omission->count, several, omission->first, why);
}

void tp_search_warn(const tp_search *search)
{
    warn_of(search, &search->folders, "folder", "folders",
            search->listing->root_length ? "a recursive search takes subfolders too"
                                         : "a glob takes only files");
    warn_of(search, &search->links, "link", "links", "links to folders are not followed");
    warn_of(search, &search->stores, "store", "stores", "only Zarr stores can be read");
    warn_of(search, &search->videos, "video", "videos",
            "the format that is asked for is one for photos");
    warn_of(search, &search->unused, "file", "files",
            "such a file may hold pictures, but is not of a kind that is taken as a frame");
}
