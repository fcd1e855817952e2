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

bool tp_tiles_fit(tp_run *run, const tp_frame *frame, tp_limits limits, uint64_t taken)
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
    if (!tp_tiles_fit(run, frame, limits, bytes))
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

void tp_offload_confirm(tp_offloader *offloader, tp_frame *frame)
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
    /* The tiles of two files share no launch, so a folder of small ones is faster on the host. */
    pays &= run->options.offload == TP_OFFLOAD_ALL || !found.has_tiles[TP_DECODING] ||
            tp_image_bytes(tp_layout_at(frame, TP_DECODING)) >= 16 * TP_MIB;
    for (int side = 0; side < TP_CODEC_SIDES; side++)
        found.runs[side] = pays && found.host_seconds[side] > 0;
    if (!pays || !(frame->offloading = tp_alloc(1, sizeof found, NULL)))
        return;
    *frame->offloading = found;
    /* Otherwise the host decodes the frame while the driver starts. */
    if (found.runs[TP_DECODING] || run->options.offload == TP_OFFLOAD_ALL ||
        offloader->devices->has_begun)
        tp_offload_confirm(offloader, frame);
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

bool tp_fits_slot(const tp_frame *frame, tp_codec_side side, int rows)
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
        fits &= tp_image_bytes(layout) < TP_LARGEST_CODEC_STRIP;
        fits &= tp_fits_slot(frame, side,
                             side == TP_DECODING ? offloading->scan.height : layout->height);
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
    tp_offload_confirm(frame->offloading->offloader, frame);
    if (tp_offload_reserve(frame, frame->reserved_bytes) > frame->reserved_bytes &&
        frame->offloading)
        frame->offloading->runs[TP_ENCODING] = false;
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
