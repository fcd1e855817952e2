// Deflates the filtered bytes. A block is cut into pieces of under 64 KiB. Each is one of deflate's
// own blocks, and has a work-group. One launch makes the pieces' codes, which gives their exact
// sizes. The next places them end to end, and the last writes their bits.
//
// Within a piece a work-item takes a segment of consecutive bytes, so that a single prefix sum
// places them all. It loads 16 bytes at a time, and the cache keeps the rest of the line for it.

#define SEGMENT 256
#define MOST_SEGMENTS 256
#define MOST_CHUNKS (MOST_SEGMENTS * SEGMENT / CHUNK)
#define SHORTEST_RUN 8 // as literals, a shorter run costs no more than as a match
#define ADLER_BASE 65521

// Copies of the histogram, so that fewer work-items wait for each other at a common byte.
#define TALLIES (TP_ITEMS == 1 ? 1 : 4)

typedef struct piece {
    uint bits, header_bits; // in all, and of the header; both are 0 if it is stored
    uint word, shift;       // of its first bit in the output
    uint header[HEADER_WORDS], codes[MAIN_SYMBOLS];
} piece;

// This work-group's part of a block.
typedef struct extent {
    uint start, size, chunks, segments;
    uint to_end; // bytes from its start to the block's end
} extent;

// A piece that is left to the host counts as empty. Its work-group does not simply return, because
// PoCL miscompiles barriers that depend on a condition.
TP_INLINE extent extent_of(const block *b, uint number, bool is_left)
{
    uint before = number * b->piece_bytes;
    uint size = is_left ? 0 : min(b->piece_bytes, b->size - before);
    return (extent){b->start + before, size, (size + CHUNK - 1) / CHUNK,
                    (size + SEGMENT - 1) / SEGMENT, b->size - before};
}

// ---- Runs ----
//
// A mask has a bit for each byte of a piece, and a word of zeros after them. In `same`, the byte
// equals the one before it. In `inside`, it belongs to a match and is not its first.

// The first place from `at` on whose bit is clear.
TP_INLINE uint end_of_ones(local const uint *mask, uint at)
{
    uint word = at / 32, clear = ~mask[word] & ~0U << at % 32;
    while (!clear)
        clear = ~mask[++word];
    return 32 * word + 31 - clz(clear & -clear);
}

// Fills `same`, and returns this work-item's share of the Adler-32's two sums.
TP_INLINE uint2 compare_bytes(global const uchar *bytes, extent e, bool is_first, local uint *same)
{
    uint2 sums = 0;
    TP_EACH (chunk, e.chunks) {
        uint at = chunk * CHUNK, left = e.size - at, mask = 0, sum = 0, moment = 0;
        uint previous = is_first && at == 0 ? UINT_MAX : bytes[(int)at - 1];
        union {
            uint8 all;
            uchar bytes[CHUNK];
        } loaded = {((global const uint8 *)bytes)[chunk]};
#pragma unroll
        for (uint i = 0; i < CHUNK; i++) {
            mask |= (uint)(loaded.bytes[i] == previous) << i;
            previous = loaded.bytes[i];
            sum += previous;
            moment += i * previous;
        }
        same[chunk] = left < CHUNK ? mask & ((1U << left) - 1) : mask;
        uint weight = (e.to_end - at) % ADLER_BASE + ADLER_BASE;
        sums += (uint2)(sum, (weight * sum - moment) % ADLER_BASE);
    }
    return sums;
}

// A word of `inside`, if a match could have any length.
TP_INLINE uint long_runs(local const uint *same, uint chunk)
{
    ulong near = (chunk ? same[chunk - 1] >> 16 : 0) | (ulong)same[chunk] << 16 |
                 (ulong)same[chunk + 1] << 48;
    ulong starts = near, inside = 0;
    for (uint i = 1; i < SHORTEST_RUN; i++)
        starts &= near >> i;
    for (uint i = 1; i < SHORTEST_RUN; i++)
        inside |= starts << i;
    return inside >> 16;
}

// Cuts the run that starts in this segment and reaches its end, if there is one, into matches that
// deflate allows. No other run of the segment can be too long.
TP_INLINE void cut_run(local const uint *same, uint segment, local uint *inside)
{
    uint first = segment * SEGMENT, end = first + SEGMENT, start = end;
    for (uint ones = 32; ones == 32 && start > first; start -= ones)
        ones = clz(~same[start / 32 - 1]);
    if (start == end || (start == first && first > 0 && same[first / 32 - 1] >> 31))
        return;
    end = end_of_ones(same, end);
    for (uint at = start + LONGEST_MATCH; at < end; at += LONGEST_MATCH) {
        uint cut = at - (end - at == 2); // one byte that is left is a literal, but two are no match
        atomic_and(&inside[cut / 32], ~(1U << cut % 32));
    }
}

// A token is a literal, or NO_TOKEN plus the length of a match.
#define NO_TOKEN 256
#define TOKENS (NO_TOKEN + LONGEST_MATCH + 1)

// The tokens that start at each of the four bytes from `at`.
TP_INLINE uint4 tokens_at(local const uint *inside, uint at, uint size, uint bytes)
{
    uint flags = (inside[at / 32] >> at % 32 & 15) | (inside[(at + 4) / 32] >> (at + 4) % 32 & 1)
                                                         << 4;
    uint4 tokens = convert_uint4(as_uchar4(bytes));
    if (flags == 0 && at + 4 <= size)
        return tokens;
    const uint4 lanes = (uint4)(0, 1, 2, 3);
    uint starts = ~flags & flags >> 1 & 15;
    tokens =
        select(tokens, (uint4)NO_TOKEN, (((uint4)flags >> lanes & 1) != 0) | (at + lanes >= size));
    for (; starts; starts &= starts - 1) {
        uint lane = 31 - clz(starts & -starts);
        uint length = end_of_ones(inside, at + lane + 1) - at - lane;
        tokens = select(tokens, (uint4)(NO_TOKEN + length), lanes == lane);
    }
    return tokens;
}

// Runs the statements with each four `tokens` of a segment in turn.
#define EACH_TOKENS(bytes, size, inside, segment, statements)                                      \
    for (uint at = (segment)*SEGMENT; at < min(((segment) + 1) * SEGMENT, size);) {                \
        uint4 words = ((global const uint4 *)(bytes))[at / 16];                                    \
        for (uint stop = at + 16; at < stop; at += 4, words = words.yzwx) {                        \
            uint4 tokens = tokens_at(inside, at, size, words.x);                                   \
            statements                                                                             \
        }                                                                                          \
    }

// ---- Codes ----

TP_INLINE void tally(local uint *tallies, uint token)
{
    if (token == NO_TOKEN)
        return;
    uint symbol = token < NO_TOKEN ? token : length_symbol(token - NO_TOKEN).x;
    if (TP_ITEMS == 1)
        tallies[symbol]++;
    else
        atomic_inc(&tallies[symbol * TALLIES + TP_ITEM % TALLIES]);
}

TP_KERNEL count_symbols(global const block *blocks, uint count, global const uchar *filtered,
                        global result *results, global piece *pieces, global uint *masks)
{
    local uint same[MOST_CHUNKS + 1], inside[MOST_CHUNKS + 1];
    local uint tallies[MAIN_SYMBOLS * TALLIES], totals[2];
    uint index = FIND_BLOCK(blocks, count, first_piece);
    const block b = blocks[index];
    extent e = extent_of(&b, TP_GROUP - b.first_piece, is_for_host(&results[index]));
    global const uchar *bytes = filtered + e.start;
    TP_EACH (i, MAIN_SYMBOLS * TALLIES)
        tallies[i] = 0;
    TP_EACH (i, 2)
        totals[i] = 0;
    if (TP_ITEM == 0)
        same[e.chunks] = inside[e.chunks] = 0;
    uint2 sums = compare_bytes(bytes, e, TP_GROUP == b.first_piece, same);
    TP_BARRIER();
    atomic_add(&totals[0], sums.x);
    atomic_add(&totals[1], sums.y);
    TP_EACH (chunk, e.chunks)
        inside[chunk] = long_runs(same, chunk);
    TP_BARRIER();
    TP_EACH (segment, e.size / SEGMENT)
        cut_run(same, segment, inside);
    TP_BARRIER();
    TP_EACH (chunk, e.chunks)
        masks[e.start / CHUNK + chunk] = inside[chunk];
    TP_EACH (segment, e.segments) {
        EACH_TOKENS(bytes, e.size, inside, segment, {
            tally(tallies, tokens.x);
            tally(tallies, tokens.y);
            tally(tallies, tokens.z);
            tally(tallies, tokens.w);
        })
    }
    TP_BARRIER();
    TP_EACH (symbol, MAIN_SYMBOLS) {
        uint sum = symbol == END_OF_BLOCK;
        for (uint i = 0; i < TALLIES; i++)
            sum += tallies[symbol * TALLIES + i];
        pieces[TP_GROUP].codes[symbol] = sum;
    }
    if (TP_ITEM == 0) {
        atomic_add(&results[index].sum, totals[0] % ADLER_BASE);
        atomic_add(&results[index].weighted_sum, totals[1] % ADLER_BASE);
    }
}

// Replaces the counts in each piece's `codes` with the codes.
TP_KERNEL make_codes(global const block *blocks, uint count, global piece *pieces)
{
    local uint counts[MAIN_SYMBOLS], codes[MAIN_SYMBOLS], total;
    local uchar lengths[MAIN_SYMBOLS + 2];
    local tree t;
    local header h;
    global piece *p = &pieces[TP_GROUP];
    TP_EACH (symbol, MAIN_SYMBOLS)
        counts[symbol] = p->codes[symbol];
    if (TP_ITEM == 0)
        total = 0;
    make_code(&t, counts, MAIN_SYMBOLS, LONGEST_CODE, lengths, codes);
    TP_EACH (symbol, MAIN_SYMBOLS) {
        p->codes[symbol] = codes[symbol];
        atomic_add(&total, counts[symbol] * (LENGTH_OF(codes[symbol]) + bits_after(symbol)));
    }
    if (TP_ITEM == 0)
        list_lengths(&h, lengths);
    make_code(&t, h.counts, HEADER_SYMBOLS, LONGEST_HEADER_CODE, h.lengths, h.codes);
    if (TP_ITEM == 0) {
        const block b = blocks[FIND_BLOCK(blocks, count, first_piece)];
        extent e = extent_of(&b, TP_GROUP - b.first_piece, false);
        uint header_bits = write_header(&h, b.ends_stream && e.size == e.to_end, p->header);
        bool is_stored = header_bits + total > 8 * (e.size + 5);
        p->header_bits = is_stored ? 0 : header_bits;
        p->bits = is_stored ? 0 : header_bits + total;
    }
}

// ---- Places ----

// The whole group turns `count` numbers, at most 256, into the sums of those before each. `rows`
// has room for 16. It starts and ends with a barrier.
TP_INLINE void sum_prefixes(local uint *numbers, uint count, local uint *rows)
{
    TP_BARRIER();
    TP_EACH (row, 16) {
        uint sum = 0;
        for (uint i = 16 * row; i < min(16 * row + 16, count); i++) {
            uint number = numbers[i];
            numbers[i] = sum;
            sum += number;
        }
        rows[row] = sum;
    }
    TP_BARRIER();
    TP_EACH (i, count) {
        for (uint row = 0; row < i / 16; row++)
            numbers[i] += rows[row];
    }
    TP_BARRIER();
}

// The bits of a stored block's header that starts at `bit`: 3, up to a byte's end, and 32 more.
TP_INLINE uint stored_header_bits(uint bit)
{
    return 3 + (-(bit + 3) & 7) + 32;
}

TP_INLINE void put_stored_header(writer *w, uint size, bool is_last)
{
    put_bits(w, is_last, stored_header_bits(w->count) - 32);
    put_bits(w, size | ~size << 16, 32);
}

// A block that does not end the stream must end on a byte, which an empty stored one brings about.
TP_INLINE bool needs_flush(const block *b, uint end_bit)
{
    return !b->ends_stream && end_bit % 8 != 0;
}

// Places the block's pieces relative to its own start, and returns its size in bytes.
TP_INLINE uint place_pieces(const block *b, global piece *pieces)
{
    ulong bit = 0;
    for (uint i = 0; i < b->pieces; i++) {
        global piece *p = &pieces[b->first_piece + i];
        p->word = bit / 32;
        p->shift = bit % 32;
        bit += p->bits ? p->bits : stored_header_bits(bit) + 8 * extent_of(b, i, false).size;
    }
    return (bit + (needs_flush(b, bit) ? stored_header_bits(bit) : 0) + 7) / 8;
}

// One work-group completes the results. Each block starts on a word.
TP_KERNEL place_blocks(global const block *blocks, uint count, global result *results,
                       global piece *pieces)
{
    local uint starts[TP_ITEMS], rows[16];
    uint share = (count + TP_ITEMS - 1) / TP_ITEMS, first = TP_ITEM * share;
    uint end = min(first + share, count), words = 0;
    for (uint i = first; i < end; i++) {
        const block b = blocks[i];
        global result *r = &results[i];
        r->word = words;
        r->size = is_for_host(r) ? 0 : place_pieces(&b, pieces);
        r->adler = (r->weighted_sum + b.size) % ADLER_BASE << 16 | (r->sum + 1) % ADLER_BASE;
        words += (r->size + 3) / 4;
    }
    starts[TP_ITEM] = words;
    sum_prefixes(starts, TP_ITEMS, rows);
    for (uint i = first; i < end; i++)
        results[i].word += starts[TP_ITEM];
}

// ---- Bits ----

// In a stored piece each literal is its own code, and there are no matches.
TP_INLINE uint token_code(global const piece *p, uint token)
{
    if (token < NO_TOKEN)
        return p->bits ? p->codes[token] : CODE(token, 8);
    if (token < NO_TOKEN + 3 || !p->bits)
        return 0;
    uint2 symbol = length_symbol(token - NO_TOKEN);
    return join_codes(p->codes[symbol.x], symbol.y) + CODE(0, 1); // the distance's code is a 0
}

// `packed` is zeroed.
TP_KERNEL write_bits(global const block *blocks, uint count, global const uchar *filtered,
                     global const result *results, global const piece *pieces,
                     global const uint *masks, global uint *packed)
{
    local uint inside[MOST_CHUNKS + 1], codes[TOKENS], starts[MOST_SEGMENTS], rows[16];
    uint index = FIND_BLOCK(blocks, count, first_piece);
    const block b = blocks[index];
    extent e = extent_of(&b, TP_GROUP - b.first_piece, !results[index].size);
    global const piece *p = &pieces[TP_GROUP];
    global const uchar *bytes = filtered + e.start;
    TP_EACH (chunk, e.chunks + 1)
        inside[chunk] = p->bits && chunk < e.chunks ? masks[e.start / CHUNK + chunk] : 0;
    TP_EACH (token, TOKENS)
        codes[token] = token_code(p, token);
    TP_BARRIER();
    TP_EACH (segment, e.segments) {
        uint bits = 0;
        EACH_TOKENS(bytes, e.size, inside, segment, {
            bits += LENGTH_OF(codes[tokens.x]) + LENGTH_OF(codes[tokens.y]) +
                    LENGTH_OF(codes[tokens.z]) + LENGTH_OF(codes[tokens.w]);
        })
        starts[segment] = bits;
    }
    sum_prefixes(starts, e.segments, rows);
    if (e.size == 0)
        return;

    global uint *out = packed + results[index].word + p->word;
    TP_EACH (i, (p->header_bits + 31) / 32) {
        writer w = writer_at(out + i, p->shift);
        put_bits(&w, little_endian(p->header[i]), 32);
        finish_writing(&w);
    }
    if (TP_ITEM == 0 && !p->bits) {
        writer w = writer_at(out, p->shift);
        put_stored_header(&w, e.size, b.ends_stream && e.size == e.to_end);
        finish_writing(&w);
    }
    uint first_bit = p->shift + (p->bits ? p->header_bits : stored_header_bits(p->shift));
    TP_EACH (segment, e.segments) {
        writer w = writer_at(out, first_bit + starts[segment]);
        EACH_TOKENS(bytes, e.size, inside, segment, {
            put(&w, codes[tokens.x]);
            put(&w, codes[tokens.y]);
            put(&w, codes[tokens.z]);
            put(&w, codes[tokens.w]);
        })
        if (segment == e.segments - 1 && p->bits) {
            put(&w, p->codes[END_OF_BLOCK]);
            if (e.size == e.to_end && needs_flush(&b, w.count))
                put_stored_header(&w, 0, false);
        }
        finish_writing(&w);
    }
}
