/* GDAL's nodata value is text, which may have too few digits, and a conversion to floats may round
 * it and its neighbours together. This keeps the same samples marked. */
#include "formats/tiff/tiff.h"

#include <float.h>
#include <math.h>

/* The lowest or highest float is often stated in six digits. */
static bool is_about(double value, double extreme)
{
    return fabs(value / extreme - 1) < 1e-5;
}

static bool is_nodata(const tp_tiff_samples *s, double value)
{
    return s->nodata_is_rounded ? is_about(value, s->file_nodata) : value == s->file_nodata;
}

/* As the file's samples hold it. False if none can. */
static bool find_file_nodata(tp_tiff_samples *s, double stated)
{
    s->file_nodata = stated;
    if (!s->stored)
        return stated == floor(stated) && stated >= 0 && stated < ldexp(1, s->bits);
    const double extremes[] = {FLT_MAX, DBL_MAX};
    for (int i = 0; i < (s->stored == TP_DEPTH_F64 ? 2 : s->stored == TP_DEPTH_F32); i++) {
        if (is_about(fabs(stated), extremes[i])) {
            s->file_nodata = copysign(extremes[i], stated);
            s->nodata_is_rounded = s->file_nodata != stated &&
                                   (s->stored == TP_DEPTH_F64 || s->file_nodata != (float)stated);
            return true;
        }
    }
    if (!tp_is_float(s->stored))
        return tp_is_sample(stated, s->stored);
    s->file_nodata = tp_sample_value(tp_sample_bits(stated, s->stored), s->stored);
    return isfinite(s->file_nodata) || !isfinite(stated);
}

void tp_tiff_nodata_open(tp_tiff_samples *s, tp_decoder *decoder)
{
    tp_metadata *metadata = &decoder->metadata;
    if (!metadata->has_nodata)
        return;
    const char *fault = s->palette[0] ? "is a palette entry, and becomes that colour"
                        : !find_file_nodata(s, metadata->nodata)
                            ? "is no value that its samples can have, and is dropped"
                            : NULL;
    metadata->has_nodata = s->has_nodata = !fault;
    if (fault) {
        tp_warn(decoder->observer, "%s: its nodata %s", decoder->name, fault);
        return;
    }
    s->nodata = s->same_bits ? s->file_nodata : tp_tiff_rescale(s, s->file_nodata);
    if (isinf(s->nodata) && isfinite(s->file_nodata))
        s->nodata = copysign(FLT_MAX, s->nodata);
    /* Where the two differ only as a float does from its digits, the digits stay. */
    bool as_stated = s->unit == 1 && !s->nodata_is_rounded &&
                     s->nodata == (float)metadata->nodata &&
                     (s->stored != TP_DEPTH_F16 || s->nodata == metadata->nodata);
    metadata->nodata = as_stated ? metadata->nodata : s->nodata;
    metadata->stored_nodata = s->stored == s->layout.depth ? metadata->nodata : s->file_nodata;
    if (s->stored == TP_DEPTH_F16 && !as_stated)
        metadata->nodata_text = (tp_short_text){""};
    /* Samples that are to be computed on must equal it exactly. */
    s->same_bits &= !s->nodata_is_rounded || decoder->kept_depths & 1U << s->stored;
}

double tp_tiff_rescale_with_nodata(const tp_tiff_samples *s, double value)
{
    if (is_nodata(s, value))
        return s->nodata;
    double result = tp_tiff_rescale(s, value);
    if (result != s->nodata || s->layout.depth != TP_DEPTH_F32)
        return result;
    return result == 0 ? FLT_MIN : nextafterf((float)result, 0);
}
