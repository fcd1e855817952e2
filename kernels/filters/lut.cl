//! about Looks colours up in a `.cube` table: 1D (linear), 3D (tetrahedral), or a 1D shaper and
//! about then 3D. Input is clamped to the table's domain. With `--linear` it sees encoded values.
//! path file  The table.
//! costly
//! keeps opaque finite
//! example lut:teal.cube

// s.tp_data has two tables, 1D and 3D, as kernels/cube.h lays them out.
#define HEAD 8

// The cell that `v` falls in, and how far into it.
TP_INLINE int4 locate(global const float *head, float4 v, float4 *part)
{
    float last = head[0] - 1.0f;
    float4 at = (v - (float4)(vload3(0, head + 2), 0.0f)) * (float4)(vload3(0, head + 5), 0.0f);
    at = at > 0.0f ? at : (float4)0.0f; // also for NaN
    at = at < last ? at : (float4)last;
    int4 cell = min(convert_int4(at), (int4)((int)last - 1));
    *part = at - convert_float4(cell);
    return cell;
}

TP_INLINE float4 look_up_1d(global const float *head, global const float *entries, float4 v)
{
    float4 part;
    int4 at = 3 * locate(head, v, &part) + (int4)(0, 1, 2, 0);
    float4 low = (float4)(entries[at.x], entries[at.y], entries[at.z], 0.0f);
    float4 high = (float4)(entries[at.x + 3], entries[at.y + 3], entries[at.z + 3], 0.0f);
    return v == v ? fma(part, high - low, low) : v;
}

// Walks from the cell's first corner to its last, along the axes in order of how far `v` lies.
TP_INLINE float4 look_up_3d(global const float *head, global const float *entries, float4 v)
{
    float4 p;
    int4 cell = locate(head, v, &p);
    int size = head[0], red = 1, green = size, blue = size * size, all = red + green + blue;
    int first = cell.x * red + cell.y * green + cell.z * blue;
    int most = p.x >= p.y && p.x >= p.z ? red : p.y >= p.z ? green : blue;
    int least = p.z <= p.y && p.z <= p.x ? blue : p.y <= p.x ? green : red;
    float high = max(p.x, max(p.y, p.z)), low = min(p.x, min(p.y, p.z));
    float middle = max(min(p.x, p.y), min(max(p.x, p.y), p.z));
    float3 sum = (1.0f - high) * vload3(first, entries);
    sum = fma(high - middle, vload3(first + most, entries), sum);
    sum = fma(middle - low, vload3(first + all - least, entries), sum);
    sum = fma(low, vload3(first + all, entries), sum);
    return isnan(v.x) || isnan(v.y) || isnan(v.z) ? NAN : (float4)(sum, 0.0f);
}

float4 pixel(tp_stage s, int x, int y)
{
    global const float *line = s.tp_data, *cube = s.tp_data + HEAD, *entries = cube + HEAD;
    float4 given = tp_read(s, x, y), v = TP_LINEAR ? tp_to_srgb(given) : given;
    if (line[0] > 0.0f)
        v = look_up_1d(line, entries, v);
    if (cube[0] > 0.0f)
        v = look_up_3d(cube, entries + 3 * (int)line[0], v);
    return tp_with_alpha(TP_LINEAR ? tp_from_srgb(v) : v, given.w);
}
