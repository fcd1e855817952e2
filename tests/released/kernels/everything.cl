//! about Uses every kind of line and every helper that release 0.1.0 gives a kernel file,
//! about except `halo all`, which lens.cl has.
//! param float share 0.25 0 1  Of the second image.
//! param int reach 1 0 4
//! image other  Any image of the same size.
//! image original
//! halo 1 + reach + 2*share
#define EIGHTH 0.125f
typedef struct pair {
    float4 near, far;
} pair;

pair neighbours(tp_stage s, int x, int y)
{
    pair found = {tp_sample(s, (float2)(x + 0.25f, y - 0.5f)), tp_read(s, x - s.arg.reach, y + 1)};
    return found;
}

float4 pixel(tp_stage s, int x, int y)
{
    pair own = neighbours(s, x, y);
    float4 sum = own.near + own.far + tp_previous(s) + tp_read_image(s, original, x, y - 1);
    float place = (float)(x * s.height + y) / (s.width * s.height);
    float facts = place + 0.25f * s.frame + 0.5f * s.iteration + 64.0f / s.unit;
    float4 v = EIGHTH * (sum + facts) + s.arg.share * tp_read_image(s, other, x + 1, y);
    return (float4)(v.xyz, tp_read(s, x, y).w);
}
