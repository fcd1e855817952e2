#include "viewer/images/colours.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct view_colours {
    atomic_int references;
    tp_conversion_head head;
    float numbers[];
};

view_colours *view_colours_create(const tp_conversion *conversion, tp_error *error)
{
    size_t bytes = conversion->count * sizeof *conversion->numbers;
    view_colours *colours = tp_alloc(1, sizeof *colours + bytes, error);
    if (!colours)
        return NULL;
    colours->references = 1;
    memcpy(&colours->head, conversion->numbers, sizeof colours->head);
    memcpy(colours->numbers, conversion->numbers, bytes);
    return colours;
}

view_colours *view_colours_retain(view_colours *colours)
{
    if (colours)
        colours->references++;
    return colours;
}

void view_colours_release(view_colours *colours)
{
    if (colours && --colours->references == 0)
        free(colours);
}

/* NaN becomes 0. */
static inline float in_unit_range(float value)
{
    return value > 0 ? TP_MIN(value, 1) : 0;
}

/* A float's exponent and first bits are the entry's index, and its other bits the way to the next.
 */
static inline float curve_at(const view_colours *colours, float start, float x)
{
    const int low_bits = 15, least = (127 + TP_CURVE_LEAST_EXPONENT) << 23;
    const float *curve = colours->numbers + (int)start;
    int32_t bits;
    memcpy(&bits, &x, sizeof bits);
    int32_t place =
        TP_CLAMP((bits & INT32_MAX) - least, 0, ((TP_CURVE_ENTRIES - 1) << low_bits) - 1);
    const float *entry = curve + (place >> low_bits);
    float part = (float)(place & ((1 << low_bits) - 1)) / (float)(1 << low_bits);
    float y = entry[0] + part * (entry[1] - entry[0]);
    return bits >= 0 ? y : *curve == 0 ? -y : *curve;
}

static inline void through_curves(const view_colours *colours, const float starts[3], float v[3])
{
    for (int i = 0; i < 3; i++)
        v[i] = curve_at(colours, starts[i], v[i]);
}

static inline float weigh(const float weights[3], const float v[3])
{
    return weights[0] * v[0] + weights[1] * v[1] + weights[2] * v[2];
}

static inline void scale(float v[3], float gain)
{
    for (int i = 0; i < 3; i++)
        v[i] *= gain;
}

/* The weight of a cell's corner, whose bits say along which axes it is the far one. Tetrahedral
 * weights fall on the corners of the path that takes the axes by falling `parts`. */
static float weigh_corner(int corner, const float parts[3], bool is_trilinear)
{
    float product = 1, least_far = 1, most_near = 0;
    for (int i = 0; i < 3; i++) {
        bool is_far = corner >> i & 1;
        product *= is_far ? parts[i] : 1 - parts[i];
        least_far = is_far ? fminf(least_far, parts[i]) : least_far;
        most_near = is_far ? most_near : fmaxf(most_near, parts[i]);
    }
    return is_trilinear ? product : fmaxf(least_far - most_near, 0);
}

static void through_cube(const view_colours *colours, const tp_conversion_step *step, float v[3])
{
    const float *sides = step->terms + 1, *cube = colours->numbers + (int)step->terms[0];
    float parts[3];
    size_t first[3];
    for (int i = 0; i < 3; i++) {
        float at = in_unit_range(v[i]) * (sides[i] - 1);
        first[i] = (size_t)fminf(at, sides[i] - 2);
        parts[i] = at - (float)first[i];
        v[i] = 0;
    }
    for (int corner = 0; corner < 8; corner++) {
        float weight = weigh_corner(corner, parts, step->kind == TP_STEP_TRILINEAR);
        size_t entry = 0;
        for (int i = 0; i < 3; i++)
            entry = entry * (size_t)sides[i] + first[i] + (size_t)(corner >> i & 1);
        for (size_t i = 0; i < 3; i++)
            v[i] += weight * cube[3 * entry + i];
    }
}

static void through_steps(const view_colours *colours, float start, float v[3])
{
    const tp_conversion_step *step = (const tp_conversion_step *)(colours->numbers + (int)start);
    for (; step->kind != TP_STEP_END; step++) {
        const float given[3] = {v[0], v[1], v[2]}, *terms = step->terms;
        for (size_t i = 0; i < 3; i++) {
            if (step->kind == TP_STEP_CURVES)
                v[i] = curve_at(colours, terms[i], fmaxf(given[i], terms[3 + i]));
            else if (step->kind == TP_STEP_MATRIX)
                v[i] = weigh(terms + 3 * i, given) + terms[9 + i];
        }
        if (step->kind > TP_STEP_MATRIX)
            through_cube(colours, step, v);
    }
}

/* sRGB has no table, so there are no last steps. */
void view_convert_colour(const view_colours *colours, float rgb[3])
{
    const tp_conversion_head *head = &colours->head;
    if (head->first_steps > 0)
        through_steps(colours, head->first_steps, rgb);
    through_curves(colours, head->decoding, rgb);
    if (head->scene_gain > 0)
        scale(rgb, curve_at(colours, head->scene_gain, weigh(head->luminance, rgb)));
    if (head->tone_gain > 0)
        scale(rgb, curve_at(colours, head->tone_gain, TP_MAX(rgb[0], TP_MAX(rgb[1], rgb[2]))));
    const float light[3] = {rgb[0], rgb[1], rgb[2]};
    for (int i = 0; i < 3; i++)
        rgb[i] = in_unit_range(curve_at(colours, head->encoding[i], weigh(head->matrix[i], light)));
}
