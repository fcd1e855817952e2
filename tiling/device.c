#include "tiling/device.h"

#include <stdlib.h>

/* OpenCL has no call for pinned memory. Drivers pin a CL_MEM_ALLOC_HOST_PTR buffer, and know its
 * address in later transfers for as long as it stays mapped. */
typedef struct tp_pinned {
    cl_mem buffer;
    uint8_t *memory;
    size_t bytes;
    struct tp_pinned *next;
} tp_pinned;

#define QUERY(what, field)                                                                         \
    TP_CL(error, clGetDeviceInfo, device->id, what, sizeof(field), &(field), NULL)

static bool read_abilities(tp_device *device, tp_error *error)
{
    size_t group_size, item_sizes[16] = {0};
    cl_ulong local_bytes, largest_buffer;
    cl_command_queue_properties queues;
    if (!QUERY(CL_DEVICE_MAX_WORK_GROUP_SIZE, group_size) ||
        !QUERY(CL_DEVICE_MAX_WORK_ITEM_SIZES, item_sizes) ||
        !QUERY(CL_DEVICE_LOCAL_MEM_SIZE, local_bytes) ||
        !QUERY(CL_DEVICE_MAX_MEM_ALLOC_SIZE, largest_buffer) ||
        !QUERY(CL_DEVICE_QUEUE_PROPERTIES, queues))
        return false;
    /* A group is launched as one row, whatever its shape. */
    device->largest_group = TP_MIN(group_size, item_sizes[0]);
    device->local_bytes = local_bytes;
    bool takes_groups = device->largest_group > 1 && local_bytes >= TP_GPU_LOCAL_BYTES;
    bool likes_groups = device->info.type != TP_DEVICE_CPU || tp_imitates_gpu(&device->info);
    device->variant = likes_groups && takes_groups ? TP_VARIANT_GPU : TP_VARIANT_CPU;
    device->largest_buffer = largest_buffer;
    device->reorders = queues & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    return true;
}

static bool create_context(tp_device *device, cl_platform_id platform, tp_error *error)
{
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    cl_int code;
    device->context = clCreateContext(properties, 1, &device->id, NULL, NULL, &code);
    if (!tp_cl_check(code, "clCreateContext", error))
        return false;
    device->service = clCreateCommandQueue(device->context, device->id, 0, &code);
    return tp_cl_check(code, "clCreateCommandQueue", error);
}

tp_device *tp_device_create(const tp_found_device *found, tp_error *error)
{
    tp_device *device = tp_alloc(1, sizeof *device, error);
    if (!device)
        return NULL;
    *device = (tp_device){
        .info = found->info, .id = found->id, .monitor = TP_MONITOR, .building = TP_MONITOR};
    if (read_abilities(device, error) && create_context(device, found->platform, error))
        return device;
    tp_error_prefix(error, "%s", device->info.name);
    tp_device_close(device);
    return NULL;
}

tp_device *tp_device_open(const char *choice, tp_error *error)
{
    int count;
    const char *advice;
    tp_found_device *found = tp_choose_devices(choice, &count, &advice, error);
    tp_device *device = found ? tp_device_create(found, error) : NULL;
    free(found);
    return device;
}

void tp_device_close(tp_device *device)
{
    if (!device)
        return;
    while (device->pinned)
        tp_device_unpin(device, device->pinned->memory);
    for (int i = 0; i < TP_KEPT_PROGRAMS && device->built[i].program; i++) {
        clReleaseProgram(device->built[i].program);
        tp_text_free(&device->built[i].pieces);
    }
    for (int i = 0; i < TP_KEPT_CODECS; i++) {
        if (device->codecs[i].program)
            clReleaseProgram(device->codecs[i].program);
    }
    if (device->service)
        clReleaseCommandQueue(device->service);
    if (device->context)
        clReleaseContext(device->context);
    free(device);
}

static bool check_allocation(tp_device *device, cl_int code, const char *call, tp_error *error)
{
    if (tp_cl_is_out_of_memory(code))
        device->out_of_memory = true;
    return tp_cl_check(code, call, error);
}

static cl_mem create_buffer(tp_device *device, cl_mem_flags flags, size_t bytes,
                            const void *contents, tp_error *error)
{
    cl_int code;
    cl_mem buffer = clCreateBuffer(device->context, flags, bytes, (void *)contents, &code);
    return check_allocation(device, code, "clCreateBuffer", error) ? buffer : NULL;
}

cl_mem tp_device_buffer(tp_device *device, cl_mem_flags flags, size_t bytes, const void *contents,
                        tp_error *error)
{
    cl_mem buffer = create_buffer(device, flags | (contents ? CL_MEM_COPY_HOST_PTR : 0), bytes,
                                  contents, error);
    if (!buffer)
        return NULL;
    const uint8_t first = contents ? *(const uint8_t *)contents : 0;
    cl_int code = clEnqueueFillBuffer(device->service, buffer, &first, 1, 0, 1, 0, NULL, NULL);
    if (!check_allocation(device, code, "clEnqueueFillBuffer", error) ||
        !check_allocation(device, clFinish(device->service), "clFinish", error))
        tp_release_buffer(&buffer);
    return buffer;
}

void tp_release_buffer(cl_mem *buffer)
{
    if (*buffer)
        clReleaseMemObject(*buffer);
    *buffer = NULL;
}

void *tp_device_map(tp_device *device, cl_mem buffer, cl_map_flags flags, size_t bytes,
                    tp_error *error)
{
    cl_int code;
    void *memory =
        clEnqueueMapBuffer(device->service, buffer, CL_TRUE, flags, 0, bytes, 0, NULL, NULL, &code);
    return check_allocation(device, code, "clEnqueueMapBuffer", error) ? memory : NULL;
}

void tp_device_unmap(tp_device *device, cl_mem buffer, void *memory)
{
    clEnqueueUnmapMemObject(device->service, buffer, memory, 0, NULL, NULL);
    clFinish(device->service);
}

void *tp_device_pin(tp_device *device, size_t bytes, tp_error *error)
{
    tp_pinned *pinned = tp_alloc(1, sizeof *pinned, error);
    if (!pinned)
        return NULL;
    *pinned = (tp_pinned){.bytes = bytes};
    pinned->buffer = create_buffer(device, CL_MEM_ALLOC_HOST_PTR, bytes, NULL, error);
    if (pinned->buffer)
        pinned->memory =
            tp_device_map(device, pinned->buffer, CL_MAP_WRITE_INVALIDATE_REGION, bytes, error);
    if (pinned->memory) {
        tp_lock(&device->monitor);
        pinned->next = device->pinned;
        device->pinned = pinned;
        tp_unlock(&device->monitor);
        return pinned->memory;
    }
    tp_release_buffer(&pinned->buffer);
    free(pinned);
    return NULL;
}

void tp_device_unpin(tp_device *device, void *memory)
{
    tp_lock(&device->monitor);
    tp_pinned **link = &device->pinned;
    while (*link && (*link)->memory != memory)
        link = &(*link)->next;
    tp_pinned *pinned = *link;
    if (pinned)
        *link = pinned->next;
    tp_unlock(&device->monitor);
    if (!pinned)
        return;
    tp_device_unmap(device, pinned->buffer, memory);
    tp_release_buffer(&pinned->buffer);
    free(pinned);
}

bool tp_device_is_pinned(tp_device *device, const void *memory, size_t bytes)
{
    bool found = false;
    tp_lock(&device->monitor);
    for (const tp_pinned *pinned = device->pinned; pinned && !found; pinned = pinned->next) {
        uintptr_t offset = (uintptr_t)memory - (uintptr_t)pinned->memory;
        found = offset < pinned->bytes && bytes <= pinned->bytes - offset;
    }
    tp_unlock(&device->monitor);
    return found;
}

static void release_storage(tp_storage *storage)
{
    if (storage->buffer)
        clReleaseMemObject(storage->buffer);
    else
        tp_device_unpin(storage->origin, storage->memory);
}

tp_storage *tp_device_storage(tp_device *device, tp_location location, size_t bytes,
                              tp_error *error)
{
    if (location == TP_IN_MEMORY || location == TP_IN_FILE)
        return tp_storage_create(location, bytes, error);
    tp_storage *storage = tp_alloc(1, sizeof *storage, error);
    if (!storage)
        return NULL;
    *storage = (tp_storage){location, bytes, .origin = device, .release = release_storage};
    if (location == TP_ON_DEVICE)
        storage->buffer = tp_device_buffer(device, CL_MEM_READ_WRITE, bytes, NULL, error);
    else
        storage->memory = tp_device_pin(device, bytes, error);
    if (storage->buffer || storage->memory)
        return storage;
    free(storage);
    return NULL;
}
