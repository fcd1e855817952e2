/* What the command asks of drivers through the environment, which the library must leave alone. */
#ifndef TP_APP_DRIVER_H
#define TP_APP_DRIVER_H

#include <stdlib.h>
#include <strings.h>

/* By default NVIDIA's driver makes eight work queues, which takes it a tenth of a second. With one,
 * writes, kernels and reads overlap as well. Call this before any thread starts. */
static inline void app_ask_for_quick_start(const char *device)
{
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 0);
    /* PoCL then launches the kernels that it puts into a binary, so that can be cached at no cost.
     */
    setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);
    /* PoCL starts a thread for each core as soon as it is asked for its devices. */
    if (device && strcasecmp(device, "gpu") == 0)
        setenv("POCL_MAX_PTHREAD_COUNT", "1", 0);
}

#endif
