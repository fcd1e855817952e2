#include "formats/colour/convert.h"

#include "formats/colour/hdr.h"
#include "formats/colour/numbers.h"
#include "formats/colour/tables.h"

#include <lcms2.h>
#include <math.h>
#include <stdlib.h>

typedef struct maker {
    tp_conversion *conversion;
    tp_conversion_head head;
    const tp_colour_space *from;
    double to_xyz[3][3], from_xyz[3][3];
    tp_error *error;
} maker;

typedef double curve_function(const maker *m, const cmsToneCurve *curve, double x);

static bool add_curve(maker *m, curve_function *function, const cmsToneCurve *curve, float *index)
{
    float *entries = tp_append_numbers(m->conversion, TP_CURVE_ENTRIES, index, m->error);
    for (int i = 0; entries && i < TP_CURVE_ENTRIES; i++)
        entries[i] = tp_finite_number(function(m, curve, tp_curve_input(i)));
    return entries != NULL;
}

static double decode(const maker *m, const cmsToneCurve *curve, double x)
{
    const tp_colour_space *from = m->from;
    if (from->white > 0)
        x = fmax((x - from->black) / (from->white - from->black), 0);
    return from->cicp.transfer == TP_TRANSFER_PQ    ? tp_pq_light(x)
           : from->cicp.transfer == TP_TRANSFER_HLG ? tp_hlg_scene_light(x)
                                                    : cmsEvalToneCurveFloat(curve, (float)x);
}

static double evaluate(const maker *m, const cmsToneCurve *curve, double x)
{
    (void)m;
    return curve ? cmsEvalToneCurveFloat(curve, (float)x) : x;
}

#define LAB_JOINT (6 / 29.0)
#define LAB_BLACK (4 / 29.0)

/* The cube root, with its straight toe, that CIE Lab is made of; lowered so that black is 0. */
static double to_lab_root(const maker *m, const cmsToneCurve *curve, double x)
{
    (void)m, (void)curve;
    return x > pow(LAB_JOINT, 3) ? cbrt(x) - LAB_BLACK : x / (3 * LAB_JOINT * LAB_JOINT);
}

static double from_lab_root(const maker *m, const cmsToneCurve *curve, double x)
{
    (void)m, (void)curve;
    return x + LAB_BLACK > LAB_JOINT ? pow(x + LAB_BLACK, 3) : 3 * LAB_JOINT * LAB_JOINT * x;
}

static double scene_gain(const maker *m, const cmsToneCurve *curve, double x)
{
    (void)m, (void)curve;
    return tp_hlg_display_gain(x);
}

static double tone_gain(const maker *m, const cmsToneCurve *curve, double x)
{
    const tp_colour_space *from = m->from;
    (void)curve;
    return tp_tone_gain(x, from->cicp.transfer == TP_TRANSFER_HLG ? TP_HLG_PEAK
                           : from->peak > 0                       ? fmin(from->peak, TP_PQ_PEAK)
                                                                  : TP_PQ_PEAK);
}

static bool add_one_curve_for_all(maker *m, curve_function *function, float indices[3])
{
    bool ok = add_curve(m, function, NULL, indices);
    indices[1] = indices[2] = indices[0];
    return ok;
}

static bool is_grey(cmsHPROFILE profile)
{
    return cmsGetColorSpace(profile) == cmsSigGrayData;
}

static bool damaged(const maker *m)
{
    return tp_fail(m->error, "the colour profile is damaged");
}

/* Channels with the same curve share its table, which then stays in a cache. */
static bool add_curves(maker *m, cmsHPROFILE profile, bool encodes, float indices[3])
{
    static const cmsTagSignature tags[] = {cmsSigRedTRCTag, cmsSigGreenTRCTag, cmsSigBlueTRCTag};
    const cmsToneCurve *curves[3];
    for (int c = 0; c < 3; c++) {
        curves[c] = cmsReadTag(profile, is_grey(profile) ? cmsSigGrayTRCTag : tags[c]);
        if (!curves[c])
            return damaged(m);
        bool shares = c > 0;
        for (int i = 0; shares && i <= 1024; i++)
            shares = evaluate(m, curves[c], i / 1024.0) == evaluate(m, curves[0], i / 1024.0);
        if (shares) {
            indices[c] = indices[0];
            continue;
        }
        cmsToneCurve *inverse = encodes ? cmsReverseToneCurve(curves[c]) : NULL;
        bool ok = !encodes  ? add_curve(m, decode, curves[c], &indices[c])
                  : inverse ? add_curve(m, evaluate, inverse, &indices[c])
                            : damaged(m);
        if (inverse)
            cmsFreeToneCurve(inverse);
        if (!ok)
            return false;
    }
    return true;
}

/* Adds the profile's table with the curves beside it, and fills in that side's matrix. */
static bool add_table(maker *m, cmsHPROFILE profile, bool is_target)
{
    static const double white[] = {cmsD50X, cmsD50Y, cmsD50Z};
    bool is_lab = cmsGetPCS(profile) == cmsSigLabData;
    for (int c = 0; c < 3; c++)
        (is_target ? m->from_xyz : m->to_xyz)[c][c] = !is_lab     ? 1
                                                      : is_target ? 1 / white[c]
                                                                  : white[c];
    curve_function *lab = is_target ? to_lab_root : from_lab_root;
    return add_one_curve_for_all(m, is_lab ? lab : evaluate,
                                 is_target ? m->head.encoding : m->head.decoding) &&
           tp_add_table(m->conversion, profile, is_target,
                        is_target ? &m->head.last_steps : &m->head.first_steps, m->error);
}

static bool add_source(maker *m, cmsHPROFILE profile)
{
    static const float bt2100_luminance[] = {0.2627F, 0.6780F, 0.0593F};
    if (tp_has_table(profile, false))
        return add_table(m, profile, false);
    if (is_grey(profile)) {
        m->to_xyz[0][1] = cmsD50X;
        m->to_xyz[1][1] = cmsD50Y;
        m->to_xyz[2][1] = cmsD50Z;
    } else if (!tp_profile_colorants(profile, m->to_xyz)) {
        return damaged(m);
    }
    memcpy(m->head.luminance, bt2100_luminance, sizeof bt2100_luminance);
    return add_curves(m, profile, false, m->head.decoding) &&
           (m->from->cicp.transfer != TP_TRANSFER_HLG ||
            add_curve(m, scene_gain, NULL, &m->head.scene_gain)) &&
           (!tp_is_hdr(m->from->cicp) || add_curve(m, tone_gain, NULL, &m->head.tone_gain));
}

static bool invert(double a[3][3], double inverse[3][3])
{
    double determinant = 0;
    for (int i = 0; i < 9; i++) {
        int r = i / 3, c = i % 3, r1 = (r + 1) % 3, r2 = (r + 2) % 3;
        inverse[c][r] =
            a[r1][(c + 1) % 3] * a[r2][(c + 2) % 3] - a[r1][(c + 2) % 3] * a[r2][(c + 1) % 3];
        determinant += r == 0 ? a[0][c] * inverse[c][0] : 0;
    }
    if (fabs(determinant) < 1e-6)
        return false;
    for (int i = 0; i < 9; i++)
        inverse[i / 3][i % 3] /= determinant;
    return true;
}

static bool add_target(maker *m, cmsHPROFILE profile)
{
    double columns[3][3];
    if (tp_has_table(profile, true))
        return add_table(m, profile, true);
    if (is_grey(profile))
        m->from_xyz[0][1] = m->from_xyz[1][1] = m->from_xyz[2][1] = 1;
    else if (!tp_profile_colorants(profile, columns) || !invert(columns, m->from_xyz))
        return damaged(m);
    return add_curves(m, profile, true, m->head.encoding);
}

static bool add_all(maker *m, cmsHPROFILE from, cmsHPROFILE to)
{
    m->conversion->makes_grey = is_grey(to);
    if (!add_source(m, from) || !add_target(m, to))
        return false;
    for (int i = 0; i < 9; i++) {
        double sum = 0;
        for (int k = 0; k < 3; k++)
            sum += m->from_xyz[i / 3][k] * m->to_xyz[k][i % 3];
        m->head.matrix[i / 3][i % 3] = tp_finite_number(sum);
    }
    return true;
}

/* A profile that is made here has exact numbers, which a file rounds. The conversion must be true
 * to the file's. Takes the profile, which may be NULL. */
static cmsHPROFILE as_saved(cmsHPROFILE profile)
{
    uint8_t data[4 * TP_KIB];
    cmsUInt32Number size = sizeof data;
    if (!profile)
        return NULL;
    bool saved = cmsSaveProfileToMem(profile, data, &size);
    cmsCloseProfile(profile);
    return saved ? cmsOpenProfileFromMem(data, tp_get_be32(data)) : NULL;
}

/* For greys, any profile comes down to one curve. */
static cmsHPROFILE open_for(const tp_colour_space *space, bool grey)
{
    cmsHPROFILE profile = tp_space_open(space, grey);
    if (!profile || !(grey || is_grey(profile)))
        return profile;
    cmsHPROFILE curve = tp_profile_of_greys(profile, true);
    cmsCloseProfile(profile);
    return curve;
}

static bool are_alike(const tp_colour_space *from, const tp_colour_space *to, bool grey)
{
    if (tp_same_space(from, to))
        return true;
    tp_cicp a = tp_space_cicp(from), b = tp_space_cicp(to);
    return a.transfer && a.transfer == b.transfer && (grey || a.primaries == b.primaries);
}

bool tp_conversion_make(tp_conversion *conversion, const tp_colour_space *from,
                        const tp_colour_space *to, bool grey, tp_error *error)
{
    *conversion = (tp_conversion){0};
    maker m = {.conversion = conversion, .from = from, .error = error};
    m.head.untagged = tp_same_space(from, &(tp_colour_space){0});
    cmsHPROFILE source = open_for(from, grey), target = open_for(to, grey);
    /* Between linear light and a curve, a rounded matrix would let highlights tint other channels.
     */
    bool only_curve =
        from->cicp.primaries == to->cicp.primaries && !from->points[1] &&
        (from->cicp.transfer == TP_TRANSFER_LINEAR || to->cicp.transfer == TP_TRANSFER_LINEAR);
    if (!to->profile && !only_curve)
        target = as_saved(target);
    bool ok = (source && target) || damaged(&m);
    if (ok && (is_grey(source) != is_grey(target) || !are_alike(from, to, grey))) {
        ok = add_all(&m, source, target);
        if (ok)
            memcpy(conversion->numbers, &m.head, sizeof m.head);
    }
    if (source)
        cmsCloseProfile(source);
    if (target)
        cmsCloseProfile(target);
    return ok;
}

bool tp_check_target(const tp_colour_space *space, bool *grey, tp_error *error)
{
    cmsHPROFILE profile = tp_space_open(space, false);
    if (!profile)
        return tp_fail(error, "it is not an ICC profile for RGB or grey, or it is damaged");
    *grey = is_grey(profile);
    cmsHPROFILE xyz = cmsCreateXYZProfile();
    cmsHTRANSFORM transform =
        xyz ? cmsCreateTransform(xyz, TYPE_XYZ_FLT, profile, *grey ? TYPE_GRAY_FLT : TYPE_RGB_FLT,
                                 INTENT_RELATIVE_COLORIMETRIC, 0)
            : NULL;
    if (transform)
        cmsDeleteTransform(transform);
    if (xyz)
        cmsCloseProfile(xyz);
    cmsCloseProfile(profile);
    return transform || tp_fail(error, "the profile is damaged, or it describes only input");
}
