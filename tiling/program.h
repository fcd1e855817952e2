/* A graph made ready to run on one device. */
#ifndef TP_TILING_PROGRAM_H
#define TP_TILING_PROGRAM_H

#include "tiling/device.h"

typedef struct tp_program {
    cl_kernel *kernels; /* one for each pass */
    tp_shape *shapes;   /* likewise: the graph's, or smaller if a kernel could not take that */
    int kernel_count;
    tp_variant variant; /* the device's, unless no group of that variant was small enough */
    cl_mem table;       /* the graph's constants: sizes, arguments and weights */
} tp_program;

/* Builds the graph's source unless the device has done so before. Free it even if this fails. */
bool tp_program_load(tp_program *program, tp_device *device, const tp_graph *graph,
                     tp_error *error);
void tp_program_free(tp_program *program);

#endif
