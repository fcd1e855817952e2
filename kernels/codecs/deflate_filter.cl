// From pixels to the bytes that are deflated: PNG's filters, and TIFF's predictor and padding.

// A strip or a tile, as tiling/codecs/deflate_pack.c describes it.
typedef struct block {
    uint first_filter, first_probe, first_piece; // its first work-group in those launches
    uint offset, stride, step;                   // of its pixels, in bytes
    uint width, height;
    uint line, rows; // bytes in a row without its filter byte, and rows; both with any padding
    uint is_png, predicts, swaps, has_above, ends_stream;
    uint group_rows;  // that one work-group filters: 1, 2, 4 or 8
    uint start, size; // of its filtered bytes
    uint probes, pieces, piece_bytes;
} block;

// The block that this work-group belongs to, in a launch that `first` counts the groups of.
#define FIND_BLOCK(blocks, count, first)                                                           \
    (tp_count_up_to(&(blocks)->first, sizeof(block) / 4, count, TP_GROUP) - 1)

// Filtered bytes are read in chunks of this size. A block starts on one, and zeros fill its last.
#define CHUNK 32
#define MOST_GROUP_ROWS 8

enum {
    NONE,
    SUB,
    UP,
    AVERAGE,
    PAETH,
    FILTERS
};

// Byte `i` of row `y` in the file's order, then those to its left, above it and above that one.
TP_INLINE int4 neighbours(const block *b, global const uchar *pixels, uint y, uint i)
{
    uint used = y < b->height ? b->width * b->step : 0;
    uint at = b->offset + y * b->stride + (i ^ b->swaps);
    bool has_left = i - b->step < used, has_above = b->is_png && (y > 0 || b->has_above);
    return (int4)(i < used ? pixels[at] : 0, has_left ? pixels[at - b->step] : 0,
                  has_above ? pixels[at - b->stride] : 0,
                  has_above && has_left ? pixels[at - b->stride - b->step] : 0);
}

TP_INLINE char filtered_byte(uint filter, int4 near)
{
    int left = near.y, up = near.z, corner = near.w;
    int low = min(left, up), high = max(left, up), mark = 3 * corner - left - up;
    int paeth = mark <= low ? high : mark < high ? corner : low;
    return as_char((uchar)(near.x - (filter == SUB       ? left
                                     : filter == UP      ? up
                                     : filter == AVERAGE ? (left + up) >> 1
                                     : filter == PAETH   ? paeth
                                                         : 0)));
}

// Adds up each filter's magnitudes over one lane's share of a row's sample. The sample is that of
// tp_png_choose_filter, so that the host and the device choose alike.
TP_INLINE void score_row(const block *b, global const uchar *pixels, uint y, uint lane, uint lanes,
                         local uint *scores)
{
    const uint run = 128, period = b->line > 16 * run ? 8 * run : run;
    uint sums[FILTERS] = {0};
    for (uint n = lane, i; (i = b->step + n / run * period + n % run) < b->line; n += lanes) {
        int4 near = neighbours(b, pixels, y, i);
#pragma unroll
        for (uint filter = 0; filter < FILTERS; filter++)
            sums[filter] += abs((int)filtered_byte(filter, near));
    }
#pragma unroll
    for (uint filter = 0; filter < FILTERS; filter++)
        scores[filter] = sums[filter];
}

TP_KERNEL filter_rows(global const block *blocks, uint count, global const uchar *restrict pixels,
                      global char *restrict filtered)
{
    local uint shares[(TP_ITEMS + MOST_GROUP_ROWS) * FILTERS], scores[MOST_GROUP_ROWS * FILTERS];
    const block b = blocks[FIND_BLOCK(blocks, count, first_filter)];
    uint top = (TP_GROUP - b.first_filter) * b.group_rows, rows = min(b.group_rows, b.rows - top);
    uint lanes = max(TP_ITEMS / b.group_rows, 1U), scored = b.is_png ? rows : 0;
    TP_EACH (i, scored * lanes)
        score_row(&b, pixels, top + i / lanes, i % lanes, lanes, shares + i * FILTERS);
    TP_BARRIER();
    TP_EACH (i, scored * FILTERS) {
        uint sum = 0;
        for (uint lane = 0; lane < lanes; lane++)
            sum += shares[(i / FILTERS * lanes + lane) * FILTERS + i % FILTERS];
        scores[i] = sum;
    }
    TP_BARRIER();
    for (uint row = 0; row < rows; row++) {
        uint filter = b.predicts ? SUB : NONE;
        for (uint other = SUB; b.is_png && other < FILTERS; other++) {
            if (scores[row * FILTERS + other] < scores[row * FILTERS + filter])
                filter = other;
        }
        global char *line = filtered + b.start + (top + row) * (b.line + b.is_png);
        TP_EACH (i, b.is_png)
            line[i] = filter;
        TP_EACH (i, b.line)
            line[b.is_png + i] = filtered_byte(filter, neighbours(&b, pixels, top + row, i));
    }
    TP_EACH (i, top == 0 ? -b.size % CHUNK : 0)
        filtered[b.start + b.size + i] = 0;
}
