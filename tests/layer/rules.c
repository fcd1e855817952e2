/* What the layer remembers, and the rules that it checks. */
#include "layer.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>
#include <unistd.h>

enum {
    MOST_OBJECTS = 4096,
    MOST_ARGUMENTS = 64,
    TRACKED = 2048 /* commands whose order is checked; the rest get the other checks */
};

typedef struct command_set {
    uint64_t bits[TRACKED / 64];
} command_set;

typedef struct object {
    const void *handle;
    object_kind kind;
    int references;

    bool read_only, unbacked; /* a buffer's */
    size_t device_bytes;
    int mappings;
    command_set readers, writers;

    bool reorders; /* a queue's */
    long flushed_to;
    command_set commands;

    cl_mem arguments[MOST_ARGUMENTS]; /* a kernel's */

    long number; /* an event's */
    cl_command_queue queue;
    bool failed;
} object;

static mtx_t lock;
static object objects[MOST_OBJECTS];
static int object_count;
static long command_count;
static command_set before[TRACKED]; /* each command, and all that are sure to end before it */
static command_set seen_done;       /* by the host */

__attribute__((constructor)) static void make_lock(void)
{
    mtx_init(&lock, mtx_plain);
}

void layer_lock(void)
{
    mtx_lock(&lock);
}

void layer_unlock(void)
{
    mtx_unlock(&lock);
}

static void violation(const char *what)
{
    fprintf(stderr, "OpenCL test layer: %s\n", what);
    _exit(99);
}

static object *look_up(const void *handle)
{
    for (int i = 0; i < object_count; i++) {
        if (objects[i].references > 0 && objects[i].handle == handle)
            return &objects[i];
    }
    return NULL;
}

static object *find(const void *handle)
{
    object *found = look_up(handle);
    if (!found)
        violation("an object is used that is not alive");
    return found;
}

static object *add(object_kind kind, const void *handle)
{
    int i = 0;
    while (i < object_count && objects[i].references > 0)
        i++;
    if (i == MOST_OBJECTS)
        violation("too many objects are alive");
    object_count += i == object_count;
    objects[i] = (object){.handle = handle, .kind = kind, .references = 1};
    return &objects[i];
}

static void join(command_set *into, const command_set *more)
{
    for (int i = 0; i < TRACKED / 64; i++)
        into->bits[i] |= more->bits[i];
}

static bool covers(const command_set *set, const command_set *part)
{
    for (int i = 0; i < TRACKED / 64; i++) {
        if (part->bits[i] & ~set->bits[i])
            return false;
    }
    return true;
}

void layer_created(object_kind kind, const void *handle)
{
    layer_lock();
    if (handle)
        add(kind, handle);
    layer_unlock();
}

void layer_created_buffer(cl_mem handle, cl_mem_flags flags, size_t size)
{
    if (!handle)
        return;
    layer_lock();
    object *buffer = add(BUFFER, handle);
    buffer->read_only = flags & CL_MEM_READ_ONLY;
    buffer->device_bytes = flags & (CL_MEM_ALLOC_HOST_PTR | CL_MEM_USE_HOST_PTR) ? 0 : size;
    const char *memory = getenv("LAYER_MEMORY");
    size_t total = 0;
    for (int i = 0; memory && buffer->device_bytes && i < object_count; i++)
        total += objects[i].references > 0 ? objects[i].device_bytes : 0;
    buffer->unbacked = memory && total > strtoull(memory, NULL, 10);
    layer_unlock();
}

static bool is_unbacked(cl_mem buffer)
{
    return buffer && find(buffer)->unbacked;
}

bool layer_has_memory_for(const layer_command *command)
{
    layer_lock();
    bool lacks = is_unbacked(command->reads) || is_unbacked(command->writes);
    for (int i = 0; command->kernel && i < MOST_ARGUMENTS; i++)
        lacks |= is_unbacked(find(command->kernel)->arguments[i]);
    layer_unlock();
    return !lacks;
}

int layer_alive(void)
{
    layer_lock();
    int alive = 0;
    for (int i = 0; i < object_count; i++)
        alive += objects[i].references > 0;
    layer_unlock();
    return alive;
}

void layer_forget_commands(void)
{
    layer_lock();
    command_count = 0;
    seen_done = (command_set){0};
    for (object *o = objects; o < objects + object_count; o++) {
        o->readers = o->writers = o->commands = seen_done;
        o->flushed_to = 0;
    }
    layer_unlock();
}

void layer_retained(const void *handle, int change)
{
    layer_lock();
    object *o = find(handle);
    o->references += change;
    if (o->references == 0 && o->mappings > 0 && !layer_is_armed())
        violation("a buffer is released while it is mapped");
    layer_unlock();
}

void layer_reorders(cl_command_queue queue)
{
    layer_lock();
    find(queue)->reorders = true;
    layer_unlock();
}

void layer_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    layer_lock();
    cl_mem buffer = value && size == sizeof(cl_mem) ? *(const cl_mem *)value : NULL;
    if (index < MOST_ARGUMENTS)
        find(kernel)->arguments[index] = buffer;
    layer_unlock();
}

void layer_mapped(cl_mem buffer, int change)
{
    layer_lock();
    find(buffer)->mappings += change;
    layer_unlock();
}

static void require_flushed(const object *event, const char *what)
{
    const object *queue = look_up(event->queue);
    if (queue && queue->flushed_to <= event->number)
        violation(what);
}

static void use(cl_mem handle, bool writes, long number)
{
    if (!handle || number >= TRACKED)
        return;
    object *buffer = find(handle);
    if (!covers(&before[number], &buffer->writers) ||
        (writes && !covers(&before[number], &buffer->readers)))
        violation("two commands use a buffer in no stated order");
    (writes ? &buffer->writers : &buffer->readers)->bits[number / 64] |= 1ULL << number % 64;
}

static void put_in_order(const layer_command *command, object *queue, long number)
{
    command_set earlier = seen_done;
    if (!queue->reorders)
        join(&earlier, &queue->commands);
    for (cl_uint i = 0; i < command->wait_count; i++) {
        const object *event = find(command->waits[i]);
        if (event->queue != command->queue)
            require_flushed(event, "a command waits on a queue that was not flushed");
        if (event->number < TRACKED)
            join(&earlier, &before[event->number]);
    }
    if (number < TRACKED) {
        earlier.bits[number / 64] |= 1ULL << number % 64;
        before[number] = earlier;
        join(&queue->commands, &earlier);
        if (command->blocking)
            seen_done = earlier;
    }
}

void layer_enqueued(const layer_command *command)
{
    layer_lock();
    long number = command_count++;
    object *queue = find(command->queue);
    put_in_order(command, queue, number);
    use(command->reads, false, number);
    use(command->writes, true, number);
    for (int i = 0; command->kernel && i < MOST_ARGUMENTS; i++) {
        cl_mem buffer = find(command->kernel)->arguments[i];
        if (buffer && find(buffer)->mappings > 0)
            violation("a kernel uses a mapped buffer");
        use(buffer, buffer && !find(buffer)->read_only, number);
    }
    if (command->blocking)
        queue->flushed_to = command_count;
    if (command->event) {
        object *event = add(EVENT, *command->event);
        event->number = number;
        event->queue = command->queue;
        event->failed = command->fails_late;
    }
    layer_unlock();
}

void layer_flushed(cl_command_queue queue, bool finished)
{
    layer_lock();
    find(queue)->flushed_to = command_count;
    if (finished)
        join(&seen_done, &find(queue)->commands);
    layer_unlock();
}

bool layer_waited(cl_event handle)
{
    layer_lock();
    long number = find(handle)->number;
    if (number < TRACKED)
        join(&seen_done, &before[number]);
    bool fails = find(handle)->failed;
    layer_unlock();
    return fails;
}

bool layer_polled(cl_event handle)
{
    layer_lock();
    const object *event = find(handle);
    require_flushed(event, "an event is polled whose queue was not flushed");
    bool fails = event->failed;
    layer_unlock();
    return fails;
}

__attribute__((destructor)) static void check_for_leaks(void)
{
    static const char *const leaks[] = {"a context is leaked", "a queue is leaked",
                                        "a buffer is leaked",  "a program is leaked",
                                        "a kernel is leaked",  "an event is leaked"};
    for (int i = 0; i < object_count; i++) {
        if (objects[i].references > 0)
            violation(leaks[objects[i].kind]);
    }
}
