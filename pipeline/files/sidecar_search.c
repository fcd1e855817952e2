#include "pipeline/files/sidecar_search.h"

#include "base/places.h"
#include "formats/common/sidecar_edits.h"
#include "pipeline/paths/names.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* ---- Names ---- */

typedef struct rule {
    char suffix[16];
    tp_sidecar_kind kind;
    bool by_stem;
    const char *signature; /* where other programs use the extension for other things */
} rule;

static const rule rules[] = {
    {".wld", TP_WORLD_FILE, true, NULL},
    {".prj", TP_PROJECTION_FILE, true, NULL},
    {".aux.xml", TP_AUX_XML_FILE, false, NULL},
    {".ovr", TP_DERIVED_FILE, false, NULL},
    {".ovr.aux.xml", TP_DERIVED_FILE, false, NULL},
    {".msk.ovr", TP_DERIVED_FILE, false, NULL},
    {".rrd", TP_DERIVED_FILE, true, "EHFA_HEADER_TAG"},
    {".msk", TP_GRID_FILE, false, NULL},
    {".rpb", TP_GRID_FILE, true, NULL},
    {"_rpc.txt", TP_GRID_FILE, true, NULL},
    {"_RPC.txt", TP_GRID_FILE, true, NULL},
    {".tab", TP_GRID_FILE, true, "!table"},
    {".aux", TP_VALUES_FILE, true, "EHFA_HEADER_TAG"},
    {".aux", TP_VALUES_FILE, false, "EHFA_HEADER_TAG"},
    {".vat.dbf", TP_VALUES_FILE, false, NULL},
    {".xmp", TP_XMP_FILE, true, NULL},
    {".xmp", TP_XMP_FILE, false, NULL},
};

enum {
    WORLD_RULES = 4
};

static void set_case(char *text, bool upper)
{
    for (char from = upper ? 'a' : 'A', to = upper ? 'A' : 'a'; *text; text++) {
        if (*text >= from && *text <= from + 25)
            *text = (char)(*text - from + to);
    }
}

/* The world files that are named after an extension: for "jpeg", .jgw, .jpegw, .jpgw and .jpw. */
static int world_rules(const char *extension, rule made[WORLD_RULES])
{
    char own[8];
    size_t length = strlen(extension);
    if (length < 2 || length >= sizeof own)
        return 0;
    memcpy(own, extension, length + 1);
    set_case(own, false);
    for (int i = 0; i < WORLD_RULES; i++)
        made[i] = (rule){.kind = TP_WORLD_FILE, .by_stem = true};
    int count = 0;
    bool is_jpeg = strcmp(own, "jpeg") == 0, is_tiff = strcmp(own, "tiff") == 0;
    snprintf(made[count++].suffix, sizeof made->suffix, ".%c%cw", own[0], own[length - 1]);
    snprintf(made[count++].suffix, sizeof made->suffix, ".%sw", own);
    if (is_jpeg || is_tiff)
        snprintf(made[count++].suffix, sizeof made->suffix, is_jpeg ? ".jpgw" : ".tifw");
    if (is_jpeg || strcmp(own, "jpg") == 0)
        snprintf(made[count++].suffix, sizeof made->suffix, ".jpw");
    return count;
}

static size_t stem_length(const char *path)
{
    const char *extension = tp_extension(path);
    return (size_t)(extension - path) - (*extension != 0);
}

void tp_sidecar_name(const char *image, tp_sidecar_kind kind, bool generic, tp_text *name)
{
    rule worlds[WORLD_RULES], chosen = rules[kind];
    const char *extension = tp_extension(image);
    if (kind == TP_WORLD_FILE && !generic && world_rules(extension, worlds))
        chosen = worlds[0];
    if (chosen.by_stem && *extension >= 'A' && *extension <= 'Z')
        set_case(chosen.suffix, true);
    tp_text_append(name, image, chosen.by_stem ? stem_length(image) : strlen(image));
    tp_text_add(name, chosen.suffix);
}

/* The extension of every world file but .wld ends in a w. */
static bool may_be_sidecar(const char *name)
{
    size_t length = strlen(name);
    bool found = length > 0 && (name[length - 1] == 'w' || name[length - 1] == 'W');
    for (int i = 0; !found && i < TP_COUNT(rules); i++) {
        size_t tail = strlen(rules[i].suffix);
        found = length > tail && strcasecmp(name + length - tail, rules[i].suffix) == 0;
    }
    return found;
}

/* ---- The folder ---- */

static void forget_names(tp_folder_cache *cache)
{
    for (size_t i = 0; i < cache->count; i++)
        free(cache->names[i]);
    free((void *)cache->names);
    cache->names = NULL;
    cache->count = 0;
    cache->state = TP_FOLDER_UNLISTED;
}

void tp_folder_cache_free(tp_folder_cache *cache)
{
    forget_names(cache);
    tp_text_free(&cache->folder);
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static bool add_name(tp_folder_cache *cache, const char *name, tp_error *error)
{
    char **names = (char **)tp_grow((void *)cache->names, cache->count, sizeof *names, error);
    if (!names)
        return false;
    cache->names = names;
    names[cache->count] = strdup(name);
    return names[cache->count] ? ++cache->count > 0 : tp_no_memory(error);
}

/* Most folders have no sidecars, and for those one pass that keeps nothing is enough. */
static bool list_folder(tp_folder_cache *cache, tp_error *error)
{
    DIR *folder = opendir(cache->folder.data);
    if (!folder) {
        cache->state = errno == ENOENT ? TP_FOLDER_LISTED : TP_FOLDER_UNREADABLE;
        return errno != ENOMEM || tp_no_memory(error);
    }
    bool ok = true, keeps = false;
    for (const struct dirent *file; ok && (errno = 0, file = readdir(folder));) {
        if (keeps) {
            ok = add_name(cache, file->d_name, error);
        } else if (may_be_sidecar(file->d_name)) {
            keeps = true;
            rewinddir(folder);
        }
    }
    cache->state = ok && errno == 0 ? TP_FOLDER_LISTED : TP_FOLDER_UNREADABLE;
    closedir(folder);
    if (cache->count)
        qsort((void *)cache->names, cache->count, sizeof *cache->names, by_text);
    return ok;
}

/* For the first few images of a large folder, trying each name is quicker than listing it. */
static bool enter_folder(tp_folder_cache *cache, const char *image, bool must_list, tp_error *error)
{
    const int few_images = 8;
    const off_t small_folder = 16 << 10; /* bytes of its entries */
    size_t length = (size_t)tp_folder_length(image);
    if (cache->folder.length != length + 1 || strncmp(cache->folder.data, image, length) != 0) {
        tp_folder_cache_free(cache);
        cache->questions = 0;
        tp_text_printf(&cache->folder, "%.*s.", (int)length, image);
        if (cache->folder.failed)
            return tp_no_memory(error);
        struct stat status;
        must_list |= stat(cache->folder.data, &status) != 0 || status.st_size <= small_folder;
    }
    return cache->state != TP_FOLDER_UNLISTED || (++cache->questions <= few_images && !must_list) ||
           list_folder(cache, error);
}

/* The place of the first name that is not less than `name`. */
static size_t first_from(const tp_folder_cache *cache, const char *name)
{
    size_t low = 0;
    for (size_t high = cache->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(cache->names[middle], name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool may_exist(const tp_folder_cache *cache, const char *path)
{
    const char *name = tp_base_name(path);
    size_t at = first_from(cache, name);
    return cache->state != TP_FOLDER_LISTED ||
           (at < cache->count && strcmp(cache->names[at], name) == 0);
}

/* ---- An image's sidecars ---- */

static bool try_name(const char *path, const rule *by, tp_sidecar_list *found, tp_error *error)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        (by->signature && !tp_sidecar_matches(path, by->signature, strlen(by->signature), false)))
        return true;
    for (size_t i = 0; i < found->count; i++) {
        if (found->files[i].device == status.st_dev && found->files[i].inode == status.st_ino)
            return true; /* as on a file system that ignores case */
    }
    tp_sidecar *files = tp_grow(found->files, found->count, sizeof *files, error);
    if (!files)
        return false;
    found->files = files;
    files[found->count] =
        (tp_sidecar){by->kind, strdup(path), by->by_stem, status.st_dev, status.st_ino};
    return files[found->count++].path || tp_no_memory(error);
}

static bool try_rules(const tp_folder_cache *cache, const char *image, const rule *each, int count,
                      tp_sidecar_list *found, tp_error *error)
{
    char path[PATH_MAX + sizeof each->suffix];
    size_t whole = strlen(image), stem = stem_length(image);
    for (const rule *by = each; by < each + count && whole < PATH_MAX; by++) {
        size_t length = by->by_stem ? stem : whole;
        memcpy(path, image, length);
        memcpy(path + length, by->suffix, sizeof by->suffix);
        for (int attempt = 0; attempt < 2; attempt++) {
            if (strcmp(path, image) != 0 && may_exist(cache, path) &&
                !try_name(path, by, found, error))
                return false;
            set_case(path + length, true);
        }
    }
    return true;
}

bool tp_sidecars_find(tp_folder_cache *cache, const char *image, tp_sidecar_list *found,
                      tp_error *error)
{
    rule worlds[WORLD_RULES];
    tp_lock(&cache->monitor);
    bool ok = enter_folder(cache, image, false, error);
    if (ok && (cache->count > 0 || cache->state != TP_FOLDER_LISTED))
        ok = try_rules(cache, image, worlds, world_rules(tp_extension(image), worlds), found,
                       error) &&
             try_rules(cache, image, rules, TP_COUNT(rules), found, error);
    tp_unlock(&cache->monitor);
    return ok;
}

void tp_sidecar_list_free(tp_sidecar_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->files[i].path);
    free(list->files);
    *list = (tp_sidecar_list){0};
}

static bool is_world_of(const char *extension, const char *suffix)
{
    rule worlds[WORLD_RULES];
    for (int i = world_rules(extension, worlds); i-- > 0;) {
        if (strcasecmp(worlds[i].suffix, suffix) == 0)
            return true;
    }
    return false;
}

/* Whether a file of the same stem, with that extension, could be described by the sidecar. Any
 * file could that is not known as a note or as a sidecar itself. */
static bool may_own(const char *extension, const char *image, const tp_sidecar *sidecar)
{
    static const char *const others[] = {"wld", "prj",  "rpb", "tab",  "aux", "rrd",  "xmp",
                                         "imd", "json", "log", "md",   "xml", "bak",  "txt",
                                         "tfw", "tifw", "pgw", "pngw", "jgw", "jpgw", "bpw"};
    const char *suffix = sidecar->path + stem_length(image);
    if (sidecar->kind == TP_WORLD_FILE && strcasecmp(suffix, ".wld") != 0)
        return is_world_of(extension, suffix);
    for (int i = 0; i < TP_COUNT(others); i++) {
        if (strcasecmp(extension, others[i]) == 0)
            return false;
    }
    return !is_world_of(tp_extension(image), extension - 1);
}

bool tp_sidecar_is_shared(tp_folder_cache *cache, const char *image, const tp_sidecar *sidecar,
                          bool *shared, tp_error *error)
{
    *shared = false;
    if (!sidecar->by_stem)
        return true;
    const char *own = tp_base_name(image);
    char start[NAME_MAX + 2];
    snprintf(start, sizeof start, "%.*s.", (int)stem_length(own), own);
    size_t length = strlen(start);
    tp_lock(&cache->monitor);
    bool ok = enter_folder(cache, image, true, error);
    *shared = cache->state != TP_FOLDER_LISTED;
    for (size_t i = first_from(cache, start);
         !*shared && i < cache->count && strncmp(cache->names[i], start, length) == 0; i++) {
        const char *other = cache->names[i];
        *shared = strcmp(other, own) != 0 && !strchr(other + length, '.') &&
                  may_own(other + length, image, sidecar);
    }
    tp_unlock(&cache->monitor);
    return ok;
}
