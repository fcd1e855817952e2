/* Folders that are one image in many chunks. Zarr's are read as images, and no kind may pass for a
 * folder of images. */
#ifndef TP_PIPELINE_PATHS_STORES_H
#define TP_PIPELINE_PATHS_STORES_H

#include "base/common.h"

/* These give the kind of store, such as "Zarr", or NULL. A path may end in slashes. */
const char *tp_store_by_name(const char *path);
const char *tp_store_by_content(const char *folder);

bool tp_is_zarr(const char *path);

/* By its name: a store that a run is building, or an old one that it is removing. */
bool tp_is_unfinished_store(const char *path);

/* Fails if `output` lies within the store `input`, or within a group around that. */
bool tp_check_outside_store(const char *input, const char *output, tp_error *error);

#endif
