#include "formats/jpeg/jpeg_huffman.h"

#include "base/bytes.h"
#include "base/simd.h"

enum {
    LOOKUP_BITS = 10,
    PAIR_BITS = 11,
    LONGEST_CODE = 16,
    LAST = TP_BLOCK_SAMPLES - 1,
    END_OF_BLOCK = 64, /* as a step, which ends a block from any coefficient */
    DC_TABLES = TP_SCAN_TABLES / 2
};

/* A code and the value that follows it. */
typedef struct symbol {
    uint8_t bits;  /* of both; 0 if there is no such code */
    uint8_t step;  /* from the coefficient before to this one */
    uint16_t mask; /* of the value's bits */
} symbol;

/* Two AC symbols that lie within PAIR_BITS, but for the second one's value. A lone symbol is a
 * second one, after a first that stores a zero over a zero. For a code that is too long, the first
 * step passes the end of any block. */
typedef struct pair {
    uint8_t bits;
    uint8_t steps[2]; /* both from the coefficient before the pair */
    int8_t value;
    uint32_t mask;
} pair;

typedef struct code_table {
    symbol short_codes[1 << LOOKUP_BITS];
    symbol in_order[UINT8_MAX + 1];
    /* For each length: the first 16 bits that are beyond its codes, and a code's place in order
     * less the code. */
    int32_t ends[LONGEST_CODE + 1], places[LONGEST_CODE + 1];
} code_table;

struct tp_scan_codes {
    const tp_jpeg_scan *scan;
    code_table tables[TP_SCAN_TABLES];
    pair pairs[TP_SCAN_TABLES - DC_TABLES][1 << PAIR_BITS];
};

static void fill_table(code_table *table, const tp_huffman_spec *spec, bool is_dc)
{
    for (int length = 1, code = 0, place = 0; length <= LONGEST_CODE; length++, code *= 2) {
        table->places[length] = place - code;
        for (int i = 0; i < spec->counts[length - 1]; i++, code++, place++) {
            int zeros = spec->symbols[place] / 16, size = spec->symbols[place] % 16;
            symbol made = {(uint8_t)(length + size),
                           (uint8_t)(is_dc || size || zeros == 15 ? zeros + 1 : END_OF_BLOCK),
                           (uint16_t)((1 << size) - 1)};
            table->in_order[place] = made;
            for (int rest = 0; length <= LOOKUP_BITS && rest < 1 << (LOOKUP_BITS - length); rest++)
                table->short_codes[code << (LOOKUP_BITS - length) | rest] = made;
        }
        table->ends[length] = code << (LONGEST_CODE - length);
    }
}

/* The next bits are the highest of `ahead`. */
TP_SPECIALISED symbol look_up(const code_table *table, uint64_t ahead)
{
    symbol found = table->short_codes[ahead >> (64 - LOOKUP_BITS)];
    if (__builtin_expect(found.bits != 0, 1))
        return found;
    int first = (int)(ahead >> (64 - LONGEST_CODE)), length = LOOKUP_BITS + 1;
    if (first >= table->ends[LONGEST_CODE])
        return (symbol){.step = END_OF_BLOCK};
    for (int shorter = length; shorter < LONGEST_CODE; shorter++)
        length += first >= table->ends[shorter];
    return table->in_order[table->places[length] + (first >> (LONGEST_CODE - length))];
}

/* A value whose first bit is 0 is negative. */
TP_SPECIALISED int value_of(unsigned bits, unsigned mask)
{
    bits &= mask;
    return (int)(bits - (mask & (unsigned)((int)(bits + bits - mask) >> 31)));
}

/* Whether the symbol's code lies within so many bits. */
static bool code_fits(symbol found, int bits)
{
    return found.bits && found.bits - __builtin_ctz(found.mask + 1U) <= bits;
}

static void fill_pairs(pair *pairs, const code_table *table)
{
    for (unsigned i = 0; i < 1 << PAIR_BITS; i++) {
        uint64_t ahead = (uint64_t)i << (64 - PAIR_BITS);
        symbol first = look_up(table, ahead), second = look_up(table, ahead << first.bits);
        int left = PAIR_BITS - first.bits;
        if (first.step < END_OF_BLOCK && first.mask <= INT8_MAX && code_fits(second, left))
            pairs[i] = (pair){(uint8_t)(first.bits + second.bits),
                              {first.step, (uint8_t)(first.step + second.step)},
                              (int8_t)value_of(i >> left, first.mask),
                              second.mask};
        else
            pairs[i] = (pair){
                first.bits, {code_fits(first, PAIR_BITS) ? 1 : LAST, first.step}, 0, first.mask};
    }
}

tp_scan_codes *tp_scan_codes_create(const tp_jpeg_scan *scan)
{
    tp_scan_codes *codes = tp_alloc(1, sizeof *codes, NULL);
    if (!codes)
        return NULL;
    codes->scan = scan;
    for (int t = 0; t < TP_SCAN_TABLES; t++) {
        fill_table(&codes->tables[t], &scan->tables[t], t < DC_TABLES);
        if (t >= DC_TABLES)
            fill_pairs(codes->pairs[t - DC_TABLES], &codes->tables[t]);
    }
    return codes;
}

/* A symbol's bits are loaded while it is looked up in what was left of the load before, so that no
 * step waits for two loads in a row. At least 26 bits are left, and a code has at most 16. */
typedef struct bit_reader {
    const uint8_t *bytes;
    size_t bit;
    uint64_t ahead;
} bit_reader;

TP_SPECIALISED uint64_t load(const bit_reader *reader)
{
    uint64_t word;
    memcpy(&word, reader->bytes + reader->bit / 8, sizeof word);
    return (TP_LITTLE_ENDIAN ? __builtin_bswap64(word) : word) << reader->bit % 8;
}

TP_SPECIALISED bit_reader reader_at(const tp_scan_window *window, uint64_t bit)
{
    bit_reader reader = {window->data.bytes, bit - 8 * window->origin, 0};
    reader.ahead = load(&reader);
    return reader;
}

/* Returns the bits that it passes, in the lowest places. */
TP_SPECIALISED unsigned take(bit_reader *reader, unsigned bits)
{
    uint64_t word = load(reader);
    reader->ahead = word << bits;
    reader->bit += bits;
    return (unsigned)(word >> (-bits & 63));
}

/* If it `stores`, `lane` is the block's first coefficient in its batch. As in libjpeg, a run of
 * zeros that passes the end of the block gives its last coefficient. */
TP_SPECIALISED bool read_block(const tp_scan_codes *codes, const struct tp_jpeg_component *part,
                               bit_reader *reader, uint16_t *dc, bool stores, int16_t *lane)
{
    const pair *pairs = codes->pairs[part->ac_table - DC_TABLES];
    symbol found = look_up(&codes->tables[part->dc_table], reader->ahead);
    if (!found.bits)
        return false;
    *dc = (uint16_t)(*dc + value_of(take(reader, found.bits), found.mask));
    int value = (int16_t)*dc;
    for (size_t k = 0; k < LAST;) {
        pair next = pairs[reader->ahead >> (64 - PAIR_BITS)];
        uint64_t word = load(reader);
        if (stores)
            lane[TP_BATCH * k] = (int16_t)value;
        if (__builtin_expect(k + next.steps[0] < LAST, 1)) {
            reader->ahead = word << next.bits;
            reader->bit += next.bits;
            value = value_of((unsigned)(word >> (-next.bits & 63)), next.mask);
            if (stores)
                lane[TP_BATCH * (k + next.steps[0])] = (int16_t)next.value;
            k += next.steps[1];
            continue;
        }
        found = look_up(&codes->tables[part->ac_table], reader->ahead);
        if (!found.bits)
            return false;
        value = value_of(take(reader, found.bits), found.mask);
        k += found.step;
    }
    if (stores)
        lane[TP_BATCH * LAST] = (int16_t)value;
    return true;
}

/* Checks the end of an interval or of the scan, if the MCU just read was its last. */
static bool pass_marker(const tp_scan_window *window, tp_scan_cursor *cursor)
{
    const tp_jpeg_scan *scan = window->scan;
    const tp_scan_data *data = &window->data;
    int interval = scan->restart_interval;
    uint64_t end = TP_DIV_UP(cursor->bit, 8), start;
    if (cursor->mcu == (int64_t)tp_mcus_along(scan, 0) * tp_mcus_along(scan, 1))
        return data->is_complete && end == tp_window_end(window) &&
               data->earlier_restarts + data->restart_count ==
                   (uint64_t)(interval ? (cursor->mcu - 1) / interval : 0);
    if (!interval || cursor->mcu % interval)
        return true;
    *cursor = (tp_scan_cursor){8 * end, .mcu = cursor->mcu};
    return tp_window_interval(window, cursor->mcu / interval, &start) && start == end;
}

TP_SPECIALISED bool read_mcus(const tp_scan_codes *codes, const tp_scan_window *window,
                              tp_scan_cursor *cursor, int count, tp_block_batch *batches)
{
    const tp_jpeg_scan *scan = codes->scan;
    for (int m = 0; m < count; m++) {
        bit_reader reader = reader_at(window, cursor->bit);
        tp_block_batch *row = batches;
        for (int c = 0; c < scan->component_count; c++) {
            const struct tp_jpeg_component *part = &scan->components[c];
            unsigned across = (unsigned)part->blocks[0];
            for (int y = 0; y < part->blocks[1]; y++, row += across) {
                for (unsigned x = m * across; x < (m + 1) * across; x++) {
                    int16_t *lane = (int16_t *)&row[x / TP_BATCH] + x % TP_BATCH;
                    if (!read_block(codes, part, &reader, &cursor->dc[c], true, lane))
                        return false;
                }
            }
        }
        cursor->bit = reader.bit + 8 * window->origin;
        cursor->mcu++;
        if (reader.bit > 8 * window->data.size ||
            ((scan->restart_interval || m == count - 1) && !pass_marker(window, cursor)))
            return false;
    }
    return true;
}

TP_SPECIALISED bool skim_mcus(const tp_scan_codes *codes, const tp_scan_window *window,
                              tp_scan_cursor *cursor, uint64_t bit, int64_t mcu)
{
    const tp_jpeg_scan *scan = codes->scan;
    for (; cursor->bit < bit && cursor->mcu < mcu; cursor->mcu++) {
        bit_reader reader = reader_at(window, cursor->bit);
        for (int c = 0; c < scan->component_count; c++) {
            const struct tp_jpeg_component *part = &scan->components[c];
            for (int block = 0; block < part->blocks[0] * part->blocks[1]; block++) {
                if (!read_block(codes, part, &reader, &cursor->dc[c], false, NULL))
                    return false;
            }
        }
        if (reader.bit > 8 * window->data.size)
            return false;
        cursor->bit = reader.bit + 8 * window->origin;
    }
    return true;
}

TP_AVX2 static bool read_avx2(const tp_scan_codes *codes, const tp_scan_window *window,
                              tp_scan_cursor *cursor, int count, tp_block_batch *batches)
{
    return read_mcus(codes, window, cursor, count, batches);
}

bool tp_scan_read(const tp_scan_codes *codes, const tp_scan_window *window, tp_scan_cursor *cursor,
                  int count, tp_block_batch *batches)
{
    return TP_HAS_AVX2 ? read_avx2(codes, window, cursor, count, batches)
                       : read_mcus(codes, window, cursor, count, batches);
}

TP_AVX2 static bool skim_avx2(const tp_scan_codes *codes, const tp_scan_window *window,
                              tp_scan_cursor *cursor, uint64_t bit, int64_t mcu)
{
    return skim_mcus(codes, window, cursor, bit, mcu);
}

bool tp_scan_skim(const tp_scan_codes *codes, const tp_scan_window *window, tp_scan_cursor *cursor,
                  uint64_t bit, int64_t mcu)
{
    return TP_HAS_AVX2 ? skim_avx2(codes, window, cursor, bit, mcu)
                       : skim_mcus(codes, window, cursor, bit, mcu);
}
