// From YUV (UP) and to it (DOWN), laid out as base/yuv.h says. A site is a chroma sample's place.

typedef struct {
    int2 size, sites;
    int2 siting; // twice the distance from a site's first pixel to its sample
    float black, luma_scale, neutral;
    float2 chroma_scale; // between samples, and blue and red less luma
    float2 weights;      // of blue and red in luma; UP: over green's
    float largest;
} frame_terms;

TP_INLINE frame_terms read_terms(tp_stage s)
{
    global const int *whole = (global const int *)s.tp_data;
    global const float *real = s.tp_data + 6;
    return (frame_terms){
        vload2(0, whole), vload2(1, whole),    vload2(2, whole),    real[0], real[1],
        real[2],          vload2(0, real + 3), vload2(0, real + 5), real[7]};
}

#ifdef UP

// The two sites around a pixel, and how far it is from the first to the second.
TP_INLINE int2 sites_around(int i, int shift, int siting, int count, float *part)
{
    int quarters = 2 * i - siting;
    *part = 0.25f * (quarters & 3);
    return shift ? clamp((int2)(quarters, quarters + 3) >> 2, 0, count - 1) : (int2)i;
}

TP_INLINE float2 chroma_along(tp_stage s, frame_terms t, int2 columns, float part, int row)
{
    global const SAMPLE *u = TP_PARTIAL(s, 0, SAMPLE, t.size.x << SHIFT_Y, row);
    global const SAMPLE *v = u + t.sites.x;
    float2 left = (float2)(u[columns.x], v[columns.x]);
    return SHIFT_X ? fma(part, (float2)(u[columns.y], v[columns.y]) - left, left) : left;
}

// On a GPU a work-item takes several rows at once, so that the delays of their loads overlap and
// they share rows of chroma.
#define ROWS (TP_CPU ? 1 : 4)

// For column `x` of the ROWS rows from `top`. Nothing is read for those from `end` on.
TP_INLINE void chroma_down(tp_stage s, frame_terms t, int x, int top, int end, float2 *chroma)
{
    float across, down;
    int2 columns = sites_around(x, SHIFT_X, t.siting.x, t.sites.x, &across);
    int last = sites_around(end - 1, SHIFT_Y, t.siting.y, t.sites.y, &down).y;
    int quarters = 2 * top - t.siting.y, first = SHIFT_Y ? quarters >> 2 : top;
    float2 rows[ROWS + 1] = {0};
#pragma unroll
    for (int i = 0; i < (SHIFT_Y ? ROWS / 2 + 2 : ROWS); i++)
        rows[i] = chroma_along(s, t, columns, across, clamp(first + i, 0, last));
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        bool is_past = i & 1 && quarters & 2; // it lies beyond the next site
        float2 above = is_past ? rows[(i + 1) / 2] : rows[i / 2];
        float2 below = is_past ? rows[(i + 1) / 2 + 1] : rows[i / 2 + 1];
        down = 0.25f * ((quarters + 2 * i) & 3);
        chroma[i] = SHIFT_Y ? fma(down, below - above, above) : rows[i];
    }
}

TP_INLINE float4 colour_at(tp_stage s, frame_terms t, int x, int y, float2 chroma)
{
    int column = x + (y & SHIFT_Y) * t.size.x;
    float luma = (*TP_PARTIAL(s, 0, SAMPLE, column, y >> SHIFT_Y) - t.black) * t.luma_scale;
    if (MONO)
        return (float4)(luma, luma, luma, 1.0f);
    float2 more = (chroma - t.neutral) * t.chroma_scale;
    float green = luma - fma(t.weights.x, more.x, t.weights.y * more.y);
    return (float4)(luma + more.y, green, luma + more.x, 1.0f);
}

TP_KERNEL
{
    TP_STAGE(s);
    frame_terms t = read_terms(s);
    int4 block = TP_OWN_BLOCK;
    int end = block.y + block.w;
    for (int top = block.y + TP_ITEM_Y * ROWS; top < end; top += TP_GROUP_Y * ROWS) {
        for (int x = block.x + TP_ITEM_X; x < block.x + block.z; x += TP_GROUP_X) {
            float2 chroma[ROWS] = {0};
            if (!MONO)
                chroma_down(s, t, x, top, end, chroma);
            float4 v[ROWS];
#pragma unroll
            for (int i = 0; i < ROWS; i++)
                v[i] = colour_at(s, t, x, min(top + i, end - 1), chroma[i]);
#pragma unroll
            for (int i = 0; i < ROWS; i++) {
                if (TP_RAW)
                    v[i].xyz *= tp_full_scale(TP_INPUT_DEPTH);
                if (top + i < end)
                    tp_write(s, x, top + i, TP_LINEAR ? tp_from_srgb(v[i]) : v[i]);
            }
        }
    }
}

#else

TP_INLINE float luma_of(frame_terms t, float4 v)
{
    return fma(t.weights.y, v.x - v.y, fma(t.weights.x, v.z - v.y, v.y));
}

// Y, U and V, less their offsets.
TP_INLINE float4 unrounded(frame_terms t, float4 v)
{
    float luma = luma_of(t, v);
    return (float4)(luma, v.z - luma, v.x - luma, 0.0f) *
           (float4)(t.luma_scale, t.chroma_scale, 0.0f);
}

// Goes from `shown`, which is `v` clipped to the RGB cube, as far towards `v` as samples reach.
// Saturating each plane alone would shift the hue of a bright colour; this way a screen still shows
// `shown`. A small excess is left to saturate, so that it does not disturb the other planes.
TP_INLINE float4 within_samples(frame_terms t, float4 v, float4 shown)
{
    const float far = 1e6f, slack = t.largest * (1.0f / 16);
    float4 beyond = v == v ? clamp(v - shown, -far, far) : (float4)0.0f;
    float4 start = unrounded(t, shown) + (float4)(t.black, t.neutral, t.neutral, 0.0f);
    float4 step = unrounded(t, beyond);
    float4 room = (step > 0.0f ? t.largest - start : start) + slack, length = fabs(step);
    float4 share = length > room ? room / length : (float4)1.0f;
    return fma(beyond, max(min(share.x, min(share.y, share.z)), 0.0f), shown);
}

// What the samples can hold of a pixel; edges repeat. Only what stems from YUV is UNCLIPPED, and
// may lie outside the RGB cube.
TP_INLINE float4 shown_at(tp_stage s, frame_terms t, int x, int y)
{
    float4 v = tp_load(s.tp_io, 0, clamp(x, 0, t.size.x - 1), clamp(y, 0, t.size.y - 1));
    if (TP_RAW_OUTPUT)
        v.xyz *= 1.0f / (sizeof(SAMPLE) == 1 ? 255.0f : 65535.0f);
    if (!(TP_FACTS & (TP_OPAQUE | TP_NO_ALPHA))) {
        float cover = clamp(v.w, 0.0f, 1.0f);
        v = fma(v, cover, 1.0f - cover);
    }
    v = TP_LINEAR ? tp_to_srgb(v) : v;
    float4 shown = v > 0.0f ? v : 0.0f;
    shown = shown < 1.0f ? shown : 1.0f;
    bool inside = shown.x == v.x && shown.y == v.y && shown.z == v.z;
    return !UNCLIPPED || inside ? shown : within_samples(t, v, shown);
}

// As tp_round.
TP_INLINE SAMPLE to_sample(frame_terms t, float value, float scale, float offset)
{
    const float zero = 0x1.8p23f;
    float exact = fma(value, scale, offset);
    exact = UNCLIPPED && exact < 0.0f ? 0.0f : exact;
    return as_int((exact < t.largest ? exact : t.largest) + zero) - as_int(zero);
}

// Chroma between two pixels is their mean; on one, it has weights 1 2 1 with both neighbours.
TP_INLINE float4 weigh_pair(int siting, float4 first, float4 second, float4 beyond)
{
    return siting == 1   ? 0.5f * (first + second)
           : siting == 0 ? 0.25f * fma(2.0f, first, second + beyond)
                         : 0.25f * fma(2.0f, second, first + beyond);
}

// One row of a site, weighed for chroma. If it `writes`, its luma goes to `to`.
TP_INLINE float4 site_row(tp_stage s, frame_terms t, int site, int y, global SAMPLE *to,
                          bool writes)
{
    int x = site << SHIFT_X;
    float4 first = shown_at(s, t, x, y);
    if (writes)
        to[x] = to_sample(t, luma_of(t, first), t.luma_scale, t.black);
    if (MONO && !(TP_FACTS & TP_GREY) && (first.x != first.y || first.x != first.z))
        s.tp_io->notes[TP_NOTE_LUMA] = 1;
    if (!SHIFT_X)
        return first;
    float4 second = shown_at(s, t, x + 1, y), beyond = 0.0f;
    if (writes && x + 1 < t.size.x)
        to[x + 1] = to_sample(t, luma_of(t, second), t.luma_scale, t.black);
    if (t.siting.x != 1)
        beyond = shown_at(s, t, t.siting.x ? x + 2 : x - 1, y);
    return weigh_pair(t.siting.x, first, second, beyond);
}

TP_KERNEL
{
    const int samples_a_site = MONO ? 1 : 2 + (1 << (SHIFT_X + SHIFT_Y));
    TP_STAGE(s);
    frame_terms t = read_terms(s);
    int4 block = TP_OWN_BLOCK;
    block.x /= samples_a_site;
    block.z = min(TP_BLOCK_X / samples_a_site, t.sites.x - block.x);
    TP_EACH_PIXEL (block, site, row) {
        global SAMPLE *out = TP_PARTIAL_OUT(s, SAMPLE, 0, row);
        int y = row << SHIFT_Y;
        float4 v = site_row(s, t, site, y, out, true);
        if (SHIFT_Y) {
            float4 second = site_row(s, t, site, y + 1, out + t.size.x, true), beyond = 0.0f;
            if (t.siting.y != 1)
                beyond = site_row(s, t, site, t.siting.y ? y + 2 : y - 1, out, false);
            v = weigh_pair(t.siting.y, v, second, beyond);
        }
        if (!MONO) {
            float luma = luma_of(t, v);
            out += (t.size.x << SHIFT_Y) + site;
            out[0] = to_sample(t, v.z - luma, t.chroma_scale.x, t.neutral);
            out[t.sites.x] = to_sample(t, v.x - luma, t.chroma_scale.y, t.neutral);
        }
    }
}

#endif
