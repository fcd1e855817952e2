/* Storage: room for pixels, at one of four locations. A store (base/store.h) lays an image out in
 * it. This file makes storage on the host, and tiling/device.h the kinds that need OpenCL. */
#ifndef TP_BASE_STORAGE_H
#define TP_BASE_STORAGE_H

#include "base/common.h"

typedef enum tp_location {
    TP_IN_MEMORY,
    TP_IN_PINNED_MEMORY, /* host memory that one device reaches without a copy */
    TP_IN_FILE,          /* a temporary one, which has no name */
    TP_ON_DEVICE
} tp_location;

typedef struct tp_storage {
    tp_location location;
    size_t bytes;
    uint8_t *memory; /* in plain or pinned memory */
    int file;
    void *buffer; /* on a device: its cl_mem */

    void *origin; /* what `release` needs: the allocation, or the device that pinned it */
    void (*release)(struct tp_storage *storage);
    struct tp_storage *next; /* for its owner's lists */
} tp_storage;

/* Plain memory, or a file, which grows as it is written. The contents are undefined. */
tp_storage *tp_storage_create(tp_location location, size_t bytes, tp_error *error);

/* Destroys it and all that follow it by `next`, and leaves NULL. Accepts NULL. */
void tp_storage_destroy(tp_storage **storage);

#endif
