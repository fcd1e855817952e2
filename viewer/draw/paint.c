#include "viewer/draw/paint.h"

#include <math.h>
#include <stdlib.h>

enum {
    SAMPLE_GRID = 64,
    CHEQUER = 8 /* pixels a square, behind what is transparent */
};

static int compare_floats(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

view_tone view_stretch(const view_composite *composite, view_picks picks, bool has_nodata)
{
    const view_tone plain = {.picks = picks};
    const struct view_layer *layer = &composite->layers[TP_MAX(composite->count - 1, 0)];
    if (composite->count == 0 || layer->coverage.count == 0)
        return plain;
    const tp_layout *frame = &layer->buffer->frame;
    const view_picks shown = view_samples_shown(picks, frame);
    tp_rect rect = layer->coverage.rects[0];
    float values[3 * SAMPLE_GRID * SAMPLE_GRID];
    size_t count = 0, first = 0;
    for (int i = 0; i < SAMPLE_GRID * SAMPLE_GRID; i++) {
        const uint8_t *pixel =
            view_buffer_pixel(layer->buffer, rect.x + i % SAMPLE_GRID * rect.width / SAMPLE_GRID,
                              rect.y + i / SAMPLE_GRID * rect.height / SAMPLE_GRID);
        for (int channel = 0; channel < shown.count; channel++) {
            values[count] =
                (float)tp_sample_at(pixel, (size_t)shown.samples[channel], frame->depth);
            count += isfinite(values[count]) != 0;
        }
    }
    qsort(values, count, sizeof *values, compare_floats);
    /* Nodata is an extreme value in practice. */
    while (has_nodata && first < count && values[first] == values[0])
        first++;
    for (size_t top = count - 1; has_nodata && first < count && values[count - 1] == values[top];)
        count--;
    if (first == count)
        return plain;
    size_t margin = (count - first) / 500;
    view_tone tone = {values[first + margin], values[count - 1 - margin], false, picks};
    return tone.white > tone.black ? tone : plain;
}

int view_taps(const view_sampler *sampler)
{
    double ratio = fmax(view_input_step(&sampler->place, 0), view_input_step(&sampler->place, 1)) /
                   sampler->buffer->step;
    double times = 1 / ratio;
    if (times > 8 || (times > 0.999 && fabs(times - round(times)) < 1e-6))
        return 1; /* each pixel is a crisp square */
    return (int)fmin(fmax(2, ceil(ratio - 1e-6)), sampler->most_taps);
}

/* The offsets in bytes of each pixel's taps along one axis of the frame, on which pixel i starts at
 * origin + i * ratio. */
static void place_taps(const view_sampler *sampler, int axis, double origin, double ratio,
                       int start, int count, int taps, size_t *offsets)
{
    const view_pixel_buffer *buffer = sampler->buffer;
    int first = axis ? sampler->bounds.y : sampler->bounds.x;
    int last = first + (axis ? sampler->bounds.height : sampler->bounds.width) - 1;
    int corner = axis ? buffer->rect.y : buffer->rect.x;
    size_t size = axis ? buffer->image.stride : tp_pixel_bytes(&buffer->frame);
    for (int i = 0; i < count * taps; i++) {
        double at = origin + (start + (i + 0.5) / taps) * ratio;
        offsets[i] = (size_t)(((int)TP_CLAMP(at, first, last) - corner) / buffer->step) * size;
    }
}

typedef struct row_samples {
    const uint8_t *samples;
    const size_t *rows, *columns;
    int taps, width;
    uint8_t (*out)[4];
} row_samples;

/* 8 bits without alpha. It is inlined for each count of taps. */
static inline void paint_plain_row(const row_samples *s, int taps, size_t next_channel)
{
    for (int x = 0; x < s->width; x++) {
        unsigned sums[3] = {0}, count = (unsigned)(taps * taps);
        for (int i = 0; i < taps; i++) {
            for (int j = 0; j < taps; j++) {
                const uint8_t *pixel = s->samples + s->rows[i] + s->columns[x * taps + j];
                for (size_t channel = 0; channel < 3; channel++)
                    sums[channel] += pixel[channel * next_channel];
            }
        }
        for (int channel = 0; channel < 3; channel++)
            s->out[x][channel] = (uint8_t)((sums[channel] + count / 2) / count);
        s->out[x][3] = UINT8_MAX;
    }
}

static float encode(float light)
{
    return light <= 0.0031308F ? 12.92F * light : 1.055F * powf(light, 1 / 2.4F) - 0.055F;
}

/* How a row's samples become colours. */
typedef struct shading {
    size_t samples[3], alpha; /* of a pixel; `alpha` is 0 if none counts */
    float black, gains[3];
    const view_colours *colours;
} shading;

/* Samples that are picked or stretched are no longer colours, so they are not converted. */
static shading shading_of(const view_sampler *sampler)
{
    const tp_layout *frame = &sampler->buffer->frame;
    const view_tone *tone = &sampler->tone;
    const view_picks shown = view_samples_shown(tone->picks, frame);
    bool is_picked = view_picks_for(tone->picks, frame).count,
         stretches = tone->white > tone->black;
    shading s = {.alpha = tp_has_alpha(frame) && !is_picked ? (size_t)frame->channels - 1 : 0,
                 .black = tone->black,
                 .colours = is_picked || stretches ? NULL : sampler->buffer->colours};
    float range = stretches ? tone->white - tone->black : (float)tp_full_scale(frame->depth);
    for (int i = 0; i < 3; i++) {
        s.samples[i] = (size_t)shown.samples[i < shown.count ? i : 0];
        s.gains[i] = i < shown.count || shown.count == 1 ? 1 / range : 0;
    }
    return s;
}

/* Adds a pixel's premultiplied colour, and its alpha. NaN is transparent. */
static inline void add_tap(float sums[4], const uint8_t *pixel, const shading *how, tp_depth depth)
{
    float alpha = 1, values[3];
    if (how->alpha)
        alpha = (float)tp_sample_at(pixel, how->alpha, depth) * (float)(1 / tp_full_scale(depth));
    for (size_t channel = 0; channel < 3; channel++) {
        values[channel] = (float)tp_sample_at(pixel, how->samples[channel], depth);
        if (tp_is_float(depth) && (isnan(values[channel]) || isnan(alpha)))
            return;
    }
    alpha = TP_CLAMP(alpha, 0, 1);
    for (int channel = 0; channel < 3; channel++) {
        float value = (values[channel] - how->black) * how->gains[channel];
        sums[channel] += value > 0 ? alpha * TP_MIN(value, 1) : 0;
    }
    sums[3] += alpha;
}

/* It is inlined for each depth. */
static inline void paint_any_row(const row_samples *s, const shading *how, bool is_light,
                                 tp_depth depth, int left, int y)
{
    float share = 1.0F / (float)(s->taps * s->taps);
    for (int x = 0; x < s->width; x++) {
        float sums[4] = {0}, colour[3];
        for (int i = 0; i < s->taps; i++) {
            for (int j = 0; j < s->taps; j++)
                add_tap(sums, s->samples + s->rows[i] + s->columns[x * s->taps + j], how, depth);
        }
        float weight = sums[3] > 0 ? 1 / sums[3] : 0, cover = sums[3] * share;
        for (int channel = 0; channel < 3; channel++)
            colour[channel] = is_light ? encode(sums[channel] * weight) : sums[channel] * weight;
        if (how->colours)
            view_convert_colour(how->colours, colour);
        float behind = ((left + x) / CHEQUER + y / CHEQUER) % 2 ? 0.3F : 0.4F;
        for (int channel = 0; channel < 3; channel++) {
            float value = colour[channel] * cover + behind * (1 - cover);
            s->out[x][channel] = (uint8_t)(int)(UINT8_MAX * value + 0.5F);
        }
        s->out[x][3] = UINT8_MAX;
    }
}

static void convert_row(const row_samples *s, const view_colours *colours)
{
    for (int x = 0; x < s->width; x++) {
        float colour[3];
        for (int channel = 0; channel < 3; channel++)
            colour[channel] = (float)s->out[x][channel] * (1.0F / UINT8_MAX);
        view_convert_colour(colours, colour);
        for (int channel = 0; channel < 3; channel++)
            s->out[x][channel] = (uint8_t)(int)(UINT8_MAX * colour[channel] + 0.5F);
    }
}

static void paint_row(const row_samples *s, const view_sampler *sampler, const shading *how,
                      int left, int y)
{
    const tp_layout *frame = &sampler->buffer->frame;
    const view_tone *tone = &sampler->tone;
    size_t next_channel = !tp_is_grey(frame);
    if (frame->depth == TP_DEPTH_U8 && !how->alpha && tone->white == 0 && !tone->picks.count) {
        if (s->taps == 1)
            paint_plain_row(s, 1, next_channel);
        else if (s->taps == 2)
            paint_plain_row(s, 2, next_channel);
        else
            paint_plain_row(s, s->taps, next_channel);
        if (how->colours)
            convert_row(s, how->colours);
    } else if (frame->depth == TP_DEPTH_U8) {
        paint_any_row(s, how, false, TP_DEPTH_U8, left, y);
    } else if (frame->depth == TP_DEPTH_U16) {
        paint_any_row(s, how, false, TP_DEPTH_U16, left, y);
    } else {
        bool is_light = tone->linear && tp_basic_depth(frame->depth) == TP_DEPTH_F32;
        paint_any_row(s, how, is_light, frame->depth, left, y);
    }
}

/* Each pixel has taps of its own, in an upright square around its centre. */
static void paint_obliquely(const view_sampler *sampler, const shading *how, tp_rect part, int taps,
                            uint8_t cell[VIEW_CELL][VIEW_CELL][4])
{
    const tp_geometry *place = &sampler->place;
    const tp_rect *bounds = &sampler->bounds;
    const double spans[2] = {hypot(place->scale[0], place->skew[0]),
                             hypot(place->scale[1], place->skew[1])};
    for (int y = part.y; y < part.y + part.height; y++) {
        for (int x = part.x; x < part.x + part.width; x++) {
            double at[2];
            view_input_point(place, x + 0.5, y + 0.5, at);
            if (at[0] < bounds->x || at[0] >= bounds->x + bounds->width || at[1] < bounds->y ||
                at[1] >= bounds->y + bounds->height)
                continue;
            size_t offsets[2][VIEW_MAX_TAPS] = {0};
            for (int axis = 0; axis < 2; axis++)
                place_taps(sampler, axis, at[axis] - spans[axis] / 2, spans[axis], 0, 1, taps,
                           offsets[axis]);
            row_samples s = {sampler->buffer->image.pixels,      offsets[1], offsets[0], taps, 1,
                             &cell[y % VIEW_CELL][x % VIEW_CELL]};
            paint_row(&s, sampler, how, x, y);
        }
    }
}

void view_paint(const view_sampler *sampler, tp_rect part, uint8_t cell[VIEW_CELL][VIEW_CELL][4])
{
    const shading how = shading_of(sampler);
    int taps = view_taps(sampler);
    if (view_is_oblique(sampler)) {
        paint_obliquely(sampler, &how, part, taps, cell);
        return;
    }
    size_t columns[VIEW_CELL * VIEW_MAX_TAPS] = {0}, rows[VIEW_CELL * VIEW_MAX_TAPS] = {0};
    const tp_geometry *place = &sampler->place;
    int across = place->scale[0] == 0, down = !across; /* the frame's axes */
    const double *ratio = across ? place->skew : place->scale;
    place_taps(sampler, across, place->origin[across], ratio[across], part.x, part.width, taps,
               columns);
    place_taps(sampler, down, place->origin[down], ratio[down], part.y, part.height, taps, rows);
    for (int y = 0; y < part.height; y++) {
        row_samples s = {sampler->buffer->image.pixels,
                         rows + y * taps,
                         columns,
                         taps,
                         part.width,
                         &cell[part.y % VIEW_CELL + y][part.x % VIEW_CELL]};
        paint_row(&s, sampler, &how, part.x, part.y + y);
    }
}
