/* The OpenCL calls that the layer stands in for. */
#include "layer.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(name) (__extension__(__typeof__(&(name))) real_function(#name))
#define FAULT CL_OUT_OF_RESOURCES

#define MAY_FAIL(detail)                                                                           \
    if (layer_call(__func__, detail))                                                              \
    return FAULT

#define MAY_FAIL_TO_CREATE(detail)                                                                 \
    if (layer_call(__func__, detail)) {                                                            \
        *code = FAULT;                                                                             \
        return NULL;                                                                               \
    }

#define WAITS cl_uint wait_count, const cl_event *waits, cl_event *event
#define PASS_WAITS wait_count, waits, event
#define COMMAND(...)                                                                               \
    {                                                                                              \
        queue, wait_count, waits, event, __VA_ARGS__                                               \
    }

/* A command that is to fail late becomes a marker, so that pixels show it if nobody asks. */
#define ENQUEUE(call, ...)                                                                         \
    layer_command command = COMMAND(__VA_ARGS__);                                                  \
    if (!layer_has_memory_for(&command))                                                           \
        return CL_MEM_OBJECT_ALLOCATION_FAILURE;                                                   \
    command.fails_late = layer_fails_late(&command);                                               \
    return enqueued(command.fails_late ? REAL(clEnqueueMarkerWithWaitList)(queue, PASS_WAITS)      \
                                       : (call),                                                   \
                    &command)

/* A program that loads the library late, as Python does, has OpenCL out of RTLD_NEXT's sight. */
static void *real_function(const char *name)
{
    void *function = dlsym(RTLD_NEXT, name);
    return function ? function : dlsym(dlopen("libOpenCL.so.1", RTLD_LAZY), name);
}

static cl_int enqueued(cl_int code, const layer_command *command)
{
    if (code == CL_SUCCESS)
        layer_enqueued(command);
    return code;
}

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count)
{
    const char *connections = getenv("CUDA_DEVICE_MAX_CONNECTIONS");
    MAY_FAIL(connections ? strtoull(connections, NULL, 10) : 0);
    return REAL(clGetPlatformIDs)(room, platforms, count);
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info what, size_t room, void *value,
                         size_t *size)
{
    MAY_FAIL(0);
    cl_int code = REAL(clGetPlatformInfo)(platform, what, room, value, size);
    if (value && what == CL_PLATFORM_NAME && getenv("LAYER_PLATFORM"))
        snprintf(value, room, "%s", getenv("LAYER_PLATFORM"));
    return code;
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room,
                      cl_device_id *devices, cl_uint *count)
{
    MAY_FAIL(0);
    if (getenv("LAYER_NO_DEVICES"))
        return CL_DEVICE_NOT_FOUND;
    return REAL(clGetDeviceIDs)(platform, type, room, devices, count);
}

static size_t limit_of(const char *variable, size_t otherwise)
{
    const char *text = getenv(variable);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

/* The first device that is asked about gets the flaw. */
static void give_flaw(cl_device_id device, cl_device_info what, size_t room, void *value)
{
    static cl_device_id flawed;
    const char *flaw = getenv("LAYER_FLAW");
    if (!flaw || device != (flawed = flawed ? flawed : device))
        return;
    if (what == CL_DEVICE_NAME)
        snprintf(value, room, "Flawed 5770");
    if (what == CL_DEVICE_TYPE)
        *(cl_device_type *)value = CL_DEVICE_TYPE_GPU;
    if ((what == CL_DEVICE_AVAILABLE && strcmp(flaw, "unavailable") == 0) ||
        (what == CL_DEVICE_COMPILER_AVAILABLE && strcmp(flaw, "no compiler") == 0))
        *(cl_bool *)value = CL_FALSE;
    bool is_language = strncmp(flaw, "OpenCL C ", 9) == 0;
    if (strncmp(flaw, "OpenCL ", 7) == 0 &&
        what == (is_language ? CL_DEVICE_OPENCL_C_VERSION : CL_DEVICE_VERSION))
        snprintf(value, room, "%s", flaw);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t room, void *value,
                       size_t *size)
{
    MAY_FAIL(0);
    cl_int code = REAL(clGetDeviceInfo)(device, what, room, value, size);
    const char *largest = getenv("LAYER_MAX_ALLOC");
    if (value && what == CL_DEVICE_TYPE && getenv("LAYER_GPU"))
        *(cl_device_type *)value = CL_DEVICE_TYPE_GPU;
    if (value && what == CL_DEVICE_HOST_UNIFIED_MEMORY && getenv("LAYER_GPU"))
        *(cl_bool *)value = CL_FALSE;
    if (value && what == CL_DEVICE_MAX_MEM_ALLOC_SIZE && largest)
        *(cl_ulong *)value = strtoull(largest, NULL, 10);
    if (value && what == CL_DEVICE_MAX_WORK_GROUP_SIZE)
        *(size_t *)value = limit_of("LAYER_DEVICE_GROUP", *(size_t *)value);
    if (value && what == CL_DEVICE_MAX_WORK_ITEM_SIZES)
        *(size_t *)value = limit_of("LAYER_DEVICE_ITEMS", *(size_t *)value);
    if (value)
        give_flaw(device, what, room, value);
    return code;
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count,
                           const cl_device_id *devices,
                           void (*notify)(const char *, const void *, size_t, void *), void *user,
                           cl_int *code)
{
    MAY_FAIL_TO_CREATE(0)
    cl_context context = REAL(clCreateContext)(properties, count, devices, notify, user, code);
    layer_created(CONTEXT, context);
    return context;
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties, cl_int *code)
{
    MAY_FAIL_TO_CREATE(properties)
    cl_command_queue queue = REAL(clCreateCommandQueue)(context, device, properties, code);
    layer_created(QUEUE, queue);
    if (queue && properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        layer_reorders(queue);
    return queue;
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *code)
{
    MAY_FAIL_TO_CREATE(size)
    cl_mem buffer = REAL(clCreateBuffer)(context, flags, size, host, code);
    layer_created_buffer(buffer, flags, size);
    return buffer;
}

static char *without_line_directives(const char *source)
{
    char *text;
    if (asprintf(&text, "#line 1 \"<kernel>\"\n%s", source) < 0)
        abort();
    for (char *at = text; (at = strstr(at, "\n#line ")); at++)
        at[1] = at[2] = '/';
    return text;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **sources,
                                     const size_t *lengths, cl_int *code)
{
    unsigned long long hash = 0;
    for (const char *at = sources[0]; *at; at++)
        hash = 1000003 * hash + (unsigned char)*at;
    MAY_FAIL_TO_CREATE(hash)
    char *changed = getenv("LAYER_NO_LINE") ? without_line_directives(sources[0]) : NULL;
    cl_program program = REAL(clCreateProgramWithSource)(
        context, count, changed ? (const char **)&changed : sources, lengths, code);
    free(changed);
    layer_created(PROGRAM, program);
    return program;
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id *devices,
                                     const size_t *lengths, const unsigned char **binaries,
                                     cl_int *statuses, cl_int *code)
{
    MAY_FAIL_TO_CREATE(lengths[0])
    cl_program program =
        REAL(clCreateProgramWithBinary)(context, count, devices, lengths, binaries, statuses, code);
    layer_created(PROGRAM, program);
    return program;
}

cl_int clGetProgramInfo(cl_program program, cl_program_info what, size_t room, void *value,
                        size_t *size)
{
    MAY_FAIL(0);
    return REAL(clGetProgramInfo)(program, what, room, value, size);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                      const char *options, void (*notify)(cl_program, void *), void *user)
{
    MAY_FAIL(0);
    return REAL(clBuildProgram)(program, count, devices, options, notify, user);
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device, cl_program_build_info what,
                             size_t room, void *value, size_t *size)
{
    MAY_FAIL(0);
    const char *log = getenv("LAYER_BUILD_LOG");
    if (!log || what != CL_PROGRAM_BUILD_LOG)
        return REAL(clGetProgramBuildInfo)(program, device, what, room, value, size);
    if (size)
        *size = strlen(log) + 1;
    if (value)
        snprintf(value, room, "%s", log);
    return CL_SUCCESS;
}

cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *code)
{
    MAY_FAIL_TO_CREATE(0)
    cl_kernel kernel = REAL(clCreateKernel)(program, name, code);
    layer_created(KERNEL, kernel);
    return kernel;
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info what, size_t room, void *value,
                                size_t *size)
{
    MAY_FAIL(0);
    cl_int code = REAL(clGetKernelWorkGroupInfo)(kernel, device, what, room, value, size);
    if (value && what == CL_KERNEL_WORK_GROUP_SIZE)
        *(size_t *)value = limit_of("LAYER_KERNEL_GROUP", *(size_t *)value);
    if (value && what == CL_KERNEL_LOCAL_MEM_SIZE) {
        size_t group[3] = {0};
        REAL(clGetKernelWorkGroupInfo)
        (kernel, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof group, group, NULL);
        *(cl_ulong *)value += group[0] * limit_of("LAYER_ITEM_LOCAL", 0);
    }
    return code;
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    MAY_FAIL(0);
    layer_argument(kernel, index, size, value);
    return REAL(clSetKernelArg)(kernel, index, size, value);
}

/* A failed release would leak by the driver's fault, so these never fail. */
#define COUNTED(name, type, change)                                                                \
    cl_int name(type handle)                                                                       \
    {                                                                                              \
        layer_retained(handle, change);                                                            \
        return REAL(name)(handle);                                                                 \
    }

COUNTED(clReleaseContext, cl_context, -1)
COUNTED(clReleaseCommandQueue, cl_command_queue, -1)
COUNTED(clReleaseMemObject, cl_mem, -1)
COUNTED(clReleaseProgram, cl_program, -1)
COUNTED(clReleaseKernel, cl_kernel, -1)
COUNTED(clReleaseEvent, cl_event, -1)
COUNTED(clRetainEvent, cl_event, 1)

cl_int clFlush(cl_command_queue queue)
{
    MAY_FAIL(0);
    layer_flushed(queue, false);
    return REAL(clFlush)(queue);
}

/* These two wait even when they are to fail, as a device that has failed is no longer at work. */
cl_int clFinish(cl_command_queue queue)
{
    cl_int code = REAL(clFinish)(queue);
    layer_flushed(queue, true);
    MAY_FAIL(0);
    return code;
}

cl_int clWaitForEvents(cl_uint count, const cl_event *events)
{
    cl_int code = REAL(clWaitForEvents)(count, events);
    for (cl_uint i = 0; i < count; i++) {
        if (layer_waited(events[i]))
            code = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    }
    MAY_FAIL(0);
    return code;
}

cl_int clGetEventInfo(cl_event event, cl_event_info what, size_t room, void *value, size_t *size)
{
    MAY_FAIL(0);
    cl_int code = REAL(clGetEventInfo)(event, what, room, value, size);
    if (what == CL_EVENT_COMMAND_EXECUTION_STATUS && layer_polled(event))
        *(cl_int *)value = FAULT;
    return code;
}

cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info what, size_t room, void *value,
                               size_t *size)
{
    MAY_FAIL(0);
    return REAL(clGetEventProfilingInfo)(event, what, room, value, size);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                            size_t size, const void *host, WAITS)
{
    MAY_FAIL(size);
    ENQUEUE(REAL(clEnqueueWriteBuffer)(queue, buffer, blocking, offset, size, host, PASS_WAITS),
            .blocking = blocking, .writes = buffer);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, void *host, WAITS)
{
    MAY_FAIL(size);
    ENQUEUE(REAL(clEnqueueReadBuffer)(queue, buffer, blocking, offset, size, host, PASS_WAITS),
            .blocking = blocking, .reads = buffer);
}

#define RECT                                                                                       \
    const size_t *origin, const size_t *host_origin, const size_t *region, size_t pitch,           \
        size_t slice, size_t host_pitch, size_t host_slice
#define PASS_RECT origin, host_origin, region, pitch, slice, host_pitch, host_slice

cl_int clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking, RECT,
                                const void *host, WAITS)
{
    MAY_FAIL(region[0] * region[1]);
    ENQUEUE(REAL(clEnqueueWriteBufferRect)(queue, buffer, blocking, PASS_RECT, host, PASS_WAITS),
            .blocking = blocking, .writes = buffer);
}

cl_int clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking, RECT,
                               void *host, WAITS)
{
    MAY_FAIL(region[0] * region[1]);
    ENQUEUE(REAL(clEnqueueReadBufferRect)(queue, buffer, blocking, PASS_RECT, host, PASS_WAITS),
            .blocking = blocking, .reads = buffer);
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                           size_t to_offset, size_t size, WAITS)
{
    MAY_FAIL(size);
    ENQUEUE(REAL(clEnqueueCopyBuffer)(queue, from, to, from_offset, to_offset, size, PASS_WAITS),
            .reads = from, .writes = to);
}

cl_int clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem from, cl_mem to, RECT, WAITS)
{
    MAY_FAIL(region[0] * region[1]);
    ENQUEUE(REAL(clEnqueueCopyBufferRect)(queue, from, to, PASS_RECT, PASS_WAITS), .reads = from,
            .writes = to);
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
                           size_t pattern_size, size_t offset, size_t size, WAITS)
{
    MAY_FAIL(size);
    ENQUEUE(
        REAL(clEnqueueFillBuffer)(queue, buffer, pattern, pattern_size, offset, size, PASS_WAITS),
        .writes = buffer);
}

void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                         cl_map_flags flags, size_t offset, size_t size, WAITS, cl_int *code)
{
    MAY_FAIL_TO_CREATE(size)
    void *host =
        REAL(clEnqueueMapBuffer)(queue, buffer, blocking, flags, offset, size, PASS_WAITS, code);
    layer_command command = COMMAND(.blocking = blocking, .writes = buffer);
    command.fails_late = layer_fails_late(&command);
    if (enqueued(*code, &command) == CL_SUCCESS)
        layer_mapped(buffer, 1);
    return host;
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem buffer, void *host, WAITS)
{
    MAY_FAIL(0);
    layer_mapped(buffer, -1);
    layer_command command = COMMAND(.writes = buffer);
    command.fails_late = layer_fails_late(&command);
    return enqueued(REAL(clEnqueueUnmapMemObject)(queue, buffer, host, PASS_WAITS), &command);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t *offset, const size_t *items, const size_t *group, WAITS)
{
    MAY_FAIL(items[0]);
    if (group && (group[0] > limit_of("LAYER_KERNEL_GROUP", SIZE_MAX) ||
                  group[0] > limit_of("LAYER_DEVICE_GROUP", SIZE_MAX)))
        return CL_INVALID_WORK_GROUP_SIZE;
    if (group && group[0] > limit_of("LAYER_DEVICE_ITEMS", SIZE_MAX))
        return CL_INVALID_WORK_ITEM_SIZE;
    ENQUEUE(
        REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, items, group, PASS_WAITS),
        .kernel = kernel);
}
