#include "formats/metadata/colour.h"

#include <lcms2.h>
#include <stdlib.h>
#include <string.h>

bool tp_cmyk_open(tp_cmyk *cmyk, tp_metadata *metadata)
{
    tp_item *item = tp_metadata_find(metadata, TP_ITEM_PROFILE, NULL);
    metadata->converted_model = "CMYK";
    if (!item)
        return true;
    cmsHPROFILE inks = cmsOpenProfileFromMem(item->data, (cmsUInt32Number)item->size);
    cmsHPROFILE screen = cmsCreate_sRGBProfile();
    if (inks && screen)
        cmyk->transform = cmsCreateTransform(inks, TYPE_CMYK_16, screen, TYPE_RGB_16,
                                             INTENT_PERCEPTUAL, cmsFLAGS_NOCACHE);
    if (inks)
        cmsCloseProfile(inks);
    if (screen)
        cmsCloseProfile(screen);
    tp_metadata_remove(metadata, item);
    return cmyk->transform != NULL;
}

void tp_cmyk_close(tp_cmyk *cmyk)
{
    if (cmyk->transform)
        cmsDeleteTransform(cmyk->transform);
}

void tp_cmyk_convert(const tp_cmyk *cmyk, uint8_t *row, int width, int samples, tp_depth depth)
{
    enum {
        BATCH = 256
    };
    const uint32_t top = UINT16_MAX, unit = depth == TP_DEPTH_U8 ? 257 : 1;
    const size_t bytes = tp_sample_bytes(depth), rest = (size_t)(samples - 4) * bytes;
    const uint8_t *from = row;
    for (int done = 0; done < width; done += BATCH) {
        int count = TP_MIN(BATCH, width - done);
        uint16_t inks[BATCH][4], rgb[BATCH][3];
        for (int i = 0; i < count; i++) {
            for (int c = 0; c < 4; c++)
                inks[i][c] = (uint16_t)(unit * tp_sample_at(from, (size_t)i * samples + c, depth));
            for (int c = 0; c < 3; c++)
                rgb[i][c] = (uint16_t)(((top - inks[i][c]) * (top - inks[i][3]) + top / 2) / top);
        }
        if (cmyk->transform)
            cmsDoTransform(cmyk->transform, inks, rgb, (cmsUInt32Number)count);
        for (int i = 0; i < count; i++, from += 4 * bytes + rest, row += 3 * bytes + rest) {
            for (size_t c = 0; c < 3; c++)
                tp_set_sample(row, c, depth, rgb[i][c] / (double)unit + 0.5);
            memmove(row + 3 * bytes, from + 4 * bytes, rest);
        }
    }
}

static double fixed_point(const tp_item *chunk, size_t index)
{
    return tp_get_be32(chunk->data + 4 * index) / 1e5;
}

/* What a chunk does not state is as in sRGB. */
static cmsHPROFILE make_profile(const tp_item *gamma, const tp_item *primaries, bool grey)
{
    static const double srgb_curve[] = {2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045};
    cmsCIExyY points[4] = {{0.3127, 0.3290, 1}, {0.64, 0.33, 1}, {0.30, 0.60, 1}, {0.15, 0.06, 1}};
    for (size_t i = 0; primaries && i < 4; i++)
        points[i] =
            (cmsCIExyY){fixed_point(primaries, 2 * i), fixed_point(primaries, 2 * i + 1), 1};
    cmsToneCurve *curve = gamma && fixed_point(gamma, 0) > 0
                              ? cmsBuildGamma(NULL, 1 / fixed_point(gamma, 0))
                              : cmsBuildParametricToneCurve(NULL, 4, srgb_curve);
    if (!curve)
        return NULL;
    cmsHPROFILE profile =
        grey ? cmsCreateGrayProfile(points, curve)
             : cmsCreateRGBProfile(points, &(cmsCIExyYTRIPLE){points[1], points[2], points[3]},
                                   (cmsToneCurve *[]){curve, curve, curve});
    cmsFreeToneCurve(curve);
    return profile;
}

static bool add_profile(tp_metadata *metadata, cmsHPROFILE profile, tp_error *error)
{
    const size_t date_at = 24, date_bytes = 12; /* cleared, so that each run writes the same file */
    uint8_t data[4 * TP_KIB];
    cmsUInt32Number size = sizeof data;
    bool saved = cmsSaveProfileToMem(profile, data, &size);
    cmsCloseProfile(profile);
    memset(data + date_at, 0, date_bytes);
    size = saved ? tp_get_be32(data) : 0; /* Little CMS leaves it at the buffer's size */
    return saved ? tp_metadata_add_block(metadata, TP_ITEM_PROFILE, data, size, error)
                 : tp_no_memory(error);
}

bool tp_profile_from_chunks(tp_metadata *metadata, bool grey, tp_error *error)
{
    static const char *const types[] = {"sRGB", "gAMA", "cHRM"};
    const tp_item *found[3];
    for (int i = 0; i < 3; i++)
        found[i] = tp_metadata_find(metadata, TP_ITEM_PNG_CHUNK, types[i]);
    if (!tp_metadata_find(metadata, TP_ITEM_PROFILE, NULL) && (found[0] || found[1] || found[2])) {
        cmsHPROFILE profile =
            found[0] ? make_profile(NULL, NULL, grey) : make_profile(found[1], found[2], grey);
        if (!profile) /* the chunks make no sense, and are named as dropped */
            return true;
        if (!add_profile(metadata, profile, error))
            return false;
    }
    for (int i = 0; i < 3; i++) {
        tp_item *item = tp_metadata_find(metadata, TP_ITEM_PNG_CHUNK, types[i]);
        if (item)
            tp_metadata_remove(metadata, item);
    }
    return true;
}
