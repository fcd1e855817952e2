// The median of a large window, at any depth, in time that follows the radius and not the area.
//
// A block and its halo, SIDE pixels square, are sorted once, and the sorted list is cut into
// buckets of 16. A work-item then moves down a column, keeping a pivot bucket and the number of the
// window's samples below it. Each step counts the row that leaves and the row that enters, and
// moves the pivot until it holds the median, which is seldom far.
#ifdef SIDE_BITS

#define SIDE (1 << SIDE_BITS)
#define AREA (SIDE * SIDE)
#define NAN_BUCKET 0xffff
#define STRETCH (TP_CPU ? 1 : 2048) // entries that are sorted in local memory at a time

// An entry is a sample, as an integer in the same order with NaN last, above its 256 * y + x.
TP_INLINE ulong make_entry(float v, int x, int y)
{
    uint bits = as_uint(v), key = isnan(v) ? UINT_MAX : bits >> 31 ? ~bits : bits | 0x80000000;
    return upsample(key, (uint)(y << 8 | x));
}

TP_INLINE float value_of(ulong entry)
{
    uint key = entry >> 32;
    return as_float(key >> 31 ? key & 0x7fffffff : ~key);
}

#if TP_CPU

// By 11 bits at a time, into `sorted`; `entries` is used up.
TP_INLINE void sort(global ulong *entries, global ulong *sorted, int count,
                    TP_SHARED ulong *stretch)
{
    int starts[3][2048] = {0};
    for (int i = 0; i < count; i++) {
        for (int digit = 0; digit < 3; digit++)
            starts[digit][entries[i] >> (32 + 11 * digit) & 2047]++;
    }
    for (int digit = 0; digit < 3; digit++) {
        for (int i = 0, start = 0; i < 2048; i++) {
            int size = starts[digit][i];
            starts[digit][i] = start;
            start += size;
        }
        global ulong *from = digit == 1 ? sorted : entries, *to = digit == 1 ? entries : sorted;
        for (int i = 0; i < count; i++)
            to[starts[digit][from[i] >> (32 + 11 * digit) & 2047]++] = from[i];
    }
}

#else

// Up to two steps of a bitonic merge, for four entries that are `gap` apart: the `wide` one across
// two gaps, then the `narrow` one across one.
#define MERGE_FOUR(entries, quad, gap, rising_bit, offset, wide, narrow)                           \
    do {                                                                                           \
        int at = ((quad) & -(gap)) << 2 | ((quad) & ((gap)-1));                                    \
        bool rising = !((at + (offset)) & (rising_bit));                                           \
        ulong a = entries[at], b = entries[at + (gap)];                                            \
        ulong c = entries[at + 2 * (gap)], d = entries[at + 3 * (gap)];                            \
        if (wide) {                                                                                \
            order(&a, &c, rising);                                                                 \
            order(&b, &d, rising);                                                                 \
        }                                                                                          \
        if (narrow) {                                                                              \
            order(&a, &b, rising);                                                                 \
            order(&c, &d, !((at + 2 * (gap) + (offset)) & (rising_bit)));                          \
        }                                                                                          \
        entries[at] = a;                                                                           \
        entries[at + (gap)] = b;                                                                   \
        entries[at + 2 * (gap)] = c;                                                               \
        entries[at + 3 * (gap)] = d;                                                               \
    } while (0)

TP_INLINE void order(ulong *a, ulong *b, bool rising)
{
    bool swaps = (*a > *b) == rising;
    ulong first = swaps ? *b : *a;
    *b = swaps ? *a : *b;
    *a = first;
}

// The steps of merging runs of `run` whose gaps fit in a stretch, which starts at `offset`.
TP_INLINE void merge_stretch(TP_SHARED ulong *stretch, int run, int offset)
{
    for (int gap = min(run, STRETCH) / 2; gap > 0; gap /= 4) {
        TP_BARRIER(CLK_LOCAL_MEM_FENCE);
        for (int quad = TP_ITEM; quad < STRETCH / 4; quad += TP_ITEMS)
            MERGE_FOUR(stretch, quad, max(gap / 2, 1), run, offset, gap > 1, true);
    }
    TP_BARRIER(CLK_LOCAL_MEM_FENCE);
}

// Bitonic, in place: `sorted` is `entries`.
TP_INLINE void sort(global ulong *entries, global ulong *sorted, int count,
                    TP_SHARED ulong *stretch)
{
    int padded = max(STRETCH, 1 << (32 - clz(count - 1)));
    for (int i = count + TP_ITEM; i < padded; i += TP_ITEMS)
        entries[i] = ULONG_MAX;
    for (int run = STRETCH; run <= padded; run *= 2) {
        for (int gap = run / 2; gap >= STRETCH; gap /= 4) {
            TP_BARRIER(CLK_GLOBAL_MEM_FENCE);
            for (int quad = TP_ITEM; quad < padded / 4; quad += TP_ITEMS)
                MERGE_FOUR(entries, quad, gap / 2, run, 0, true, gap > STRETCH);
        }
        TP_BARRIER(CLK_GLOBAL_MEM_FENCE);
        for (int offset = 0; offset < padded; offset += STRETCH) {
            for (int i = TP_ITEM; i < STRETCH; i += TP_ITEMS)
                stretch[i] = entries[offset + i];
            for (int part = run == STRETCH ? 2 : run; part <= run; part *= 2)
                merge_stretch(stretch, part, offset);
            for (int i = TP_ITEM; i < STRETCH; i += TP_ITEMS)
                entries[offset + i] = stretch[i];
        }
    }
}

#endif

typedef struct {
    global ulong *sorted;
    global ushort *places;  // of each rank, as 256 * y + x
    global ushort *buckets; // of each pixel
    int reach;              // a window's side, less one

    int x, y; // the window's corner
    int pivot, below, valid;
} ranks;

#if TP_CPU

TP_INLINE int count_lanes(short16 truths)
{
    short8 eight = truths.lo + truths.hi;
    short4 four = eight.lo + eight.hi;
    short2 two = four.lo + four.hi;
    return -(two.x + two.y);
}

TP_INLINE int count_row(const ranks *r, int y, int limit)
{
    const short16 lanes = (short16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    short16 truths = 0;
    for (int i = 0; i <= r->reach; i += 16) {
        ushort16 beyond = as_ushort16(lanes > (short)(r->reach - i)); // then counts as NAN_BUCKET
        truths += (vload16(0, r->buckets + y * SIDE + r->x + i) | beyond) < (ushort)limit;
    }
    return count_lanes(truths);
}

// Bit i is set if the bucket's i-th sample is in the window.
TP_INLINE uint members(const ranks *r, int bucket)
{
    const short16 bits =
        (short16)(1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, -32768);
    ushort16 places = ((global const ushort16 *)r->places)[bucket];
    ushort16 across = (places & (ushort)255) - (ushort)r->x, down = (places >> 8) - (ushort)r->y;
    return (ushort)-count_lanes(bits & (max(across, down) <= (ushort)r->reach));
}

#else

TP_INLINE int count_row(const ranks *r, int y, int limit)
{
    int count = 0;
    for (int i = 0; i <= r->reach; i++)
        count += r->buckets[y * SIDE + r->x + i] < limit;
    return count;
}

TP_INLINE uint members(const ranks *r, int bucket)
{
    uint pairs[8], found = 0;
    vstore8(((global const uint8 *)r->places)[bucket], 0, pairs);
#pragma unroll
    for (int i = 0; i < 16; i++) {
        uint place = pairs[i / 2] >> 16 * (i % 2);
        uint across = (place & 255) - r->x, down = (place >> 8 & 255) - r->y;
        found |= (uint)(max(across, down) <= r->reach) << i;
    }
    return found;
}

#endif

// `sign` is 1 as a row enters the window, and -1 as it leaves.
TP_INLINE void tally_row(ranks *r, int y, int sign)
{
    r->below += sign * count_row(r, y, r->pivot);
    r->valid += sign * (TP_FACTS & TP_FINITE ? r->reach + 1 : count_row(r, y, NAN_BUCKET));
}

// The window's sample with `wanted` others below it.
TP_INLINE float find(ranks *r, int wanted)
{
    uint found;
    for (;;) {
        bool back = r->below > wanted;
        r->pivot -= back;
        found = members(r, r->pivot);
        int count = popcount(found);
        r->below -= back ? count : 0;
        if (r->below <= wanted && wanted < r->below + count)
            break;
        r->below += back ? 0 : count;
        r->pivot += !back;
    }
    for (int skipped = r->below; skipped < wanted; skipped++)
        found &= found - 1;
    return value_of(r->sorted[16 * r->pivot + popcount(~found & (found - 1))]);
}

// Replaces a column's samples, from row `top` to before `end`, with their medians.
TP_INLINE void slide_down(ranks *r, global float *column, int pitch, int top, int end)
{
    r->below = r->valid = 0;
    for (int y = top; y < top + r->reach; y++)
        tally_row(r, y, 1);
    for (r->y = top; r->y < end; r->y++) {
        tally_row(r, r->y + r->reach, 1);
        global float *sample = column + r->y * pitch;
        if (!isnan(*sample)) {
            float median = find(r, (r->valid - 1) / 2);
            if (!(TP_FACTS & TP_FINITE) && r->valid % 2 == 0) {
                float upper = find(r, r->valid / 2);
                median = upper == median ? median : 0.5f * median + 0.5f * upper;
            }
            *sample = median;
        }
        tally_row(r, r->y, -1);
    }
}

TP_INLINE void median_by_ranks(tp_stage s, tp_planes planes, TP_SHARED ulong *stretch)
{
    int4 block = planes.block;
    int radius = s.tp_halo, width = block.z + 2 * radius, count = width * (block.w + 2 * radius);
    // ranks_bytes in kernels/recipes/windows.c agrees. Counting may overhang `buckets`.
    global ulong *entries = (global ulong *)planes.rest, *sorted = entries + TP_CPU * AREA;
    global ushort *buckets = (global ushort *)(sorted + AREA);
    ranks r = {sorted, buckets + AREA, buckets, 2 * radius};
    int parts = max(TP_ITEMS / block.z, 1), rows = (block.w + parts - 1) / parts;

    for (int plane = 0; plane < TP_PLANES; plane++) {
        global float *corner = planes.corner + plane * planes.size;
        int4 padded = (int4)(0, 0, width, block.w + 2 * radius);
        TP_EACH_PIXEL (padded, x, y) {
            entries[y * width + x] =
                make_entry(corner[(y - radius) * planes.pitch + x - radius], x, y);
        }
        sort(entries, sorted, count, stretch);
        TP_BARRIER(CLK_GLOBAL_MEM_FENCE);
        for (int rank = TP_ITEM; rank < count; rank += TP_ITEMS) {
            ulong entry = sorted[rank];
            ushort place = entry;
            r.places[rank] = place;
            buckets[(place >> 8) * SIDE + (place & 255)] =
                !(TP_FACTS & TP_FINITE) && entry >> 32 == UINT_MAX ? NAN_BUCKET : rank / 16;
        }
        TP_BARRIER(CLK_GLOBAL_MEM_FENCE);
        r.pivot = count / 32;
        for (int i = TP_ITEM; i < parts * block.z; i += TP_ITEMS) {
            int top = i / block.z * rows;
            r.x = i % block.z;
            if (top < block.w)
                slide_down(&r, corner + r.x, planes.pitch, top, min(top + rows, block.w));
        }
        TP_BARRIER(CLK_GLOBAL_MEM_FENCE);
    }
    TP_EACH_PIXEL (block, x, y) {
        global const float *at = planes.corner + (y - block.y) * planes.pitch + x - block.x;
        tp_write_pixel(s, x, y, at[0], at[1 % TP_PLANES * planes.size],
                       at[2 % TP_PLANES * planes.size]);
    }
}

#endif
