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
 *   LAYER_FAIL=lost:N   the N-th call fails, and so does every later one
 *   LAYER_FAIL=late:N   the N-th command with an event is accepted, but left undone, and its event
 *                       then says so
 *   LAYER_MEMORY=N      buffers past the first N bytes fail at their first use, as NVIDIA's do
 *   LAYER_GPU=1         every device says that it is a discrete GPU
 *   LAYER_MAX_ALLOC=N   and that its largest buffer has N bytes
 *   LAYER_NO_LINE=1     the compiler ignores #line and calls the source <kernel>, as NVIDIA's does
 *   LAYER_BUILD_LOG=TEXT  the compiler's log reads so
 *   LAYER_PLATFORM=NAME   every platform has this name
 *   LAYER_NO_DEVICES=1    and no device
 *   LAYER_FLAW=TEXT       the first device is a GPU called "Flawed 5770", which is "unavailable",
 *                         has "no compiler", or is of "OpenCL 1.1" or "OpenCL C 1.1"
 *   LAYER_KERNEL_GROUP=N  kernels take groups of at most N work-items, and larger launches fail
 *   LAYER_DEVICE_GROUP=N  likewise for the device's largest group
 *   LAYER_DEVICE_ITEMS=N  likewise for its first dimension
 *   LAYER_ITEM_LOCAL=N    kernels report N more bytes of local memory for each work-item
 */
#ifndef TESTS_LAYER_H
#define TESTS_LAYER_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdbool.h>

/* ---- For a program that fails many calls in turn ---- */

/* As LAYER_FAIL, counting from now. With an `nth` of 0 it only counts. */
void layer_arm(const char *name, long nth);
long layer_counted(void);

/* How many objects are alive. */
int layer_alive(void);

/* While no command is unfinished: makes room to check the order of more. */
void layer_forget_commands(void);

/* ---- Within the layer ---- */

/* ThreadSanitizer does not see this lock, so it orders nothing for the program. */
void layer_lock(void);
void layer_unlock(void);

bool layer_is_armed(void);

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

void layer_created(object_kind kind, const void *handle);
void layer_created_buffer(cl_mem buffer, cl_mem_flags flags, size_t size);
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
    bool fails_late;
} layer_command;

bool layer_has_memory_for(const layer_command *command);
bool layer_fails_late(const layer_command *command);
void layer_enqueued(const layer_command *command);
void layer_flushed(cl_command_queue queue, bool finished);

/* Both are true if the event is the one that fails late. */
bool layer_waited(cl_event event);
bool layer_polled(cl_event event);

#endif
