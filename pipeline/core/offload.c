#include "pipeline/core/offload.h"

#include "formats/jpeg/jpeg_scan.h"
#include "formats/tiff/tiff_jpeg_tiles.h"
#include "pipeline/core/decoding.h"
#include "pipeline/core/encoding.h"

#include <stdlib.h>
#include <sys/resource.h>

tp_store tp_offloaded_part(const tp_frame *frame, tp_codec_side side)
{
    return side == TP_DECODING ? tp_decoded_part(frame, 0)
                               : (tp_store){.layout = *tp_layout_at(frame, side)};
}

bool tp_take_device_store(tp_frame *frame, tp_codec_side side)
{
    tp_run *run = frame->queue->run;
    tp_store part = tp_offloaded_part(frame, side);
    tp_store *store = side == TP_DECODING ? &frame->sources->store : &frame->output;
    tp_storage **storage = side == TP_DECODING ? &frame->input_storage : &frame->output_storage;
    *storage = tp_budget_take_storage(&run->budget,
                                      tp_size_class(tp_image_bytes(&part.layout) + TP_CODEC_SLACK),
                                      TP_ON_DEVICE, run->context->devices->device, NULL);
    if (!*storage)
        return false;
    *store = tp_store_in(*storage, 0, &part.layout);
    store->x = part.x;
    store->y = part.y;
    return true;
}

void tp_fail_offloaded(tp_frame *frame, const tp_codec_slot *slot, tp_error error)
{
    tp_error_prefix(&error, "%s", slot->device->info.name);
    if (tp_first_error_set(&frame->error, &error))
        frame->ends_run = true;
    tp_frame_stop(frame);
}

/* ---- Which frames ---- */

/* Kernels count a store's bytes in 32 bits. */
static const uint64_t largest_strip = 2047 * TP_MIB;

/* Whether the frame's tiles fit in what is left of the budgets without `taken` bytes. A chain that
 * keeps whole images there must leave room for larger frames. */
static bool tiles_fit(tp_run *run, const tp_frame *frame, tp_limits limits, uint64_t taken)
{
    const tp_graph *graph = &frame->compiled->graph;
    limits.device_bytes -= taken;
    limits.host_bytes -= limits.shares_memory ? TP_MIN(taken, limits.host_bytes) : 0;
    if (run->frames != 1 && (tp_graph_reads_anywhere(graph) || tp_chain_remembers(graph->chain)))
        limits.device_bytes /= 2;
    tp_plan plan;
    tp_error error;
    bool fits = tp_plan_make(&plan, graph, &limits, &error);
    tp_plan_free(&plan);
    return fits;
}

/* Half of the descriptors that the driver and the host's workers leave. */
static int count_spare_files(const tp_run *run)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    int spare = (int)TP_MIN(files.rlim_cur, (rlim_t)INT16_MAX) - 48 - 4 * run->options.threads;
    return TP_MAX(spare / 2, 1);
}

static bool open_slots(tp_offloader *offloader, const tp_queues *queues, const tp_frame *frame)
{
    const uint64_t most_bytes = 8192 * TP_MIB, for_all_slots = 1024 * TP_MIB;
    tp_run *run = offloader->run;
    tp_device *device = run->context->devices->device;
    bool is_faster = device->info.type == TP_DEVICE_GPU && device->variant == TP_VARIANT_GPU;
    if (tp_run_device_count(run) > 1 || (run->options.offload == TP_OFFLOAD_AUTO && !is_faster))
        return false;
    tp_limits limits = tp_run_limits(run, 0, NULL);
    uint64_t bytes = TP_MIN(limits.device_bytes / 2, most_bytes);
    bytes = limits.shares_memory ? TP_MIN(bytes, limits.host_bytes / 2) : bytes;
    if (!tiles_fit(run, frame, limits, bytes))
        return false;
    tp_budget_set_offload(&run->budget, offloader->device_bytes = bytes);
    offloader->most_inputs = count_spare_files(run);
    offloader->slot_count = bytes >= for_all_slots ? TP_MOST_CODEC_SLOTS : 1;
    for (struct tp_codec_backlog *side = offloader->sides; side < offloader->sides + TP_CODEC_SIDES;
         side++) {
        side->offloader = offloader;
        side->has_work = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
        for (int i = 0; i < offloader->slot_count; i++)
            side->slots[i] = (tp_codec_slot){
                .device = device,
                .limit = bytes / 2 / TP_CODEC_SIDES / (uint64_t)offloader->slot_count,
                .pins = !limits.shares_memory && run->options.transfer != TP_TRANSFER_PAGEABLE,
                .queues = *queues,
                .observer = &run->observer,
            };
    }
    return true;
}

/* Waits for the device. The first frame to come decides for the job. */
static void confirm(tp_offloader *offloader, tp_frame *frame)
{
    const tp_queues *queues = tp_device_workers_await(offloader->devices);
    tp_lock(&offloader->monitor);
    if (offloader->state == TP_OFFLOADER_UNTRIED)
        offloader->state = queues && open_slots(offloader, queues, frame) ? TP_OFFLOADER_OPEN
                                                                          : TP_OFFLOADER_DECLINED;
    bool is_open = offloader->state == TP_OFFLOADER_OPEN;
    tp_unlock(&offloader->monitor);
    frame->offloading->is_confirmed = is_open;
    if (!is_open) {
        free(frame->offloading);
        frame->offloading = NULL;
    }
}

/* The costs are those of the host's codecs on a core of about 3 GHz. */
static double find_decoder(const tp_frame *frame, tp_offloading *found)
{
    const tp_decoder *decoder = frame->sources->decoder;
    tp_store part = tp_decoded_part(frame, 0);
    double bytes = (double)tp_image_bytes(&part.layout);
    if (decoder->metadata.picked.count)
        return 0;
    found->has_tiles[TP_DECODING] =
        tp_tiff_describe_jpeg_tiles(decoder, tp_store_rect(&part), &found->scan);
    if (found->has_tiles[TP_DECODING])
        return 1.5e-9 * bytes;
    return tp_jpeg_describe_scan(decoder, &found->scan)
               ? 5e-9 * (double)found->scan.most_bytes + 0.3e-9 * bytes
               : 0;
}

static void find_codecs(tp_run *run, tp_frame *frame, tp_offloading *found)
{
    found->host_seconds[TP_DECODING] = find_decoder(frame, found);
    tp_encoding *encoding = frame->encoding;
    if (!encoding || !encoding->container->format->describe_packing)
        return;
    tp_encoding_prepare(run, frame);
    if (encoding->encoder.format->describe_packing(&encoding->encoder, &encoding->metadata,
                                                   &found->packing))
        found->host_seconds[TP_ENCODING] =
            2e-9 * (double)tp_image_bytes(tp_layout_at(frame, TP_ENCODING));
    found->has_tiles[TP_ENCODING] = found->packing.kind == TP_PACK_JPEG && found->packing.pads;
}

void tp_offload_choose(tp_offloader *offloader, tp_frame *frame, int64_t frames)
{
    const double frames_of_a_stream = 100;
    const double start_seconds = 0.05; /* to fetch a codec's program and to allocate for it */
    tp_run *run = offloader->run;
    if (run->options.offload == TP_OFFLOAD_NONE || offloader->state == TP_OFFLOADER_DECLINED)
        return;
    tp_offloading found = {.offloader = offloader};
    find_codecs(run, frame, &found);
    double each_core = (frames ? (double)frames : frames_of_a_stream) / run->options.threads;
    bool is_free = run->options.offload == TP_OFFLOAD_ALL || offloader->state == TP_OFFLOADER_OPEN;
    double least = is_free ? 0 : start_seconds;
    bool pays = each_core * (found.host_seconds[0] + found.host_seconds[1]) > least;
    for (int side = 0; side < TP_CODEC_SIDES; side++)
        found.runs[side] = pays && found.host_seconds[side] > 0;
    if (!pays || !(frame->offloading = tp_alloc(1, sizeof found, NULL)))
        return;
    *frame->offloading = found;
    /* Otherwise the host decodes the frame while the driver starts. */
    if (found.runs[TP_DECODING] || run->options.offload == TP_OFFLOAD_ALL ||
        offloader->devices->has_begun)
        confirm(offloader, frame);
}

bool tp_offload_is_pending(const tp_frame *frame)
{
    const tp_offloading *offloading = frame->offloading;
    return offloading && !offloading->is_confirmed && !offloading->offloader->devices->has_begun;
}

uint64_t tp_add_codec_needs(const tp_frame *frame, tp_codec_side side, int rows,
                            size_t bytes[TP_CODEC_BUFFERS])
{
    if (side == TP_DECODING)
        tp_add_decoding_needs(frame, rows, bytes);
    else
        tp_add_packing_needs(frame, tp_layout_at(frame, side)->width, rows, bytes);
    return tp_codec_total(frame->offloading->offloader->sides[side].slots, bytes);
}

static bool fits_slot(const tp_frame *frame, tp_codec_side side, int rows)
{
    size_t bytes[TP_CODEC_BUFFERS] = {0};
    return tp_add_codec_needs(frame, side, rows, bytes) <=
           frame->offloading->offloader->sides[side].slots->limit;
}

/* Frames are admitted by their share of the host's memory, so this asks for the share that the
 * frame takes of the device's, if that is larger. */
uint64_t tp_offload_reserve(tp_frame *frame, uint64_t bytes)
{
    const tp_run *run = frame->queue->run;
    tp_offloading *offloading = frame->offloading;
    uint64_t limit = run->budget.frame_limit, stores = 0;
    if (!offloading || !offloading->is_confirmed || 2 * bytes > limit)
        return bytes;
    bool fits = true;
    for (tp_codec_side side = 0; side < TP_CODEC_SIDES; side++) {
        if (!offloading->runs[side])
            continue;
        tp_store part = tp_offloaded_part(frame, side);
        const tp_layout *layout = &part.layout;
        fits &= tp_image_bytes(layout) < largest_strip;
        fits &=
            fits_slot(frame, side, side == TP_DECODING ? offloading->scan.height : layout->height);
        stores += tp_size_class(tp_image_bytes(layout) + TP_CODEC_SLACK) * 9 / 8;
    }
    double share = 2 * (double)stores / (double)offloading->offloader->device_bytes;
    if (fits && share <= 0.5)
        return TP_MAX(bytes, (uint64_t)(share * (double)limit));
    if (run->options.offload == TP_OFFLOAD_ALL)
        return limit + 1; /* so it streams, which is slower than many frames at once on the host */
    free(offloading);
    frame->offloading = NULL;
    return bytes;
}

/* It is too late to reserve more, so the frame stays offloaded only if it need not. */
void tp_offload_confirm_late(tp_frame *frame)
{
    if (!frame->offloading || frame->offloading->is_confirmed)
        return;
    confirm(frame->offloading->offloader, frame);
    if (tp_offload_reserve(frame, frame->reserved_bytes) > frame->reserved_bytes &&
        frame->offloading)
        frame->offloading->runs[TP_ENCODING] = false;
}

/* ---- Frames that stream ---- */

static tp_storage *create_strip(void *device, size_t bytes, tp_error *error)
{
    return tp_device_storage(device, TP_ON_DEVICE, bytes + TP_CODEC_SLACK, error);
}

/* 0 if even the least strip is too large. An image that is turned upright or revisited is one
 * strip. */
static int choose_strip_rows(const tp_frame *frame, tp_codec_side side, int strips)
{
    const tp_offloading *offloading = frame->offloading;
    const tp_layout *layout = tp_layout_at(frame, side);
    uint64_t room = offloading->offloader->device_bytes / 2 / TP_CODEC_SIDES;
    if (side == TP_DECODING &&
        (frame->sources->decoder->orientation > 1 || frame->compiled->graph.nodes->is_revisited))
        return tp_image_bytes(layout) <= room && fits_slot(frame, side, offloading->scan.height)
                   ? layout->height
                   : 0;
    int step = side == TP_DECODING ? offloading->scan.mcu[1] : offloading->packing.block_rows;
    uint64_t most =
        TP_MIN(room / (uint64_t)strips, tp_budget_codec_bytes(&frame->queue->run->budget) / 4);
    int rows = TP_DIV_UP(tp_rows_in(TP_MIN(32 * TP_MIB, most), layout), step) * step;
    while (rows > 0 && (tp_row_bytes(layout) * (size_t)TP_MIN(rows, layout->height) > most ||
                        !fits_slot(frame, side, TP_MIN(rows, layout->height))))
        rows = rows * 3 / 4 / step * step;
    return TP_MIN(rows, layout->height);
}

uint64_t tp_tile_batch_bytes(const tp_frame *frame)
{
    return TP_MIN(32 * TP_MIB, tp_budget_codec_bytes(&frame->queue->run->budget) / 8);
}

/* How many tiles of the output a slot packs at once, or 0 if it has no room for one. */
static int count_packed_tiles(const tp_frame *frame)
{
    const tp_packing *packing = &frame->offloading->packing;
    const tp_codec_slot *slot = frame->offloading->offloader->sides[TP_ENCODING].slots;
    tp_rect tile = {0, 0, packing->block_width, packing->block_rows};
    uint64_t most =
        tp_tile_batch_bytes(frame) / tp_pixel_bytes(&packing->layout) / tp_rect_pixels(tile);
    size_t needs[TP_CODEC_BUFFERS] = {0};
    int count = 0;
    for (; count < (int)TP_MAX(most, 1); count++) {
        tp_jpeg_packer.add_needs(packing, tile, needs);
        if (tp_codec_total(slot, needs) > slot->limit)
            break;
    }
    return count;
}

/* As many rows of tiles as make a batch, and one at the least; or 0 if the device has no room for
 * that. A source that is revisited is one strip. */
static int choose_tile_rows(const tp_frame *frame, tp_codec_side side, const tp_layout *layout,
                            int strips)
{
    const tp_offloading *offloading = frame->offloading;
    const tp_codec_slot *slot = offloading->offloader->sides[side].slots;
    bool is_whole = side == TP_DECODING && frame->compiled->graph.nodes->is_revisited;
    uint64_t room = offloading->offloader->device_bytes / 2 / TP_CODEC_SIDES;
    room = TP_MIN(is_whole ? room : room / (uint64_t)strips,
                  slot->device->largest_buffer - TP_CODEC_SLACK);
    room = TP_MIN(room, largest_strip);
    int step = side == TP_DECODING ? offloading->scan.height : offloading->packing.block_rows;
    int rows = tp_rows_in(TP_MIN(room, tp_tile_batch_bytes(frame)), layout) / step * step;
    if (side == TP_ENCODING) {
        int across = TP_DIV_UP(layout->width, offloading->packing.block_width);
        int tiles = count_packed_tiles(frame);
        if (tiles == 0)
            return 0;
        rows = TP_MIN(rows, tiles / across * step);
    } else if (!fits_slot(frame, side, step)) {
        return 0;
    }
    rows = is_whole ? layout->height : TP_MIN(TP_MAX(rows, step), layout->height);
    return tp_row_bytes(layout) * (size_t)rows <= room ? rows : 0;
}

static int count_threads(const tp_frame *frame, tp_codec_side side)
{
    const tp_offloading *offloading = frame->offloading;
    int most =
        side == TP_DECODING ? frame->sources->decoder->threads : frame->queue->run->options.threads;
    return offloading->has_tiles[side] ? TP_MIN(offloading->offloader->slot_count, most) : 1;
}

bool tp_offload_stream(tp_frame *frame, tp_codec_side side, bool *is_offloaded, tp_error *error)
{
    tp_run *run = frame->queue->run;
    *is_offloaded = false;
    if (frame->offloading && frame->offloading->runs[side])
        confirm(frame->offloading->offloader, frame);
    tp_offloading *offloading = frame->offloading;
    if (!offloading || !offloading->runs[side])
        return true;
    /* Those that the codec has, one beside them, and one that a tile reaches into. */
    offloading->threads[side] = count_threads(frame, side);
    int strips = offloading->threads[side] + 2;
    tp_store part = tp_offloaded_part(frame, side);
    const tp_layout *layout = &part.layout;
    /* The engine widens the store for its tiles, which makes one more strip however low they are.
     */
    int rows = offloading->has_tiles[side] ? choose_tile_rows(frame, side, layout, strips + 1)
                                           : choose_strip_rows(frame, side, strips);
    if (rows == 0)
        return true;
    tp_limits limits = tp_run_limits(run, 0, frame);
    limits.streams_on_device[side] = true;
    limits.streams_on_device[TP_ENCODING] |= offloading->runs[TP_ENCODING];
    if (!tiles_fit(run, frame, limits, 0))
        return true;
    tp_store *store = side == TP_DECODING ? &frame->sources->store : &frame->output;
    if (!tp_store_init(store, layout, rows, (strips - 1) * rows, error))
        return false;
    store->location = TP_ON_DEVICE;
    store->create_strip = create_strip;
    store->device = run->context->devices->device;
    if (side == TP_ENCODING) {
        int64_t width = offloading->has_tiles[side]
                            ? (int64_t)count_packed_tiles(frame) * offloading->packing.block_width
                            : layout->width;
        frame->encoding->strip_rows = rows;
        frame->encoding->strip_width = (int)TP_MIN(width, layout->width);
        frame->encoding->most_strips = TP_MAX(offloading->threads[side], 2);
    }
    offloading->offloader->strip_bytes[side] =
        tp_row_bytes(layout) * (size_t)TP_MIN((int64_t)strips * rows, layout->height);
    return *is_offloaded = true;
}

bool tp_offload_start(tp_frame *frame, tp_codec_side side, tp_thread_group *threads,
                      tp_error *error)
{
    const tp_offloading *offloading = frame->offloading;
    tp_thread_work *work = side == TP_ENCODING           ? tp_offload_pack_strips
                           : offloading->has_tiles[side] ? tp_offload_decode_tiles
                                                         : tp_offload_decode_strips;
    return tp_thread_group_start(threads, &frame->queue->run->context->threads,
                                 offloading->threads[side], work, frame, error);
}

/* ---- The end ---- */

void tp_offloader_close(tp_offloader *offloader)
{
    if (offloader->state != TP_OFFLOADER_OPEN)
        return;
    tp_run *run = offloader->run;
    tp_lock(&offloader->monitor);
    offloader->is_closing = true;
    for (int side = 0; side < TP_CODEC_SIDES; side++)
        pthread_cond_broadcast(&offloader->sides[side].has_work);
    tp_unlock(&offloader->monitor);
    uint64_t bytes = TP_MAX(run->budget.on_device.peak_bytes,
                            offloader->strip_bytes[0] + offloader->strip_bytes[1]);
    for (int side = 0; side < TP_CODEC_SIDES; side++) {
        tp_thread_group_join(&offloader->sides[side].threads);
        for (int i = 0; i < offloader->slot_count; i++) {
            tp_codec_slot *slot = &offloader->sides[side].slots[i];
            tp_add_commands(&run->stats, &slot->counts);
            bytes += slot->counts.peak_device_bytes;
            tp_codec_slot_empty(slot);
        }
    }
    run->peak_offload_bytes = TP_MAX(run->peak_offload_bytes, bytes);
    tp_budget_set_offload(&run->budget, 0);
}
