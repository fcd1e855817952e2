#include "formats/pyramid/halve.h"

#include "base/simd.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum {
    CIELAB = 8 /* TIFF's photometric interpretation */
};

static uint64_t nodata_bits(const tp_metadata *metadata, tp_depth depth)
{
    const char *text = metadata->nodata_text.text;
    char *end = NULL;
    uint64_t exact = depth == TP_DEPTH_U64 || depth == TP_DEPTH_S64 ? strtoull(text, &end, 10) : 0;
    if (end && end != text && !*end)
        return exact;
    return tp_sample_bits(metadata->nodata, depth) &
           UINT64_MAX >> (64 - 8 * tp_sample_bytes(depth));
}

tp_halver tp_halver_for(const tp_layout *layout, const tp_metadata *metadata, tp_pyramid method)
{
    tp_stored_form form = metadata->form;
    bool weights = tp_has_alpha(layout) && !form.premultiplied && !form.photometric;
    bool has_nodata = metadata->has_nodata && tp_is_sample(metadata->nodata, layout->depth);
    return (tp_halver){.method = method,
                       .depth = layout->depth,
                       .samples = layout->channels + layout->bands,
                       .alpha = weights ? layout->channels - 1 : 0,
                       .has_mask = metadata->has_mask,
                       .signed_ab = form.photometric == CIELAB,
                       .has_nodata = has_nodata,
                       .nodata = has_nodata ? nodata_bits(metadata, layout->depth) : 0};
}

bool tp_halver_is_plain(const tp_halver *halver)
{
    return !halver->has_mask && !halver->has_nodata && !tp_is_float(halver->depth) &&
           (halver->method == TP_PYRAMID_NEAREST || (!halver->alpha && !halver->signed_ab));
}

int tp_level_count(int width, int height, int tile_width, int tile_rows)
{
    int last = 0;
    while (tp_level_side(width, last) > tile_width || tp_level_side(height, last) > tile_rows)
        last++;
    return last + 1;
}

/* ---- Samples. Each function is compiled for each depth. ---- */

TP_SPECIALISED uint64_t load(const uint8_t *pixel, int sample, tp_depth depth)
{
    size_t bytes = tp_sample_bytes(depth);
    uint16_t two;
    uint32_t four;
    uint64_t eight;
    pixel += bytes * (size_t)sample;
    return bytes == 1   ? *pixel
           : bytes == 2 ? *(uint16_t *)memcpy(&two, pixel, 2)
           : bytes == 4 ? *(uint32_t *)memcpy(&four, pixel, 4)
                        : *(uint64_t *)memcpy(&eight, pixel, 8);
}

TP_SPECIALISED void store(uint8_t *pixel, int sample, tp_depth depth, uint64_t bits)
{
    size_t bytes = tp_sample_bytes(depth);
    pixel += bytes * (size_t)sample;
    if (bytes == 1)
        *pixel = (uint8_t)bits;
    else if (bytes == 2)
        memcpy(pixel, &(uint16_t){(uint16_t)bits}, 2);
    else if (bytes == 4)
        memcpy(pixel, &(uint32_t){(uint32_t)bits}, 4);
    else
        memcpy(pixel, &bits, 8);
}

TP_SPECIALISED double value_of(uint64_t bits, tp_depth depth)
{
    float single;
    if (depth == TP_DEPTH_F32)
        return *(float *)memcpy(&single, &(uint32_t){(uint32_t)bits}, 4);
    return tp_is_float(depth) || tp_is_signed_integer(depth) ? tp_sample_value(bits, depth)
                                                             : (double)bits;
}

TP_SPECIALISED bool has_data(const tp_halver *h, uint64_t bits, tp_depth depth)
{
    if (!tp_is_float(depth))
        return !h->has_nodata || bits != h->nodata;
    double value = value_of(bits, depth);
    return !isnan(value) && (!h->has_nodata || value != value_of(h->nodata, depth));
}

/* The samples with data that one mean is taken of. */
typedef struct terms {
    int count;
    uint64_t bits[4];
    double weights[4];
    double total; /* of the weights; 0 if the samples count alike */
} terms;

/* With `sign` flipped, signed integers are in the order of unsigned ones. They are summed above the
 * lowest and in parts, so that 64 bits neither overflow nor round. */
TP_SPECIALISED uint64_t mean_of_integers(const tp_halver *h, const terms *t, uint64_t sign)
{
    uint64_t low = UINT64_MAX, high = 0, mean, n = (uint64_t)t->count;
    for (int i = 0; i < t->count; i++) {
        low = TP_MIN(low, t->bits[i] ^ sign);
        high = TP_MAX(high, t->bits[i] ^ sign);
    }
    bool rounds_up;
    if (t->total > 0) {
        double sum = 0;
        for (int i = 0; i < t->count; i++)
            sum += t->weights[i] * (double)((t->bits[i] ^ sign) - low);
        double exact = sum / t->total;
        mean = exact + 0.5 < (double)(high - low) ? (uint64_t)(exact + 0.5) : high - low;
        rounds_up = (double)mean > exact;
    } else {
        const uint64_t common = 12; /* a multiple of every count */
        static const uint64_t shares[] = {0, 12, 6, 4, 3};
        uint64_t whole = 0, rest = 0;
        for (int i = 0; i < t->count; i++) {
            whole += ((t->bits[i] ^ sign) - low) / common;
            rest += ((t->bits[i] ^ sign) - low) % common;
        }
        rest *= shares[n];
        mean = whole * shares[n] + (rest + common / 2) / common;
        rounds_up = rest % common >= common / 2;
    }
    mean += low;
    if (h->has_nodata && (mean ^ sign) == h->nodata) /* which is strictly between low and high */
        mean = rounds_up ? mean - 1 : mean + 1;
    return mean ^ sign;
}

TP_SPECIALISED uint64_t mean_of_floats(const tp_halver *h, const terms *t, tp_depth depth)
{
    double quarter = 0; /* of the sum, which itself may overflow */
    for (int i = 0; i < t->count; i++) {
        double share = t->total > 0 ? t->weights[i] / t->total : 1;
        quarter += share > 0 ? value_of(t->bits[i], depth) / 4 * share : 0;
    }
    double mean = (t->total > 0 ? quarter : quarter / t->count) * 4;
    if (isnan(mean)) /* of both infinities */
        return t->bits[0];
    uint64_t bits = tp_sample_bits(mean, depth);
    if (has_data(h, bits, depth))
        return bits;
    /* A device may read the smallest floats as 0. */
    return value_of(bits, depth) != 0 ? bits - 1
           : depth == TP_DEPTH_F16    ? 1
                                      : tp_sample_bits(FLT_MIN, depth);
}

/* ---- Pixels ---- */

TP_SPECIALISED void mean_pixel(const tp_halver *h, const uint8_t *const *pixels, int count,
                               uint8_t *to, tp_depth depth)
{
    double alphas[4] = {0};
    for (int i = 0; h->alpha && i < count; i++) {
        uint64_t bits = load(pixels[i], h->alpha, depth);
        alphas[i] = value_of(bits, depth) > 0 ? TP_MIN(value_of(bits, depth), FLT_MAX) : 0;
    }
    for (int s = 0; s < h->samples - h->has_mask; s++) {
        terms t = {0};
        for (int i = 0; i < count; i++) {
            uint64_t bits = load(pixels[i], s, depth);
            if (!has_data(h, bits, depth))
                continue;
            t.bits[t.count] = bits;
            t.total += t.weights[t.count++] = s < h->alpha ? alphas[i] : 0;
        }
        bool is_signed = tp_is_signed_integer(depth) || (h->signed_ab && (s == 1 || s == 2));
        uint64_t sign = (uint64_t)is_signed << (8 * tp_sample_bytes(depth) - 1);
        store(to, s, depth,
              t.count == 0         ? load(pixels[0], s, depth)
              : tp_is_float(depth) ? mean_of_floats(h, &t, depth)
                                   : mean_of_integers(h, &t, sign));
    }
    if (h->has_mask)
        store(to, h->samples - 1, depth, load(pixels[0], h->samples - 1, depth));
}

TP_SPECIALISED const uint8_t *nearest_pixel(const tp_halver *h, const uint8_t *const *pixels,
                                            int count, tp_depth depth)
{
    for (int i = 0; i < count; i++) {
        for (int s = 0; s < h->samples - h->has_mask; s++) {
            if (has_data(h, load(pixels[i], s, depth), depth))
                return pixels[i];
        }
    }
    return pixels[0];
}

/* Two rows, of which the second is the first again at the foot of an odd image. */
typedef struct rows {
    const uint8_t *upper, *lower;
    int width;
    uint8_t *to;
} rows;

TP_SPECIALISED void halve_any(const tp_halver *h, rows r, tp_depth depth)
{
    size_t size = tp_sample_bytes(depth) * (size_t)h->samples;
    for (int x = 0; x < r.width; x += 2, r.to += size) {
        const uint8_t *all[4], *shown[4];
        int count = 0, shown_count = 0;
        for (int i = 0; i < (r.upper == r.lower ? 2 : 4); i++) {
            if (x + i % 2 == r.width)
                continue;
            const uint8_t *pixel = (i < 2 ? r.upper : r.lower) + size * (size_t)(x + i % 2);
            all[count++] = pixel;
            if (!h->has_mask || load(pixel, h->samples - 1, depth))
                shown[shown_count++] = pixel;
        }
        const uint8_t *const *pixels = shown_count ? shown : all;
        count = shown_count ? shown_count : count;
        if (h->method == TP_PYRAMID_NEAREST)
            memcpy(r.to, nearest_pixel(h, pixels, count, depth), size);
        else
            mean_pixel(h, pixels, count, r.to, depth);
    }
}

/* For plain unsigned samples. Counting each of two pixels twice, or one four times, gives the same
 * mean as leaving out those that do not exist. */
TP_SPECIALISED void halve_plain(rows r, int samples, tp_depth depth)
{
    const uint8_t *restrict upper = r.upper, *restrict lower = r.lower;
    uint8_t *restrict to = r.to;
    size_t size = tp_sample_bytes(depth) * (size_t)samples, pairs = (size_t)r.width / 2;
    for (size_t x = 0; x < pairs; x++) {
        for (int s = 0; s < samples; s++) {
            uint32_t sum = (uint32_t)load(upper + 2 * size * x, s, depth) +
                           (uint32_t)load(upper + 2 * size * x, s + samples, depth) +
                           (uint32_t)load(lower + 2 * size * x, s, depth) +
                           (uint32_t)load(lower + 2 * size * x, s + samples, depth);
            store(to + size * x, s, depth, (sum + 2) / 4);
        }
    }
    for (int s = 0; r.width % 2 && s < samples; s++) {
        uint64_t sum =
            load(upper + 2 * size * pairs, s, depth) + load(lower + 2 * size * pairs, s, depth);
        store(to + size * pairs, s, depth, (sum + 1) / 2);
    }
}

/* Three samples vectorise badly, so every sample gets the mean with its neighbours to the right and
 * below, and half of those are kept. */
TP_SPECIALISED void halve_rgb(rows r)
{
    enum {
        RUN = 256 /* pixels of the result */
    };
    uint8_t means[6 * RUN];
    for (; r.width >= 2;) {
        size_t count = (size_t)TP_MIN(r.width / 2, RUN), last = count - 1;
        for (size_t i = 0; i < 6 * count - 3; i++)
            means[i] =
                (uint8_t)((r.upper[i] + r.upper[i + 3] + r.lower[i] + r.lower[i + 3] + 2) / 4);
        for (size_t x = 0; x < last; x++)
            memcpy(r.to + 3 * x, means + 6 * x, 4); /* the next pixel replaces the fourth byte */
        memcpy(r.to + 3 * last, means + 6 * last, 3);
        r = (rows){r.upper + 6 * count, r.lower + 6 * count, r.width - 2 * (int)count,
                   r.to + 3 * count};
    }
    halve_plain(r, 3, TP_DEPTH_U8);
}

TP_SPECIALISED bool has_nodata(const tp_halver *h, const uint8_t *row, int width, tp_depth depth)
{
    uint16_t found = 0;
    for (int i = 0; h->has_nodata && i < width * h->samples; i++)
        found |= (uint16_t)load(row, i, depth) == (uint16_t)h->nodata;
    return found;
}

TP_SPECIALISED bool is_constant(const tp_halver *h, rows r, int sample, tp_depth depth)
{
    uint64_t first = load(r.upper, sample, depth), differs = 0;
    for (int i = sample; i < r.width * h->samples; i += h->samples)
        differs |= (load(r.upper, i, depth) ^ first) | (load(r.lower, i, depth) ^ first);
    return !differs;
}

/* Takes the plain mean, and returns false if that may not be the right one. Holes and changes of
 * alpha are rare in most images. */
TP_SPECIALISED bool try_plain(const tp_halver *h, rows r, tp_depth depth)
{
    if (has_nodata(h, r.upper, r.width, depth) || has_nodata(h, r.lower, r.width, depth) ||
        (h->alpha && !is_constant(h, r, h->alpha, depth)) ||
        (h->has_mask && !is_constant(h, r, h->samples - 1, depth)))
        return false;
    if (depth == TP_DEPTH_U8 && h->samples == 3)
        halve_rgb(r);
    else if (h->samples == 1)
        halve_plain(r, 1, depth);
    else if (h->samples == 4)
        halve_plain(r, 4, depth);
    else
        halve_plain(r, h->samples, depth);
    return !has_nodata(h, r.to, tp_level_side(r.width, 1), depth);
}

static TP_AVX2 bool try_plain_avx2(const tp_halver *h, rows r)
{
    return h->depth == TP_DEPTH_U8 ? try_plain(h, r, TP_DEPTH_U8) : try_plain(h, r, TP_DEPTH_U16);
}

static bool try_plain_anywhere(const tp_halver *h, rows r)
{
    return h->depth == TP_DEPTH_U8 ? try_plain(h, r, TP_DEPTH_U8) : try_plain(h, r, TP_DEPTH_U16);
}

static void halve_rows(const tp_halver *h, rows r)
{
    if (h->method == TP_PYRAMID_MEAN && !h->signed_ab &&
        (h->depth == TP_DEPTH_U8 || h->depth == TP_DEPTH_U16) &&
        (TP_HAS_AVX2 ? try_plain_avx2 : try_plain_anywhere)(h, r))
        return;
    if (h->depth == TP_DEPTH_U8)
        halve_any(h, r, TP_DEPTH_U8);
    else if (h->depth == TP_DEPTH_U16)
        halve_any(h, r, TP_DEPTH_U16);
    else if (h->depth == TP_DEPTH_S16)
        halve_any(h, r, TP_DEPTH_S16);
    else if (h->depth == TP_DEPTH_F32)
        halve_any(h, r, TP_DEPTH_F32);
    else
        halve_any(h, r, h->depth);
}

void tp_halve(const tp_halver *halver, const tp_region *from, uint8_t *to, size_t to_stride)
{
    for (int y = 0; y < from->rect.height; y += 2, to += to_stride) {
        const uint8_t *upper = from->pixels + from->stride * (size_t)y;
        const uint8_t *lower = y + 1 < from->rect.height ? upper + from->stride : upper;
        halve_rows(halver, (rows){upper, lower, from->rect.width, to});
    }
}
