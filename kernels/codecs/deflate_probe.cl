// Tells which blocks need a real matcher, and so are left to the host. The verdicts are exactly
// those of formats/deflate/deflate_probe.c, which explains the method: change both together.

// What is learnt about a block. The host reads the first three.
typedef struct result {
    uint word, size, adler; // of the packed bytes, whose size is 0 if they are left to the host
    uint is_speckled;
    uint cost, saved;       // by the probes, in sixteenths of a bit
    uint sum, weighted_sum; // of the filtered bytes, for the Adler-32
} result;

#define PROBE_BYTES 1024U
#define BLANK_BYTES 128
#define WINDOW_BYTES 32768U
#define WINDOW_STRIDE 13
#define HASH_BITS 12
#define WORD 8
#define BIT 16
#define MATCH_COST (20 * BIT)
#define RUN_BYTES 10

TP_INLINE bool is_for_host(global const result *r)
{
    return r->is_speckled || 100 * (ulong)r->saved > 15 * (ulong)r->cost;
}

// The highest HASH_BITS choose a slot.
TP_INLINE uint hash(global const uchar *bytes, uint count)
{
    ulong word = 0;
    for (uint i = 0; i < count; i++)
        word |= (ulong)bytes[i] << 8 * i;
    return word * 0x9e3779b97f4a7c15UL >> 32;
}

TP_INLINE int cost_of_choice(uint among)
{
    int whole = 31 - clz(among | 1);
    return BIT * (whole - 1) + (int)(BIT * among >> whole);
}

// A work-group for each block. It also clears the block's result.
TP_KERNEL find_speckle(global const block *blocks, global const uchar *pixels,
                       global result *results)
{
    local uint seen[(1 << HASH_BITS) / 32], totals[2];
    const block b = blocks[TP_GROUP];
    uint samples = b.step <= WORD ? min((b.width - 1) * b.height, 1024U) : 0;
    TP_EACH (i, (1 << HASH_BITS) / 32)
        seen[i] = 0;
    TP_EACH (i, 2)
        totals[i] = 0;
    TP_BARRIER();
    uint cost = 0, colours = 0;
    TP_EACH (i, samples) {
        uint x = i * 7919 % (b.width - 1), y = (ulong)i * b.height / samples;
        global const uchar *pixel = pixels + b.offset + y * b.stride + x * b.step;
        for (uint c = 0; c < b.step; c++)
            cost += cost_of_choice(2 * abs(pixel[b.step + c] - pixel[c]) + 1);
        uint slot = hash(pixel, b.step) >> (32 - HASH_BITS), bit = 1U << slot % 32;
        colours += !(atomic_or(&seen[slot / 32], bit) & bit);
    }
    atomic_add(&totals[0], cost);
    atomic_add(&totals[1], colours);
    TP_BARRIER();
    if (TP_ITEM == 0) {
        uint matched = samples * (cost_of_choice(totals[1]) + 2 * BIT * b.step);
        results[TP_GROUP] = (result){.is_speckled = totals[1] > 0 && totals[1] <= samples / 4 &&
                                                    totals[0] > matched};
    }
}

TP_INLINE bool is_blank(global const uchar *bytes)
{
    uint changes = 0;
    for (uint i = 0; i < BLANK_BYTES && changes < BLANK_BYTES / 8; i++)
        changes += bytes[i] != bytes[i + 1];
    return changes < BLANK_BYTES / 8;
}

// A slot holds a place above 16 more bits of its hash, which spare most looks at the bytes.
TP_INLINE uint slot_entry(uint at, uint hashed)
{
    return at << 16 | (hashed >> 4 & 0xffff);
}

// What greedy matches would save on the stretch of `window` from `first` to `size`.
TP_INLINE uint match_stretch(global const uchar *window, uint first, uint size, local uint *seen,
                             local const uint *hashes, local const uchar *costs)
{
    uint total = 0;
    for (uint at = first, floor = first; at + WORD <= size; at++) {
        uint hashed = hashes[at - first], entry = slot_entry(at, hashed);
        uint earlier = seen[hashed >> (32 - HASH_BITS)], distance = at - (earlier >> 16);
        seen[hashed >> (32 - HASH_BITS)] = entry;
        if (distance == 0 || (ushort)earlier != (ushort)entry)
            continue;
        uint start = at, end = at;
        int saved = -MATCH_COST;
        while (end < size && window[end] == window[end - distance])
            saved += costs[end++ - first];
        if (end < at + WORD)
            continue;
        while (start > max(floor, distance) && window[start - 1] == window[start - 1 - distance])
            saved += costs[--start - first];
        total += max(saved, 0);
        floor = end;
        at = end - 1;
    }
    return total;
}

// A work-group for each probe.
TP_KERNEL find_repeats(global const block *blocks, uint count, global const uchar *filtered,
                       global result *results)
{
    local uint seen[1 << HASH_BITS], hashes[PROBE_BYTES], counts[256], blanks, total;
    local uchar costs[PROBE_BYTES];
    uint index = FIND_BLOCK(blocks, count, first_probe);
    const block b = blocks[index];
    ulong probe = TP_GROUP - b.first_probe;
    uint middle = b.size * (2 * probe + 1) / (2 * b.probes), stop = b.size * (probe + 1) / b.probes;
    uint most_blanks = stop > middle ? (stop - middle - 1) / BLANK_BYTES : 0;
    TP_EACH (i, 1 << HASH_BITS)
        seen[i] = 0;
    TP_EACH (i, 256)
        counts[i] = 0;
    if (TP_ITEM == 0)
        blanks = most_blanks, total = 0;
    TP_BARRIER();
    TP_EACH (i, most_blanks) {
        if (!is_blank(filtered + b.start + middle + i * BLANK_BYTES)) {
            atomic_min(&blanks, i);
            break;
        }
    }
    TP_BARRIER();

    uint end = min(b.size, middle + blanks * BLANK_BYTES + PROBE_BYTES);
    uint size = min(end, WINDOW_BYTES), length = min(size, PROBE_BYTES), first = size - length;
    global const uchar *window = filtered + b.start + end - size, *stretch = window + first;
    TP_EACH (i, (first + WINDOW_STRIDE - 1) / WINDOW_STRIDE) {
        uint hashed = hash(window + i * WINDOW_STRIDE, WORD);
        atomic_max(&seen[hashed >> (32 - HASH_BITS)], slot_entry(i * WINDOW_STRIDE, hashed));
    }
    TP_EACH (i, length) {
        atomic_inc(&counts[stretch[i]]);
        hashes[i] = i + WORD <= length ? hash(stretch + i, WORD) : 0;
    }
    TP_BARRIER();
    uint cost = 0;
    TP_EACH (i, length) {
        uint same = 0;
        while (same < min(i, (uint)RUN_BYTES) && stretch[i - same - 1] == stretch[i])
            same++;
        int alone = max(BIT, cost_of_choice(length) - cost_of_choice(counts[stretch[i]]));
        cost += costs[i] = same < RUN_BYTES ? alone : 0;
    }
    atomic_add(&total, cost);
    TP_BARRIER();
    if (TP_ITEM == 0) {
        atomic_add(&results[index].cost, total);
        atomic_add(&results[index].saved, match_stretch(window, first, size, seen, hashes, costs));
    }
}
