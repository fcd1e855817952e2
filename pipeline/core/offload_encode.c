#include "pipeline/core/encoding.h"
#include "pipeline/core/offload.h"

#include <stdlib.h>
#include <string.h>

/* A strip of a frame's output store, or some tiles of one. */
typedef struct part {
    tp_frame *frame;
    tp_rect rect;
    int number;
    bool is_lent;  /* its bytes stay in the slot until they are in the file */
    size_t offset; /* of its first row, in the buffer that the packer reads */
    tp_pack_block *blocks;
    int block_count;
    tp_packed_strip *packed;
} part;

const tp_packer *tp_packer_for(const tp_frame *frame)
{
    return frame->offloading->packing.kind == TP_PACK_JPEG ? &tp_jpeg_packer : &tp_deflate_packer;
}

static int count_blocks(const tp_packing *packing, tp_rect rect)
{
    return (int)tp_block_count(rect, packing->block_width, packing->block_rows);
}

/* With the row above them, and ending on a cache line. */
static size_t staged_bytes(const tp_packing *packing, int rows)
{
    return TP_DIV_UP(tp_row_bytes(&packing->layout) * (size_t)(rows + 1) + TP_CODEC_SLACK, 128) *
               128 +
           128;
}

void tp_add_packing_needs(const tp_frame *frame, int width, int rows,
                          size_t bytes[TP_CODEC_BUFFERS])
{
    const tp_packing *packing = &frame->offloading->packing;
    tp_rect rect = {0, 0, width, rows};
    for (int i = 0; i < count_blocks(packing, rect); i++)
        tp_packer_for(frame)->add_needs(
            packing, tp_block_rect(rect, packing->block_width, packing->block_rows, i), bytes);
    bytes[TP_PACK_PIXELS] += staged_bytes(packing, rows);
}

static bool looks_above(const part *p)
{
    return p->frame->offloading->packing.kind == TP_PACK_PNG && p->rect.y > 0;
}

static void list_blocks(part *p, tp_pack_block *blocks)
{
    const tp_packing *packing = &p->frame->offloading->packing;
    p->blocks = blocks;
    for (int i = 0; i < p->block_count; i++) {
        tp_rect rect = tp_block_rect(p->rect, packing->block_width, packing->block_rows, i);
        blocks[i] = (tp_pack_block){
            packing, rect,
            .offset = p->offset + tp_pixel_bytes(&packing->layout) * (size_t)rect.x +
                      p->frame->output.stride * (size_t)(rect.y - p->rect.y)};
    }
}

static bool stage(tp_codec_slot *slot, const part *p, tp_error *error)
{
    const tp_store *store = &p->frame->output;
    cl_mem to = slot->buffers[TP_PACK_PIXELS];
    tp_device_rows own = tp_store_device_rows(store, p->rect.y);
    tp_device_rows above = looks_above(p) ? tp_store_device_rows(store, p->rect.y - 1) : own;
    return (!looks_above(p) || tp_codec_copy(slot, to, p->offset - store->stride, above.buffer,
                                             above.offset, store->stride, error)) &&
           tp_codec_copy(slot, to, p->offset, own.buffer, own.offset,
                         store->stride * (size_t)p->rect.height, error);
}

/* A launch reads one buffer, so several strips are copied together first. Without room on the
 * device, every block is left to the host. */
static bool pack(tp_codec_slot *slot, part *parts, int count, tp_pack_block *blocks,
                 tp_error *error)
{
    const tp_packer *packer = tp_packer_for(parts->frame);
    bool is_staged = count > 1 || looks_above(parts);
    size_t needs[TP_CODEC_BUFFERS] = {0};
    int block_count = 0;
    for (part *p = parts; p < parts + count; p++) {
        size_t row = TP_DIV_UP(p->frame->output.stride, 128) * 128;
        p->offset = is_staged ? needs[TP_PACK_PIXELS] + row : 0;
        list_blocks(p, blocks + block_count);
        block_count += p->block_count;
        tp_add_packing_needs(p->frame, p->rect.width, p->rect.height, needs);
    }
    needs[TP_PACK_PIXELS] = is_staged ? needs[TP_PACK_PIXELS] : 0;
    bool ok = tp_codec_load(slot, packer->program, error) && tp_codec_reserve(slot, needs, error);
    for (int i = 0; ok && is_staged && i < count; i++)
        ok = stage(slot, &parts[i], error);
    cl_mem pixels = is_staged ? slot->buffers[TP_PACK_PIXELS]
                              : tp_store_device_rows(&parts->frame->output, parts->rect.y).buffer;
    if (ok ? packer->pack(slot, pixels, blocks, block_count, error)
           : tp_codec_wait(slot, false, error))
        return true;
    for (int i = 0; i < block_count; i++)
        blocks[i].packed = (tp_packed){0};
    return slot->is_unable;
}

/* Enqueues reading the rows from `top` to before `end`, which lie in one strip of the store. */
static bool read_rows(tp_codec_slot *slot, const part *p, int top, int end, tp_error *error)
{
    size_t stride = p->frame->output.stride;
    tp_device_rows from = tp_store_device_rows(&p->frame->output, top);
    return tp_codec_read(slot, p->packed->pixels + stride * (size_t)(top + 1 - p->rect.y),
                         from.buffer, from.offset, stride * (size_t)(end - top), error);
}

/* Enqueues reading the pixels of the blocks that are left to the host. */
static bool read_left_blocks(tp_codec_slot *slot, part *p, tp_error *error)
{
    bool has_rows_above = p->frame->offloading->packing.kind == TP_PACK_PNG;
    int read_to = 0;
    for (const tp_pack_block *block = p->blocks; block < p->blocks + p->block_count; block++) {
        int top = block->rect.y, end = top + block->rect.height;
        if (block->packed.bytes || end <= read_to)
            continue;
        if (!p->packed->pixels)
            p->packed->pixels =
                tp_alloc((size_t)p->rect.height + 1, p->frame->output.stride, error);
        if (!p->packed->pixels ||
            (has_rows_above && top > read_to && !read_rows(slot, p, top - 1, top, error)) ||
            !read_rows(slot, p, top, end, error))
            return false;
        read_to = end;
    }
    return true;
}

/* Moves the blocks' bytes out of the slot unless they are lent, and finds the share that has any.
 */
static bool keep_bytes(part *p, double *share, tp_error *error)
{
    const tp_packing *packing = &p->frame->offloading->packing;
    size_t size = 0;
    int packed = 0;
    for (int i = 0; i < p->block_count; i++) {
        if (p->blocks[i].packed.bytes)
            size += p->blocks[i].packed.size + tp_halved_bytes(packing, p->blocks[i].rect);
        packed += p->blocks[i].packed.bytes != NULL;
    }
    *share = (double)packed / p->block_count;
    if (packed > 0)
        p->frame->encoding->has_packed_blocks = true;
    tp_packed_strip *strip = p->packed =
        tp_alloc(1, sizeof *strip + (size_t)p->block_count * sizeof *strip->blocks, error);
    if (!strip)
        return false;
    strip->first = count_blocks(packing, (tp_rect){0, 0, packing->layout.width, p->rect.y}) +
                   p->rect.x / packing->block_width;
    for (int i = 0; i < p->block_count; i++)
        strip->blocks[i] = p->blocks[i].packed;
    if (p->is_lent)
        return true;
    if (!(strip->bytes = tp_budget_take_storage(
              &p->frame->queue->run->budget, tp_size_class(size + 1), TP_IN_MEMORY, NULL, error)))
        return false;
    uint8_t *to = strip->bytes->memory;
    for (int i = 0; i < p->block_count; i++) {
        tp_packed *block = &strip->blocks[i];
        if (block->bytes) {
            block->bytes = memcpy(to, block->bytes, block->size);
            to += block->size;
        }
        if (block->halved) {
            size_t bytes = tp_halved_bytes(packing, p->blocks[i].rect);
            block->halved = memcpy(to, block->halved, bytes);
            to += bytes;
        }
    }
    return true;
}

/* Gives each frame's encoding its strip, or fails them all. Returns the host's time that it saved.
 */
static double pack_parts(tp_codec_slot *slot, part *parts, int count)
{
    size_t block_count = 0;
    for (part *p = parts; p < parts + count; p++)
        block_count +=
            (size_t)(p->block_count = count_blocks(&p->frame->offloading->packing, p->rect));
    tp_error error;
    tp_pack_block *blocks = tp_alloc(block_count, sizeof *blocks, &error);
    bool ok = blocks && pack(slot, parts, count, blocks, &error);
    double saved = 0, share = 0;
    for (part *p = parts; ok && p < parts + count; p++) {
        ok = keep_bytes(p, &share, &error) && read_left_blocks(slot, p, &error);
        saved += share * p->frame->offloading->host_seconds[TP_ENCODING];
    }
    ok = tp_codec_wait(slot, ok, &error);
    free(blocks);
    for (part *p = parts; p < parts + count; p++) {
        if (!ok) {
            tp_fail_offloaded(p->frame, slot, error);
            tp_packed_strip_destroy(p->packed, &p->frame->queue->run->budget);
            tp_encoding_stop(p->frame->encoding);
        } else {
            tp_encoding_add_strip(p->frame->encoding, p->number, p->packed);
        }
    }
    return saved;
}

double tp_pack_batch(tp_codec_slot *slot, tp_frame *first)
{
    int count = 0;
    for (tp_frame *frame = first; frame; frame = frame->offloading->next)
        count++;
    tp_error error;
    part *parts = tp_alloc((size_t)count, sizeof *parts, &error), *next = parts;
    for (tp_frame *frame = first; frame; frame = frame->offloading->next) {
        if (parts)
            *next++ = (part){frame, .rect = tp_store_rect(&frame->output)};
        else
            tp_first_error_set(&frame->error, &error);
    }
    double saved = parts ? pack_parts(slot, parts, count) : 0;
    free(parts);
    for (tp_frame *frame = first; frame; frame = frame->offloading->next)
        tp_budget_return_storage(&frame->queue->run->budget, &frame->output_storage);
    return saved;
}

/* With several threads, a slot can wait for its bytes to be appended while the others pack. */
void tp_offload_pack_strips(void *shared, int thread)
{
    tp_frame *frame = shared;
    tp_offloading *offloading = frame->offloading;
    tp_encoding *encoding = frame->encoding;
    tp_store *store = &frame->output;
    tp_codec_slot *slot = &offloading->offloader->sides[TP_ENCODING].slots[thread];
    tp_rect whole = tp_store_rect(store);
    int across = TP_DIV_UP(whole.width, encoding->strip_width);
    int64_t count = tp_block_count(whole, encoding->strip_width, store->strip_rows);
    for (int number; (number = offloading->taken[TP_ENCODING]++) < count;) {
        part p = {frame, tp_block_rect(whole, encoding->strip_width, store->strip_rows, number),
                  number, .is_lent = offloading->threads[TP_ENCODING] > 1};
        tp_error error;
        if (!tp_store_await(store, p.rect.y + p.rect.height, &error)) {
            tp_first_error_set(&frame->error, &error);
            tp_encoding_stop(encoding);
        }
        if (!tp_encoding_await_appended(encoding, number + 1 - encoding->most_strips))
            return;
        slot->item = number;
        pack_parts(slot, &p, 1);
        int packed = encoding->strips_packed;
        /* In PNG, the next strip looks at the row above it. */
        tp_store_release(store, packed / across * store->strip_rows -
                                    (offloading->packing.kind == TP_PACK_PNG));
        if (p.is_lent && !tp_encoding_await_appended(encoding, number + 1))
            return;
    }
}
