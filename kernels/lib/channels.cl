// For a stage with `//! bands`. Its terms are the count of all channels and bands, the count of a
// stack's layers, and then for each channel three floats: the stored value that reads as 1, or 0 if
// it is taken as stages see it; a scale; and an offset.

TP_INLINE float tp_channel(tp_stage s, int number, int x, int y)
{
    if (number < 1 || number > s.channels)
        return NAN;
    float4 v =
        tp_read_input(s, number > TP_CHANNELS ? TP_FIRST_BAND + number - 1 - TP_CHANNELS : 0, x, y);
    float seen = number > TP_CHANNELS || number == 1 ? v.x
                 : number == 4 || TP_CHANNELS == 2   ? v.w
                 : number == 2                       ? v.y
                                                     : v.z;
    float3 terms =
        vload3(number - 1, (global const float *)tp_channel_terms(s.tp_io, s.tp_header) + 2);
    float stored = seen * terms.x;
    const float zero = 0x1.8p23f; // adding it rounds
    return terms.x == 0.0f ? seen
                           : fma(TP_ON_LEVELS ? stored + zero - zero : stored, terms.y, terms.z);
}
