// Encodes strips of images as baseline JPEG, with libjpeg's integer arithmetic.
//
// A unit is 8x8 samples of one component, and an MCU is the 1, 3 or 6 units, its parts, that cover
// the same pixels. A work-group takes a piece: as many successive MCUs of a strip as its local
// memory holds. It leaves a string of bits in the piece's own room. Later launches join those
// strings.
//
// The host defines UNITS, UNIT_ROOM, PIECE_ROOM, DC_CODES, CODES, TOO_LARGE and BY_MEAN.

typedef struct {
    uint first_piece, room, pixels, halved; // the last three are offsets in bytes
    uint width, height, parts;              // as it is coded
    uint stride, last_x, last_y;            // of its pixels, which may end sooner
    uint halving;
    ushort steps[2 * 64];
} strip;

typedef struct {
    uint bits, size, offset; // the last two are of its stuffed bytes
} outcome;

typedef struct {
    global const strip *strip;
    uint parts, side, across; // of an MCU; its width in pixels; how many are in a row
    uint first, count;        // of its MCUs
    uint room, room_bytes;
    bool is_last;
} piece;

// A batch has the Huffman codes of luma and of chroma, and then its strips.
TP_INLINE piece find_piece(global const uint *batch, uint strips)
{
    global const uint *firsts = batch + 2 * CODES;
    uint number = tp_count_up_to(firsts, sizeof(strip) / 4, strips, TP_GROUP) - 1;
    piece p = {(global const strip *)firsts + number};
    p.parts = p.strip->parts;
    p.side = p.parts == 6 ? 16 : 8;
    p.across = (p.strip->width + p.side - 1) / p.side;
    uint all = p.across * ((p.strip->height + p.side - 1) / p.side);
    uint index = TP_GROUP - p.strip->first_piece, most = UNITS / p.parts - 1;
    p.first = index * most;
    p.count = min(most, all - p.first);
    p.room = p.strip->room + p.first * p.parts * UNIT_ROOM + index * PIECE_ROOM;
    p.room_bytes = p.count * p.parts * UNIT_ROOM + PIECE_ROOM;
    p.is_last = p.first + p.count == all;
    return p;
}

// Words are read in pairs, so the last ones of the room stay spare.
TP_INLINE bool has_room(piece p, uint bits)
{
    return bits / 8 + 8 <= p.room_bytes;
}

#define RUN 12
#define SUMS (UNITS + UNITS / RUN)

// Replaces each of the first UNITS numbers with the sum of those before it, and returns the sum of
// all. The rest of the SUMS numbers are its working memory.
TP_INLINE uint sum_prefixes(local uint *sums)
{
    TP_BARRIER();
    TP_EACH (run, UNITS / RUN) {
        uint sum = 0;
        for (uint i = run * RUN; i < (run + 1) * RUN; i++) {
            uint number = sums[i];
            sums[i] = sum;
            sum += number;
        }
        sums[UNITS + run] = sum;
    }
    TP_BARRIER();
    uint total = 0;
    for (uint run = 0; run < UNITS / RUN; run++)
        total += sums[UNITS + run];
    TP_EACH (i, UNITS) {
        uint sum = sums[i];
        for (uint run = 0; run < i / RUN; run++)
            sum += sums[UNITS + run];
        sums[i] = sum;
    }
    TP_BARRIER();
    return total;
}

// ---- From pixels to coefficients ----

// An odd number of words, so that neighbouring work-items use different banks of local memory.
#define UNIT_STRIDE 66

// Stands for the DC of a unit that lies wholly outside the image, which repeats the DC before it.
#define DUMMY SHRT_MIN

// In local memory, MCU 0 is the one before the piece, which is there to predict DCs from. Units are
// sorted by part, so that neighbouring work-items have about as many coefficients to code.
TP_INLINE uint unit_of(piece p, uint mcu, uint part)
{
    return part * (UNITS / p.parts) + mcu;
}

TP_INLINE bool is_present(piece p, uint mcu)
{
    return mcu <= p.count && p.first + mcu > 0;
}

TP_INLINE uint2 corner_of(piece p, uint mcu)
{
    uint index = p.first + mcu - 1;
    return (uint2)(index % p.across, index / p.across) * p.side;
}

TP_INLINE bool is_chroma(piece p, uint part)
{
    return part > 0 && part + 2 >= p.parts;
}

// Centred on zero.
TP_INLINE int3 to_ycc(global const uchar *pixel)
{
    int r = pixel[0], g = pixel[1], b = pixel[2];
    return (int3)(19595 * r + 38470 * g + 7471 * b + 32768 - (128 << 16),
                  -11059 * r - 21709 * g + 32768 * b + 32767,
                  32768 * r - 27439 * g - 5329 * b + 32767) >>
           16;
}

// Fills one column of each unit of an MCU, or two of subsampled colour's luma. A column's samples
// lie together. The image's last column and row repeat outwards.
TP_INLINE void load_column(piece p, global const uchar *pixels, uint mcu, uint column,
                           local short *units)
{
    uint2 corner = corner_of(p, mcu);
    uint stride = p.strip->stride, last_x = p.strip->last_x, last_y = p.strip->last_y;
    uint x = min(corner.x + column * (p.side / 8), last_x), height = p.strip->height;
    uint next_part = unit_of(p, 0, 1) * UNIT_STRIDE;
    local short *first = units + mcu * UNIT_STRIDE, *to = first + 8 * column;
    if (p.parts == 1) {
#pragma unroll
        for (uint i = 0; i < 8; i++)
            to[i] = pixels[min(corner.y + i, last_y) * stride + x] - 128;
    } else if (p.parts == 3) {
#pragma unroll
        for (uint i = 0; i < 8; i++) {
            int3 ycc = to_ycc(pixels + min(corner.y + i, last_y) * stride + 3 * x);
            to[i] = ycc.x;
            to[i + next_part] = ycc.y;
            to[i + 2 * next_part] = ycc.z;
        }
    } else {
        local short *luma = first + column / 4 * next_part + column % 4 * 16;
        int2 chroma = 0;
#pragma unroll 4
        for (uint i = 0; i < 8; i++) {
            int2 sum = 1 + column % 2; // rounding goes down and up by turns
#pragma unroll
            for (uint k = 0; k < 4; k++) {
                uint y = min(corner.y + 2 * i + k / 2, last_y);
                int3 ycc = to_ycc(pixels + y * stride + 3 * min(x + k % 2, last_x));
                luma[i / 4 * 2 * next_part + k % 2 * 8 + i % 4 * 2 + k / 2] = ycc.x;
                sum += ycc.yz;
            }
            // Below the image it is the last row of averages that repeats.
            chroma = corner.y + 2 * i < height ? sum >> 2 : chroma;
            to[i + 4 * next_part] = chroma.x;
            to[i + 5 * next_part] = chroma.y;
        }
    }
}

// Eight DCTs at once, factored as by Loeffler, Ligtenberg and Moschytz. The constants have 13
// fractional bits, of which `shift` are rounded away.
TP_INLINE void transform(int8 *v, int shift)
{
    int8 s0 = v[0] + v[7], s1 = v[1] + v[6], s2 = v[2] + v[5], s3 = v[3] + v[4];
    int8 d0 = v[0] - v[7], d1 = v[1] - v[6], d2 = v[2] - v[5], d3 = v[3] - v[4];
    int rounding = 1 << (shift - 1);
    int8 outer = s0 + s3, inner = s1 + s2, even = (s0 - s3 + s1 - s2) * 4433 + rounding;
    v[0] = ((outer + inner) * 8192 + rounding) >> shift;
    v[4] = ((outer - inner) * 8192 + rounding) >> shift;
    v[2] = (even + (s0 - s3) * 6270) >> shift;
    v[6] = (even - (s1 - s2) * 15137) >> shift;
    int8 odd = (d0 + d1 + d2 + d3) * 9633 + rounding;
    int8 d03 = (d0 + d3) * -7373, d12 = (d1 + d2) * -20995;
    int8 d13 = odd - (d1 + d3) * 16069, d02 = odd - (d0 + d2) * 3196;
    v[1] = (d0 * 12299 + d03 + d02) >> shift;
    v[3] = (d1 * 25172 + d12 + d13) >> shift;
    v[5] = (d2 * 16819 + d12 + d02) >> shift;
    v[7] = (d3 * 2446 + d03 + d13) >> shift;
}

// Where each coefficient comes in the zigzag order.
constant uchar places[64] = {0,  1,  5,  6,  14, 15, 27, 28, 2,  4,  7,  13, 16, 26, 29, 42,
                             3,  8,  12, 17, 25, 30, 41, 43, 9,  11, 18, 24, 31, 40, 44, 53,
                             10, 19, 23, 32, 39, 45, 52, 54, 20, 22, 33, 38, 46, 51, 55, 60,
                             21, 34, 37, 47, 50, 56, 59, 61, 35, 36, 48, 49, 57, 58, 62, 63};

// A step in the low byte, below 2^20 divided by it and rounded up. Multiplying by that divides
// exactly, because a coefficient times a step stays under 2^20.
TP_INLINE uint to_divisor(uint step)
{
    return ((1 << 20) + step - 1) / step << 8 | step;
}

#define LANES(v, lane)                                                                             \
    (int8)(v[0].lane, v[1].lane, v[2].lane, v[3].lane, v[4].lane, v[5].lane, v[6].lane, v[7].lane)

// Replaces samples with quantised coefficients in zigzag order. Returns a bit for each AC that is
// not zero, from the highest bit down.
TP_INLINE ulong quantise(local short *unit, local const uint *divisors)
{
    int8 columns[8];
#pragma unroll
    for (uint i = 0; i < 8; i++)
        columns[i] = convert_int8(vload8(i, unit));
    transform(columns, 11);
    int8 rows[8] = {LANES(columns, s0), LANES(columns, s1), LANES(columns, s2), LANES(columns, s3),
                    LANES(columns, s4), LANES(columns, s5), LANES(columns, s6), LANES(columns, s7)};
    transform(rows, 15);
    ulong present = 0;
#pragma unroll
    for (uint i = 0; i < 8; i++) {
        // The DCT's results are 8 times too large.
        uint8 divisor = vload8(i, divisors);
        int8 level = as_int8(((abs(rows[i]) + (divisor & 255) * 4) >> 3) * (divisor >> 8) >> 20);
        level = rows[i] < 0 ? -level : level;
        int row[8] = {level.s0, level.s1, level.s2, level.s3,
                      level.s4, level.s5, level.s6, level.s7};
#pragma unroll
        for (uint k = 0; k < 8; k++) {
            unit[places[8 * i + k]] = row[k];
            present |= (ulong)(row[k] != 0) << (63 - places[8 * i + k]);
        }
    }
    return present << 1;
}

// ---- From coefficients to bits ----

typedef struct {
    global uint *words; // the first bit of each is its highest
    uint first, at;     // in bits
    ulong pending;      // ends with the bits before `at`
} writer;

// A word that other units may have bits in, which starts as zero.
TP_INLINE void share(global uint *word, uint bits)
{
#if TP_ITEMS == 1
    *word |= bits;
#else
    atomic_or(word, bits);
#endif
}

// A code has its bits above 5 that count them, both with room for the value that follows.
TP_INLINE void put(writer *w, bool writes, uint code, uint value)
{
    uint word = w->at / 32;
    w->at += code & 31;
    w->pending = w->pending << (code & 31) | (code >> 5 | value);
    if (!writes || w->at / 32 == word)
        return;
    uint bits = (uint)(w->pending >> w->at % 32);
    if (word == w->first / 32)
        share(w->words + word, bits);
    else
        w->words[word] = bits;
}

TP_INLINE void put_value(writer *w, bool writes, local const uint *codes, int value)
{
    uint size = 32 - clz(abs(value));
    put(w, writes, codes[size], (value - (value < 0)) & ((1 << size) - 1));
}

TP_INLINE int dc_of(piece p, local const short *units, uint mcu, uint part)
{
    while (part > 0 && units[unit_of(p, mcu, part) * UNIT_STRIDE] == DUMMY)
        part--;
    return units[unit_of(p, mcu, part) * UNIT_STRIDE];
}

// Returns the bit after the unit's last one. Unless it `writes`, it only counts.
TP_INLINE uint put_unit(writer w, bool writes, piece p, local const short *units, uint mcu,
                        uint part, ulong present, local const uint *codes)
{
    codes += is_chroma(p, part) ? CODES : 0;
    bool shares_component = p.parts == 6 && part < 4;
    int before = shares_component && part > 0 ? dc_of(p, units, mcu, part - 1)
                 : is_present(p, mcu - 1) ? dc_of(p, units, mcu - 1, shares_component ? 3 : part)
                                          : 0;
    put_value(&w, writes, codes + DC_CODES, dc_of(p, units, mcu, part) - before);
    local const short *unit = units + unit_of(p, mcu, part) * UNIT_STRIDE;
    uint place = 0;
    while (present) {
        uint zeros = (uint)clz(present);
        place += zeros + 1;
        present <<= zeros + 1;
        for (; zeros >= 16; zeros -= 16)
            put(&w, writes, codes[0xf0], 0);
        put_value(&w, writes, codes + 16 * zeros, unit[place]);
    }
    if (place < 63)
        put(&w, writes, codes[0], 0);
    if (writes && w.at % 32)
        share(w.words + w.at / 32, (uint)w.pending << (32 - w.at % 32));
    return w.at;
}

// The coefficients never leave local memory.
TP_KERNEL encode(global const uint *batch, uint strips, global outcome *outcomes,
                 global uint *rooms, global const uchar *pixels)
{
    local short units[UNITS * UNIT_STRIDE];
    local ulong present[UNITS];
    local uint codes[2 * CODES], divisors[2 * 64], starts[SUMS];
    piece p = find_piece(batch, strips);
    uint mcus = UNITS / p.parts;
    TP_EACH (i, 2 * CODES)
        codes[i] = batch[i];
    TP_EACH (i, 2 * 64)
        divisors[i] = to_divisor(p.strip->steps[i]);
    TP_EACH (i, 8 * (p.count + 1)) {
        if (is_present(p, i / 8))
            load_column(p, pixels + p.strip->pixels, i / 8, i % 8, units);
    }
    TP_BARRIER();

    TP_EACH (i, UNITS) {
        uint mcu = i % mcus, part = i / mcus;
        if (!is_present(p, mcu))
            continue;
        uint2 at = corner_of(p, mcu) + (uint2)(part % 2, part / 2) * 8;
        if (is_chroma(p, part) || (at.x < p.strip->width && at.y < p.strip->height)) {
            present[i] = quantise(units + i * UNIT_STRIDE, divisors + 64 * is_chroma(p, part));
        } else {
            units[i * UNIT_STRIDE] = DUMMY;
            present[i] = 0;
        }
    }
    TP_BARRIER();

    TP_EACH (i, UNITS) {
        uint mcu = i % mcus, part = i / mcus, length = 0;
        if (mcu > 0 && mcu <= p.count)
            length = put_unit((writer){0}, false, p, units, mcu, part, present[i], codes);
        starts[mcu * p.parts + part] = length;
    }
    uint bits = sum_prefixes(starts);
    uint written = has_room(p, bits) ? UNITS : 0;
    global uint *words = rooms + p.room / 4;
    TP_EACH (i, written) {
        uint last = (i + 1 < UNITS ? starts[i + 1] : bits) / 32;
        if (i == 0 || last != starts[i] / 32)
            words[last] = 0;
    }
    barrier(CLK_GLOBAL_MEM_FENCE);

    TP_EACH (i, written) {
        uint mcu = i % mcus, part = i / mcus, start = starts[mcu * p.parts + part];
        if (mcu > 0 && mcu <= p.count)
            put_unit((writer){words, start, start}, true, p, units, mcu, part, present[i], codes);
    }
    if (TP_ITEM == 0)
        outcomes[TP_GROUP].bits = bits;
}

// ---- From bits to bytes ----

// A piece makes the bytes that start in it.
typedef struct {
    global const uint *words;
    uint bits, skipped; // the first few complete a byte of the piece before
    uint following;     // the next piece's first bits, and ones after the strip's last
    uint bytes;
} reader;

TP_INLINE reader open_reader(piece p, global const outcome *outcomes, global const uint *rooms)
{
    reader r = {rooms + p.room / 4, outcomes[TP_GROUP].bits, 0, UINT_MAX};
    for (uint i = p.strip->first_piece; i < TP_GROUP; i++)
        r.skipped -= outcomes[i].bits;
    r.skipped %= 8;
    if (!p.is_last) {
        uint bits = outcomes[TP_GROUP + 1].bits;
        r.following = r.words[p.room_bytes / 4] | (bits < 32 ? UINT_MAX >> bits : 0);
    }
    r.bytes = has_room(p, r.bits) ? (r.bits + 7 - r.skipped) / 8 : 0;
    return r;
}

// Puts a zero after each 0xff in one of UNITS equal shares of the piece's bytes, and returns the
// size of the result. Unless it `writes`, it only counts.
TP_INLINE uint stuff_share(reader r, uint index, bool writes, local uchar *to)
{
    uint each = (r.bytes + 4 * UNITS - 1) / (4 * UNITS), size = 0;
    for (uint i = index * each; i < (index + 1) * each && 4 * i < r.bytes; i++) {
        uint word = (uint)(upsample(r.words[i], r.words[i + 1]) >> (32 - r.skipped));
        uint left = r.bits - r.skipped - 32 * i;
        if (left < 32)
            word = (word & ~(UINT_MAX >> left)) | r.following >> left;
        for (uint k = 0; k < 4 && 4 * i + k < r.bytes; k++, word <<= 8) {
            bool is_stuffed = word >> 24 == 0xff;
            if (writes)
                to[size] = word >> 24;
            if (writes && is_stuffed)
                to[size + 1] = 0;
            size += 1 + is_stuffed;
        }
    }
    return size;
}

TP_KERNEL measure(global const uint *batch, uint strips, global outcome *outcomes,
                  global const uint *rooms)
{
    local uint starts[SUMS];
    piece p = find_piece(batch, strips);
    reader r = open_reader(p, outcomes, rooms);
    TP_EACH (i, UNITS)
        starts[i] = stuff_share(r, i, false, 0);
    uint size = sum_prefixes(starts);
    if (TP_ITEM == 0)
        outcomes[TP_GROUP].size = has_room(p, r.bits) && size <= p.room_bytes ? size : TOO_LARGE;
}

TP_INLINE uint kept_size(uint size)
{
    return size == TOO_LARGE ? 0 : size;
}

// One work-group puts all pieces end to end.
TP_KERNEL place(global outcome *outcomes, uint pieces)
{
    local uint starts[SUMS];
    uint each = (pieces + UNITS - 1) / UNITS;
    TP_EACH (i, UNITS) {
        uint sum = 0;
        for (uint k = i * each; k < min((i + 1) * each, pieces); k++)
            sum += kept_size(outcomes[k].size);
        starts[i] = sum;
    }
    sum_prefixes(starts);
    TP_EACH (i, UNITS) {
        uint offset = starts[i];
        for (uint k = i * each; k < min((i + 1) * each, pieces); k++) {
            outcomes[k].offset = offset;
            offset += kept_size(outcomes[k].size);
        }
    }
}

// The bytes pass through local memory, so that neighbouring work-items write neighbouring ones.
TP_KERNEL stuff(global const uint *batch, uint strips, global const outcome *outcomes,
                global const uint *rooms, global uchar *packed)
{
    local uint starts[SUMS];
    local uchar bytes[(UNITS - 1) * UNIT_ROOM + PIECE_ROOM];
    reader r = open_reader(find_piece(batch, strips), outcomes, rooms);
    r.bytes = outcomes[TP_GROUP].size == TOO_LARGE ? 0 : r.bytes;
    TP_EACH (i, UNITS)
        starts[i] = stuff_share(r, i, false, 0);
    uint size = sum_prefixes(starts);
    TP_EACH (i, UNITS)
        stuff_share(r, i, true, bytes + starts[i]);
    TP_BARRIER();
    packed += outcomes[TP_GROUP].offset;
    TP_EACH (i, size)
        packed[i] = bytes[i];
}

// ---- The next level of a pyramid ----

// A piece halves the pixels of its own MCUs. Repeating the last column or row leaves a mean as it
// is.
TP_KERNEL halve(global const uint *batch, uint strips, global const uchar *restrict pixels,
                global uchar *restrict halved)
{
    piece p = find_piece(batch, strips);
    const uint stride = p.strip->stride, last_x = p.strip->last_x, last_y = p.strip->last_y;
    const uint channels = p.parts == 1 ? 1 : 3, side = p.side / 2, halving = p.strip->halving;
    const uint reach = halving == BY_MEAN;
    pixels += p.strip->pixels;
    halved += p.strip->halved;
    TP_EACH (i, halving ? p.count * side * side : 0) {
        uint column = i % (p.count * side), row = i / (p.count * side);
        uint2 at = corner_of(p, 1 + column / side) + 2 * (uint2)(column % side, row);
        if (at.x > last_x || at.y > last_y)
            continue;
        global const uchar *above = pixels + at.y * stride + at.x * channels;
        global const uchar *below = above + min(reach, last_y - at.y) * stride;
        global uchar *to = halved + (at.y / 2 * (last_x / 2 + 1) + at.x / 2) * channels;
        uint right = min(reach, last_x - at.x) * channels;
        for (uint c = 0; c < channels; c++)
            to[c] = (above[c] + above[right + c] + below[c] + below[right + c] + 2) / 4;
    }
}
