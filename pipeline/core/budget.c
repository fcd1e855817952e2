#include "pipeline/core/budget.h"

#include "base/host.h"

void tp_budget_init(tp_budget *budget, const tp_options *options, uint64_t host_memory)
{
    *budget = (tp_budget){.memory = options->memory ? options->memory : host_memory / 2,
                          .device_memory = options->device_memory,
                          .monitor = TP_MONITOR};
}

/* Under the monitor. */
static uint64_t left_for_tiles(const tp_budget *budget)
{
    return budget->memory - budget->image_bytes - budget->frame_limit;
}

static bool reserve_images(tp_budget *budget, uint64_t bytes, uint64_t to_leave)
{
    tp_lock(&budget->monitor);
    bool fits = bytes + to_leave <= left_for_tiles(budget);
    budget->image_bytes += fits ? bytes : 0;
    tp_unlock(&budget->monitor);
    return fits;
}

bool tp_budget_reserve_images(tp_budget *budget, uint64_t bytes)
{
    return reserve_images(budget, bytes, 1);
}

tp_location tp_budget_place_images(tp_budget *budget, uint64_t bytes)
{
    return reserve_images(budget, bytes, bytes) ? TP_IN_MEMORY : TP_IN_FILE;
}

bool tp_budget_place_on_device(tp_budget *budget, const tp_limits *limits, uint64_t bytes)
{
    bool fits = bytes <= limits->device_bytes / 4 * 3 &&
                (!limits->shares_memory || bytes <= limits->host_bytes / 4 * 3);
    tp_lock(&budget->monitor);
    budget->device_image_bytes += fits ? bytes : 0;
    tp_unlock(&budget->monitor);
    return fits;
}

void tp_budget_release_images(tp_budget *budget, tp_location location, uint64_t bytes)
{
    tp_lock(&budget->monitor);
    if (location != TP_IN_FILE)
        *(location == TP_ON_DEVICE ? &budget->device_image_bytes : &budget->image_bytes) -= bytes;
    tp_unlock(&budget->monitor);
}

void tp_budget_set_frame_share(tp_budget *budget, int divisor)
{
    const uint64_t most = 2048 * TP_MIB; /* two 4K frames, in and out, for each of 20 threads */
    tp_lock(&budget->monitor);
    uint64_t left = budget->memory - budget->image_bytes;
    budget->frame_limit = divisor ? TP_MIN(left / (uint64_t)divisor, most) : 0;
    tp_unlock(&budget->monitor);
}

bool tp_budget_reserve_frame(tp_budget *budget, uint64_t bytes, bool must)
{
    tp_lock(&budget->monitor);
    bool fits = must || bytes == 0 || budget->frame_bytes + bytes <= budget->frame_limit;
    budget->frame_bytes += fits ? bytes : 0;
    tp_unlock(&budget->monitor);
    return fits;
}

void tp_budget_release_frame(tp_budget *budget, uint64_t bytes)
{
    tp_lock(&budget->monitor);
    budget->frame_bytes -= bytes;
    tp_unlock(&budget->monitor);
}

static struct tp_frame_storage *kept_at(tp_budget *budget, tp_location location)
{
    return location == TP_ON_DEVICE ? &budget->on_device : &budget->on_host;
}

/* Under the monitor: unlinks a spare that fits, if there is one. */
static tp_storage *find_spare(struct tp_frame_storage *kept, size_t bytes, tp_location location)
{
    for (tp_storage **link = &kept->spare; *link; link = &(*link)->next) {
        tp_storage *found = *link;
        if (found->location == location && found->bytes >= bytes &&
            found->bytes - bytes <= bytes / 8) {
            *link = found->next;
            found->next = NULL;
            return found;
        }
    }
    return NULL;
}

/* Under the monitor: moves spares to that list until all storage is within `limit`. */
static void evict_spares(struct tp_frame_storage *kept, uint64_t limit, tp_storage **evicted)
{
    while (kept->spare && kept->bytes > limit) {
        tp_storage *spare = kept->spare;
        kept->spare = spare->next;
        kept->bytes -= spare->bytes;
        spare->next = *evicted;
        *evicted = spare;
    }
}

tp_storage *tp_budget_take_storage(tp_budget *budget, size_t bytes, tp_location location,
                                   tp_device *device, tp_error *error)
{
    struct tp_frame_storage *kept = kept_at(budget, location);
    tp_lock(&budget->monitor);
    tp_storage *storage = find_spare(kept, bytes, location), *evicted = NULL;
    kept->bytes += storage ? 0 : bytes;
    evict_spares(kept, location == TP_ON_DEVICE ? budget->offload_bytes / 2 : budget->frame_limit,
                 &evicted);
    kept->peak_bytes = TP_MAX(kept->peak_bytes, kept->bytes);
    tp_unlock(&budget->monitor);
    tp_storage_destroy(&evicted);
    if (storage)
        return storage;
    storage = tp_device_storage(device, location, bytes, error);
    if (!storage) {
        tp_lock(&budget->monitor);
        kept->bytes -= bytes;
        tp_unlock(&budget->monitor);
    }
    /* This thread takes the page faults, so that the engine's do not. */
    for (size_t at = 0; storage && location == TP_IN_MEMORY && at < bytes; at += 4 * TP_KIB)
        storage->memory[at] = 0;
    return storage;
}

void tp_budget_return_storage(tp_budget *budget, tp_storage **storage)
{
    if (!*storage)
        return;
    struct tp_frame_storage *kept = kept_at(budget, (*storage)->location);
    tp_lock(&budget->monitor);
    (*storage)->next = kept->spare;
    kept->spare = *storage;
    tp_unlock(&budget->monitor);
    *storage = NULL;
}

void tp_budget_free_spares(tp_budget *budget)
{
    tp_storage *evicted = NULL;
    tp_lock(&budget->monitor);
    evict_spares(&budget->on_host, 0, &evicted);
    evict_spares(&budget->on_device, 0, &evicted);
    tp_unlock(&budget->monitor);
    tp_storage_destroy(&evicted);
}

void tp_budget_stock(tp_budget *budget, size_t bytes, int64_t count)
{
    tp_storage *stock[TP_MAX_SLOTS] = {0};
    for (int i = 0; i < count && i < TP_MAX_SLOTS && (i + 2U) * bytes <= budget->frame_limit; i++)
        stock[i] = tp_budget_take_storage(budget, bytes, TP_IN_MEMORY, NULL, NULL);
    for (int i = 0; i < TP_MAX_SLOTS; i++)
        tp_budget_return_storage(budget, &stock[i]);
}

void tp_budget_limit_tiles(tp_budget *budget, const tp_device *device, int index, bool streams,
                           uint64_t held_bytes, int devices, tp_limits *limits)
{
    tp_lock(&budget->monitor);
    uint64_t unused = budget->frame_limit - TP_MIN(budget->on_host.bytes, budget->frame_limit);
    uint64_t left = left_for_tiles(budget) + (streams ? unused : 0);
    /* A little fits in the codecs' part. But a decoder may hold an image as large as the limit, and
     * the tiles then keep a quarter. */
    held_bytes -= TP_MIN(held_bytes, tp_budget_codec_bytes(budget) / 2);
    limits->host_bytes =
        streams ? left - TP_MIN(held_bytes, left / 4 * 3) : left / (uint64_t)devices;
    limits->host_limit = budget->memory;
    limits->device_bytes = budget->device_memory ? budget->device_memory : device->info.memory / 2;
    limits->device_bytes -= budget->offload_bytes;
    limits->host_bytes -=
        device->info.shares_memory ? TP_MIN(budget->offload_bytes, limits->host_bytes) : 0;
    limits->image_bytes = budget->device_image_bytes;
    limits->tile_memory = budget->tile_memory[index];
    tp_unlock(&budget->monitor);
}

void tp_budget_await_encoder(tp_budget *budget, uint64_t bytes)
{
    tp_lock(&budget->monitor);
    while (budget->encoder_bytes && budget->encoder_bytes + bytes > budget->memory / 4)
        tp_wait(&budget->monitor);
    budget->encoder_bytes += bytes;
    tp_unlock(&budget->monitor);
}

void tp_budget_release_encoder(tp_budget *budget, uint64_t bytes)
{
    tp_lock(&budget->monitor);
    budget->encoder_bytes -= bytes;
    tp_wake_and_unlock(&budget->monitor);
}

void tp_budget_set_offload(tp_budget *budget, uint64_t bytes)
{
    tp_lock(&budget->monitor);
    budget->offload_bytes = bytes;
    tp_unlock(&budget->monitor);
}

void tp_budget_cap_tiles(tp_budget *budget, int index, uint64_t bytes)
{
    tp_lock(&budget->monitor);
    budget->tile_memory[index] = bytes;
    tp_unlock(&budget->monitor);
}
