/* Packs strips as JPEG. kernels/codecs/jpeg_pack.cl explains units, MCUs and pieces. */
#include "tiling/codecs/pack.h"

#include <stdlib.h>
#include <string.h>

/* In a work-group: a whole number of MCUs of any kind, and of a GPU's 32 or 64 lanes. */
#define UNITS 192

/* A piece may take so many bytes for each unit, and so many more, or else its strip is left to the
 * host. At quality 100, a unit of black and white noise takes about 120. */
#define UNIT_ROOM 128
#define PIECE_ROOM 64
#define TOO_LARGE 0xffffffffU

/* A component's codes: those of AC by their symbols, and then those of DC. */
#define DC_CODES 256
#define CODES 272

#define BY_MEAN 1
_Static_assert(BY_MEAN == TP_HALVING_MEAN, "the kernels know it by its number");

#define QUOTE(text) #text
#define DEFINE(name) "#define " #name " " QUOTE(name) "\n"

enum {
    ENCODE,
    MEASURE,
    PLACE,
    STUFF,
    HALVE
};

enum {
    BATCH = TP_PACK_PIXELS + 1,
    OUTCOMES,
    ROOMS,
    PACKED,
    HALVED
};

static const tp_codec_program program = {
    .file = "jpeg_pack",
    .items = UNITS,
    .defines = DEFINE(UNITS) DEFINE(UNIT_ROOM) DEFINE(PIECE_ROOM) DEFINE(TOO_LARGE) DEFINE(DC_CODES)
        DEFINE(CODES) DEFINE(BY_MEAN),
    .kernels = {[ENCODE] = "encode",
                [MEASURE] = "measure",
                [PLACE] = "place",
                [STUFF] = "stuff",
                [HALVE] = "halve"},
};

/* The kernels read and write these as they lie. */
typedef struct jpeg_strip {
    cl_uint first_piece, room, pixels, halved;
    cl_uint width, height, parts;
    cl_uint stride, last_x, last_y;
    cl_uint halving;
    cl_ushort steps[2][64];
} jpeg_strip;

typedef struct jpeg_batch {
    cl_uint codes[2][CODES];
    jpeg_strip strips[];
} jpeg_batch;

typedef struct jpeg_outcome {
    cl_uint bits, size, offset;
} jpeg_outcome;

/* ---- The Huffman tables of the standard's annex K ---- */

typedef struct huffman_table {
    uint8_t counts[15]; /* of the codes of each length from 1 */
    uint8_t symbols[43];
} huffman_table;

static const huffman_table dc_tables[2] = {
    {{0, 1, 5, 1, 1, 1, 1, 1, 1}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}},
    {{0, 3, 1, 1, 1, 1, 1, 1, 1, 1, 1}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}},
};

/* All other symbols follow in ascending order, with codes of 16 bits. */
static const huffman_table ac_tables[2] = {
    {{0, 2, 1, 3, 3, 2, 4, 3, 5, 5, 4, 4, 0, 0, 1},
     {0x01, 0x02, 0x03, 0x00, 0x04, 0x11, 0x05, 0x12, 0x21, 0x31, 0x41, 0x06, 0x13,
      0x51, 0x61, 0x07, 0x22, 0x71, 0x14, 0x32, 0x81, 0x91, 0xa1, 0x08, 0x23, 0x42,
      0xb1, 0xc1, 0x15, 0x52, 0xd1, 0xf0, 0x24, 0x33, 0x62, 0x72, 0x82}},
    {{0, 2, 1, 2, 4, 4, 3, 4, 7, 5, 4, 4, 0, 1, 2},
     {0x00, 0x01, 0x02, 0x03, 0x11, 0x04, 0x05, 0x21, 0x31, 0x06, 0x12, 0x41, 0x51, 0x07, 0x61,
      0x71, 0x13, 0x22, 0x32, 0x81, 0x08, 0x14, 0x42, 0x91, 0xa1, 0xb1, 0xc1, 0x09, 0x23, 0x33,
      0x52, 0xf0, 0x15, 0x62, 0x72, 0xd1, 0x0a, 0x16, 0x24, 0x34, 0xe1, 0x25, 0xf1}},
};

/* A symbol's low four bits say how many bits of a value follow its code. */
static cl_uint entry_of(unsigned symbol, unsigned code, unsigned length)
{
    return code << symbol % 16 << 5 | (length + symbol % 16);
}

/* Returns the first code of 16 bits. */
static unsigned assign_codes(const huffman_table *table, cl_uint *codes)
{
    const uint8_t *symbol = table->symbols;
    unsigned code = 0;
    for (unsigned length = 1; length < 16; length++, code <<= 1) {
        for (int i = 0; i < table->counts[length - 1]; i++, symbol++)
            codes[*symbol] = entry_of(*symbol, code++, length);
    }
    return code;
}

static void make_codes(int table, cl_uint codes[CODES])
{
    const unsigned largest_size = 10;
    memset(codes, 0, CODES * sizeof *codes);
    assign_codes(&dc_tables[table], codes + DC_CODES);
    unsigned code = assign_codes(&ac_tables[table], codes);
    for (unsigned symbol = 0; symbol < DC_CODES; symbol++) {
        if (!codes[symbol] && symbol % 16 > 0 && symbol % 16 <= largest_size)
            codes[symbol] = entry_of(symbol, code++, 16);
    }
}

/* ---- Packing ---- */

typedef struct strip_sizes {
    int width, height; /* as it is coded */
    size_t parts, pieces, room;
} strip_sizes;

static strip_sizes sizes_of(const tp_packing *packing, tp_rect rect)
{
    size_t parts = packing->layout.channels == 1 ? 1 : packing->subsamples ? 6 : 3;
    int side = parts == 6 ? 16 : 8;
    int width = packing->pads ? packing->block_width : rect.width;
    int height = packing->pads ? packing->block_rows : rect.height;
    size_t mcus = (size_t)TP_DIV_UP(width, side) * (size_t)TP_DIV_UP(height, side);
    size_t pieces = TP_DIV_UP(mcus, UNITS / parts - 1);
    return (strip_sizes){width, height, parts, pieces,
                         mcus * parts * UNIT_ROOM + pieces * PIECE_ROOM};
}

static void add_needs(const tp_packing *packing, tp_rect rect, size_t bytes[TP_CODEC_BUFFERS])
{
    strip_sizes sizes = sizes_of(packing, rect);
    bytes[BATCH] += sizeof(jpeg_batch) + sizeof(jpeg_strip);
    bytes[OUTCOMES] += sizes.pieces * sizeof(jpeg_outcome);
    bytes[ROOMS] += sizes.room;
    bytes[PACKED] += sizes.room;
    bytes[HALVED] += tp_halved_bytes(packing, rect);
}

static void describe(const tp_pack_block *blocks, int count, jpeg_batch *batch)
{
    for (int table = 0; table < 2; table++)
        make_codes(table, batch->codes[table]);
    cl_uint pieces = 0, room = 0, halved = 0;
    for (int i = 0; i < count; i++) {
        const tp_pack_block *block = &blocks[i];
        strip_sizes sizes = sizes_of(block->packing, block->rect);
        batch->strips[i] = (jpeg_strip){.first_piece = pieces,
                                        .room = room,
                                        .pixels = (cl_uint)block->offset,
                                        .halved = halved,
                                        .width = (cl_uint)sizes.width,
                                        .height = (cl_uint)sizes.height,
                                        .parts = (cl_uint)sizes.parts,
                                        .stride = (cl_uint)tp_row_bytes(&block->packing->layout),
                                        .last_x = (cl_uint)block->rect.width - 1,
                                        .last_y = (cl_uint)block->rect.height - 1,
                                        .halving = block->packing->halving};
        memcpy(batch->strips[i].steps, block->packing->steps, sizeof block->packing->steps);
        pieces += (cl_uint)sizes.pieces;
        room += (cl_uint)sizes.room;
        halved += (cl_uint)tp_halved_bytes(block->packing, block->rect);
    }
}

static bool launch(tp_codec_slot *slot, cl_mem pixels, int count, size_t pieces, bool halves,
                   tp_error *error)
{
    const tp_codec_argument batch = {.buffer = slot->buffers[BATCH]},
                            strips = {.number = (cl_uint)count},
                            outcomes = {.buffer = slot->buffers[OUTCOMES]},
                            rooms = {.buffer = slot->buffers[ROOMS]},
                            packed = {.buffer = slot->buffers[PACKED]}, input = {.buffer = pixels},
                            piece_count = {.number = (cl_uint)pieces};
    return TP_CODEC_LAUNCH(slot, ENCODE, "jpeg encode", pieces, error, batch, strips, outcomes,
                           rooms, input) &&
           TP_CODEC_LAUNCH(slot, MEASURE, "jpeg sizes", pieces, error, batch, strips, outcomes,
                           rooms) &&
           TP_CODEC_LAUNCH(slot, PLACE, "jpeg offsets", 1, error, outcomes, piece_count) &&
           TP_CODEC_LAUNCH(slot, STUFF, "jpeg pack", pieces, error, batch, strips, outcomes, rooms,
                           packed) &&
           (!halves ||
            TP_CODEC_LAUNCH(slot, HALVE, "jpeg halve", pieces, error, batch, strips, input,
                            (tp_codec_argument){.buffer = slot->buffers[HALVED]}));
}

/* The outcomes are in the slot's host memory, which the bytes then take over. */
static bool read_bytes(tp_codec_slot *slot, tp_pack_block *blocks, int count, size_t pieces,
                       size_t halved_bytes, tp_error *error)
{
    const jpeg_outcome *outcome = (const jpeg_outcome *)slot->host, *last = outcome + pieces - 1;
    size_t total = last->offset + (last->size == TOO_LARGE ? 0 : last->size);
    struct {
        size_t offset;
        bool is_too_large;
    } *found = tp_alloc((size_t)count, sizeof *found, error);
    if (!found)
        return false;
    for (int i = 0; i < count; i++) {
        found[i].offset = outcome->offset;
        blocks[i].packed = (tp_packed){0};
        for (size_t left = sizes_of(blocks[i].packing, blocks[i].rect).pieces; left > 0; left--) {
            found[i].is_too_large |= outcome->size == TOO_LARGE;
            blocks[i].packed.size += outcome++->size;
        }
    }
    bool ok =
        tp_codec_reserve_host(slot, total + halved_bytes, error) &&
        (total == 0 || tp_codec_read(slot, slot->host, slot->buffers[PACKED], 0, total, error)) &&
        (halved_bytes == 0 ||
         tp_codec_read(slot, slot->host + total, slot->buffers[HALVED], 0, halved_bytes, error));
    ok = tp_codec_wait(slot, ok, error);
    for (int i = 0; ok && i < count; i++) {
        tp_packed *packed = &blocks[i].packed;
        packed->bytes = slot->host + found[i].offset;
        packed->halved = blocks[i].packing->halving ? slot->host + total : NULL;
        total += tp_halved_bytes(blocks[i].packing, blocks[i].rect);
        if (found[i].is_too_large)
            *packed = (tp_packed){0};
    }
    free(found);
    return ok;
}

static bool pack(tp_codec_slot *slot, cl_mem pixels, tp_pack_block *blocks, int count,
                 tp_error *error)
{
    size_t pieces = 0, batch_bytes = sizeof(jpeg_batch) + (size_t)count * sizeof(jpeg_strip);
    size_t halved_bytes = 0;
    for (int i = 0; i < count; i++) {
        pieces += sizes_of(blocks[i].packing, blocks[i].rect).pieces;
        halved_bytes += tp_halved_bytes(blocks[i].packing, blocks[i].rect);
    }
    size_t outcome_bytes = pieces * sizeof(jpeg_outcome);
    bool ok = tp_codec_reserve_host(slot, outcome_bytes + batch_bytes, error);
    if (!ok || count == 0)
        return tp_codec_wait(slot, ok, error);
    jpeg_batch *batch = (jpeg_batch *)(slot->host + outcome_bytes);
    describe(blocks, count, batch);
    ok = tp_codec_write(slot, slot->buffers[BATCH], 0, batch, batch_bytes, error) &&
         launch(slot, pixels, count, pieces, halved_bytes > 0, error) &&
         tp_codec_read(slot, slot->host, slot->buffers[OUTCOMES], 0, outcome_bytes, error);
    return tp_codec_wait(slot, ok, error) &&
           read_bytes(slot, blocks, count, pieces, halved_bytes, error);
}

const tp_packer tp_jpeg_packer = {.program = &program, .add_needs = add_needs, .pack = pack};
