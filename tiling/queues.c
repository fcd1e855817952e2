#include "tiling/queues.h"

#include "base/host.h"

#include <stdlib.h>

bool tp_queues_open(tp_queues *queues, tp_device *device, tp_queue_mode mode, bool profiled,
                    tp_error *error)
{
    *queues = (tp_queues){.mode = mode, .profiled = profiled};
    cl_command_queue_properties properties = profiled ? CL_QUEUE_PROFILING_ENABLE : 0;
    if (mode == TP_QUEUES_OUT_OF_ORDER) {
        if (!device->reorders)
            return tp_fail(error, "it has no out-of-order queue; use three queues");
        properties |= CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    }
    for (int i = 0; i < (mode == TP_QUEUES_THREE ? 3 : 1); i++) {
        cl_int code;
        queues->queues[i] = clCreateCommandQueue(device->context, device->id, properties, &code);
        if (!tp_cl_check(code, "clCreateCommandQueue", error))
            return false;
    }
    return true;
}

void tp_queues_wait(const tp_queues *queues)
{
    for (int i = 0; i < TP_COUNT(queues->queues) && queues->queues[i]; i++)
        clFinish(queues->queues[i]);
}

void tp_queues_forget(tp_queues *queues)
{
    if (queues->last_compute)
        clReleaseEvent(queues->last_compute);
    queues->last_compute = NULL;
}

void tp_queues_finish(tp_queues *queues)
{
    tp_queues_wait(queues);
    tp_queues_forget(queues);
}

void tp_queues_close(tp_queues *queues)
{
    tp_queues_finish(queues);
    for (int i = 0; i < TP_COUNT(queues->queues) && queues->queues[i]; i++)
        clReleaseCommandQueue(queues->queues[i]);
    *queues = (tp_queues){0};
}

static bool event_time(cl_event event, cl_profiling_info which, cl_ulong *ns, tp_error *error)
{
    return TP_CL(error, clGetEventProfilingInfo, event, which, sizeof *ns, ns, NULL);
}

static double host_time(const tp_queues *queues, cl_ulong device_ns)
{
    return queues->host_seconds + 1e-9 * (double)(int64_t)(device_ns - queues->device_ns);
}

/* The host sees a read end a little after it does, so the earliest of a few sightings is best. */
bool tp_queues_set_clock(tp_queues *queues, tp_device *device, tp_error *error)
{
    const int tries = 3;
    if (!queues->profiled)
        return true;
    cl_uint word = 0;
    cl_mem buffer = tp_device_buffer(device, CL_MEM_READ_WRITE, sizeof word, &word, error);
    bool ok = buffer != NULL;
    for (int i = 0; ok && i < tries; i++) {
        cl_event event = NULL;
        cl_ulong end;
        ok = TP_CL(error, clEnqueueReadBuffer, queues->queues[0], buffer, CL_TRUE, 0, sizeof word,
                   &word, 0, NULL, &event) &&
             TP_CL(error, clWaitForEvents, 1, &event);
        double seen = tp_now();
        ok = ok && event_time(event, CL_PROFILING_COMMAND_END, &end, error);
        if (ok && (i == 0 || seen < host_time(queues, end))) {
            queues->device_ns = end;
            queues->host_seconds = seen;
        }
        if (event)
            clReleaseEvent(event);
    }
    tp_release_buffer(&buffer);
    return ok;
}

bool tp_commands_begin(tp_commands *list, tp_command command, tp_error *error)
{
    tp_command *commands = tp_grow(list->commands, list->count, sizeof *commands, error);
    if (!commands)
        return false;
    list->commands = commands;
    commands[list->count] = command;

    const tp_queues *queues = list->queues;
    cl_command_queue queue =
        queues->queues[queues->mode == TP_QUEUES_THREE ? command.lane - TP_LANE_WRITE : 0];
    bool crosses = list->count > 0 && queue != list->queue;
    /* An event that another queue waits on may never come unless its own queue is flushed. */
    if (crosses && !tp_commands_flush(list, error))
        return false;
    bool reorders = queues->mode == TP_QUEUES_OUT_OF_ORDER;
    list->queue = queue;
    list->wait_count = 0;
    if (crosses || (reorders && list->count > 0))
        list->waits[list->wait_count++] = commands[list->count - 1].event;
    if (command.lane == TP_LANE_COMPUTE && queues->last_compute &&
        (list->count == 0 || commands[list->count - 1].lane != TP_LANE_COMPUTE))
        list->waits[list->wait_count++] = queues->last_compute;
    return true;
}

bool tp_commands_end(tp_commands *list, cl_int code, const char *call, tp_error *error)
{
    if (!tp_cl_check(code, call, error))
        return false;
    tp_command *command = &list->commands[list->count++];
    command->call = call;
    tp_queues *queues = list->queues;
    if (command->lane != TP_LANE_COMPUTE || queues->mode != TP_QUEUES_OUT_OF_ORDER)
        return true;
    if (!TP_CL(error, clRetainEvent, command->event))
        return false;
    if (queues->last_compute)
        clReleaseEvent(queues->last_compute);
    queues->last_compute = command->event;
    return true;
}

bool tp_commands_flush(tp_commands *list, tp_error *error)
{
    return TP_CL(error, clFlush, list->queue);
}

static cl_int status_of(cl_event event)
{
    cl_int status;
    cl_int code =
        clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    return code == CL_SUCCESS ? status : code;
}

bool tp_commands_has_ended(const tp_commands *list)
{
    return status_of(list->commands[list->count - 1].event) <= CL_COMPLETE;
}

const tp_command *tp_commands_position(const tp_commands *list)
{
    const tp_command *found = NULL;
    for (size_t i = 0; i < list->count; i++) {
        if (!list->commands[i].label)
            continue;
        found = &list->commands[i];
        if (status_of(found->event) > CL_COMPLETE)
            break;
    }
    return found;
}

bool tp_commands_wait(const tp_commands *list, tp_error *error)
{
    cl_int code = clWaitForEvents(1, &list->commands[list->count - 1].event);
    /* A driver need not pass a failure on to the commands that waited. */
    for (size_t i = 0; i < list->count; i++) {
        cl_int status = status_of(list->commands[i].event);
        if (status < 0)
            return tp_cl_check(status, list->commands[i].call, error);
    }
    return tp_cl_check(code, "clWaitForEvents", error);
}

bool tp_commands_record(const tp_commands *list, tp_observer *observer, int64_t tile,
                        tp_error *error)
{
    for (size_t i = 0; i < list->count && list->queues->profiled; i++) {
        const tp_command *command = &list->commands[i];
        cl_ulong start, end;
        if (!command->label)
            continue;
        /* NVIDIA's driver may say that a command is complete before those that it waited for. */
        if (!TP_CL(error, clWaitForEvents, 1, &command->event) ||
            !event_time(command->event, CL_PROFILING_COMMAND_START, &start, error) ||
            !event_time(command->event, CL_PROFILING_COMMAND_END, &end, error))
            return false;
        tp_record(observer, (tp_span){command->lane, command->track, tile, command->label,
                                      host_time(list->queues, start),
                                      host_time(list->queues, TP_MAX(start, end))});
    }
    return true;
}

void tp_commands_clear(tp_commands *list)
{
    while (list->count > 0)
        clReleaseEvent(list->commands[--list->count].event);
    free(list->commands);
    list->commands = NULL;
}

void tp_add_commands(tp_stats *stats, const tp_stats *counts)
{
    stats->writes += counts->writes;
    stats->launches += counts->launches;
    stats->reads += counts->reads;
    stats->bytes_to_device += counts->bytes_to_device;
    stats->bytes_from_device += counts->bytes_from_device;
}
