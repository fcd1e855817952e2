//! about Arithmetic on channels and bands. One result is grey, three are RGB, and any other count is
//! about grey with further bands; `;` parts them. It has `c1`, `c2` and so on for all channels and
//! about bands (also `r g b a`), `x`, `y`, numbers, `nan`, `+ - * /`, `^` for a power, comparisons,
//! about `? :`, and `abs min max clamp sqrt exp log pow sin cos atan2 floor round isnan`. If the file
//! about has a scale and an offset, they are applied. Comparisons give 1 or 0, and `round` takes halves
//! about to even. NaN makes NaN, in a comparison and a condition too. The default depth is f32.
//! rest expression  All the rest of the stage, commas too: up to 4,096 characters, nested 64 deep.
//! bands
//! makes opaque
//! example calc:b;2*abs(g-r);r

// kernels/recipes/calc.c appends this one, which calls the others.
TP_INLINE float result(tp_stage s, int x, int y, int which);

// In the order of that file's variables.
TP_INLINE float variable(tp_stage s, int number, int x, int y)
{
    bool has_colours = TP_CHANNELS > 2 || (TP_CHANNELS == 1 && s.channels > 2);
    if (number < 2)
        return number ? y : x;
    if (number == 5 && TP_CHANNELS % 2)
        return 1.0f;
    return tp_channel(s,
                      number > 5    ? number - 5
                      : number == 5 ? TP_CHANNELS
                      : has_colours ? number - 1
                                    : 1,
                      x, y);
}

TP_INLINE float truth(bool holds, float a, float b)
{
    return a != a || b != b ? NAN : holds;
}

TP_INLINE float choose(float condition, float a, float b)
{
    return condition != condition ? NAN : condition != 0.0f ? a : b;
}

TP_INLINE float lesser(float a, float b)
{
    return a < b || a != a ? a : b;
}

TP_INLINE float greater(float a, float b)
{
    return a > b || a != a ? a : b;
}

TP_INLINE float raise(float a, float b)
{
    return b == 2.0f ? a * a : a != a || b != b ? NAN : pow(a, b);
}

float4 pixel(tp_stage s, int x, int y)
{
    if (!IS_RGB)
        return tp_with_alpha(result(s, x, y, MAKES_BAND ? 1 + s.tp_io->band : 0), 1.0f);
    return (float4)(result(s, x, y, 0), result(s, x, y, 1), result(s, x, y, 2), 1.0f);
}
