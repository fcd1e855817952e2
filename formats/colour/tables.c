#include "formats/colour/tables.h"

#include "formats/colour/numbers.h"

#include <float.h>
#include <lcms2_plugin.h>

enum {
    STEP_NUMBERS = sizeof(tp_conversion_step) / sizeof(float),
    MOST_STEPS = 6 /* the five of ICC's longest table, and the one for its encoding */
};

typedef struct step_list {
    tp_conversion *conversion;
    tp_conversion_step steps[MOST_STEPS + 1]; /* a zeroed one ends them */
    int count;
    tp_error *error;
} step_list;

/* The perceptual table stands in for a missing colorimetric one. */
static cmsTagSignature tag_of(cmsHPROFILE profile, bool is_target)
{
    cmsTagSignature colorimetric = is_target ? cmsSigBToA1Tag : cmsSigAToB1Tag;
    return cmsIsTag(profile, colorimetric) ? colorimetric
           : is_target                     ? cmsSigBToA0Tag
                                           : cmsSigAToB0Tag;
}

bool tp_has_table(void *profile, bool is_target)
{
    return cmsIsTag(profile, tag_of(profile, is_target));
}

static tp_conversion_step *add_step(step_list *list, int kind)
{
    tp_conversion_step *step = &list->steps[list->count++];
    step->kind = (float)kind;
    return step;
}

static bool add_curves(step_list *list, const _cmsStageToneCurvesData *data)
{
    tp_conversion_step *step = add_step(list, TP_STEP_CURVES);
    for (int c = 0; c < 3; c++) {
        float *entries =
            tp_append_numbers(list->conversion, TP_CURVE_ENTRIES, &step->terms[c], list->error);
        if (!entries)
            return false;
        bool goes_below_zero = cmsEvalToneCurveFloat(data->TheCurves[c], -1) < 0;
        step->terms[3 + c] = goes_below_zero ? -FLT_MAX : 0;
        for (int i = 0; i < TP_CURVE_ENTRIES; i++)
            entries[i] = tp_finite_number(
                cmsEvalToneCurveFloat(data->TheCurves[c], (float)tp_curve_input(i)));
    }
    return true;
}

static void add_matrix(step_list *list, const double rows[9], const double *offsets)
{
    tp_conversion_step *step = add_step(list, TP_STEP_MATRIX);
    for (int i = 0; i < 12; i++)
        step->terms[i] = tp_finite_number(i < 9 ? rows[i] : offsets ? offsets[i - 9] : 0);
}

static bool add_cube(step_list *list, const _cmsStageCLutData *data, int kind)
{
    tp_conversion_step *step = add_step(list, kind);
    uint64_t count = 3;
    for (int c = 0; c < 3; c++) {
        uint32_t side = data->Params->nSamples[c];
        step->terms[1 + c] = (float)side;
        count *= side > 1 ? side : 0;
    }
    if (count == 0 || count != data->nEntries || data->HasFloatValues)
        return tp_fail(list->error, "the colour profile is damaged");
    float *entries = tp_append_numbers(list->conversion, count, step->terms, list->error);
    for (size_t i = 0; entries && i < count; i++)
        entries[i] = (float)data->Tab.T[i] / UINT16_MAX;
    return entries != NULL;
}

/* Between a table's 0 to 1 and what tp_add_table promises. */
static void add_encoding(step_list *list, bool is_lab, bool is_legacy, bool is_target)
{
    const double top = is_legacy ? 65535.0 / 65280 : 1; /* 16-bit tables of version 2 end later */
    const double l = 100 * top / 116, a = 255 * top / 500, b = 255 * top / 200;
    const double xyz = is_target ? 32768.0 / 65535 : 65535.0 / 32768, grey = 128 / (255 * top);
    if (!is_lab)
        add_matrix(list, (double[]){xyz, 0, 0, 0, xyz, 0, 0, 0, xyz}, NULL);
    else if (is_target)
        add_matrix(list, (double[]){0, 1 / l, 0, 1 / a, -1 / a, 0, 0, 1 / b, -1 / b},
                   (double[]){0, grey, grey});
    else
        add_matrix(list, (double[]){l, a, 0, l, 0, 0, l, 0, -b},
                   (double[]){-a * grey, 0, b * grey});
}

static bool add_stage(step_list *list, const cmsStage *stage, int cube_kind)
{
    cmsStageSignature type = cmsStageType(stage);
    bool fits = cmsStageInputChannels(stage) == 3 && cmsStageOutputChannels(stage) == 3;
    if (fits && type == cmsSigCurveSetElemType)
        return add_curves(list, cmsStageData(stage));
    if (fits && type == cmsSigCLutElemType)
        return add_cube(list, cmsStageData(stage), cube_kind);
    if (!fits || type != cmsSigMatrixElemType)
        return tp_fail(list->error, "the colour profile is damaged");
    const _cmsStageMatrixData *matrix = cmsStageData(stage);
    add_matrix(list, matrix->Double, matrix->Offset);
    return true;
}

bool tp_add_table(tp_conversion *conversion, void *profile, bool is_target, float *index,
                  tp_error *error)
{
    cmsTagSignature tag = tag_of(profile, is_target);
    char type[4] = {0};
    cmsReadRawTag(profile, tag, type, sizeof type);
    bool is_lab = cmsGetPCS(profile) == cmsSigLabData;
    bool is_legacy = memcmp(type, "mft2", sizeof type) == 0;
    const cmsPipeline *table = cmsReadTag(profile, tag);
    if (!table || cmsPipelineStageCount(table) >= MOST_STEPS)
        return tp_fail(error, "the colour profile is damaged");
    step_list list = {.conversion = conversion, .error = error};
    if (is_target)
        add_encoding(&list, is_lab, is_legacy, true);
    /* Lab's greys do not lie on a cube's diagonal, so tetrahedra would not suit them. */
    int cube_kind = is_target && is_lab ? TP_STEP_TRILINEAR : TP_STEP_TETRAHEDRAL;
    for (const cmsStage *stage = cmsPipelineGetPtrToFirstStage(table); stage;
         stage = cmsStageNext(stage)) {
        if (!add_stage(&list, stage, cube_kind))
            return false;
    }
    if (!is_target)
        add_encoding(&list, is_lab, is_legacy, false);
    size_t count = STEP_NUMBERS * ((size_t)list.count + 1);
    float *numbers = tp_append_numbers(conversion, count, index, error);
    if (numbers)
        memcpy(numbers, list.steps, count * sizeof *numbers);
    return numbers != NULL;
}
