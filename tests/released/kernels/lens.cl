//! about Corrects radial distortion and the colour fringes that come with it. A pixel at radius r
//! about (1 at the corners) is taken from r (1 + k1 r^2 + k2 r^4).
//! param float k1 -0.15 -1 1  Negative for barrel distortion, positive for pincushion.
//! param float k2 0 -1 1  The next term.
//! param float fringe 0 -0.05 0.05  How much larger red is drawn than green, and green than blue.
//! halo all
float4 pixel(tp_stage s, int x, int y)
{
    float2 centre = 0.5f * (float2)(s.width - 1, s.height - 1), out = (float2)(x, y) - centre;
    float r2 = dot(out, out) / fmax(dot(centre, centre), 1.0f);
    out *= 1.0f + r2 * (s.arg.k1 + r2 * s.arg.k2);
    float4 v = tp_sample(s, centre + out);
    v.x = tp_sample(s, centre + out * (1.0f + s.arg.fringe)).x;
    v.z = tp_sample(s, centre + out * (1.0f - s.arg.fringe)).z;
    return v;
}
