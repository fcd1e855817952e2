/* Offloading: decoding and encoding a frame on the device, so that only compressed bytes cross the
 * bus. Such a frame's input or output store is on the device.
 *
 *   offload.c          which frames are offloaded
 *   offload_streams.c  the strips and the threads of a frame that streams
 *   offload_batches.c  the threads that take whole frames, several at a time
 *   offload_decode.c   filling stores from JPEG scans
 *   offload_tiles.c    the same from the JPEG tiles of a TIFF
 *   offload_encode.c   packing stores for their encoders
 *
 * Whatever the device cannot do, or finds damaged, the host does in its usual way. */
#ifndef TP_PIPELINE_CORE_OFFLOAD_H
#define TP_PIPELINE_CORE_OFFLOAD_H

#include "base/jpeg_scan.h"
#include "pipeline/core/device_workers.h"
#include "tiling/codecs/pack.h"

typedef enum tp_codec_side {
    TP_DECODING,
    TP_ENCODING,
    TP_CODEC_SIDES
} tp_codec_side;

enum {
    TP_MOST_CODEC_SLOTS = 3, /* on each side: one for each queue */
    TP_CODEC_SLACK = 16      /* bytes that a codec may touch after a store's last pixel */
};

/* Kernels count the bytes of a store in 32 bits. */
#define TP_LARGEST_CODEC_STRIP (2047 * TP_MIB)

/* What a frame has for it. */
typedef struct tp_offloading {
    struct tp_offloader *offloader;
    bool is_confirmed;                   /* the device has been found to suit */
    bool runs[TP_CODEC_SIDES];           /* on the device */
    double host_seconds[TP_CODEC_SIDES]; /* that one core would take, roughly */
    /* The side has tiles of JPEG. They go in batches of a fixed size, however wide the image is,
     * and if the frame streams, through all the slots at once. */
    bool has_tiles[TP_CODEC_SIDES];
    int threads[TP_CODEC_SIDES];      /* of a store that streams, each with a slot */
    atomic_int taken[TP_CODEC_SIDES]; /* batches that those have begun; strips, for decoding */
    atomic_bool has_decoded_tiles;    /* the device has not left them all to the host */
    tp_jpeg_scan scan;                /* of the image, or of one of its tiles */
    tp_scan_data data;
    tp_packing packing;
    tp_frame *next; /* in a backlog */
} tp_offloading;

/* Start it as {.run = ..., .devices = ..., .monitor = TP_MONITOR}. */
typedef struct tp_offloader {
    tp_run *run;
    tp_device_workers *devices;
    tp_monitor monitor;
    _Atomic enum {
        TP_OFFLOADER_UNTRIED,
        TP_OFFLOADER_OPEN,
        TP_OFFLOADER_DECLINED /* the device does not suit */
    } state;
    uint64_t device_bytes;                /* its part of the budget */
    uint64_t strip_bytes[TP_CODEC_SIDES]; /* of the stores that streamed last */
    int slot_count;
    int most_inputs; /* that may wait to be decoded, as each holds its file open */
    bool is_closing;

    struct tp_codec_backlog {
        struct tp_offloader *offloader;
        tp_codec_slot slots[TP_MOST_CODEC_SLOTS];
        tp_thread_group threads; /* one for each slot, from the first whole frame on */
        bool has_threads;
        bool is_unable; /* the device cannot run a program */
        pthread_cond_t has_work;
        tp_frame *first, *last; /* whole frames that wait */
        int waiting, busy_slots;
        uint64_t waiting_bytes; /* of their pixels */
        int frames;             /* those, and the ones in slots */
        double host_seconds;    /* of the same */
        /* Of recent batches: the host's time that they have saved, and a slot's that they took. */
        double saved_seconds, spent_seconds;
    } sides[TP_CODEC_SIDES];
} tp_offloader;

/* Gives the frame its `offloading`, if its codecs could run on the device and the job is long
 * enough for that to pay. `frames` is how many the job has, or 0. It may wait for the device. */
void tp_offload_choose(tp_offloader *offloader, tp_frame *frame, int64_t frames);

/* What a whole frame that takes `bytes` of the host's memory must reserve, so that its stores also
 * fit the device. */
uint64_t tp_offload_reserve(tp_frame *frame, uint64_t bytes);

/* True while the device, which is starting, has yet to show whether it suits the frame. */
bool tp_offload_is_pending(const tp_frame *frame);

/* For a whole frame: puts its output's store on the device, unless the host would be sooner. */
bool tp_offload_output(tp_frame *frame);

/* Likewise for its input. If true, another thread closes the input and offers the frame. */
bool tp_offload_input(tp_frame *frame);

/* For a frame that streams: makes that side's store, on the device, unless the host is to do the
 * work. The input's comes first. On failure the store may be half made. */
bool tp_offload_stream(tp_frame *frame, tp_codec_side side, bool *is_offloaded, tp_error *error);

/* Starts the threads that fill or pack such a store. */
bool tp_offload_start(tp_frame *frame, tp_codec_side side, tp_thread_group *threads,
                      tp_error *error);

/* Waits until every input has been decoded. */
void tp_offloader_drain(tp_offloader *offloader);

/* Every frame must have been retired. */
void tp_offloader_close(tp_offloader *offloader);

/* ---- Between its parts ---- */

static inline const tp_layout *tp_layout_at(const tp_frame *frame, tp_codec_side side)
{
    const tp_graph *graph = &frame->compiled->graph;
    return side == TP_DECODING ? &graph->spec.sources->layout : &graph->made.layout;
}

/* The place and the size of that side's store. */
tp_store tp_offloaded_part(const tp_frame *frame, tp_codec_side side);

/* The most bytes of pixels in a batch of tiles. */
uint64_t tp_tile_batch_bytes(const tp_frame *frame);

/* What the threads of a store that streams run. The first argument is a tp_frame. */
void tp_offload_decode_strips(void *frame, int number);
void tp_offload_decode_tiles(void *shared, int thread);
void tp_offload_pack_strips(void *shared, int thread);

/* For tp_jpeg_decode_pieces. A stream that does not synchronise is decoded by one work-item, far
 * more slowly than by a core. */
int tp_most_rounds(const tp_frame *frame);

/* Fills a whole store on the device from tiles. Failures go to the frame. */
void tp_decode_whole_tiles(tp_codec_slot *slot, tp_frame *frame);

/* Each adds what so many rows of the frame need of a slot. The first returns the new sum. */
uint64_t tp_add_codec_needs(const tp_frame *frame, tp_codec_side side, int rows,
                            size_t bytes[TP_CODEC_BUFFERS]);
void tp_add_decoding_needs(const tp_frame *frame, int rows, size_t bytes[TP_CODEC_BUFFERS]);
void tp_add_packing_needs(const tp_frame *frame, int width, int rows,
                          size_t bytes[TP_CODEC_BUFFERS]);

bool tp_fits_slot(const tp_frame *frame, tp_codec_side side, int rows);

/* Whether the frame's tiles fit in what is left of the budgets without `taken` bytes. A chain that
 * keeps whole images there must leave room for larger frames. */
bool tp_tiles_fit(tp_run *run, const tp_frame *frame, tp_limits limits, uint64_t taken);

/* Waits for the device. The first frame to come decides for the job. */
void tp_offload_confirm(tp_offloader *offloader, tp_frame *frame);

/* For a whole frame that has been admitted. It may wait for the device. */
void tp_offload_confirm_late(tp_frame *frame);

const tp_packer *tp_packer_for(const tp_frame *frame);

/* Each takes whole frames that are linked by `next`, and returns the host's time that it saved.
 * Failures go to the frames. */
double tp_decode_batch(tp_codec_slot *slot, tp_frame *first);
double tp_pack_batch(tp_codec_slot *slot, tp_frame *first);

/* Sizes that are close become the same, so that storage is used again. */
static inline size_t tp_size_class(size_t bytes)
{
    size_t step = (size_t)1 << (61 - __builtin_clzll(bytes | 4096));
    return TP_DIV_UP(bytes, step) * step;
}

/* Makes that side's store a whole one on the device. */
bool tp_take_device_store(tp_frame *frame, tp_codec_side side);

/* For a cause that lies with the device. */
void tp_fail_offloaded(tp_frame *frame, const tp_codec_slot *slot, tp_error error);

#endif
