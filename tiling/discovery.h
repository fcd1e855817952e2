/* Finding the devices of all platforms, and choosing one. */
#ifndef TP_TILING_DISCOVERY_H
#define TP_TILING_DISCOVERY_H

#include "tiling/opencl.h"

typedef struct tp_found_device {
    cl_platform_id platform;
    cl_device_id id;
    tp_device_info info;
} tp_found_device;

/* `choice` as for tp_context_create. *advice becomes a way to a better device, or NULL. */
bool tp_choose_device(const char *choice, tp_found_device *chosen, const char **advice,
                      tp_error *error);

#endif
