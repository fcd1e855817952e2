// A weighted sum over a window of SIDE_X by SIDE_Y, for one plane of floats at a time. A block and
// its halo are unpacked into a tile, for TAPS rows of weights at a time. Each value that is read
// from the tile then serves up to ROWS results below each other, which stay in registers.
//
// A sum's order follows from TAPS and the window alone. If the window is SEPARABLE, its weights are
// one column that also serves as the row: the sum goes down and then across.
#ifdef TAPS

#define SIDE_X (2 * REACH_X + 1)
#define SIDE_Y (2 * REACH_Y + 1)

// The filter defines these. A term is finite. `noted` is passed on from `correlate`.
TP_INLINE float weight_at(tp_stage s, int column, int row);
TP_INLINE float term(tp_stage s, int plane, int x, int y, bool *noted);

#if TP_CPU
#define ROWS 8
typedef float16 cell;
#define CELL_AT(at) vload16(0, at)
#else
#define ROWS (TP_BLOCK_Y / TP_GROUP_Y)
typedef float cell;
#define CELL_AT(at) (*(at))
#endif

#define CELL (int)(sizeof(cell) / sizeof(float))
#define PITCH ((TP_BLOCK_X + 2 * REACH_X + CELL - 1) / CELL * CELL)
#define TILE_ROWS (TP_BLOCK_Y + TAPS - 1)

#ifdef SEPARABLE
#define WEIGHT_COLUMNS 1
#else
#define WEIGHT_COLUMNS SIDE_X
#endif

typedef struct {
    float weights[WEIGHT_COLUMNS][(TAPS + 3) / 4 * 4];
    float tile[TILE_ROWS * PITCH];
} __attribute__((aligned(64))) scratch;

// `part` is what there is to read. The rest gets any finite value, as it can meet a weight of 0.
TP_INLINE void fill_tile(tp_stage s, int plane, int4 part, TP_SHARED float *tile, bool *noted)
{
#if TP_CPU
    for (int row = 0; row < TILE_ROWS; row++) {
        int y = part.y + row, count = row < part.w ? part.z : 0;
        int first = clamp(-part.x, 0, count);
        int end = tp_within(y, s.height) ? clamp(s.width - part.x, first, count) : first;
        s.tp_inside = false;
        for (int i = first ? 0 : end; i < PITCH; i = i + 1 == first ? end : i + 1)
            tile[row * PITCH + i] = i < count ? term(s, plane, part.x + i, y, noted) : 0.0f;
        s.tp_inside = true;
        for (int i = first; i < end; i++)
            tile[row * PITCH + i] = term(s, plane, part.x + i, y, noted);
    }
#else
    if (min(part.x, part.y) >= 0 && part.x + part.z <= s.width && part.y + part.w <= s.height) {
        s.tp_inside = true;
#pragma unroll 8
        for (uint i = TP_ITEM; i < TILE_ROWS * PITCH; i += TP_ITEMS) {
            int x = i % PITCH, y = i / PITCH;
            // A load that depends on no branch need not wait for the one before it.
            x = min(x, part.z - 1);
            y = min(y, part.w - 1);
            tile[i] = term(s, plane, part.x + x, part.y + y, noted);
        }
        return;
    }
    for (uint i = TP_ITEM; i < TILE_ROWS * PITCH; i += TP_ITEMS) {
        int x = i % PITCH, y = i / PITCH;
        tile[i] = x < part.z && y < part.w ? term(s, plane, part.x + x, part.y + y, noted) : 0.0f;
    }
#endif
}

// For the rows of weights from `top`. All the group's work-items call this.
TP_INLINE void fill(tp_stage s, int plane, int4 block, int top, TP_SHARED scratch *to, bool *noted)
{
    TP_BARRIER(CLK_LOCAL_MEM_FENCE);
    for (int i = TP_ITEM; i < WEIGHT_COLUMNS * TAPS; i += TP_ITEMS) {
        int column = i % WEIGHT_COLUMNS, row = i / WEIGHT_COLUMNS;
        to->weights[column][row] = top + row < SIDE_Y ? weight_at(s, column, top + row) : 0.0f;
    }
    int4 part = (int4)(block.x - REACH_X, block.y - REACH_Y + top, block.z + 2 * REACH_X,
                       block.w + min(TAPS, SIDE_Y - top) - 1);
    fill_tile(s, plane, part, to->tile, noted);
    TP_BARRIER(CLK_LOCAL_MEM_FENCE);
}

TP_INLINE void add_column(cell *sums, TP_SHARED const float *weights, TP_SHARED const float *column)
{
#pragma unroll
    for (int row = 0; row < ROWS + TAPS - 1; row++) {
        cell v = CELL_AT(column + row * PITCH);
#pragma unroll
        for (int k = 0; k < ROWS; k++) {
            if (row >= k && row - k < TAPS)
                sums[k] = fma((cell)weights[row - k], v, sums[k]);
        }
    }
}

// Adds what the tile holds for the ROWS results from (x, y) in the block.
TP_INLINE void add_tile(cell *sums, TP_SHARED const scratch *from, int x, int y)
{
#pragma unroll 1
    for (int column = 0; column < WEIGHT_COLUMNS; column++)
        add_column(sums, from->weights[column], from->tile + y * PITCH + x + column);
}

// The second half of a separable sum, from the results of the first.
TP_INLINE void sum_across(tp_stage s, cell *sums, TP_SHARED const float *down)
{
#pragma unroll
    for (int k = 0; k < ROWS; k++)
        sums[k] = 0.0f;
#pragma unroll 1
    for (int column = 0; column < SIDE_X; column++) {
        cell weight = weight_at(s, 0, column);
#pragma unroll
        for (int k = 0; k < ROWS; k++)
            sums[k] = fma(weight, CELL_AT(down + k * PITCH + column), sums[k]);
    }
}

// How far the sums of add_tile reach beyond a block.
#define MARGIN (SIDE_X - WEIGHT_COLUMNS)

#if TP_CPU

// The sums that a work-item makes, and where one of them is.
#define OWN_SUMS (TP_BLOCK_Y * PITCH)
#define SUM_AT(block, px, py) (((py)-block.y) * PITCH + (px)-block.x)

TP_INLINE void correlate(tp_stage s, int plane, int4 block, scratch *memory, float *made,
                         bool *noted)
{
    cell sums[ROWS];
    for (int top = 0; top < SIDE_Y; top += TAPS) {
        fill(s, plane, block, top, memory, noted);
        for (int y = 0; y < block.w; y += ROWS) {
            for (int x = 0; x < (block.z + CELL - 1) / CELL * CELL + MARGIN; x += CELL) {
#pragma unroll
                for (int k = 0; k < ROWS; k++)
                    sums[k] = top ? CELL_AT(made + (y + k) * PITCH + x) : (cell)0.0f;
                add_tile(sums, memory, x, y);
#pragma unroll
                for (int k = 0; k < ROWS; k++)
                    vstore16(sums[k], 0, made + (y + k) * PITCH + x);
            }
        }
    }
#ifdef SEPARABLE
    for (int y = 0; y < block.w; y += ROWS) {
        for (int x = 0; x < block.z; x += CELL) {
            sum_across(s, sums, made + y * PITCH + x);
#pragma unroll
            for (int k = 0; k < ROWS; k++)
                vstore16(sums[k], 0, made + (y + k) * PITCH + x);
        }
    }
#endif
}

#define EACH_OWN_PIXEL(block, px, py) TP_EACH_PIXEL (block, px, py)

#else

#define OWN_SUMS ROWS
#define SUM_AT(block, px, py) ((py)-block.y - TP_ITEM_Y * ROWS)
#define PARTS ((TP_BLOCK_X + MARGIN + TP_GROUP_X - 1) / TP_GROUP_X) // columns for a work-item

// All the group's work-items call this.
TP_INLINE void correlate(tp_stage s, int plane, int4 block, local scratch *memory, float *made,
                         bool *noted)
{
    int y = TP_ITEM_Y * ROWS;
    cell sums[PARTS][ROWS] = {0};
#pragma unroll 1
    for (int top = 0; top < SIDE_Y; top += TAPS) {
        fill(s, plane, block, top, memory, noted);
#pragma unroll
        for (int part = 0; part < PARTS; part++) {
            int x = TP_ITEM_X + part * TP_GROUP_X;
            if (x < TP_BLOCK_X + MARGIN)
                add_tile(sums[part], memory, x, y);
        }
    }
#ifdef SEPARABLE
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int part = 0; part < PARTS; part++) {
        int x = TP_ITEM_X + part * TP_GROUP_X;
#pragma unroll
        for (int k = 0; k < ROWS; k++) {
            if (x < PITCH)
                memory->tile[(y + k) * PITCH + x] = sums[part][k];
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    sum_across(s, sums[0], memory->tile + y * PITCH + TP_ITEM_X);
#endif
#pragma unroll
    for (int k = 0; k < ROWS; k++)
        made[k] = sums[0][k];
}

#define EACH_OWN_PIXEL(block, px, py)                                                              \
    int px = block.x + TP_ITEM_X, tp_top = block.y + TP_ITEM_Y * ROWS;                             \
    int tp_end = TP_ITEM_X < block.z ? min(tp_top + ROWS, block.y + block.w) : tp_top;             \
    _Pragma("unroll 4") for (int py = tp_top; py < tp_end; py++)

#endif
#endif
