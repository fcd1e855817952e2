/* The budget: the one owner of a run's limits on host and device memory.
 *
 * Host memory goes to:
 *   images   those that are held whole for a long time, which are auxiliary inputs, an
 *            iteration's intermediates and a history
 *   frames   a fixed part, for frames that are whole; a frame waits until there is room
 *   tiles    all that is left; the plan shrinks its tiles to fit
 * A frame that streams runs alone, so its tiles get the frames' part too. The plan then leaves a
 * quarter to the codecs, half for decoding and half for encoding.
 *
 * Once codecs run on the device they have a fixed part of its memory, which the tiles lose. Half of
 * that is for the frames' stores. */
#ifndef TP_PIPELINE_CORE_BUDGET_H
#define TP_PIPELINE_CORE_BUDGET_H

#include "tiling/device.h"
#include "tiling/plan.h"

/* Any thread may use it. `frame_limit` changes only between jobs, so reading it needs no lock. */
typedef struct tp_budget {
    uint64_t memory;
    uint64_t device_memory; /* 0 for half of each device's */

    tp_monitor monitor;
    uint64_t image_bytes, device_image_bytes;
    uint64_t frame_limit, frame_bytes; /* the frames' part, and how much of it is reserved */
    uint64_t encoder_bytes;            /* of the encoders that hold an image whole */
    uint64_t offload_bytes;            /* the part for codecs on the device */
    struct tp_frame_storage {
        uint64_t bytes, peak_bytes; /* spare or in use */
        tp_storage *spare;          /* kept, since fresh pages cost more than a copy */
    } on_host, on_device;
    uint64_t tile_memory[TP_MOST_DEVICES]; /* as in tp_limits, once a device has run out */
} tp_budget;

/* `host_memory` is what the process may use. */
void tp_budget_init(tp_budget *budget, const tp_options *options, uint64_t host_memory);

/* ---- Images ---- */

/* False if that would leave nothing. */
bool tp_budget_reserve_images(tp_budget *budget, uint64_t bytes);

/* For images that a temporary file could hold: reserves `bytes` and returns TP_IN_MEMORY if that
 * leaves as much for tiles (the frames' part is not theirs), and else returns TP_IN_FILE. */
tp_location tp_budget_place_images(tp_budget *budget, uint64_t bytes);

/* Reserves them on the device, unless they would leave too little of those limits for tiles. */
bool tp_budget_place_on_device(tp_budget *budget, const tp_limits *limits, uint64_t bytes);

/* Gives back what one of those three has reserved, at that location. */
void tp_budget_release_images(tp_budget *budget, tp_location location, uint64_t bytes);

/* ---- Frames ---- */

/* Sets the frames' part to 1 / `divisor` of what images leave, or with 0 to nothing. */
void tp_budget_set_frame_share(tp_budget *budget, int divisor);

/* Fails if the frames' part is too full, unless the frame `must` go ahead. */
bool tp_budget_reserve_frame(tp_budget *budget, uint64_t bytes, bool must);
void tp_budget_release_frame(tp_budget *budget, uint64_t bytes);

/* Storage for a frame that has reserved it. `device` may be NULL for plain memory. */
tp_storage *tp_budget_take_storage(tp_budget *budget, size_t bytes, tp_location location,
                                   tp_device *device, tp_error *error);

/* Keeps it for a later frame, and leaves NULL. Accepts NULL. */
void tp_budget_return_storage(tp_budget *budget, tp_storage **storage);
void tp_budget_free_spares(tp_budget *budget);

/* Gets up to `count` spares of that size ready: one for each slot, if the frames' part has room. */
void tp_budget_stock(tp_budget *budget, size_t bytes, int64_t count);

/* ---- Tiles and codecs ---- */

/* Fills in the budgets of a plan for device number `index`. A frame that streams states what its
 * decoders hold whole; other frames share the host's memory among so many `devices`. */
void tp_budget_limit_tiles(tp_budget *budget, const tp_device *device, int index, bool streams,
                           uint64_t held_bytes, int devices, tp_limits *limits);

/* For an encoder that holds an image whole: waits until all such encoders fit a quarter of the
 * memory, or until it is the only one. */
void tp_budget_await_encoder(tp_budget *budget, uint64_t bytes);
void tp_budget_release_encoder(tp_budget *budget, uint64_t bytes);

/* Sets the part for codecs on the device. */
void tp_budget_set_offload(tp_budget *budget, uint64_t bytes);

/* For a device that has run out of memory: from now on its tiles are to take at most `bytes`. With
 * 0 they may take any amount again. */
void tp_budget_cap_tiles(tp_budget *budget, int index, uint64_t bytes);

/* What decoding may take, and encoding likewise. */
static inline uint64_t tp_budget_codec_bytes(const tp_budget *budget)
{
    return budget->memory / 8;
}

/* For one of so many codecs. A strip is large enough to compress well and to outweigh a wake-up,
 * and small enough to stay in a core's cache. A codec holds about eight at the least. */
static inline size_t tp_budget_strip_bytes(const tp_budget *budget, int sharers)
{
    return TP_MIN(512 * TP_KIB, tp_budget_codec_bytes(budget) / (uint64_t)sharers / 16);
}

/* How many decoders, up to `most`, may be open at once; and likewise encoders. Each has its strips
 * and tables, which its thread's allocator keeps afterwards and no frame counts. */
static inline int tp_budget_codecs(const tp_budget *budget, int most)
{
    return (int)TP_CLAMP(tp_budget_codec_bytes(budget) / (2 * TP_MIB), 1, (uint64_t)most);
}

#endif
