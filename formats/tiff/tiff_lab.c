/* CIELab becomes sRGB through Little CMS, with the file's white as sRGB's. */
#include "formats/tiff/tiff.h"

#include <lcms2.h>
#include <math.h>

bool tp_tiff_lab_open(tp_tiff_samples *s, tp_error *error)
{
    cmsHPROFILE lab = cmsCreateLab4Profile(NULL), screen = cmsCreate_sRGBProfile();
    /* The table that optimising makes is several levels off where colours leave sRGB. */
    if (lab && screen)
        s->lab =
            cmsCreateTransform(lab, TYPE_Lab_16, screen, TYPE_RGB_16, INTENT_RELATIVE_COLORIMETRIC,
                               cmsFLAGS_NOCACHE | cmsFLAGS_NOOPTIMIZE);
    if (lab)
        cmsCloseProfile(lab);
    if (screen)
        cmsCloseProfile(screen);
    return s->lab || tp_no_memory(error);
}

/* a* and b* are signed in TIFF's own Lab, and offset by 128 in ICC's. */
static cmsCIELab lab_at(const tp_tiff_samples *s, const uint8_t *row, size_t first)
{
    tp_depth depth = s->layout.depth;
    bool is_icc = s->photometric == PHOTOMETRIC_ICCLAB;
    double step = depth == TP_DEPTH_U8 ? 1 : 256, chroma[2];
    for (size_t c = 0; c < 2; c++) {
        double value = tp_sample_at(row, first + 1 + c, depth) / step;
        chroma[c] = is_icc ? value - 128 : value < 128 ? value : value - 256;
    }
    double white = is_icc ? 255 * step : tp_full_scale(depth);
    return (cmsCIELab){100 * tp_sample_at(row, first, depth) / white, chroma[0], chroma[1]};
}

void tp_tiff_lab_convert(const tp_tiff_samples *s, int width, uint8_t *row)
{
    enum {
        BATCH = 256
    };
    size_t count = (size_t)s->count;
    double unit = tp_full_scale(s->layout.depth) / UINT16_MAX;
    for (size_t done = 0; done < (size_t)width; done += BATCH) {
        size_t pixels = TP_MIN(BATCH, (size_t)width - done);
        uint16_t lab[BATCH][3], rgb[BATCH][3];
        for (size_t i = 0; i < pixels; i++) {
            cmsCIELab colour = lab_at(s, row, (done + i) * count);
            cmsFloat2LabEncoded(lab[i], &colour);
        }
        cmsDoTransform(s->lab, lab, rgb, (cmsUInt32Number)pixels);
        for (size_t i = 0; i < pixels; i++) {
            for (size_t c = 0; c < 3; c++)
                tp_set_sample(row, (done + i) * count + c, s->layout.depth,
                              round(rgb[i][c] * unit));
        }
    }
}

void tp_tiff_lab_close(tp_tiff_samples *s)
{
    if (s->lab)
        cmsDeleteTransform(s->lab);
}
