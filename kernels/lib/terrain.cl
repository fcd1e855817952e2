// The gradient of a map of heights. s.tp_data starts with the direction of the light and the words
// for each row, which are 0 if all rows are alike. Then each row has four factors, which turn the
// rise along x and y into that towards the east and the north.

TP_INLINE float2 tp_gradient(tp_stage s, int x, int y)
{
    float centre = tp_channel(s, 1, x, y), near[3][3];
#pragma unroll
    for (int j = 0; j < 3; j++) {
#pragma unroll
        for (int i = 0; i < 3; i++)
            near[j][i] = tp_channel(s, 1, x + i - 1, y + j - 1) - centre;
    }
    float across =
        fma(2.0f, near[1][2] - near[1][0], (near[0][2] - near[0][0]) + (near[2][2] - near[2][0]));
    float down =
        fma(2.0f, near[2][1] - near[0][1], (near[2][0] - near[0][0]) + (near[2][2] - near[0][2]));
    float4 factors = vload4(0, s.tp_data + 4 + y * as_int(s.tp_data[3]));
    return 0.125f * fma(factors.xz, across, factors.yw * down);
}
