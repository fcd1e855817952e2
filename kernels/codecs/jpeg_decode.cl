// Decodes pieces of JPEG scans to the pixels that libjpeg-turbo gives. docs/offload.md has the
// method. The host has checked every number in a `piece`; the data may be anything.

#define SPANS 128     // in a group
#define SPAN_WORDS 32 // of data, which one work-item decodes
#define SPAN_BITS (32 * SPAN_WORDS)
#define BLOCKS 128 // that a group transforms
#define QUADS 512  // of pixels, that a group colours

// These four structs are also in tiling/codecs/jpeg_decode.c, which describes their fields.
typedef struct {
    uint blocks_x, blocks_y, first_block, plane, ratio_x, ratio_y, width, height;
    uint steps[64];
} component;

typedef struct {
    uint huffman_group, dct_group, colour_group;
    uint data, bits, restarts, restart_count, tables;
    uint first_bit, first_dc[3];
    uint first_block, mark_block, end_block, restart_block, interval_blocks;
    uint mcu_blocks, block_components, block_dc_tables, block_ac_tables;
    uint coefficients, mcus_across, first_mcu_row, mcu_rows;
    uint width, height, orientation, component_count, is_ycbcr;
    uint pixels, pixel_count, pixels_across, top;
    uint stride, kept_width;
    component components[3];
} piece;

#define QUICK_BITS 9
#define TOP_CODES 1024
#define LOOKUPS ((1 << QUICK_BITS) + TOP_CODES)

typedef struct {
    ushort lookups[4][LOOKUPS];
    struct {
        uint limits[16], offsets[16];
        ushort steps[256];
    } codes[4];
} code_tables;

typedef struct {
    uint is_unsettled, is_unusual, end_bit, mark_bit, mark_dc[3], unused;
} outcome;

#define PIECE_OF(field)                                                                            \
    (tp_count_up_to(&((global const piece *)data)->field, sizeof(piece) / 4, count, TP_GROUP) - 1)

// ---- Huffman decoding ----

// A state is where a symbol starts: its bit in the span, its coefficient, and its block of the MCU.
#define STATE(bit, coefficient, block) ((bit) | (coefficient) << 8 | (block) << 16)
#define BEYOND_DATA STATE(255, 0, 0) // no symbol is so long
#define NO_STATE 0xffffffffU

// A tally is a count of blocks, and the sum of each component's DC differences. The count has this
// bit if the sums start again at a restart marker.
#define RESTARTED 0x80000000U

TP_INLINE uint4 add_tallies(uint4 first, uint4 second)
{
    uint4 sum = second.x & RESTARTED ? second : first + second;
    sum.x = ((first.x + second.x) & ~RESTARTED) | ((first.x | second.x) & RESTARTED);
    return sum;
}

typedef struct {
    uint4 tally;
    uint start, end;
} span;

// A launch reads the ends that the one before it wrote, so there are two.
typedef struct {
    uint4 tally, before;
    uint start, ends[2];
} span_group;

// Each span has the next one's first word too, which also puts neighbours into different banks.
typedef struct {
    uint words[SPANS][SPAN_WORDS + 1];
    uint lookups[4 * LOOKUPS / 2];
} stretch;

TP_INLINE uint count_spans(global const piece *p, uint group)
{
    return min(p->bits / SPAN_BITS + 1 - group * SPANS, (uint)SPANS);
}

TP_INLINE void load_stretch(local stretch *s, global const uint *data, global const piece *p,
                            uint group)
{
    uint first = group * SPANS * SPAN_WORDS, end = (p->bits + 31) / 32;
    global const uint *words = data + p->data, *lookups = data + p->tables;
    TP_EACH (i, count_spans(p, group) * (SPAN_WORDS + 1)) {
        uint index = i / (SPAN_WORDS + 1), word = first + i - index;
        s->words[index][i % (SPAN_WORDS + 1)] = word < end ? tp_big_endian(words[word]) : 0;
    }
    TP_EACH (i, 4 * LOOKUPS / 2)
        s->lookups[i] = lookups[i];
}

// A step is what a code does: it takes so many bits, of which so many are a value's, and moves on
// by so many coefficients.
#define STEP_BITS(step) ((step)&31)
#define STEP_SIZE(step) ((step) >> 5 & 15)
#define STEP_MOVE(step) ((step) >> 9)
#define NO_CODE (127 << 9 | 16)

// Short codes and the highest long ones, which are all that the standard tables have, take one
// look.
TP_INLINE uint look_up(local const stretch *s, global const code_tables *all, uint table, uint bits)
{
    uint top = bits - (65536 - TOP_CODES);
    uint index = top < TOP_CODES ? (1 << QUICK_BITS) + top : bits >> (16 - QUICK_BITS);
    uint step = ((local const ushort *)s->lookups)[table * LOOKUPS + index];
    if (step)
        return step;
#pragma unroll 1
    for (uint n = QUICK_BITS; n < 16; n++) {
        if (bits < all->codes[table].limits[n])
            return all->codes[table]
                .steps[((bits >> (15 - n)) + all->codes[table].offsets[n]) % 256];
    }
    return NO_CODE;
}

TP_INLINE uint value_of(uint bits, uint step)
{
    uint size = STEP_SIZE(step), extra = bits >> (32 - STEP_BITS(step)) & ((1 << size) - 1);
    return 2 * extra >> size ? extra : extra + 1 - (1 << size);
}

constant uchar zigzag[64] = {0,  1,  8,  16, 9,  2,  3,  10, 17, 24, 32, 25, 18, 11, 4,  5,
                             12, 19, 26, 33, 40, 48, 41, 34, 27, 20, 13, 6,  7,  14, 21, 28,
                             35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23, 30, 37, 44, 51,
                             58, 59, 52, 45, 38, 31, 39, 46, 53, 60, 61, 54, 47, 55, 62, 63};

// Where the last pass over a span puts what it finds.
typedef struct {
    global short *coefficients;
    global outcome *result;
    local const uchar *order;
} sink;

// Decodes the symbols that start in span `index` of the group, adds them to the tally, and returns
// the next span's state. Each turn takes a bit or passes a restart, so the loop ends. With `writes`
// the state is the true one, and the tally counts from the scan's start.
TP_INLINE uint decode_span(local const stretch *s, global const uint *data, global const piece *p,
                           uint group, uint index, uint state, uint4 *tally, bool writes, sink to)
{
    global const code_tables *tables = (global const code_tables *)(data + p->tables);
    global const uint *restarts = data + p->restarts;
    local const uint *words = s->words[index];
    const uint origin = (group * SPANS + index) * SPAN_BITS; // which bits count from
    const uint mcu_blocks = p->mcu_blocks, components = p->block_components;
    const uint dc_tables = p->block_dc_tables, ac_tables = p->block_ac_tables;
    const uint restart_count = p->restart_count, first_block = p->first_block;
    const uint mark_block = p->mark_block, end_block = p->end_block;
    uint at = state & 255, k = state >> 8 & 255, place = state >> 16;
    uint blocks = tally->x & ~RESTARTED, restarted = 0;
    uint3 dc = tally->yzw;
    // A span that starts at the very bit of a restart passes it again, which changes nothing.
    uint restart = tp_count_up_to(restarts, 1, restart_count, sub_sat(origin + at, 1U) / 8);
    uint limit = (restart < restart_count ? 8 * restarts[restart] : p->bits) - origin;
    uint table = k ? 2 + (ac_tables >> place & 1) : dc_tables >> place & 1;
    bool is_unusual = false;
    while (at < SPAN_BITS && (!writes || blocks < end_block)) {
        uint bits = upsample(words[at / 32], words[at / 32 + 1]) << at % 32 >> 32;
        uint step = look_up(s, tables, table, bits >> 16), next = k + STEP_MOVE(step);
        if (at + STEP_BITS(step) > limit) {
            // The ones that fill an interval's last byte are no whole code, so they end up here.
            if (restart == restart_count)
                break;
            is_unusual |=
                k || limit - at >= 8 || blocks != p->restart_block + restart * p->interval_blocks;
            at = limit;
            k = place = 0;
            table = dc_tables & 1;
            dc = 0;
            restarted = RESTARTED;
            limit = (++restart < restart_count ? 8 * restarts[restart] : p->bits) - origin;
            continue;
        }
        at += STEP_BITS(step);
        uint value = writes ? value_of(bits, step) : 0;
        if (k == 0) {
            uint c = components >> 2 * place & 3;
            value = writes ? value : value_of(bits, step);
            dc += (uint3)(c == 0 ? value : 0, c == 1 ? value : 0, c == 2 ? value : 0);
            value = c == 0 ? dc.x : c == 1 ? dc.y : dc.z;
            table = 2 + (ac_tables >> place & 1);
        }
        bool has_value = STEP_SIZE(step) || k == 0;
        is_unusual |= step == NO_CODE || (has_value && next > 64);
        if (writes && has_value && next <= 64)
            to.coefficients[64 * (blocks - first_block) + to.order[next - 1]] = (short)value;
        k = next;
        if (k < 64)
            continue;
        k = 0;
        place = place + 1 < mcu_blocks ? place + 1 : 0;
        table = dc_tables >> place & 1;
        blocks++;
        if (writes && blocks == mark_block) {
            to.result->mark_bit = origin + at;
            vstore3(dc, 0, to.result->mark_dc);
        }
        if (writes && blocks == end_block) {
            to.result->end_bit = origin + at;
            is_unusual |=
                p->interval_blocks && blocks > p->restart_block + restart * p->interval_blocks;
        }
    }
    if (writes && is_unusual)
        to.result->is_unusual = 1;
    *tally = (uint4)(blocks | restarted, dc);
    return at < SPAN_BITS ? BEYOND_DATA : STATE(at - SPAN_BITS, k, place);
}

// Decodes each span from the state that the one before it ends in, until none changes. The first
// round starts from guesses. A later one starts where the group before has ended since.
TP_KERNEL synchronise(global const uint *restrict data, uint count, global span *restrict spans,
                      global span_group *groups, uint round)
{
    local stretch s;
    local uint4 tallies[SPANS];
    local uint starts[SPANS], ends[SPANS + 1], changed;
    global const piece *p = (global const piece *)data + PIECE_OF(huffman_group);
    global span_group *own = groups + TP_GROUP;
    uint group = TP_GROUP - p->huffman_group, span_count = count_spans(p, group);
    uint first = group == 0 ? p->first_bit : round ? own[-1].ends[(round - 1) % 2] : 0;
    bool is_due = round == 0 || first != own->start;
    spans += TP_GROUP * SPANS;
    if (is_due) {
        load_stretch(&s, data, p, group);
        TP_EACH (i, span_count) {
            starts[i] = round ? spans[i].start : NO_STATE;
            ends[i + 1] = round ? spans[i].end : 0;
            tallies[i] = round ? spans[i].tally : (uint4)0;
        }
    }
    if (TP_ITEM == 0)
        ends[0] = first;
    for (bool goes_on = true; goes_on;) {
        TP_BARRIER();
        uint seen = is_due && TP_ITEM < span_count ? ends[TP_ITEM] : 0;
        if (TP_ITEM == 0)
            changed = 0;
        TP_BARRIER();
        TP_EACH (i, is_due ? span_count : 0) {
            uint start = TP_ITEMS == 1 ? ends[i] : seen;
            if (start == starts[i])
                continue;
            uint4 tally = 0;
            uint end = decode_span(&s, data, p, group, i, start, &tally, false, (sink){0});
            if (end != ends[i + 1])
                changed = 1;
            starts[i] = start;
            ends[i + 1] = end;
            tallies[i] = tally;
        }
        TP_BARRIER();
        goes_on = changed;
    }
    TP_EACH (i, is_due ? span_count : 0) {
        spans[i].tally = tallies[i];
        spans[i].start = starts[i];
        spans[i].end = ends[i + 1];
    }
#if TP_ITEMS > 1
    barrier(CLK_GLOBAL_MEM_FENCE); // all have read the group's old start
#endif
    if (TP_ITEM == 0) {
        own->ends[round % 2] = is_due ? ends[span_count] : own->ends[(round - 1) % 2];
        uint4 total = 0;
        for (uint i = 0; is_due && i < span_count; i++)
            total = add_tallies(total, tallies[i]);
        if (is_due) {
            own->start = first;
            own->tally = total;
        }
    }
}

// Replaces each tally by the sum of `total` and those before it, and returns the sum of all.
TP_INLINE uint4 accumulate(local uint4 *tallies, uint count, uint4 total)
{
    for (uint i = 0; i < count; i++) {
        uint4 own = tallies[i];
        tallies[i] = total;
        total = add_tallies(total, own);
    }
    return total;
}

// A work-group for each piece checks that its groups of spans join up, and finds where each starts.
TP_KERNEL place_groups(global const uint *restrict data, global span_group *groups,
                       global outcome *outcomes, uint round)
{
    local uint4 tallies[SPANS];
    local uint is_unsettled;
    global const piece *p = (global const piece *)data + TP_GROUP;
    uint count = p->bits / SPAN_BITS / SPANS + 1;
    uint4 total = (uint4)(p->first_block, vload3(0, p->first_dc));
    groups += p->huffman_group;
    if (TP_ITEM == 0)
        is_unsettled = 0;
    for (uint first = 0; first < count; first += SPANS) {
        uint some = min(count - first, (uint)SPANS);
        TP_BARRIER();
        TP_EACH (i, some) {
            tallies[i] = groups[first + i].tally;
            if (first + i > 0 && groups[first + i].start != groups[first + i - 1].ends[round % 2])
                is_unsettled = 1;
        }
        TP_BARRIER();
        if (TP_ITEM == 0)
            total = accumulate(tallies, some, total);
        TP_BARRIER();
        TP_EACH (i, some)
            groups[first + i].before = tallies[i];
    }
    if (TP_ITEM == 0)
        outcomes[TP_GROUP] = (outcome){is_unsettled};
}

// The coefficients are all zero beforehand.
TP_KERNEL write_coefficients(global const uint *restrict data, uint count,
                             global const span *restrict spans, global const span_group *groups,
                             global outcome *outcomes, global short *restrict coefficients)
{
    local stretch s;
    local uint4 tallies[SPANS];
    local uchar order[64];
    uint index = PIECE_OF(huffman_group);
    global const piece *p = (global const piece *)data + index;
    uint group = TP_GROUP - p->huffman_group;
    uint span_count = outcomes[index].is_unsettled ? 0 : count_spans(p, group);
    spans += TP_GROUP * SPANS;
    load_stretch(&s, data, p, group);
    TP_EACH (i, 64)
        order[i] = zigzag[i];
    TP_EACH (i, span_count)
        tallies[i] = spans[i].tally;
    TP_BARRIER();
    if (TP_ITEM == 0)
        accumulate(tallies, span_count, groups[TP_GROUP].before);
    TP_BARRIER();
    sink to = {coefficients + 64 * (size_t)p->coefficients, outcomes + index, order};
    TP_EACH (i, span_count) {
        uint4 tally = tallies[i];
        decode_span(&s, data, p, group, i, spans[i].start, &tally, true, to);
    }
}

// ---- The inverse DCT ----

// Eight transforms at once, by the factorisation of Loeffler, Ligtenberg and Moschytz with
// constants of 13 bits, as in libjpeg's "slow integer" method. Unsigned numbers wrap harmlessly.
TP_INLINE void transform(uint8 *v, int shift)
{
    uint8 turned = (v[2] + v[6]) * 4433, half_up = 1 << (shift - 1);
    uint8 outer = turned + v[2] * 6270, inner = turned - v[6] * 15137;
    uint8 sum = ((v[0] + v[4]) << 13) + half_up, difference = ((v[0] - v[4]) << 13) + half_up;
    uint8 even[4] = {sum + outer, difference + inner, difference - inner, sum - outer};

    uint8 all = (v[1] + v[3] + v[5] + v[7]) * 9633;
    uint8 of_17 = (v[1] + v[7]) * 7373, of_35 = (v[3] + v[5]) * 20995;
    uint8 of_37 = all - (v[3] + v[7]) * 16069, of_15 = all - (v[1] + v[5]) * 3196;
    uint8 odd[4] = {v[1] * 12299 - of_17 + of_15, v[3] * 25172 - of_35 + of_37,
                    v[5] * 16819 - of_35 + of_15, v[7] * 2446 - of_17 + of_37};
#pragma unroll
    for (int i = 0; i < 4; i++) {
        v[i] = as_uint8(as_int8(even[i] + odd[i]) >> shift);
        v[7 - i] = as_uint8(as_int8(even[i] - odd[i]) >> shift);
    }
}

#define LANES(v, s) (uint8)(v[0].s, v[1].s, v[2].s, v[3].s, v[4].s, v[5].s, v[6].s, v[7].s)
#define TRANSPOSED(v)                                                                              \
    {                                                                                              \
        LANES(v, s0), LANES(v, s1), LANES(v, s2), LANES(v, s3), LANES(v, s4), LANES(v, s5),        \
            LANES(v, s6), LANES(v, s7)                                                             \
    }

// Not 0 if any number is outside -limit..limit - 1, where the limit is a power of two.
TP_INLINE uint8 excess(const uint8 *v, uint limit)
{
    uint8 bits = 0;
#pragma unroll
    for (int i = 0; i < 8; i++)
        bits |= v[i] + limit;
    return bits / (2 * limit);
}

// No picture gives numbers so large that libjpeg-turbo's C and vector code disagree. A file that
// has them is left to whichever the host runs.
TP_INLINE bool transform_block(global const short8 *from, global const uint *steps,
                               global uchar8 *to, uint stride)
{
    uint8 rows[8];
#pragma unroll
    for (int i = 0; i < 8; i++)
        rows[i] = as_uint8(convert_int8(from[i])) * vload8(i, steps);
    uint8 beyond = excess(rows, 16384);
    transform(rows, 11);
    beyond |= excess(rows, 16384);
    uint8 columns[8] = TRANSPOSED(rows);
    transform(columns, 18);
    beyond |= excess(columns, 512);
    uint8 samples[8] = TRANSPOSED(columns);
#pragma unroll
    for (int i = 0; i < 8; i++)
        to[i * stride] = convert_uchar8(clamp(as_int8(samples[i]) + 128, 0, 255));
    return !any(beyond != 0);
}

// Blocks are taken in the order of the planes, so that neighbours store side by side.
TP_KERNEL inverse_dct(global const uint *restrict data, uint count, global outcome *outcomes,
                      global const short8 *restrict coefficients, global uchar8 *restrict planes)
{
    uint index = PIECE_OF(dct_group);
    global const piece *p = (global const piece *)data + index;
    uint mcus = p->mcus_across * p->mcu_rows, first = (TP_GROUP - p->dct_group) * BLOCKS;
    TP_EACH (i, min(mcus * p->mcu_blocks - first, (uint)BLOCKS)) {
        global const component *c = p->components;
        while (first + i >= mcus * (c->first_block + c->blocks_x * c->blocks_y))
            c++;
        uint n = first + i - mcus * c->first_block, across = p->mcus_across * c->blocks_x;
        uint x = n % across, y = n / across;
        uint block = (y / c->blocks_y * p->mcus_across + x / c->blocks_x) * p->mcu_blocks +
                     c->first_block + y % c->blocks_y * c->blocks_x + x % c->blocks_x;
        if (!transform_block(coefficients + 8 * ((size_t)p->coefficients + block), c->steps,
                             planes + c->plane / 8 + 8 * y * across + x, across))
            outcomes[index].is_unusual = 1;
    }
}

// ---- Upsampling and colour ----

typedef struct {
    global const uchar *samples;
    int stride, top, ratio_x, ratio_y, width, height;
    bool blends_x, blends_y;
} plane;

// libjpeg blends neighbours where a component is halved, unless it is at most two samples wide.
TP_INLINE plane plane_of(global const piece *p, uint index, global const uchar *planes)
{
    global const component *c = p->components + index;
    bool blends_x = c->ratio_x == 2 && c->ratio_y <= 2 && c->width > 2;
    return (plane){planes + c->plane,
                   8 * p->mcus_across * c->blocks_x,
                   8 * p->first_mcu_row * c->blocks_y,
                   c->ratio_x,
                   c->ratio_y,
                   c->width,
                   c->height,
                   blends_x,
                   c->ratio_y == 2 && (c->ratio_x == 1 || blends_x)};
}

TP_INLINE int divided(int i, int ratio)
{
    return ratio == 3 ? i / 3 : i >> ratio / 2;
}

// The nearer sample counts three times. Halves round up and down by turns.
TP_INLINE int sample_at(plane c, int x, int y)
{
    int column = divided(x, c.ratio_x), row = divided(y, c.ratio_y);
    global const uchar *near = c.samples + (row - c.top) * c.stride;
    if (!c.blends_x && !c.blends_y)
        return near[column];
    int beside = clamp(column - 1 + 2 * (x & 1), 0, c.width - 1);
    if (!c.blends_y)
        return (3 * near[column] + near[beside] + 1 + (x & 1)) >> 2;
    int other_row = clamp(row - 1 + 2 * (y & 1), 0, c.height - 1);
    global const uchar *far = c.samples + (other_row - c.top) * c.stride;
    int own = 3 * near[column] + far[column];
    if (!c.blends_x)
        return (own + 1 + (y & 1)) >> 2;
    return (3 * own + 3 * near[beside] + far[beside] + 8 - (x & 1)) >> 4;
}

// The same for four pixels of a row, from a multiple of four. They share most of their loads.
TP_INLINE int4 samples_at(plane c, int x, int y)
{
    int row = divided(y, c.ratio_y);
    global const uchar *near = c.samples + (row - c.top) * c.stride;
    if (c.ratio_x == 1 && !c.blends_y)
        return convert_int4(*(global const uchar4 *)(near + x));
    if (!c.blends_x)
        return (int4)(sample_at(c, x, y), sample_at(c, x + 1, y), sample_at(c, x + 2, y),
                      sample_at(c, x + 3, y));
    int column = x / 2, left = max(column - 1, 0), right = min(column + 2, c.width - 1);
    int4 v = (int4)(near[left], convert_int2(*(global const uchar2 *)(near + column)), near[right]);
    if (!c.blends_y)
        return (3 * v.yyzz + v.xzyw + (int4)(1, 2, 1, 2)) >> 2;
    global const uchar *far =
        c.samples + (clamp(row - 1 + 2 * (y & 1), 0, c.height - 1) - c.top) * c.stride;
    v = 3 * v + (int4)(far[left], convert_int2(*(global const uchar2 *)(far + column)), far[right]);
    return (3 * v.yyzz + v.xzyw + (int4)(8, 7, 8, 7)) >> 4;
}

// JFIF's formulas, with constants of 16 bits.
TP_INLINE int3 to_rgb(int3 v)
{
    int blue = v.y - 128, red = v.z - 128;
    int3 shifts = (int3)(91881 * red, -22554 * blue - 46802 * red, 116130 * blue);
    return clamp(v.x + ((shifts + 32768) >> 16), 0, 255);
}

// A work-item makes four pixels of the upright image, which fill whole words whatever its width.
// Those of a tile lie in one row, and are stored byte by byte where they start within a word.
TP_KERNEL make_pixels(global const uint *restrict data, uint count,
                      global const uchar *restrict planes, global uchar *restrict pixels)
{
    global const piece *p = (global const piece *)data + PIECE_OF(colour_group);
    const uint first = (TP_GROUP - p->colour_group) * QUADS, across = p->pixels_across;
    const uint turn = p->orientation, pixel_count = p->pixel_count;
    const int last_x = p->width - 1, last_y = p->height - 1, top = p->top;
    const bool is_grey = p->component_count == 1, is_ycbcr = p->is_ycbcr;
    const plane luma = plane_of(p, 0, planes), blue = plane_of(p, !is_grey, planes),
                red = plane_of(p, 2 * !is_grey, planes);
    const uint start = p->pixels, stride = p->stride, kept_width = p->kept_width;
    TP_EACH (i, min((pixel_count + 3) / 4 - first, (uint)QUADS)) {
        uint quad = first + i, column = 4 * quad % across, row = top + 4 * quad / across;
        uint channels = is_grey ? 1 : 3, kept = stride ? min(sub_sat(kept_width, column), 4U) : 4;
        uint at = start + (stride ? row * stride + column * channels : 4 * quad * channels);
        int3 found[4];
        if (turn == 1 && column % 4 == 0 && column + 3 < across) {
            int4 a = samples_at(luma, column, row), b = a, c = a;
            if (!is_grey) {
                b = samples_at(blue, column, row);
                c = samples_at(red, column, row);
            }
            found[0] = (int3)(a.x, b.x, c.x);
            found[1] = (int3)(a.y, b.y, c.y);
            found[2] = (int3)(a.z, b.z, c.z);
            found[3] = (int3)(a.w, b.w, c.w);
        } else {
#pragma unroll
            for (uint n = 0; n < 4; n++) {
                int x = turn >= 5 ? row : column, y = turn >= 5 ? column : row;
                x = turn == 2 || turn == 3 || turn >= 7 ? last_x - x : x;
                y = turn == 3 || turn == 4 || turn == 6 || turn == 7 ? last_y - y : y;
                found[n] = sample_at(luma, x, y);
                if (!is_grey)
                    found[n].yz = (int2)(sample_at(blue, x, y), sample_at(red, x, y));
                if (4 * quad + n + 1 < pixel_count && ++column == across) {
                    column = 0;
                    row++;
                }
            }
        }
        uchar3 made[4];
#pragma unroll
        for (uint n = 0; n < 4; n++)
            made[n] = convert_uchar3(is_ycbcr ? to_rgb(found[n]) : found[n]);
        global uchar4 *words = (global uchar4 *)pixels + at / 4;
        if (kept < 4 || at % 4) {
#pragma unroll
            for (uint n = 0; n < 4; n++) {
                if (n < kept && is_grey)
                    pixels[at + n] = made[n].x;
                else if (n < kept)
                    vstore3(made[n], n, pixels + at);
            }
        } else if (is_grey) {
            words[0] = (uchar4)(made[0].x, made[1].x, made[2].x, made[3].x);
        } else {
            words[0] = (uchar4)(made[0], made[1].x);
            words[1] = (uchar4)(made[1].yz, made[2].xy);
            words[2] = (uchar4)(made[2].z, made[3]);
        }
    }
}
