#include "formats/jpeg/jpeg_huffman.h"

#include "base/bytes.h"
#include "base/simd.h"

enum {
    LOOKUP_BITS = 11,
    SKIM_BITS = 12,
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

/* All the AC symbols whose codes lie within SKIM_BITS, up to the end of a block. */
typedef struct leap {
    uint8_t bits;
    uint8_t step;
    uint8_t latest; /* the block must not have got to this coefficient, or it ends before they do */
    uint8_t unused; /* a size of 4 is cheaper to index */
} leap;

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
    leap leaps[][1 << SKIM_BITS]; /* for each AC table, if they are for skimming */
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

static leap make_leap(const code_table *table, uint64_t ahead)
{
    leap made = {0};
    while (made.bits < SKIM_BITS && made.step < LAST) {
        symbol next = look_up(table, ahead << made.bits);
        if (!next.bits || made.bits + next.bits - __builtin_popcount(next.mask) > SKIM_BITS)
            break;
        made = (leap){(uint8_t)(made.bits + next.bits), (uint8_t)(made.step + next.step),
                      .latest = (uint8_t)(LAST - made.step)};
    }
    return made;
}

tp_scan_codes *tp_scan_codes_create(const tp_jpeg_scan *scan, bool for_skimming)
{
    int skimmed = for_skimming ? TP_SCAN_TABLES - DC_TABLES : 0;
    tp_scan_codes *codes = tp_alloc(1, sizeof *codes + skimmed * sizeof *codes->leaps, NULL);
    if (!codes)
        return NULL;
    codes->scan = scan;
    for (int t = 0; t < TP_SCAN_TABLES; t++)
        fill_table(&codes->tables[t], &scan->tables[t], t < DC_TABLES);
    for (int t = 0; t < skimmed; t++) {
        for (uint64_t i = 0; i < 1 << SKIM_BITS; i++)
            codes->leaps[t][i] = make_leap(&codes->tables[DC_TABLES + t], i << (64 - SKIM_BITS));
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

/* A value whose first bit is 0 is negative. */
TP_SPECIALISED int take_value(bit_reader *reader, symbol found)
{
    int value = (int)(take(reader, found.bits) & found.mask);
    return value - (found.mask & (value + value - found.mask) >> 31);
}

TP_SPECIALISED bool read_dc(const code_table *table, bit_reader *reader, uint16_t *dc)
{
    symbol found = look_up(table, reader->ahead);
    *dc = (uint16_t)(*dc + take_value(reader, found));
    return found.bits;
}

/* As in libjpeg, a run of zeros that passes the end of the block gives its last coefficient. */
TP_SPECIALISED bool read_ac(const code_table *table, bit_reader *reader, tp_block_batch *batch,
                            int lane)
{
    for (size_t k = 0;;) {
        symbol found = look_up(table, reader->ahead);
        int16_t value = (int16_t)take_value(reader, found);
        k += found.step;
        if (k >= LAST) {
            batch->coefficients[LAST][lane] = value;
            return found.bits;
        }
        batch->coefficients[k][lane] = value;
    }
}

TP_SPECIALISED bool skim_ac(const code_table *table, const leap *leaps, bit_reader *reader)
{
    for (int k = 0; k < LAST;) {
        leap next = leaps[reader->ahead >> (64 - SKIM_BITS)];
        if (__builtin_expect(k >= next.latest, 0)) {
            symbol found = look_up(table, reader->ahead);
            if (!found.bits)
                return false;
            next = (leap){.bits = found.bits, .step = found.step};
        }
        take(reader, next.bits);
        k += next.step;
    }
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
                    tp_block_batch *batch = row + x / TP_BATCH;
                    if (!read_dc(&codes->tables[part->dc_table], &reader, &cursor->dc[c]) ||
                        !read_ac(&codes->tables[part->ac_table], &reader, batch, x % TP_BATCH))
                        return false;
                    batch->coefficients[0][x % TP_BATCH] = (int16_t)cursor->dc[c];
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
                if (!read_dc(&codes->tables[part->dc_table], &reader, &cursor->dc[c]) ||
                    !skim_ac(&codes->tables[part->ac_table],
                             codes->leaps[part->ac_table - DC_TABLES], &reader))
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
