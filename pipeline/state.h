/* An image between the passes of an iteration: floats, on the device or on the host. */
#ifndef TP_PIPELINE_STATE_H
#define TP_PIPELINE_STATE_H

#include "base/store.h"
#include "tiling/device.h"

typedef enum tp_home {
    TP_ON_DEVICE,
    TP_IN_MEMORY,
    TP_IN_FILE /* a temporary one, mapped */
} tp_home;

/* Zero is one that is not needed. */
typedef struct tp_state {
    tp_image_desc picture; /* that it holds now */
    size_t bytes;          /* that it has room for */
    tp_home home;
    cl_mem buffer;
    void *memory;
} tp_state;

/* Gives it `bytes`, if that is not 0. */
bool tp_state_allocate(tp_state *state, tp_home home, tp_device *device, tp_error *error);
void tp_state_free(tp_state *state);

/* Lets a task reach it: as a kept buffer, or else through a window. */
bool tp_state_lend(const tp_state *state, cl_mem *kept, tp_store *window, tp_error *error);

#endif
