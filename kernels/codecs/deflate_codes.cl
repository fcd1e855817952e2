// Deflate's prefix codes and the header that describes them (RFC 1951), made by a work-group.

#define END_OF_BLOCK 256
#define FIRST_LENGTH 257
#define MAIN_SYMBOLS 286
#define LONGEST_CODE 15
#define LONGEST_MATCH 258

#define REPEAT_LAST 16
#define FEW_ZEROS 17
#define MANY_ZEROS 18
#define HEADER_SYMBOLS 19
#define LONGEST_HEADER_CODE 7
#define HEADER_WORDS 66 // 74 bits, and at most 7 for each of 288 lengths

// A code is at most 24 bits, the first of them lowest, with their number in the highest byte.
#define CODE(bits, length) ((uint)(bits) | (uint)(length) << 24)
#define BITS_OF(code) ((code)&0xffffff)
#define LENGTH_OF(code) ((code) >> 24)

TP_INLINE uint join_codes(uint first, uint second)
{
    return first + (BITS_OF(second) << LENGTH_OF(first)) + CODE(0, LENGTH_OF(second));
}

// A match's symbol, and its extra bits as a code. From 7, four symbols share each power of two.
TP_INLINE uint2 length_symbol(uint length)
{
    uint rest = length - 3, extra = 29 - clz(rest | 4);
    return length == LONGEST_MATCH ? (uint2)(MAIN_SYMBOLS - 1, 0)
                                   : (uint2)(FIRST_LENGTH + 4 * extra + (rest >> extra),
                                             CODE(rest & ((1U << extra) - 1), extra));
}

// The bits that follow a symbol: those of a match's length, and one for its distance.
TP_INLINE uint bits_after(uint symbol)
{
    uint rank = symbol - FIRST_LENGTH;
    return symbol < FIRST_LENGTH ? 0 : rank < 4 || symbol == MAIN_SYMBOLS - 1 ? 1 : rank / 4;
}

// The leaves are the used symbols from the rarest on. One spare node follows, then the joined ones.
typedef struct tree {
    uint leaves, at_depth[LONGEST_CODE + 1];
    uint weights[2 * MAIN_SYMBOLS];
    ushort parents[2 * MAIN_SYMBOLS], ranks[MAIN_SYMBOLS];
} tree;

// Joined nodes come out in order of weight, so the lightest is at the front of one of two lists.
TP_INLINE void join_nodes(local tree *t)
{
    uint leaves = t->leaves, leaf = 0, joined = leaves + 1;
    t->weights[leaves] = UINT_MAX;
    for (uint node = joined; node < 2 * leaves; node++) {
        uint sum = 0;
        t->weights[node] = UINT_MAX;
        for (uint child = 0; child < 2; child++) {
            uint of_leaf = t->weights[leaf], of_joined = t->weights[joined];
            bool is_leaf = of_leaf <= of_joined;
            t->parents[is_leaf ? leaf : joined] = node;
            sum += min(of_leaf, of_joined);
            leaf += is_leaf;
            joined += !is_leaf;
        }
        t->weights[node] = sum;
    }
}

// Leaves that were raised to depth `longest` oversubscribe the code. Each step pairs one of them
// with the deepest leaf above that level.
TP_INLINE void limit_depths(local uint *at_depth, uint longest)
{
    int excess = -(1 << longest);
    for (uint depth = 1; depth <= longest; depth++)
        excess += at_depth[depth] << (longest - depth);
    for (; excess > 0; excess--) {
        uint depth = longest - 1;
        while (depth > 1 && !at_depth[depth])
            depth--;
        at_depth[depth]--;
        at_depth[depth + 1] += 2;
        at_depth[longest]--;
    }
}

TP_INLINE uint canonical_code(local const uchar *lengths, uint symbols, uint symbol)
{
    uint length = lengths[symbol], code = 0, reversed = 0;
    for (uint other = 0; other < symbols; other++) {
        uint its = lengths[other];
        code += its > 0 && its < length + (other < symbol) ? 1U << (length - its) : 0;
    }
    for (uint i = 0; i < length; i++)
        reversed = reversed << 1 | (code >> i & 1);
    return CODE(reversed, length);
}

// The whole group makes a code for the symbols whose counts are not zero, which is complete if
// there are two or more. It starts and ends with a barrier.
TP_INLINE void make_code(local tree *t, local const uint *counts, uint symbols, uint longest,
                         local uchar *lengths, local uint *codes)
{
    TP_EACH (depth, LONGEST_CODE + 1)
        t->at_depth[depth] = 0;
    TP_BARRIER();
    TP_EACH (symbol, symbols) {
        uint count = counts[symbol], rank = 0, used = 0;
        for (uint other = 0; other < symbols; other++) {
            used += counts[other] > 0;
            rank += counts[other] > 0 && counts[other] < count + (other < symbol);
        }
        t->ranks[symbol] = rank;
        if (count)
            t->weights[rank] = count;
        if (symbol == 0)
            t->leaves = used;
    }
    TP_BARRIER();
    if (TP_ITEM == 0)
        join_nodes(t);
    TP_BARRIER();
    TP_EACH (leaf, t->leaves) {
        uint depth = 0;
        for (uint node = leaf; node < 2 * t->leaves - 1 && depth < longest; depth++)
            node = t->parents[node];
        atomic_inc(&t->at_depth[depth]);
    }
    TP_BARRIER();
    if (TP_ITEM == 0)
        limit_depths(t->at_depth, longest);
    TP_BARRIER();
    TP_EACH (symbol, symbols) {
        uint depth = longest;
        for (uint rank = t->ranks[symbol]; depth > 1 && rank >= t->at_depth[depth]; depth--)
            rank -= t->at_depth[depth];
        lengths[symbol] = counts[symbol] ? depth : 0;
    }
    TP_BARRIER();
    TP_EACH (symbol, symbols)
        codes[symbol] = canonical_code(lengths, symbols, symbol);
    TP_BARRIER();
}

// ---- The header ----

// The main code's lengths, as entries in the header's own alphabet.
typedef struct header {
    uint listed, entries; // how many of the main symbols, and how many entries that takes
    uint counts[HEADER_SYMBOLS], codes[HEADER_SYMBOLS];
    uint extras[MAIN_SYMBOLS + 2];
    uchar symbols[MAIN_SYMBOLS + 2], lengths[HEADER_SYMBOLS];
} header;

constant uchar header_order[HEADER_SYMBOLS] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                               11, 4,  12, 3, 13, 2, 14, 1, 15};

// `lengths` has room for two more, which are those of the distances. Only the first distance is
// used, but some decoders refuse a code with one symbol.
TP_INLINE void list_lengths(local header *h, local uchar *lengths)
{
    uint listed = MAIN_SYMBOLS, entries = 0;
    while (listed > FIRST_LENGTH && !lengths[listed - 1])
        listed--;
    lengths[listed] = lengths[listed + 1] = 1;
    for (uint i = 0; i < HEADER_SYMBOLS; i++)
        h->counts[i] = 0;
    for (uint at = 0, previous = 0; at < listed + 2; entries++) {
        uint length = lengths[at], same = 1;
        uint most = min(length == 0 ? 138U : length == previous ? 6U : 1U, listed + 2 - at);
        while (same < most && lengths[at + same] == length)
            same++;
        uint symbol = same < 3 ? length : length ? REPEAT_LAST : same < 11 ? FEW_ZEROS : MANY_ZEROS;
        h->symbols[entries] = symbol;
        h->extras[entries] = same < 3    ? 0
                             : same < 11 ? CODE(same - 3, length ? 2 : 3)
                                         : CODE(same - 11, 7);
        h->counts[symbol]++;
        at += same < 3 ? 1 : same;
        previous = length;
    }
    h->listed = listed;
    h->entries = entries;
}

// Writes bits into zeroed words. Its first and last words may be another writer's too.
typedef struct writer {
    global uint *at;
    ulong bits;
    uint count;
    bool shares;
} writer;

TP_INLINE writer writer_at(global uint *words, uint bit)
{
    return (writer){words + bit / 32, 0, bit % 32, true};
}

TP_INLINE uint little_endian(uint word)
{
    return as_uint(as_uchar4(tp_big_endian(word)).wzyx);
}

// `count` is at most 32.
TP_INLINE void put_bits(writer *w, uint bits, uint count)
{
    w->bits |= (ulong)bits << w->count;
    w->count += count;
    if (w->count < 32)
        return;
    if (w->shares)
        atomic_or(w->at, little_endian(w->bits));
    else
        *w->at = little_endian(w->bits);
    *w = (writer){w->at + 1, w->bits >> 32, w->count - 32, false};
}

TP_INLINE void put(writer *w, uint code)
{
    put_bits(w, BITS_OF(code), LENGTH_OF(code));
}

TP_INLINE void finish_writing(writer *w)
{
    if (w->bits)
        atomic_or(w->at, little_endian(w->bits));
}

// Returns the number of bits.
TP_INLINE uint write_header(local const header *h, bool is_last, global uint *words)
{
    const uint dynamic = 2;
    uint stated = HEADER_SYMBOLS;
    while (stated > 4 && !h->lengths[header_order[stated - 1]])
        stated--;
    writer w = {words, 0, 0, false};
    put_bits(&w, is_last | dynamic << 1 | (h->listed - FIRST_LENGTH) << 3, 8);
    put_bits(&w, (2 - 1) | (stated - 4) << 5, 9);
    for (uint i = 0; i < stated; i++)
        put_bits(&w, h->lengths[header_order[i]], 3);
    for (uint i = 0; i < h->entries; i++)
        put(&w, join_codes(h->codes[h->symbols[i]], h->extras[i]));
    *w.at = little_endian(w.bits);
    return 32 * (uint)(w.at - words) + w.count;
}
