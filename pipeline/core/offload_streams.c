#include "pipeline/core/encoding.h"
#include "pipeline/core/offload.h"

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
        return tp_image_bytes(layout) <= room && tp_fits_slot(frame, side, offloading->scan.height)
                   ? layout->height
                   : 0;
    int step = side == TP_DECODING ? offloading->scan.mcu[1] : offloading->packing.block_rows;
    uint64_t most =
        TP_MIN(room / (uint64_t)strips, tp_budget_codec_bytes(&frame->queue->run->budget) / 4);
    int rows = TP_DIV_UP(tp_rows_in(TP_MIN(32 * TP_MIB, most), layout), step) * step;
    while (rows > 0 && (tp_row_bytes(layout) * (size_t)TP_MIN(rows, layout->height) > most ||
                        !tp_fits_slot(frame, side, TP_MIN(rows, layout->height))))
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
    room = TP_MIN(room, TP_LARGEST_CODEC_STRIP);
    int step = side == TP_DECODING ? offloading->scan.height : offloading->packing.block_rows;
    int rows = tp_rows_in(TP_MIN(room, tp_tile_batch_bytes(frame)), layout) / step * step;
    if (side == TP_ENCODING) {
        int across = TP_DIV_UP(layout->width, offloading->packing.block_width);
        int tiles = count_packed_tiles(frame);
        if (tiles == 0)
            return 0;
        rows = TP_MIN(rows, tiles / across * step);
    } else if (!tp_fits_slot(frame, side, step)) {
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
        tp_offload_confirm(frame->offloading->offloader, frame);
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
    if (!tp_tiles_fit(run, frame, limits, 0))
        return true;
    tp_store *store = side == TP_DECODING ? &frame->sources->store : &frame->output;
    if (!tp_store_init(store, layout, rows, (strips - 1) * rows, error))
        return false;
    store->location = TP_ON_DEVICE;
    store->create_strip = create_strip;
    store->device = run->context->devices->device;
    /* Later, the host could no longer take over if the device had no room for them. */
    if (offloading->has_tiles[side] &&
        !tp_store_claim(store, (int)TP_MIN((int64_t)strips * rows, layout->height), NULL)) {
        tp_store_destroy(store);
        return true;
    }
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
