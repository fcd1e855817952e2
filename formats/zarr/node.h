/* A folder of a store, with the metadata in it: an array or a group. */
#ifndef TP_FORMATS_ZARR_NODE_H
#define TP_FORMATS_ZARR_NODE_H

#include "base/text.h"
#include "formats/zarr/json.h"

/* A zeroed one is closed. */
typedef struct tp_zarr_node {
    const char *file; /* the name of the one that `root` is read from */
    bool is_array;
    json_t *root, *attributes; /* the second may be NULL */
    tp_text text;              /* of the file that holds the attributes */
} tp_zarr_node;

/* Close it even if this fails. */
bool tp_zarr_node_open(tp_zarr_node *node, int folder, tp_error *error);
void tp_zarr_node_close(tp_zarr_node *node);

/* Whether the folder at `path` from `folder`, which may be AT_FDCWD, has a node's metadata. */
bool tp_zarr_is_node(int folder, const char *path);

/* Opens the folder at a path from the metadata, or returns -1. It refuses whatever could lead out
 * of `folder`: an absolute path, `..` and links. */
int tp_zarr_open_inside(int folder, const char *path, tp_error *error);

#endif
