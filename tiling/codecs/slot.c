#include "tiling/codecs/slot.h"

#include "base/host.h"
#include "kernels/embedded.h"

#include <stdlib.h>

static void release_kernels(tp_codec_slot *slot)
{
    for (int i = 0; i < TP_CODEC_KERNELS; i++) {
        if (slot->kernels[i])
            clReleaseKernel(slot->kernels[i]);
        slot->kernels[i] = NULL;
    }
    slot->program = NULL;
}

static void release_buffers(tp_codec_slot *slot)
{
    for (int i = 0; i < TP_CODEC_BUFFERS; i++) {
        tp_release_buffer(&slot->buffers[i]);
        slot->buffer_bytes[i] = 0;
    }
}

static void release_host(tp_codec_slot *slot)
{
    if (slot->pins && slot->host)
        tp_device_unpin(slot->device, slot->host);
    else
        free(slot->host);
    slot->host = NULL;
    slot->host_bytes = 0;
}

void tp_codec_slot_empty(tp_codec_slot *slot)
{
    release_kernels(slot);
    release_buffers(slot);
    release_host(slot);
}

/* ---- Programs ---- */

/* A driver that refuses the code leaves *known without a program, and is not asked again. */
static void build(tp_codec_slot *slot, const tp_codec_program *program,
                  struct tp_built_codec *known, tp_error *error)
{
    tp_device *device = slot->device;
    double start = tp_now();
    tp_text head = {0};
    tp_text_printf(&head, "#define TP_ITEMS %d\n%s\n", slot->items,
                   program->defines ? program->defines : "");
    tp_text_add(&head, tp_embedded_find(tp_embedded_codecs, "common"));
    for (int i = 0; i < TP_COUNT(program->uses) && program->uses[i]; i++)
        tp_text_add(&head, tp_embedded_find(tp_embedded_codecs, program->uses[i]));
    tp_text_add(&head, tp_embedded_find(tp_embedded_codecs, program->file));
    cl_int code = CL_OUT_OF_HOST_MEMORY;
    const char *source = head.data;
    cl_program built =
        head.failed ? NULL : clCreateProgramWithSource(device->context, 1, &source, NULL, &code);
    tp_text_free(&head);
    if (!tp_cl_check(code, "clCreateProgramWithSource", error))
        return;
    code = clBuildProgram(built, 1, &device->id, "-cl-std=CL1.2", NULL, NULL);
    if (tp_cl_check(code, "clBuildProgram", error)) {
        tp_record_since(slot->observer, start, TP_LANE_START, 0, 0, "build");
        *known = (struct tp_built_codec){program, slot->items, built};
        return;
    }
    if (code == CL_BUILD_PROGRAM_FAILURE) {
        char log[sizeof error->message] = "";
        clGetProgramBuildInfo(built, device->id, CL_PROGRAM_BUILD_LOG, sizeof log - 1, log, NULL);
        tp_warn(slot->observer, "%s: it cannot compile %s.cl, so the host does that work: %.*s",
                device->info.name, program->file, (int)strcspn(log, "\n"), log);
        *known = (struct tp_built_codec){program, slot->items, NULL};
    }
    clReleaseProgram(built);
}

static cl_program find_or_build(tp_codec_slot *slot, const tp_codec_program *program,
                                tp_error *error)
{
    tp_device *device = slot->device;
    tp_lock(&device->building);
    struct tp_built_codec *known = device->codecs;
    while (known->key && (known->key != program || known->items != slot->items))
        known++;
    if (!known->key)
        build(slot, program, known, error);
    cl_program built = known->program;
    slot->is_unable = known->key && !built;
    tp_unlock(&device->building);
    if (slot->is_unable)
        tp_fail(error, "%s.cl does not compile", program->file);
    return built;
}

/* Clears *fits if a kernel cannot run with the slot's `items`. */
static bool create_kernels(tp_codec_slot *slot, const tp_codec_program *program, bool *fits,
                           tp_error *error)
{
    const tp_device *device = slot->device;
    release_kernels(slot);
    cl_program built = find_or_build(slot, program, error);
    *fits = true;
    for (int i = 0; built && i < TP_CODEC_KERNELS && program->kernels[i]; i++) {
        cl_int code;
        size_t most_items;
        cl_ulong local_bytes;
        cl_kernel kernel = slot->kernels[i] = clCreateKernel(built, program->kernels[i], &code);
        if (!tp_cl_check(code, "clCreateKernel", error) ||
            !TP_CL(error, clGetKernelWorkGroupInfo, kernel, device->id, CL_KERNEL_WORK_GROUP_SIZE,
                   sizeof most_items, &most_items, NULL) ||
            !TP_CL(error, clGetKernelWorkGroupInfo, kernel, device->id, CL_KERNEL_LOCAL_MEM_SIZE,
                   sizeof local_bytes, &local_bytes, NULL))
            return false;
        *fits &= (size_t)slot->items <= TP_MAX(most_items, 1) && local_bytes <= device->local_bytes;
    }
    return built != NULL;
}

bool tp_codec_load(tp_codec_slot *slot, const tp_codec_program *program, tp_error *error)
{
    const tp_device *device = slot->device;
    slot->is_unable = false;
    if (slot->program == program)
        return true;
    bool fits, takes_groups = device->variant == TP_VARIANT_GPU &&
                              device->largest_group >= (size_t)program->items;
    slot->items = takes_groups ? program->items : 1;
    if (!create_kernels(slot, program, &fits, error))
        return false;
    if (!fits && slot->items > 1) {
        slot->items = 1;
        if (!create_kernels(slot, program, &fits, error))
            return false;
    }
    slot->program = fits ? program : NULL;
    slot->is_unable = !fits;
    return fits || tp_fail(error, "%s.cl needs more local memory", program->file);
}

/* ---- Memory ---- */

/* Allocating takes as long as decoding a photo, so the next batch may be somewhat larger. */
static size_t with_room(size_t bytes)
{
    return bytes + bytes / 4;
}

uint64_t tp_codec_total(const tp_codec_slot *slot, const size_t bytes[TP_CODEC_BUFFERS])
{
    uint64_t total = 0;
    for (int i = 0; i < TP_CODEC_BUFFERS; i++)
        total += bytes[i] > slot->device->largest_buffer ? slot->limit + 1 : bytes[i];
    return total;
}

bool tp_codec_reserve(tp_codec_slot *slot, const size_t bytes[TP_CODEC_BUFFERS], tp_error *error)
{
    tp_device *device = slot->device;
    uint64_t needed = 0, roomy = 0, largest = 0;
    bool suits = true;
    for (int i = 0; i < TP_CODEC_BUFFERS; i++) {
        suits &= bytes[i] <= slot->buffer_bytes[i];
        needed += bytes[i];
        roomy += bytes[i] <= slot->buffer_bytes[i] ? slot->buffer_bytes[i] : with_room(bytes[i]);
        largest = TP_MAX(largest, bytes[i]);
    }
    slot->is_unable = needed > slot->limit || largest > device->largest_buffer;
    if (suits || slot->is_unable)
        return !slot->is_unable || tp_fail(error, "a codec's buffers do not fit the device");
    bool has_room = roomy <= slot->limit && with_room(largest) <= device->largest_buffer;
    if (!has_room)
        release_buffers(slot);
    double start = tp_now();
    for (int i = 0; i < TP_CODEC_BUFFERS; i++) {
        if (bytes[i] <= slot->buffer_bytes[i])
            continue;
        size_t size = has_room ? with_room(bytes[i]) : bytes[i];
        tp_release_buffer(&slot->buffers[i]);
        slot->buffers[i] = tp_device_buffer(device, CL_MEM_READ_WRITE, size, NULL, error);
        slot->buffer_bytes[i] = size;
        if (!slot->buffers[i]) {
            slot->is_unable = device->out_of_memory;
            release_buffers(slot);
            return false;
        }
    }
    slot->counts.peak_device_bytes =
        TP_MAX(slot->counts.peak_device_bytes, has_room ? roomy : needed);
    tp_record_since(slot->observer, start, TP_LANE_START, 0, 0, "allocate");
    return true;
}

bool tp_codec_reserve_host(tp_codec_slot *slot, size_t bytes, tp_error *error)
{
    if (bytes <= slot->host_bytes)
        return true;
    release_host(slot);
    bytes = with_room(bytes);
    slot->host = slot->pins ? tp_device_pin(slot->device, bytes, error) : tp_alloc(bytes, 1, error);
    slot->host_bytes = slot->host ? bytes : 0;
    slot->is_unable = !slot->host && slot->pins && slot->device->out_of_memory;
    return slot->host != NULL;
}

/* ---- Commands ---- */

static tp_commands *list_of(tp_codec_slot *slot)
{
    slot->list.queues = &slot->queues;
    return &slot->list;
}

bool tp_codec_launch(tp_codec_slot *slot, int kernel, const char *label, size_t groups,
                     const tp_codec_argument *arguments, int count, tp_error *error)
{
    for (int i = 0; i < count; i++) {
        const tp_codec_argument *given = &arguments[i];
        if (!TP_CL(error, clSetKernelArg, slot->kernels[kernel], (cl_uint)i,
                   given->buffer ? sizeof(cl_mem) : sizeof(cl_uint),
                   given->buffer ? (const void *)&given->buffer : &given->number))
            return false;
    }
    const size_t group[2] = {(size_t)slot->items, 1}, items[2] = {groups * group[0], 1};
    tp_command command = {.lane = TP_LANE_COMPUTE, .label = label};
    slot->counts.launches++;
    return TP_ENQUEUE(list_of(slot), command, error, clEnqueueNDRangeKernel, slot->kernels[kernel],
                      2, NULL, items, group);
}

bool tp_codec_write(tp_codec_slot *slot, cl_mem to, size_t offset, const void *from, size_t bytes,
                    tp_error *error)
{
    tp_command command = {.lane = TP_LANE_WRITE, .label = "write"};
    slot->counts.writes++;
    slot->counts.bytes_to_device += bytes;
    return TP_ENQUEUE(list_of(slot), command, error, clEnqueueWriteBuffer, to, CL_FALSE, offset,
                      bytes, from);
}

bool tp_codec_write_rows(tp_codec_slot *slot, cl_mem to, size_t offset, size_t stride,
                         const void *from, size_t row_bytes, size_t rows, tp_error *error)
{
    tp_command command = {.lane = TP_LANE_WRITE, .label = "write"};
    const size_t corner[3] = {offset % stride, offset / stride}, origin[3] = {0};
    const size_t region[3] = {row_bytes, rows, 1};
    slot->counts.writes++;
    slot->counts.bytes_to_device += row_bytes * rows;
    return TP_ENQUEUE(list_of(slot), command, error, clEnqueueWriteBufferRect, to, CL_FALSE, corner,
                      origin, region, stride, 0, row_bytes, 0, from);
}

bool tp_codec_read(tp_codec_slot *slot, void *to, cl_mem from, size_t offset, size_t bytes,
                   tp_error *error)
{
    tp_command command = {.lane = TP_LANE_READ, .label = "read"};
    slot->counts.reads++;
    slot->counts.bytes_from_device += bytes;
    return TP_ENQUEUE(list_of(slot), command, error, clEnqueueReadBuffer, from, CL_FALSE, offset,
                      bytes, to);
}

bool tp_codec_copy(tp_codec_slot *slot, cl_mem to, size_t to_offset, cl_mem from,
                   size_t from_offset, size_t bytes, tp_error *error)
{
    return TP_ENQUEUE(list_of(slot), (tp_command){.lane = TP_LANE_COMPUTE}, error,
                      clEnqueueCopyBuffer, from, to, from_offset, to_offset, bytes);
}

bool tp_codec_zero(tp_codec_slot *slot, cl_mem buffer, size_t bytes, tp_error *error)
{
    const cl_uint zero = 0;
    return TP_ENQUEUE(list_of(slot), (tp_command){.lane = TP_LANE_COMPUTE}, error,
                      clEnqueueFillBuffer, buffer, &zero, sizeof zero, 0, bytes);
}

bool tp_codec_wait(tp_codec_slot *slot, bool enqueued, tp_error *error)
{
    tp_commands *list = &slot->list;
    bool ok = enqueued && (list->count == 0 ||
                           (tp_commands_flush(list, error) && tp_commands_wait(list, error) &&
                            tp_commands_record(list, slot->observer, slot->item, error)));
    if (!ok && list->count > 0)
        tp_queues_wait(&slot->queues);
    tp_commands_clear(list);
    tp_queues_forget(&slot->queues);
    return ok;
}
