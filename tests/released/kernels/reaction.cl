//! about Gray-Scott reaction and diffusion, grown from the bright parts of the image. Red is the
//! about food that has been used, and green and blue are what eats it. Use it with --iterate 2000.
//! param float feed 0.055 0 0.1  How fast food comes back.
//! param float kill 0.062 0 0.1  How fast the eater dies.
//! param float seed 0.7 0 1  Pixels brighter than this start with the eater.
//! halo 1

// The food, and its eater. The first pass finds a picture there instead.
float2 amounts(tp_stage s, int x, int y)
{
    float4 v = tp_read(s, x, y);
    if (s.iteration > 0)
        return (float2)(1.0f - v.x, 0.5f * v.y);
    return v.y > s.arg.seed ? (float2)(0.5f, 0.25f) : (float2)(1.0f, 0.0f);
}

float4 pixel(tp_stage s, int x, int y)
{
    float2 here = amounts(s, x, y);
    float2 around =
        amounts(s, x - 1, y) + amounts(s, x + 1, y) + amounts(s, x, y - 1) + amounts(s, x, y + 1);
    float eaten = here.x * here.y * here.y;
    float2 next = here + (float2)(0.2f, 0.1f) * (around - 4.0f * here);
    next +=
        (float2)(s.arg.feed * (1.0f - here.x) - eaten, eaten - (s.arg.feed + s.arg.kill) * here.y);
    return (float4)(1.0f - next.x, 2.0f * next.y, 2.0f * next.y, 1.0f);
}
