/* A layer between a program and OpenCL, loaded with LD_PRELOAD. It ends the process with status 99
 * on what a lenient driver forgives:
 *
 *   - waiting on an event of another queue, or polling one, before its queue is flushed
 *   - two commands that use one buffer, one of them writing, with no event to order them
 *   - a kernel that uses a mapped buffer
 *   - objects or mappings that are left at exit
 *
 * The environment asks for more:
 *
 *   LAYER_LOG=FILE      a line for each call: its name, and a size or a hash where it has one
 *   LAYER_FAIL=NAME:N   the N-th call of that name fails; N counts all calls if NAME is "any"
 *   LAYER_FAIL=late:N   the N-th command is enqueued, but reports later that it failed
 *   LAYER_GPU=1         every device says that it is a discrete GPU
 *   LAYER_MAX_ALLOC=N   and that its largest buffer has N bytes
 *   LAYER_NO_LINE=1     the compiler ignores #line and calls the source <kernel>, as NVIDIA's does
 */
#ifndef TESTS_LAYER_H
#define TESTS_LAYER_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdbool.h>

/* Counts and logs a call. True if it is to fail. */
bool layer_call(const char *name, unsigned long long detail);

typedef enum object_kind {
    CONTEXT,
    QUEUE,
    BUFFER,
    PROGRAM,
    KERNEL,
    EVENT
} object_kind;

/* `read_only` is for buffers: kernels cannot write it. */
void layer_created(object_kind kind, const void *handle, bool read_only);
void layer_retained(const void *handle, int change);
void layer_reorders(cl_command_queue queue);
void layer_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value);
void layer_mapped(cl_mem buffer, int change);

typedef struct layer_command {
    cl_command_queue queue;
    cl_uint wait_count;
    const cl_event *waits;
    const cl_event *event;
    bool blocking;
    cl_mem reads, writes;
    cl_kernel kernel;
} layer_command;

void layer_enqueued(const layer_command *command);
void layer_flushed(cl_command_queue queue, bool finished);

/* Both are true if the event is the one that fails late. */
bool layer_waited(cl_event event);
bool layer_polled(cl_event event);

#endif
