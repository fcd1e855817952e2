#include "tiling/codecs/jpeg_decode.h"

#include <string.h>

/* As in kernels/codecs/jpeg_decode.cl. */
enum {
    SPANS = 128,
    GROUP_BYTES = SPANS * 128,
    BLOCKS = 128,
    GROUP_PIXELS = 4 * 512,
    QUICK_BITS = 9,
    TOP_CODES = 1024,
    SPAN_RECORD_BYTES = 32,
    GROUP_RECORD_BYTES = 48
};

enum {
    SYNCHRONISE,
    PLACE_GROUPS,
    WRITE_COEFFICIENTS,
    INVERSE_DCT,
    MAKE_PIXELS
};

const tp_codec_program tp_jpeg_decoding_program = {
    "jpeg_decode", SPANS,
    .kernels = {"synchronise", "place_groups", "write_coefficients", "inverse_dct", "make_pixels"}};

/* The slot's buffers. */
enum {
    DATA, /* the descriptions of all pieces, and then each one's tables, restarts and bytes */
    SPAN_RECORDS,
    GROUP_RECORDS,
    OUTCOMES,
    COEFFICIENTS, /* block by block, in the scan's order */
    PLANES,
    PIXELS /* of several pieces, from where they are copied */
};

typedef struct component {
    uint32_t blocks_x, blocks_y, first_block; /* in an MCU */
    uint32_t plane;                           /* its offset in PLANES */
    uint32_t ratio_x, ratio_y;                /* pixels for each sample */
    uint32_t width, height;                   /* in samples, of the whole image */
    uint32_t steps[TP_BLOCK_SAMPLES];
} component;

typedef struct description {
    uint32_t huffman_group, dct_group, colour_group;      /* its first in each launch */
    uint32_t data, bits, restarts, restart_count, tables; /* offsets count words of DATA */
    uint32_t first_bit, first_dc[3];
    /* Blocks count from the scan's start. The next strip starts at the mark, and the first of the
     * restarts comes at `restart_block`. */
    uint32_t first_block, mark_block, end_block, restart_block, interval_blocks;
    uint32_t mcu_blocks;
    uint32_t block_components, block_dc_tables, block_ac_tables; /* bits for each block of an MCU */
    uint32_t coefficients;                                       /* its first block there */
    uint32_t mcus_across, first_mcu_row, mcu_rows;
    uint32_t width, height, orientation, component_count, is_ycbcr;
    uint32_t pixels, pixel_count, pixels_across, top; /* of the upright strip */
    uint32_t stride, kept_width;                      /* of a tile, as in its place; else 0 */
    component components[3];
} description;

typedef struct code_tables {
    /* By the first QUICK_BITS, and then by 16 bits for the highest TOP_CODES values. */
    uint16_t lookups[TP_SCAN_TABLES][(1 << QUICK_BITS) + TOP_CODES];
    struct {
        /* For each length: the 16 bits at which its codes end, and what makes one an index. */
        uint32_t limits[16], offsets[16];
        uint16_t steps[256];
    } codes[TP_SCAN_TABLES];
} code_tables;

typedef struct outcome {
    uint32_t is_unsettled; /* its groups of spans do not join up yet */
    uint32_t is_unusual;
    uint32_t end_bit; /* after `end_block`; 0 if the data ends before that */
    uint32_t mark_bit, mark_dc[3], unused;
} outcome;

/* A symbol is a run of zeros and the size of a value. Without a value it ends the block, unless it
 * is a run of 16 or a DC difference of 0. */
static uint16_t step_of(int table, uint32_t length, uint32_t symbol)
{
    uint32_t run = symbol >> 4, size = symbol & 15;
    bool goes_on = size || run == 15 || table < TP_SCAN_TABLES / 2;
    return (uint16_t)((goes_on ? run + 1 : TP_BLOCK_SAMPLES) << 9 | size << 5 | (length + size));
}

static void make_table(const tp_huffman_spec *spec, int table, code_tables *made)
{
    const uint32_t top = 65536 - TOP_CODES, shift = 16 - QUICK_BITS;
    uint16_t *quick = made->lookups[table], *highest = quick + (1 << QUICK_BITS);
    uint32_t bits = 0, index = 0;
    for (uint32_t length = 1; length <= 16; length++) {
        made->codes[table].offsets[length - 1] = index - (bits >> (16 - length));
        for (int i = 0; i < spec->counts[length - 1]; i++) {
            uint16_t found = step_of(table, length, spec->symbols[index]);
            made->codes[table].steps[index++] = found;
            uint32_t end = bits + (1U << (16 - length));
            for (uint32_t at = bits >> shift; length <= QUICK_BITS && at < end >> shift; at++)
                quick[at] = found;
            for (uint32_t at = TP_MAX(bits, top); at < end; at++)
                highest[at - top] = found;
            bits = end;
        }
        made->codes[table].limits[length - 1] = bits;
    }
}

/* Upsampling downwards looks at the rows of MCUs above and below a strip. */
static int context_rows(const tp_jpeg_scan *scan)
{
    for (int c = 0; c < scan->component_count; c++) {
        if (scan->mcu[1] == 2 * TP_BLOCK_SIDE * scan->components[c].blocks[1])
            return 1;
    }
    return 0;
}

static size_t in_lines(size_t bytes)
{
    return TP_DIV_UP(bytes, 128) * 128;
}

static size_t pixel_bytes(const tp_jpeg_scan *scan, int rows)
{
    return (size_t)scan->width * (size_t)rows * (size_t)scan->component_count;
}

static size_t count_blocks(const tp_jpeg_scan *scan, int mcu_rows)
{
    return (size_t)mcu_rows * (size_t)tp_mcus_along(scan, 0) * (size_t)tp_mcu_blocks(scan);
}

void tp_jpeg_add_needs(const tp_jpeg_scan *scan, int rows, size_t data_bytes, bool shares,
                       size_t bytes[TP_CODEC_BUFFERS])
{
    int mcu_rows = TP_DIV_UP(rows, scan->mcu[1]) + 2 * context_rows(scan);
    size_t blocks = count_blocks(scan, TP_MIN(mcu_rows, tp_mcus_along(scan, 1)));
    size_t groups = data_bytes / GROUP_BYTES + 1;
    size_t restarts = scan->restart_interval ? blocks / (size_t)scan->restart_interval + 2 : 0;
    bytes[DATA] +=
        sizeof(description) + sizeof(code_tables) + in_lines(4 * restarts) + in_lines(data_bytes);
    bytes[SPAN_RECORDS] += groups * SPANS * SPAN_RECORD_BYTES;
    bytes[GROUP_RECORDS] += groups * GROUP_RECORD_BYTES;
    bytes[OUTCOMES] += sizeof(outcome);
    bytes[COEFFICIENTS] += blocks * TP_BLOCK_SAMPLES * sizeof(int16_t);
    bytes[PLANES] += blocks * TP_BLOCK_SAMPLES;
    bytes[PIXELS] += shares ? in_lines(pixel_bytes(scan, rows) + 9) : 0;
}

/* What the pieces so far take of the buffers and the launches. */
typedef struct batch {
    tp_codec_slot *slot;
    tp_jpeg_piece *pieces;
    uint32_t count;
    size_t data_bytes, blocks, pixel_bytes;
    uint32_t huffman_groups, dct_groups, colour_groups;
} batch;

static void describe_components(const tp_jpeg_scan *scan, description *d)
{
    for (int c = 0; c < scan->component_count; c++) {
        const struct tp_jpeg_component *from = &scan->components[c];
        component *to = &d->components[c];
        *to = (component){(uint32_t)from->blocks[0], (uint32_t)from->blocks[1],
                          .first_block = d->mcu_blocks};
        to->plane =
            TP_BLOCK_SAMPLES * (d->coefficients + d->mcus_across * d->mcu_rows * d->mcu_blocks);
        to->ratio_x = (uint32_t)scan->mcu[0] / TP_BLOCK_SIDE / to->blocks_x;
        to->ratio_y = (uint32_t)scan->mcu[1] / TP_BLOCK_SIDE / to->blocks_y;
        to->width = TP_DIV_UP(d->width, to->ratio_x);
        to->height = TP_DIV_UP(d->height, to->ratio_y);
        for (int i = 0; i < TP_BLOCK_SAMPLES; i++)
            to->steps[i] = from->steps[i];
        for (uint32_t i = 0; i < to->blocks_x * to->blocks_y; i++, d->mcu_blocks++) {
            d->block_components |= (uint32_t)c << 2 * d->mcu_blocks;
            d->block_dc_tables |= (uint32_t)from->dc_table << d->mcu_blocks;
            d->block_ac_tables |= (uint32_t)(from->ac_table - TP_SCAN_TABLES / 2) << d->mcu_blocks;
        }
    }
}

static void describe(batch *b, const tp_jpeg_piece *piece, description *d)
{
    const tp_jpeg_scan *scan = piece->scan;
    int context = context_rows(scan), next = TP_DIV_UP(piece->top + piece->rows, scan->mcu[1]);
    int first = TP_MAX(piece->top / scan->mcu[1] - context, 0);
    int end = TP_MIN(next + context, tp_mcus_along(scan, 1));
    *d = (description){
        b->huffman_groups,
        b->dct_groups,
        b->colour_groups,
        .first_bit = piece->position.bit,
        .first_block = (uint32_t)count_blocks(scan, first),
        .mark_block = (uint32_t)count_blocks(scan, next - context),
        .end_block = (uint32_t)count_blocks(scan, end),
        .interval_blocks = (uint32_t)(scan->restart_interval * tp_mcu_blocks(scan)),
        .coefficients = (uint32_t)b->blocks,
        .mcus_across = (uint32_t)tp_mcus_along(scan, 0),
        .first_mcu_row = (uint32_t)first,
        .mcu_rows = (uint32_t)(end - first),
        .width = (uint32_t)scan->width,
        .height = (uint32_t)scan->height,
        .orientation = (uint32_t)piece->orientation,
        .component_count = (uint32_t)scan->component_count,
        .is_ycbcr = scan->is_ycbcr,
        .pixels = (uint32_t)b->pixel_bytes,
        .pixel_count = (uint32_t)scan->width * (uint32_t)piece->rows,
        .pixels_across = (uint32_t)(piece->orientation >= 5 ? scan->height : scan->width),
        .top = (uint32_t)piece->top,
    };
    if (piece->place.stride) {
        d->pixels = (uint32_t)piece->place.offset;
        d->pixel_count = (uint32_t)scan->width * (uint32_t)piece->place.rows;
        d->stride = (uint32_t)piece->place.stride;
        d->kept_width = (uint32_t)piece->place.width;
    }
    memcpy(d->first_dc, piece->position.dc, sizeof d->first_dc);
    describe_components(scan, d);
    d->restart_block = (uint32_t)(piece->data->earlier_restarts + 1) * d->interval_blocks;
    b->blocks += d->end_block - d->first_block;
    b->dct_groups += TP_DIV_UP(d->end_block - d->first_block, BLOCKS);
    b->colour_groups += TP_DIV_UP(d->pixel_count, GROUP_PIXELS);
    b->pixel_bytes += in_lines(pixel_bytes(scan, piece->rows) + 9);
}

/* Returns the offset, in words. */
static uint32_t append(batch *b, const void *bytes, size_t size)
{
    size_t at = b->data_bytes;
    if (size)
        memcpy(b->slot->host + at, bytes, size);
    b->data_bytes += TP_DIV_UP(size, 4) * 4;
    return (uint32_t)(at / 4);
}

/* The data may go on far beyond the piece. It is cut at the first restart that the piece cannot
 * reach, which bounds their list. */
static void append_data(batch *b, const tp_jpeg_piece *piece, description *d)
{
    const tp_scan_data *data = piece->data;
    size_t most = d->interval_blocks ? (d->end_block - d->first_block) / d->interval_blocks + 1 : 0;
    size_t size = data->restart_count > most ? data->restarts[most] : data->size;
    d->restart_count = (uint32_t)TP_MIN(data->restart_count, most);
    d->restarts = append(b, data->restarts, sizeof *data->restarts * d->restart_count);
    d->data = append(b, data->bytes, size);
    d->bits = (uint32_t)(8 * size);
    b->huffman_groups += (uint32_t)(size / GROUP_BYTES + 1);
}

static void fill_host(batch *b)
{
    description *all = (description *)b->slot->host;
    b->data_bytes = b->count * sizeof *all;
    for (uint32_t i = 0; i < b->count; i++) {
        const tp_jpeg_scan *scan = b->pieces[i].scan;
        describe(b, &b->pieces[i], &all[i]);
        if (i > 0 &&
            memcmp(scan->tables, b->pieces[i - 1].scan->tables, sizeof scan->tables) == 0) {
            all[i].tables = all[i - 1].tables;
        } else {
            code_tables made = {0};
            for (int table = 0; table < TP_SCAN_TABLES; table++)
                make_table(&scan->tables[table], table, &made);
            all[i].tables = append(b, &made, sizeof made);
        }
        append_data(b, &b->pieces[i], &all[i]);
    }
}

#define BUFFER(index) ((tp_codec_argument){b->slot->buffers[index], 0})
#define NUMBER(value) ((tp_codec_argument){NULL, value})

/* Enqueues the rounds from `first` to before `end`, and the check of their result. */
static bool synchronise(const batch *b, uint32_t first, uint32_t end, tp_error *error)
{
    for (uint32_t round = first; round < end; round++) {
        if (!TP_CODEC_LAUNCH(b->slot, SYNCHRONISE, "jpeg synchronise", b->huffman_groups, error,
                             BUFFER(DATA), NUMBER(b->count), BUFFER(SPAN_RECORDS),
                             BUFFER(GROUP_RECORDS), NUMBER(round)))
            return false;
    }
    return TP_CODEC_LAUNCH(b->slot, PLACE_GROUPS, "jpeg synchronise", b->count, error, BUFFER(DATA),
                           BUFFER(GROUP_RECORDS), BUFFER(OUTCOMES), NUMBER(end - 1));
}

/* A launch writes one buffer, so pieces that have several are copied to them afterwards. */
static bool is_staged(const tp_jpeg_piece *pieces, uint32_t count)
{
    return count > 1 && !pieces->place.stride;
}

static bool make_pixels(const batch *b, tp_error *error)
{
    tp_codec_slot *slot = b->slot;
    cl_mem pixels = is_staged(b->pieces, b->count) ? slot->buffers[PIXELS] : b->pieces->pixels;
    bool ok =
        tp_codec_zero(slot, slot->buffers[COEFFICIENTS],
                      b->blocks * TP_BLOCK_SAMPLES * sizeof(int16_t), error) &&
        TP_CODEC_LAUNCH(b->slot, WRITE_COEFFICIENTS, "jpeg huffman", b->huffman_groups, error,
                        BUFFER(DATA), NUMBER(b->count), BUFFER(SPAN_RECORDS), BUFFER(GROUP_RECORDS),
                        BUFFER(OUTCOMES), BUFFER(COEFFICIENTS)) &&
        TP_CODEC_LAUNCH(b->slot, INVERSE_DCT, "jpeg inverse dct", b->dct_groups, error,
                        BUFFER(DATA), NUMBER(b->count), BUFFER(OUTCOMES), BUFFER(COEFFICIENTS),
                        BUFFER(PLANES)) &&
        TP_CODEC_LAUNCH(b->slot, MAKE_PIXELS, "jpeg colour", b->colour_groups, error, BUFFER(DATA),
                        NUMBER(b->count), BUFFER(PLANES), (tp_codec_argument){pixels, 0});
    const description *all = (const description *)slot->host;
    for (uint32_t i = 0; ok && is_staged(b->pieces, b->count) && i < b->count; i++)
        ok = tp_codec_copy(slot, b->pieces[i].pixels, 0, pixels, all[i].pixels,
                           pixel_bytes(b->pieces[i].scan, b->pieces[i].rows), error);
    return ok;
}

static const outcome *outcomes_of(const batch *b)
{
    return (const outcome *)(b->slot->host + b->data_bytes);
}

static bool await_outcomes(const batch *b, bool enqueued, bool *is_settled, tp_error *error)
{
    tp_codec_slot *slot = b->slot;
    if (!tp_codec_wait(slot,
                       enqueued &&
                           tp_codec_read(slot, slot->host + b->data_bytes, slot->buffers[OUTCOMES],
                                         0, b->count * sizeof(outcome), error),
                       error))
        return false;
    *is_settled = true;
    for (uint32_t i = 0; i < b->count; i++)
        *is_settled &= !outcomes_of(b)[i].is_unsettled;
    return true;
}

static void judge(tp_jpeg_piece *piece, const description *d, const outcome *found)
{
    const tp_scan_data *data = piece->data;
    bool is_last = piece->top + piece->rows == piece->scan->height;
    bool is_cut = d->restart_count < data->restart_count;
    /* The restarts that the last block has passed are the only ones that the scan may have. */
    size_t restarts = d->interval_blocks ? (d->end_block - 1) / d->interval_blocks : 0;
    bool has_more = 8 * data->size - found->end_bit >= 8 ||
                    data->earlier_restarts + data->restart_count > restarts;
    if (found->is_unsettled || found->is_unusual || (found->end_bit && is_last && has_more))
        piece->outcome = TP_PIECE_UNUSUAL;
    else if (!found->end_bit || (is_last && !data->is_complete))
        piece->outcome = data->is_complete || is_cut ? TP_PIECE_UNUSUAL : TP_PIECE_NEEDS_DATA;
    else
        piece->outcome = TP_PIECE_DECODED;
    if (piece->outcome != TP_PIECE_DECODED || d->mark_block == d->first_block)
        return;
    piece->position = (tp_scan_position){.bit = found->mark_bit};
    if (d->interval_blocks && d->mark_block % d->interval_blocks == 0)
        piece->position.bit = TP_DIV_UP(found->mark_bit, 8) * 8;
    else
        memcpy(piece->position.dc, found->mark_dc, sizeof found->mark_dc);
}

bool tp_jpeg_decode_pieces(tp_codec_slot *slot, tp_jpeg_piece *pieces, int count, int most_rounds,
                           tp_error *error)
{
    size_t needs[TP_CODEC_BUFFERS] = {0};
    for (int i = 0; i < count; i++)
        tp_jpeg_add_needs(pieces[i].scan, pieces[i].rows, pieces[i].data->size,
                          is_staged(pieces, (uint32_t)count), needs);
    if (!tp_codec_load(slot, &tp_jpeg_decoding_program, error) ||
        !tp_codec_reserve(slot, needs, error) ||
        !tp_codec_reserve_host(slot, needs[DATA] + needs[OUTCOMES], error))
        return false;
    batch b = {slot, pieces, .count = (uint32_t)count};
    fill_host(&b);

    /* A launch that waited for the write would hold up the compute queue for everyone. */
    bool enqueued = tp_codec_write(slot, slot->buffers[DATA], 0, slot->host, b.data_bytes, error);
    if (!tp_codec_wait(slot, enqueued, error))
        return false;

    /* Two rounds are nearly always enough, so the rest is enqueued without looking. */
    uint32_t rounds = 2;
    bool is_settled;
    enqueued = synchronise(&b, 0, rounds, error) && make_pixels(&b, error);
    if (!await_outcomes(&b, enqueued, &is_settled, error))
        return false;
    bool repeats = !is_settled;
    for (; !is_settled && rounds < (uint32_t)most_rounds; rounds *= 2) {
        if (!await_outcomes(&b, synchronise(&b, rounds, 2 * rounds, error), &is_settled, error))
            return false;
    }
    if (repeats && !await_outcomes(&b, make_pixels(&b, error), &is_settled, error))
        return false;
    for (int i = 0; i < count; i++)
        judge(&pieces[i], (const description *)slot->host + i, outcomes_of(&b) + i);
    return true;
}
