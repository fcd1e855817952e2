/* An open device: its context, its memory and the programs built for it. */
#ifndef TP_TILING_DEVICE_H
#define TP_TILING_DEVICE_H

#include "base/storage.h"
#include "base/text.h"
#include "base/threads.h"
#include "kernels/graph.h"
#include "tiling/discovery.h"

enum {
    TP_KEPT_PROGRAMS = 256, /* PoCL never frees part of what it takes each time it loads one */
    TP_KEPT_CODECS = 8      /* more than there are, in both variants */
};

typedef struct tp_device {
    tp_device_info info;
    cl_device_id id;
    cl_context context;
    cl_command_queue service; /* for mapping, outside any tile */
    tp_variant variant;
    size_t largest_group; /* in work-items; a kernel may take fewer */
    uint64_t local_bytes, largest_buffer;
    bool reorders; /* it has out-of-order queues */

    atomic_bool out_of_memory; /* set when an allocation fails for that reason */

    tp_monitor monitor; /* for `pinned`, which any thread may use */
    struct tp_pinned *pinned;
    struct {
        tp_text pieces;
        cl_program program;
    } built[TP_KEPT_PROGRAMS]; /* the latest first */

    /* For `codecs`, and for any build, as not every compiler takes two at once. */
    tp_monitor building;
    struct tp_built_codec {
        const void *key;
        int items;
        cl_program program;
    } codecs[TP_KEPT_CODECS];
} tp_device;

tp_device *tp_device_create(const tp_found_device *found, tp_error *error);

/* The first device of a choice, as for tp_context_create. */
tp_device *tp_device_open(const char *choice, tp_error *error);
void tp_device_close(tp_device *device);

/* `contents` may be NULL. The first byte is written at once: drivers allocate at the first
 * use, so a lack of memory then shows here, where a smaller size can still be tried. */
cl_mem tp_device_buffer(tp_device *device, cl_mem_flags flags, size_t bytes, const void *contents,
                        tp_error *error);

/* Accepts and leaves NULL. */
void tp_release_buffer(cl_mem *buffer);

/* Both wait until the command is complete. */
void *tp_device_map(tp_device *device, cl_mem buffer, cl_map_flags flags, size_t bytes,
                    tp_error *error);
void tp_device_unmap(tp_device *device, cl_mem buffer, void *memory);

/* Host memory that the device can reach directly. Unpinning accepts NULL. */
void *tp_device_pin(tp_device *device, size_t bytes, tp_error *error);
void tp_device_unpin(tp_device *device, void *memory);
bool tp_device_is_pinned(tp_device *device, const void *memory, size_t bytes);

/* As tp_storage_create, but at any location. `device` may be NULL for plain memory or a file. */
tp_storage *tp_device_storage(tp_device *device, tp_location location, size_t bytes,
                              tp_error *error);

#endif
