/* The write, compute and read queues, and the commands that one tile has in them.
 *
 * Each command of a tile waits for the one before it, and compute commands also follow each other
 * from tile to tile, because they share buffers. Stating that in events makes the same code right
 * on three queues, on one, and out of order. */
#ifndef TP_TILING_QUEUES_H
#define TP_TILING_QUEUES_H

#include "base/observer.h"
#include "tiling/device.h"

typedef struct tp_queues {
    tp_queue_mode mode;
    bool profiled;
    cl_command_queue queues[3]; /* the first serves every lane unless the mode is three */
    cl_event last_compute;

    /* One moment on the device's clock and on the host's. */
    cl_ulong device_ns;
    double host_seconds;
} tp_queues;

/* Close them even if this fails. */
bool tp_queues_open(tp_queues *queues, tp_device *device, tp_queue_mode mode, bool profiled,
                    tp_error *error);
void tp_queues_wait(const tp_queues *queues); /* for any thread */
void tp_queues_forget(tp_queues *queues);     /* the last compute command, which is complete */
void tp_queues_finish(tp_queues *queues);
void tp_queues_close(tp_queues *queues);

/* Relates the two clocks, if the queues are profiled. They must be idle. */
bool tp_queues_set_clock(tp_queues *queues, tp_device *device, tp_error *error);

typedef struct tp_command {
    cl_event event;
    tp_lane lane;
    int track;
    const char *label; /* NULL for housekeeping, which makes no span */
    const char *call;
} tp_command;

typedef struct tp_commands {
    tp_queues *queues;
    tp_command *commands;
    size_t count;

    /* For the command being enqueued. */
    cl_command_queue queue;
    cl_event waits[2];
    cl_uint wait_count;
} tp_commands;

/* Enqueue a command between these two, with TP_WAIT_LIST as its last three arguments. */
bool tp_commands_begin(tp_commands *list, tp_command command, tp_error *error);
bool tp_commands_end(tp_commands *list, cl_int code, const char *call, tp_error *error);

#define TP_WAIT_LIST(list)                                                                         \
    (list)->wait_count, (list)->wait_count ? (list)->waits : NULL,                                 \
        &(list)->commands[(list)->count].event

/* All three in one, for a call that returns its code. The rest are its middle arguments. */
#define TP_ENQUEUE(list, command, error, call, ...)                                                \
    (tp_commands_begin(list, command, error) &&                                                    \
     tp_commands_end(list, call((list)->queue, __VA_ARGS__, TP_WAIT_LIST(list)), #call, error))

/* Sends the last commands on their way. */
bool tp_commands_flush(tp_commands *list, tp_error *error);

/* False while the last command is still to come; a failure counts as its end. */
bool tp_commands_has_ended(const tp_commands *list);

/* The first labelled command that is not complete, or else the last one; NULL if there is none. */
const tp_command *tp_commands_position(const tp_commands *list);

/* Waits for every command, and fails if one did. */
bool tp_commands_wait(const tp_commands *list, tp_error *error);

/* Reports the spans of complete commands, if the queues are profiled. */
bool tp_commands_record(const tp_commands *list, tp_observer *observer, int64_t tile,
                        tp_error *error);

void tp_commands_clear(tp_commands *list);

/* Adds the counts of commands and of the bytes that they moved. */
void tp_add_commands(tp_stats *stats, const tp_stats *counts);

#endif
