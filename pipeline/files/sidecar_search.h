/* Finding the files that lie beside an image and describe it. */
#ifndef TP_PIPELINE_FILES_SIDECAR_SEARCH_H
#define TP_PIPELINE_FILES_SIDECAR_SEARCH_H

#include "base/text.h"
#include "base/threads.h"

#include <sys/stat.h>

typedef enum tp_sidecar_kind {
    /* These follow their image. */
    TP_WORLD_FILE,
    TP_PROJECTION_FILE,
    TP_AUX_XML_FILE,
    TP_FOLLOWED_KINDS,

    TP_DERIVED_FILE = TP_FOLLOWED_KINDS, /* such as overviews, which can be made again */
    TP_GRID_FILE,                        /* true while the pixels keep their places */
    TP_VALUES_FILE,                      /* true while the samples keep their values */
    TP_XMP_FILE                          /* a photographer's notes and edits */
} tp_sidecar_kind;

typedef struct tp_sidecar {
    tp_sidecar_kind kind;
    char *path;
    bool by_stem; /* its name lacks the image's extension, so other files may share it */
    dev_t device;
    ino_t inode;
} tp_sidecar;

/* World files come in the order in which GDAL tries them. A zeroed one is empty. */
typedef struct tp_sidecar_list {
    tp_sidecar *files;
    size_t count;
} tp_sidecar_list;

/* Remembers the names in the folder that was last asked about, so that a batch lists it once and
 * does not try every name for every image. Start it as {.monitor = TP_MONITOR}. */
typedef struct tp_folder_cache {
    tp_monitor monitor;
    tp_text folder;
    int questions; /* about that folder */
    enum {
        TP_FOLDER_UNLISTED,
        TP_FOLDER_LISTED,
        TP_FOLDER_UNREADABLE
    } state;
    char **names; /* sorted; none if none could be a sidecar */
    size_t count;
} tp_folder_cache;

void tp_folder_cache_free(tp_folder_cache *cache);

/* Any thread may call these two. Free the list even if finding fails. */
bool tp_sidecars_find(tp_folder_cache *cache, const char *image, tp_sidecar_list *found,
                      tp_error *error);

/* Sets *shared if the sidecar may belong to a file other than `image`. */
bool tp_sidecar_is_shared(tp_folder_cache *cache, const char *image, const tp_sidecar *sidecar,
                          bool *shared, tp_error *error);

void tp_sidecar_list_free(tp_sidecar_list *list);

/* Appends the name that a followed sidecar of `image` is written under. A world file is named
 * after the image's extension, or is a .wld if that has none or `generic` is set. */
void tp_sidecar_name(const char *image, tp_sidecar_kind kind, bool generic, tp_text *name);

#endif
