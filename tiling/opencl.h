/* OpenCL 1.2, the newest version that every vendor has, with its codes by name. */
#ifndef TP_TILING_OPENCL_H
#define TP_TILING_OPENCL_H

#include "base/common.h"

#define CL_TARGET_OPENCL_VERSION 120
#ifdef __APPLE__
#define CL_SILENCE_DEPRECATION
#include <OpenCL/opencl.h>
#else
#include <CL/cl.h>
#endif

/* True for CL_SUCCESS; else fails with "<call> failed: CL_OUT_OF_RESOURCES". */
bool tp_cl_check(cl_int code, const char *call, tp_error *error);

static inline bool tp_cl_is_out_of_memory(cl_int code)
{
    return code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_RESOURCES;
}

#define TP_CL(error, call, ...) tp_cl_check(call(__VA_ARGS__), #call, error)

#endif
