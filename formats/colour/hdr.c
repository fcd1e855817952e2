#include "formats/colour/hdr.h"

#include <math.h>

#define WHITE 203.0

static const double m1 = 2610.0 / 16384, m2 = 2523.0 / 32;
static const double c1 = 3424.0 / 4096, c2 = 2413.0 / 128, c3 = 2392.0 / 128;

double tp_pq_light(double signal)
{
    double root = pow(fmin(fmax(signal, 0), 1), 1 / m2);
    return TP_PQ_PEAK / WHITE * pow(fmax(root - c1, 0) / (c2 - c3 * root), 1 / m1);
}

static double pq_signal(double light)
{
    double power = pow(light * WHITE / TP_PQ_PEAK, m1);
    return pow((c1 + c2 * power) / (1 + c3 * power), m2);
}

double tp_hlg_scene_light(double signal)
{
    const double a = 0.17883277, b = 0.28466892, c = 0.55991073;
    signal = fmin(fmax(signal, 0), 1);
    return signal <= 0.5 ? signal * signal / 3 : (exp((signal - c) / a) + b) / 12;
}

double tp_hlg_display_gain(double luminance)
{
    const double system_gamma = 1.2;
    return TP_HLG_PEAK / WHITE * pow(luminance, system_gamma - 1);
}

/* BT.2390's EETF, with black at 0 on both displays: a Hermite spline above a knee. */
double tp_tone_gain(double light, double peak)
{
    if (light >= peak / WHITE || peak <= WHITE)
        return light > 1 ? 1 / light : 1;
    double black = pq_signal(0), range = pq_signal(peak / WHITE) - black;
    double given = (pq_signal(light) - black) / range, most = (pq_signal(1) - black) / range;
    double knee = 1.5 * most - 0.5, t = (given - knee) / (1 - knee);
    if (t <= 0)
        return 1;
    double mapped = ((2 * t - 3) * t * t + 1) * knee + ((t - 2) * t + 1) * t * (1 - knee) +
                    (3 - 2 * t) * t * t * most;
    return tp_pq_light(mapped * range + black) / light;
}
