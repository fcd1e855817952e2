//! about Film grain, strongest in the middle tones. It depends only on the position, the frame and
//! about the seed, so it has no seams and is the same in every run.
//! param float amount 0.08 0 1  Its standard deviation in middle grey.
//! param int seed 0 0 1000000  Another number gives another grain.
uint stir(uint bits)
{
    for (int round = 0; round < 3; round++)
        bits = (bits ^ bits >> 15) * 0x2c9277b5u + 0x9e3779b9u;
    return bits;
}

float4 pixel(tp_stage s, int x, int y)
{
    // The sum of four uniform bytes is close to a normal distribution, with a deviation of 147.8.
    float4 bytes = convert_float4(as_uchar4(stir(x + stir(y + stir(s.frame + stir(s.arg.seed))))));
    float noise = (dot(bytes, (float4)1.0f) - 510.0f) / 147.8f;
    float4 v = tp_read(s, x, y);
    float3 tone = clamp(v.xyz, 0.0f, 1.0f);
    return (float4)(v.xyz + s.arg.amount * noise * 2.0f * sqrt(tone * (1.0f - tone)), v.w);
}
