/* Finding the devices of all platforms, and choosing one. */
#ifndef TP_TILING_DISCOVERY_H
#define TP_TILING_DISCOVERY_H

#include "tiling/opencl.h"

enum {
    TP_MOST_DEVICES = 64
};

typedef struct tp_found_device {
    cl_platform_id platform;
    cl_device_id id;
    tp_device_info info;
} tp_found_device;

/* True for Mesa's llvmpipe: a CPU device that runs work-items in the lanes of its vectors, as a GPU
 * does. It is slower than other drivers for the CPU, and Mesa 22 crashes on the CPU's kernels. */
bool tp_imitates_gpu(const tp_device_info *info);

/* `choice` as for tp_context_create. Returns the devices, to be freed, or NULL. *advice becomes a
 * way to a better device, or NULL. */
tp_found_device *tp_choose_devices(const char *choice, int *count, const char **advice,
                                   tp_error *error);

#endif
