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
            return tp_fail(error, "it has no out-of-order queue; use --queues 3");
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

void tp_queues_finish(tp_queues *queues)
{
    tp_queues_wait(queues);
    if (queues->last_compute)
        clReleaseEvent(queues->last_compute);
    queues->last_compute = NULL;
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

bool tp_trail_begin(tp_trail *trail, tp_command command, tp_error *error)
{
    tp_command *commands = tp_grow(trail->commands, trail->count, sizeof *commands, error);
    if (!commands)
        return false;
    trail->commands = commands;
    commands[trail->count] = command;

    const tp_queues *queues = trail->queues;
    cl_command_queue queue =
        queues->queues[queues->mode == TP_QUEUES_THREE ? command.lane - TP_LANE_WRITE : 0];
    bool crosses = trail->count > 0 && queue != trail->queue;
    /* An event that another queue waits on may never come unless its own queue is flushed. */
    if (crosses && !tp_trail_flush(trail, error))
        return false;
    bool reorders = queues->mode == TP_QUEUES_OUT_OF_ORDER;
    trail->queue = queue;
    trail->wait_count = 0;
    if (crosses || (reorders && trail->count > 0))
        trail->waits[trail->wait_count++] = commands[trail->count - 1].event;
    if (command.lane == TP_LANE_COMPUTE && queues->last_compute &&
        (trail->count == 0 || commands[trail->count - 1].lane != TP_LANE_COMPUTE))
        trail->waits[trail->wait_count++] = queues->last_compute;
    return true;
}

bool tp_trail_end(tp_trail *trail, cl_int code, const char *call, tp_error *error)
{
    if (!tp_cl_check(code, call, error))
        return false;
    tp_command *command = &trail->commands[trail->count++];
    command->call = call;
    tp_queues *queues = trail->queues;
    if (command->lane != TP_LANE_COMPUTE || queues->mode != TP_QUEUES_OUT_OF_ORDER)
        return true;
    if (!TP_CL(error, clRetainEvent, command->event))
        return false;
    if (queues->last_compute)
        clReleaseEvent(queues->last_compute);
    queues->last_compute = command->event;
    return true;
}

bool tp_trail_flush(tp_trail *trail, tp_error *error)
{
    return TP_CL(error, clFlush, trail->queue);
}

static cl_int status_of(cl_event event)
{
    cl_int status;
    cl_int code =
        clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    return code == CL_SUCCESS ? status : code;
}

bool tp_trail_has_ended(const tp_trail *trail)
{
    return status_of(trail->commands[trail->count - 1].event) <= CL_COMPLETE;
}

const tp_command *tp_trail_position(const tp_trail *trail)
{
    const tp_command *found = NULL;
    for (size_t i = 0; i < trail->count; i++) {
        if (!trail->commands[i].label)
            continue;
        found = &trail->commands[i];
        if (status_of(found->event) > CL_COMPLETE)
            break;
    }
    return found;
}

bool tp_trail_wait(const tp_trail *trail, tp_error *error)
{
    cl_int code = clWaitForEvents(1, &trail->commands[trail->count - 1].event);
    /* A driver need not pass a failure on to the commands that waited. */
    for (size_t i = 0; i < trail->count; i++) {
        cl_int status = status_of(trail->commands[i].event);
        if (status < 0)
            return tp_cl_check(status, trail->commands[i].call, error);
    }
    return tp_cl_check(code, "clWaitForEvents", error);
}

bool tp_trail_record(const tp_trail *trail, tp_observer *observer, int64_t tile, tp_error *error)
{
    for (size_t i = 0; i < trail->count && trail->queues->profiled; i++) {
        const tp_command *command = &trail->commands[i];
        cl_ulong start, end;
        if (!command->label)
            continue;
        if (!event_time(command->event, CL_PROFILING_COMMAND_START, &start, error) ||
            !event_time(command->event, CL_PROFILING_COMMAND_END, &end, error))
            return false;
        tp_record(observer, (tp_span){command->lane, command->track, tile, command->label,
                                      host_time(trail->queues, start),
                                      host_time(trail->queues, TP_MAX(start, end))});
    }
    return true;
}

void tp_trail_clear(tp_trail *trail)
{
    while (trail->count > 0)
        clReleaseEvent(trail->commands[--trail->count].event);
    free(trail->commands);
    trail->commands = NULL;
}
