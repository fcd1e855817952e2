/* Folders that are one image in many chunks, such as Zarr's. They are neither read nor written, and
 * must not pass for folders of images. */
#ifndef TP_PIPELINE_PATHS_STORES_H
#define TP_PIPELINE_PATHS_STORES_H

/* These give the kind of store, such as "Zarr", or NULL. A path may end in slashes. */
const char *tp_store_by_name(const char *path);
const char *tp_store_by_content(const char *folder);

#endif
