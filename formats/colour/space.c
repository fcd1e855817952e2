#include "formats/colour/space.h"

#include <lcms2.h>
#include <math.h>
#include <strings.h>

#define D65 0.3127, 0.3290

/* Of two rows with the same numbers, the first is the one that a profile is named by. */
static const struct primaries {
    int code;
    const char *name;
    double points[8];
} all_primaries[] = {
    {1, "BT.709", {D65, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06}},
    {12, "Display P3", {D65, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06}},
    {9, "BT.2020", {D65, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046}},
    {11, "DCI P3", {0.314, 0.351, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06}},
    {5, "BT.601 625", {D65, 0.64, 0.33, 0.29, 0.60, 0.15, 0.06}},
    {6, "BT.601 525", {D65, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07}},
    {7, "SMPTE 240M", {D65, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07}},
    {4, "BT.470 M", {0.31, 0.316, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08}},
    {8, "Generic film", {0.31, 0.316, 0.681, 0.319, 0.243, 0.692, 0.145, 0.049}},
    {22, "EBU 3213", {D65, 0.63, 0.34, 0.295, 0.605, 0.155, 0.077}},
};

#define BT709_CURVE 1 / 0.45, 1 / 1.099, 0.099 / 1.099, 1 / 4.5, 0.081

/* ICC's parameters g, a, b, c and d: light is (a x + b)^g from d upwards, and c x below. */
static const struct transfer {
    int code;
    double terms[5];
} transfers[] = {
    {13, {2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045}},
    {1, {BT709_CURVE}},
    {4, {2.2, 1}},
    {5, {2.8, 1}},
    {8, {1, 1}},
    {7, {1 / 0.45, 1 / 1.1115, 0.1115 / 1.1115, 1 / 4.0, 0.0912}},
    {6, {BT709_CURVE}},
    {11, {BT709_CURVE}},
    {12, {BT709_CURVE}},
    {14, {BT709_CURVE}},
    {15, {BT709_CURVE}},
};

static const tp_colour_space adobe_rgb = {.gamma = 563 / 256.0,
                                          .points = {D65, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06}};

bool tp_is_ordinary_video(tp_cicp cicp)
{
    const unsigned primaries = 1 << 0 | 1 << 1 | 1 << 2 | 1 << 5 | 1 << 6 | 1 << 7;
    const unsigned others = 1 << TP_TRANSFER_LINEAR | 1 << 9 | 1 << 10; /* two logarithms */
    return (unsigned)cicp.primaries < 8 && primaries >> cicp.primaries & 1 &&
           (unsigned)cicp.transfer < TP_TRANSFER_PQ && !(others >> cicp.transfer & 1);
}

bool tp_same_space(const tp_colour_space *a, const tp_colour_space *b)
{
    bool same = a->profile_size == b->profile_size && tp_same_cicp(a->cicp, b->cicp) &&
                a->gamma == b->gamma && a->black == b->black && a->white == b->white &&
                a->peak == b->peak;
    for (int i = 0; i < TP_COUNT(a->points); i++)
        same &= a->points[i] == b->points[i];
    return same && (!a->profile_size || memcmp(a->profile, b->profile, a->profile_size) == 0);
}

bool tp_space_named(const char *name, tp_colour_space *space)
{
    if (strcasecmp(name, "srgb") == 0)
        *space = (tp_colour_space){.cicp = TP_CICP_SRGB};
    else if (strcasecmp(name, "p3") == 0)
        *space = (tp_colour_space){.cicp = {TP_PRIMARIES_P3, TP_TRANSFER_SRGB}};
    else if (strcasecmp(name, "rec2020") == 0)
        *space = (tp_colour_space){.cicp = {TP_PRIMARIES_BT2020, TP_TRANSFER_BT709}};
    else if (strcasecmp(name, "adobergb") == 0)
        *space = adobe_rgb;
    else
        return false;
    return true;
}

static const struct primaries *find_primaries(int code)
{
    for (int i = 0; i < TP_COUNT(all_primaries); i++) {
        if (all_primaries[i].code == (code ? code : TP_PRIMARIES_BT709))
            return &all_primaries[i];
    }
    return NULL;
}

const double *tp_primaries_points(int code)
{
    const struct primaries *found = find_primaries(code);
    return found ? found->points : NULL;
}

static cmsToneCurve *make_curve(const tp_colour_space *space)
{
    int code = space->cicp.transfer ? space->cicp.transfer : TP_TRANSFER_SRGB;
    if (space->gamma > 0 || tp_is_hdr(space->cicp))
        return cmsBuildGamma(NULL, space->gamma > 0 ? space->gamma : 1);
    for (const struct transfer *t = transfers; t < transfers + TP_COUNT(transfers); t++) {
        if (t->code == code)
            return cmsBuildParametricToneCurve(NULL, t->terms[4] > 0 ? 4 : 1, t->terms);
    }
    return NULL;
}

/* Takes the curve, which may be NULL. */
static cmsHPROFILE make_profile(const double xy[8], cmsToneCurve *curve, bool grey,
                                const char *name)
{
    if (!curve)
        return NULL;
    cmsCIExyYTRIPLE primaries = {{xy[2], xy[3], 1}, {xy[4], xy[5], 1}, {xy[6], xy[7], 1}};
    cmsHPROFILE profile = grey ? cmsCreateGrayProfile(cmsD50_xyY(), curve)
                               : cmsCreateRGBProfile(&(cmsCIExyY){xy[0], xy[1], 1}, &primaries,
                                                     (cmsToneCurve *[]){curve, curve, curve});
    cmsFreeToneCurve(curve);
    cmsMLU *text = profile ? cmsMLUalloc(NULL, 1) : NULL;
    bool named = text && cmsMLUsetASCII(text, "en", "US", grey ? "Grey" : name) &&
                 cmsWriteTag(profile, cmsSigProfileDescriptionTag, text);
    cmsMLUfree(text);
    if (profile && !named)
        cmsCloseProfile(profile);
    return named ? profile : NULL;
}

void *tp_space_open(const tp_colour_space *space, bool grey)
{
    if (space->profile) {
        cmsHPROFILE profile =
            cmsOpenProfileFromMem(space->profile, (cmsUInt32Number)space->profile_size);
        if (!profile)
            return NULL;
        cmsColorSpaceSignature model = cmsGetColorSpace(profile);
        if ((model == cmsSigRgbData || model == cmsSigGrayData) &&
            cmsGetDeviceClass(profile) != cmsSigLinkClass &&
            (cmsIsMatrixShaper(profile) || cmsIsTag(profile, cmsSigAToB0Tag) ||
             cmsIsTag(profile, cmsSigAToB1Tag)))
            return profile;
        cmsCloseProfile(profile);
        return NULL;
    }
    const struct primaries *primaries = find_primaries(space->cicp.primaries);
    if (!primaries)
        return NULL;
    bool has_points = space->points[1] > 0;
    const char *name = tp_same_space(space, &adobe_rgb)          ? "Adobe RGB (1998) compatible"
                       : tp_same_cicp(space->cicp, TP_CICP_SRGB) ? "sRGB"
                       : has_points                              ? "RGB"
                                                                 : primaries->name;
    return make_profile(has_points ? space->points : primaries->points, make_curve(space), grey,
                        name);
}

/* From a profile's samples to XYZ, as floats; or NULL. */
static cmsHTRANSFORM transform_to_xyz(cmsHPROFILE profile)
{
    cmsUInt32Number type =
        cmsGetColorSpace(profile) == cmsSigGrayData ? TYPE_GRAY_FLT : TYPE_RGB_FLT;
    cmsHPROFILE xyz = cmsCreateXYZProfile();
    if (!xyz)
        return NULL;
    cmsHTRANSFORM transform =
        cmsCreateTransform(profile, type, xyz, TYPE_XYZ_FLT, INTENT_RELATIVE_COLORIMETRIC, 0);
    cmsCloseProfile(xyz);
    return transform;
}

bool tp_space_fits(const tp_colour_space *space, bool grey)
{
    cmsHPROFILE profile = tp_space_open(space, false);
    bool fits = profile && (grey || cmsGetColorSpace(profile) == cmsSigRgbData);
    if (fits && space->profile) { /* only this reads the tags */
        cmsHTRANSFORM transform = transform_to_xyz(profile);
        fits = transform != NULL;
        if (transform)
            cmsDeleteTransform(transform);
    }
    if (profile)
        cmsCloseProfile(profile);
    return fits;
}

bool tp_profile_is_matrix(void *profile)
{
    static const cmsTagSignature tables[] = {cmsSigAToB0Tag, cmsSigAToB1Tag, cmsSigBToA0Tag,
                                             cmsSigBToA1Tag, cmsSigDToB1Tag, cmsSigBToD1Tag};
    bool matrix = cmsIsMatrixShaper(profile) && cmsGetPCS(profile) == cmsSigXYZData;
    for (int i = 0; i < TP_COUNT(tables); i++)
        matrix &= !cmsIsTag(profile, tables[i]);
    return matrix;
}

bool tp_profile_colorants(void *profile, double columns[3][3])
{
    static const cmsTagSignature tags[] = {cmsSigRedColorantTag, cmsSigGreenColorantTag,
                                           cmsSigBlueColorantTag};
    for (int c = 0; c < 3; c++) {
        const cmsCIEXYZ *colorant = cmsReadTag(profile, tags[c]);
        if (!colorant)
            return false;
        columns[0][c] = colorant->X;
        columns[1][c] = colorant->Y;
        columns[2][c] = colorant->Z;
    }
    return true;
}

/* From equal samples to luminance. */
static cmsToneCurve *curve_of_greys(cmsHPROFILE profile)
{
    enum {
        ENTRIES = 4096
    };
    bool grey = cmsGetColorSpace(profile) == cmsSigGrayData;
    if (tp_profile_is_matrix(profile))
        return cmsDupToneCurve(cmsReadTag(profile, grey ? cmsSigGrayTRCTag : cmsSigGreenTRCTag));
    cmsHTRANSFORM transform = transform_to_xyz(profile);
    if (!transform)
        return NULL;
    uint16_t light[ENTRIES];
    for (int i = 0; i < ENTRIES; i++) {
        float sample = (float)i / (ENTRIES - 1), result[3];
        cmsDoTransform(transform, (float[]){sample, sample, sample}, result, 1);
        light[i] = (uint16_t)lround(UINT16_MAX * fmin(fmax(result[1], 0), 1));
    }
    cmsDeleteTransform(transform);
    return cmsBuildTabulatedToneCurve16(NULL, ENTRIES, light);
}

void *tp_profile_of_greys(void *profile, bool grey)
{
    return make_profile(all_primaries->points, curve_of_greys(profile), grey, "RGB");
}

/* Makers round and adapt the same primaries a little differently. */
static int name_primaries(cmsHPROFILE profile)
{
    const double tolerance = 7e-4;
    double have[3][3], want[3][3];
    if (!tp_profile_colorants(profile, have))
        return 0;
    for (int i = 0; i < TP_COUNT(all_primaries); i++) {
        int code = all_primaries[i].code;
        cmsHPROFILE known = tp_space_open(&(tp_colour_space){.cicp.primaries = code}, false);
        bool same = known && tp_profile_colorants(known, want);
        for (int at = 0; same && at < 9; at++)
            same = fabs(have[at / 3][at % 3] - want[at / 3][at % 3]) <= tolerance;
        if (known)
            cmsCloseProfile(known);
        if (same)
            return code;
    }
    return 0;
}

static double light_at(const double terms[5], double x)
{
    return x < terms[4] ? terms[3] * x : pow(terms[1] * x + terms[2], terms[0]);
}

/* A curve counts as a known one if it is within half an 8-bit level of it, or else within the
 * rounding of a 16-bit table. */
static int name_transfer(const cmsToneCurve *curve)
{
    const double half_level = 0.5 / 255, rounding = 1 / 65535.0;
    for (const struct transfer *t = transfers; curve && t < transfers + TP_COUNT(transfers); t++) {
        bool same = true;
        for (int level = 0; same && level <= 255; level++) {
            double x = level / 255.0, light = cmsEvalToneCurveFloat(curve, (float)x);
            same = light >= light_at(t->terms, x - half_level) - rounding &&
                   light <= light_at(t->terms, x + half_level) + rounding;
        }
        if (same)
            return t->code;
    }
    return 0;
}

static tp_cicp name_profile(cmsHPROFILE profile)
{
    if (!tp_profile_is_matrix(profile))
        return (tp_cicp){0};
    if (cmsGetColorSpace(profile) == cmsSigGrayData)
        return (tp_cicp){TP_PRIMARIES_BT709, name_transfer(cmsReadTag(profile, cmsSigGrayTRCTag))};
    int transfer = name_transfer(cmsReadTag(profile, cmsSigGreenTRCTag));
    bool alike = name_transfer(cmsReadTag(profile, cmsSigRedTRCTag)) == transfer &&
                 name_transfer(cmsReadTag(profile, cmsSigBlueTRCTag)) == transfer;
    return (tp_cicp){name_primaries(profile), alike ? transfer : 0};
}

tp_cicp tp_space_cicp(const tp_colour_space *space)
{
    if (space->white > 0)
        return (tp_cicp){0};
    if (space->cicp.primaries)
        return space->cicp;
    if (tp_same_space(space, &(tp_colour_space){0}))
        return TP_CICP_SRGB;
    cmsHPROFILE profile = tp_space_open(space, false);
    if (!profile)
        return (tp_cicp){0};
    tp_cicp cicp = name_profile(profile);
    cmsCloseProfile(profile);
    return cicp.primaries && cicp.transfer ? cicp : (tp_cicp){0};
}
