/* A codec slot: the buffers and kernels with which one thread decodes or encodes on a device.
 *
 * Its commands go to the engine's write, compute and read queues, between those of tiles, and each
 * waits for the one before it. The thread then waits for them all, so whatever it hands on is
 * complete, and needs no event. */
#ifndef TP_TILING_CODECS_SLOT_H
#define TP_TILING_CODECS_SLOT_H

#include "tiling/queues.h"

enum {
    TP_CODEC_BUFFERS = 8,
    TP_CODEC_KERNELS = 8
};

/* The program of one file in kernels/codecs. common.cl comes before it. */
typedef struct tp_codec_program {
    const char *file;
    int items;           /* in each work-group on a GPU; elsewhere a group is one work-item */
    const char *defines; /* lines of code that come first, or NULL */
    const char *kernels[TP_CODEC_KERNELS];
    const char *uses[4]; /* other files, which come in this order between common.cl and it */
} tp_codec_program;

/* Set the first fields, and leave the rest zero. */
typedef struct tp_codec_slot {
    tp_device *device;
    uint64_t limit; /* of all its buffers together */
    bool pins;      /* its host memory */

    /* For the run in progress. */
    tp_queues queues; /* borrowed */
    tp_observer *observer;
    tp_stats counts;
    int64_t item; /* of its spans */

    const tp_codec_program *program;
    cl_kernel kernels[TP_CODEC_KERNELS];
    int items; /* in their work-groups */
    cl_mem buffers[TP_CODEC_BUFFERS];
    size_t buffer_bytes[TP_CODEC_BUFFERS];
    uint8_t *host; /* for what is written and read */
    size_t host_bytes;
    tp_commands list;

    /* The last failure was a lack of memory, or the compiler's, so the host can do the work. */
    bool is_unable;
} tp_codec_slot;

/* Frees its buffers and kernels. It may be used again. */
void tp_codec_slot_empty(tp_codec_slot *slot);

/* Makes `kernels` those of the program, which is built once for a device. */
bool tp_codec_load(tp_codec_slot *slot, const tp_codec_program *program, tp_error *error);

/* The sum of those sizes, or more than the limit if one is too large for a buffer. */
uint64_t tp_codec_total(const tp_codec_slot *slot, const size_t bytes[TP_CODEC_BUFFERS]);

/* Gives each buffer at least so many bytes. No command may be pending, and the contents of all
 * buffers are undefined afterwards. */
bool tp_codec_reserve(tp_codec_slot *slot, const size_t bytes[TP_CODEC_BUFFERS], tp_error *error);

/* The same for `host`. */
bool tp_codec_reserve_host(tp_codec_slot *slot, size_t bytes, tp_error *error);

/* ---- Commands. They are pending until tp_codec_wait, which must follow even a failure. ---- */

typedef struct tp_codec_argument {
    cl_mem buffer; /* or else: */
    cl_uint number;
} tp_codec_argument;

/* Launches so many work-groups of kernel number `kernel`. Reports call it `label`. */
bool tp_codec_launch(tp_codec_slot *slot, int kernel, const char *label, size_t groups,
                     const tp_codec_argument *arguments, int count, tp_error *error);

/* The same, with the kernel's arguments last. */
#define TP_CODEC_LAUNCH(slot, kernel, label, groups, error, ...)                                   \
    tp_codec_launch(slot, kernel, label, groups, (const tp_codec_argument[]){__VA_ARGS__},         \
                    TP_COUNT(((const tp_codec_argument[]){__VA_ARGS__})), error)

bool tp_codec_write(tp_codec_slot *slot, cl_mem to, size_t offset, const void *from, size_t bytes,
                    tp_error *error);
/* Writes rows that touch in `from` to a rectangle of a buffer, whose rows are `stride` apart. */
bool tp_codec_write_rows(tp_codec_slot *slot, cl_mem to, size_t offset, size_t stride,
                         const void *from, size_t row_bytes, size_t rows, tp_error *error);
bool tp_codec_read(tp_codec_slot *slot, void *to, cl_mem from, size_t offset, size_t bytes,
                   tp_error *error);
bool tp_codec_copy(tp_codec_slot *slot, cl_mem to, size_t to_offset, cl_mem from,
                   size_t from_offset, size_t bytes, tp_error *error);

/* `bytes` is a multiple of 16. */
bool tp_codec_zero(tp_codec_slot *slot, cl_mem buffer, size_t bytes, tp_error *error);

/* `enqueued` says whether the calls above went well. The result is whether all did. */
bool tp_codec_wait(tp_codec_slot *slot, bool enqueued, tp_error *error);

#endif
