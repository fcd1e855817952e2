//! about Lets bright areas glow. Put a wide blur before it: -f blur:20 -f bloom.cl
//! param float strength 1.5 0 10  How bright the glow is.
//! param float level 0.5 0 1  Only what is brighter than this glows.
//! image sharp  The picture without the blur.
float4 pixel(tp_stage s, int x, int y)
{
    float4 picture = tp_read_image(s, sharp, x, y);
    float3 glow = s.arg.strength * fmax(tp_read(s, x, y).xyz - s.arg.level, 0.0f);
    return (float4)(picture.xyz + glow, picture.w);
}
