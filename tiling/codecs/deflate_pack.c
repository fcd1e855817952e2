/* Packs the blocks of PNG and TIFF images with the kernels of kernels/codecs/deflate*.cl. */
#include "base/bytes.h"
#include "tiling/codecs/pack.h"

/* The slot's buffers. */
enum {
    BLOCKS = TP_PACK_PIXELS + 1,
    RESULTS,
    FILTERED,
    MASKS, /* a bit for each filtered byte */
    PIECES,
    PACKED
};

enum {
    FIND_SPECKLE,
    FILTER_ROWS,
    FIND_REPEATS,
    COUNT_SYMBOLS,
    MAKE_CODES,
    PLACE_BLOCKS,
    WRITE_BITS
};

static const tp_codec_program program = {
    .file = "deflate",
    .uses = {"deflate_filter", "deflate_probe", "deflate_codes"},
    .items = 256,
    .kernels = {"find_speckle", "filter_rows", "find_repeats", "count_symbols", "make_codes",
                "place_blocks", "write_bits"},
};

enum {
    CHUNK = 32,                        /* the kernels read filtered bytes in these */
    LONGEST_PIECE = 65536 - CHUNK,     /* so that one stored block can hold it */
    PIECE_RECORD = 4 * (4 + 66 + 286), /* the size of `piece` in deflate.cl */
    STORED_HEADER = 6,                 /* bytes at most, with the bits that are skipped before it */
    PROBE_PERIOD = 128 * 1024,         /* as on the host */
    MOST_GROUP_ROWS = 8,
    GROUP_BYTES = 8192 /* that a work-group should filter, if so many rows hold them */
};

/* As in deflate_filter.cl, which explains the fields. */
typedef struct block {
    cl_uint first_filter, first_probe, first_piece;
    cl_uint offset, stride, step;
    cl_uint width, height;
    cl_uint line, rows;
    cl_uint is_png, predicts, swaps, has_above, ends_stream;
    cl_uint group_rows;
    cl_uint start, size;
    cl_uint probes, pieces, piece_bytes;
} block;

/* As in deflate_probe.cl. */
typedef struct result {
    cl_uint word, size, adler;
    cl_uint working[5];
} result;

/* Of the blocks so far. */
typedef struct totals {
    size_t filters, probes, pieces; /* work-groups */
    size_t filtered, packed;        /* bytes, the second at most */
} totals;

static size_t round_up(size_t bytes, size_t unit)
{
    return TP_DIV_UP(bytes, unit) * unit;
}

/* Describes a block that follows those in `sums`, and adds it to them. */
static block describe(const tp_packing *packing, tp_rect rect, size_t offset, totals *sums)
{
    const tp_layout *layout = &packing->layout;
    bool is_png = packing->kind == TP_PACK_PNG, pads = !is_png && packing->pads;
    size_t line = tp_pixel_bytes(layout) * (size_t)(pads ? packing->block_width : rect.width);
    size_t rows = (size_t)(pads ? packing->block_rows : rect.height), size = (line + is_png) * rows;
    size_t piece_bytes = round_up(TP_DIV_UP(size, TP_DIV_UP(size, LONGEST_PIECE)), CHUNK);
    block b = {
        .first_filter = (cl_uint)sums->filters,
        .first_probe = (cl_uint)sums->probes,
        .first_piece = (cl_uint)sums->pieces,
        .offset = (cl_uint)offset,
        .stride = (cl_uint)tp_row_bytes(layout),
        .step = (cl_uint)tp_pixel_bytes(layout),
        .width = (cl_uint)rect.width,
        .height = (cl_uint)rect.height,
        .line = (cl_uint)line,
        .rows = (cl_uint)rows,
        .is_png = is_png,
        .predicts = !is_png && packing->predicts,
        .swaps = is_png && layout->depth == TP_DEPTH_U16 && TP_LITTLE_ENDIAN,
        .has_above = rect.y > 0,
        .ends_stream = !is_png || rect.y + rect.height == layout->height,
        .group_rows = 1,
        .start = (cl_uint)sums->filtered,
        .size = (cl_uint)size,
        .probes = (cl_uint)TP_DIV_UP(size, PROBE_PERIOD),
        .pieces = (cl_uint)TP_DIV_UP(size, piece_bytes),
        .piece_bytes = (cl_uint)piece_bytes,
    };
    while (b.group_rows < MOST_GROUP_ROWS && b.group_rows * line < GROUP_BYTES)
        b.group_rows *= 2;
    sums->filters += TP_DIV_UP(rows, b.group_rows);
    sums->probes += b.probes;
    sums->pieces += b.pieces;
    sums->filtered += round_up(size, CHUNK);
    sums->packed += round_up(size + STORED_HEADER * ((size_t)b.pieces + 1), 16);
    return b;
}

static void add_needs(const tp_packing *packing, tp_rect rect, size_t bytes[TP_CODEC_BUFFERS])
{
    totals sums = {0};
    describe(packing, rect, 0, &sums);
    bytes[BLOCKS] += sizeof(block);
    bytes[RESULTS] += sizeof(result);
    bytes[FILTERED] += sums.filtered;
    bytes[MASKS] += sums.filtered / 8;
    bytes[PIECES] += sums.pieces * PIECE_RECORD;
    bytes[PACKED] += sums.packed;
}

static bool launch(tp_codec_slot *slot, cl_mem input, int block_count, const totals *sums,
                   tp_error *error)
{
    const cl_mem *buffers = slot->buffers;
    const tp_codec_argument count = {.number = (cl_uint)block_count}, pixels = {.buffer = input},
                            blocks = {.buffer = buffers[BLOCKS]},
                            results = {.buffer = buffers[RESULTS]},
                            filtered = {.buffer = buffers[FILTERED]},
                            masks = {.buffer = buffers[MASKS]},
                            pieces = {.buffer = buffers[PIECES]},
                            packed = {.buffer = buffers[PACKED]};
    return TP_CODEC_LAUNCH(slot, FIND_SPECKLE, "find speckle", count.number, error, blocks, pixels,
                           results) &&
           TP_CODEC_LAUNCH(slot, FILTER_ROWS, "filter rows", sums->filters, error, blocks, count,
                           pixels, filtered) &&
           TP_CODEC_LAUNCH(slot, FIND_REPEATS, "find repeats", sums->probes, error, blocks, count,
                           filtered, results) &&
           TP_CODEC_LAUNCH(slot, COUNT_SYMBOLS, "count symbols", sums->pieces, error, blocks, count,
                           filtered, results, pieces, masks) &&
           TP_CODEC_LAUNCH(slot, MAKE_CODES, "make codes", sums->pieces, error, blocks, count,
                           pieces) &&
           TP_CODEC_LAUNCH(slot, PLACE_BLOCKS, "place blocks", 1, error, blocks, count, results,
                           pieces) &&
           tp_codec_zero(slot, packed.buffer, sums->packed, error) &&
           TP_CODEC_LAUNCH(slot, WRITE_BITS, "deflate", sums->pieces, error, blocks, count,
                           filtered, results, pieces, masks, packed);
}

/* The blocks lie in order, each from the start of a word. */
static bool read_bytes(tp_codec_slot *slot, const result *results, tp_pack_block *blocks, int count,
                       tp_error *error)
{
    for (int i = 0; i < count; i++)
        blocks[i].packed = (tp_packed){.size = results[i].size, .adler = results[i].adler};
    size_t total = sizeof(cl_uint) * results[count - 1].word + results[count - 1].size;
    if (total > 0 &&
        !(tp_codec_reserve_host(slot, total, error) &&
          tp_codec_wait(slot,
                        tp_codec_read(slot, slot->host, slot->buffers[PACKED], 0, total, error),
                        error)))
        return false;
    size_t at = 0;
    for (int i = 0; i < count; i++) {
        tp_packed *packed = &blocks[i].packed;
        packed->bytes = packed->size ? slot->host + at : NULL;
        at += round_up(packed->size, sizeof(cl_uint));
    }
    return true;
}

static bool pack(tp_codec_slot *slot, cl_mem pixels, tp_pack_block *blocks, int count,
                 tp_error *error)
{
    size_t block_bytes = sizeof(block) * (size_t)count,
           result_bytes = sizeof(result) * (size_t)count;
    if (count == 0 || !tp_codec_reserve_host(slot, block_bytes + result_bytes, error))
        return tp_codec_wait(slot, count == 0, error);
    block *described = (block *)slot->host;
    result *results = (result *)(described + count);
    totals sums = {0};
    for (int i = 0; i < count; i++)
        described[i] = describe(blocks[i].packing, blocks[i].rect, blocks[i].offset, &sums);
    bool enqueued = tp_codec_write(slot, slot->buffers[BLOCKS], 0, described, block_bytes, error) &&
                    launch(slot, pixels, count, &sums, error) &&
                    tp_codec_read(slot, results, slot->buffers[RESULTS], 0, result_bytes, error);
    return tp_codec_wait(slot, enqueued, error) && read_bytes(slot, results, blocks, count, error);
}

const tp_packer tp_deflate_packer = {.program = &program, .add_needs = add_needs, .pack = pack};
