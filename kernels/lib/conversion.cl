// Between two colour spaces. All that differs between profiles is in the numbers of
// base/conversion.h, so one program serves every pair.

// Places in tp_conversion_head.
#define FIRST_STEPS 0
#define LAST_STEPS 1
#define DECODING 2
#define ENCODING 5
#define SCENE_GAIN 8
#define TONE_GAIN 9
#define LUMINANCE 10
#define MATRIX 13
#define UNTAGGED 22

#define CURVE_ENTRIES (48 * 256 + 1)

// Of tp_conversion_step.
#define STEP_NUMBERS 13
#define STEP_CURVES 1
#define STEP_MATRIX 2
#define STEP_TRILINEAR 4

// Beyond its last entry a curve goes straight on, and below 0 it is mirrored if it starts at 0.
TP_INLINE float curve_at(global const float *numbers, int which, float x)
{
    const int low_bits = 15, least = as_int(0x1p-32f);
    global const float *curve = numbers + (int)numbers[which];
    int bits = max(as_int(fabs(x)), least);
    int cell = min((bits - least) >> low_bits, CURVE_ENTRIES - 2);
    int start = least + (cell << low_bits);
    float per_step = as_float((2 * 127 + 23 - low_bits - (start >> 23)) << 23);
    float part = (as_float(bits) - as_float(start)) * per_step;
    float y = fma(part, curve[cell + 1] - curve[cell], curve[cell]);
    return x < 0.0f ? (curve[0] == 0.0f ? -y : curve[0]) : y;
}

TP_INLINE float3 through_curves(global const float *numbers, int first, float3 v)
{
    return (float3)(curve_at(numbers, first, v.x), curve_at(numbers, first + 1, v.y),
                    curve_at(numbers, first + 2, v.z));
}

// NaN becomes 0.
TP_INLINE float3 in_unit_range(float3 v)
{
    v = v > 0.0f ? v : (float3)0.0f;
    return v < 1.0f ? v : (float3)1.0f;
}

// Both start at the corner of a cell. `strides` lead to its neighbours, and `p` is a place in it.
TP_INLINE float3 tetrahedral(global const float *cell, int3 strides, float3 p)
{
    int all = strides.x + strides.y + strides.z;
    int most = p.x >= p.y && p.x >= p.z ? strides.x : p.y >= p.z ? strides.y : strides.z;
    int least = p.z <= p.y && p.z <= p.x ? strides.z : p.y <= p.x ? strides.y : strides.x;
    float high = max(p.x, max(p.y, p.z)), low = min(p.x, min(p.y, p.z));
    float middle = max(min(p.x, p.y), min(max(p.x, p.y), p.z));
    float3 sum = (1.0f - high) * vload3(0, cell);
    sum = fma((float3)(high - middle), vload3(most, cell), sum);
    sum = fma((float3)(middle - low), vload3(all - least, cell), sum);
    return fma((float3)low, vload3(all, cell), sum);
}

TP_INLINE float3 trilinear(global const float *cell, int3 strides, float3 p)
{
    float3 sum = 0.0f;
    for (int corner = 0; corner < 8; corner++) {
        int3 far = (int3)(corner >> 2, corner >> 1, corner) & 1, at = far * strides;
        float3 weights = far > 0 ? p : 1.0f - p;
        sum =
            fma((float3)(weights.x * weights.y * weights.z), vload3(at.x + at.y + at.z, cell), sum);
    }
    return sum;
}

TP_INLINE float3 through_cube(global const float *numbers, global const float *step, float3 v)
{
    int3 sides = convert_int3(vload3(0, step + 2)), strides = (int3)(sides.y * sides.z, sides.z, 1);
    float3 at = in_unit_range(v) * convert_float3(sides - 1);
    int3 corner = min(convert_int3(at), sides - 2), first = corner * strides;
    float3 p = at - convert_float3(corner);
    global const float *cell = numbers + (int)step[1] + 3 * (first.x + first.y + first.z);
    return step[0] == STEP_TRILINEAR ? trilinear(cell, strides, p) : tetrahedral(cell, strides, p);
}

TP_INLINE float weigh(global const float *weights, float3 v)
{
    return fma(weights[0], v.x, fma(weights[1], v.y, weights[2] * v.z));
}

TP_INLINE float3 through_matrix(global const float *rows, float3 v)
{
    return (float3)(weigh(rows, v), weigh(rows + 3, v), weigh(rows + 6, v));
}

TP_INLINE float3 through_steps(global const float *numbers, int which, float3 v)
{
    for (int at = numbers[which]; numbers[at] > 0.0f; at += STEP_NUMBERS) {
        global const float *step = numbers + at;
        if (step[0] == STEP_CURVES)
            v = through_curves(numbers, at + 1, fmax(v, vload3(0, step + 4)));
        else if (step[0] == STEP_MATRIX)
            v = through_matrix(step + 1, v) + vload3(0, step + 10);
        else
            v = through_cube(numbers, step, v);
    }
    return v;
}

TP_INLINE float3 convert_colour(global const float *numbers, float3 v)
{
    if (numbers[FIRST_STEPS] > 0.0f)
        v = through_steps(numbers, FIRST_STEPS, v);
    if (numbers[TONE_GAIN] > 0.0f)
        v = in_unit_range(v);
    v = through_curves(numbers, DECODING, v);
    if (numbers[SCENE_GAIN] > 0.0f)
        v *= curve_at(numbers, SCENE_GAIN, weigh(numbers + LUMINANCE, v));
    if (numbers[TONE_GAIN] > 0.0f)
        v *= curve_at(numbers, TONE_GAIN, max(v.x, max(v.y, v.z)));
    v = through_curves(numbers, ENCODING, through_matrix(numbers + MATRIX, v));
    return numbers[LAST_STEPS] > 0.0f ? through_steps(numbers, LAST_STEPS, v) : v;
}

float4 pixel(tp_stage s, int x, int y)
{
    const float full = tp_full_scale(TP_INPUT_DEPTH);
    const bool floats = full == 1.0f;
    float4 given = tp_read(s, x, y), v = TP_RAW ? given * (1.0f / full) : given;
    global const float *numbers = s.tp_data;
    if (TP_GENERAL && numbers == (global const float *)s.tp_io->table) // this frame needs none
        return given;
#ifdef BY_LAYER // if 1, it runs inside the stack's kernel, whose layers lie one below the other
    int start =
        numbers[BY_LAYER ? (y - s.tp_io->views[0].y) / s.tp_io->views[0].w : s.tp_io->layer];
    if (!start)
        return given;
    numbers += start;
#endif
    if (TP_LINEAR && (!floats || numbers[UNTAGGED] > 0.0f))
        v = tp_to_srgb(v);

    // A sample without data keeps its value, and does not spread to the other channels.
    int4 valid = TP_FACTS & TP_FINITE ? (int4)-1 : fabs(given) < INFINITY;
    v = valid ? v : (float4)0.0f;
    v.xyz = convert_colour(numbers, v.xyz);
    if (tp_holds(s, TP_GREY))
        v.xyz = v.yyy;
    if (!floats) // floats may hold colours outside the gamut
        v.xyz = in_unit_range(v.xyz);
    v = TP_LINEAR ? tp_from_srgb(v) : TP_RAW ? v * full : v;
    return tp_with_alpha(valid ? v : given, given.w);
}
