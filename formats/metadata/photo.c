#include "formats/metadata/photo.h"

#include "formats/metadata/exif.h"
#include "formats/metadata/xmp.h"

#include <lcms2.h>

static bool states_colour(const tp_metadata *metadata)
{
    static const char *const chunks[] = {"sRGB", "cHRM", "gAMA", "cICP"};
    for (int i = 0; i < TP_COUNT(chunks); i++) {
        if (tp_metadata_find(metadata, TP_ITEM_PNG_CHUNK, chunks[i]))
            return true;
    }
    return metadata->cicp.primaries || metadata->form.photometric ||
           tp_metadata_find(metadata, TP_ITEM_PROFILE, NULL);
}

static bool add_adobe_rgb(tp_metadata *metadata, tp_error *error)
{
    const size_t date_at = 24, date_bytes = 12; /* cleared, so that each run writes the same file */
    const cmsCIExyY white = {0.3127, 0.3290, 1};
    const cmsCIExyYTRIPLE primaries = {{0.64, 0.33, 1}, {0.21, 0.71, 1}, {0.15, 0.06, 1}};
    cmsToneCurve *curve = cmsBuildGamma(NULL, 563 / 256.0);
    cmsHPROFILE profile =
        curve ? cmsCreateRGBProfile(&white, &primaries, (cmsToneCurve *[]){curve, curve, curve})
              : NULL;
    cmsMLU *name = cmsMLUalloc(NULL, 1);
    uint8_t data[4 * TP_KIB] = {0};
    bool made = profile && name &&
                cmsMLUsetASCII(name, "en", "US", "Compatible with Adobe RGB (1998)") &&
                cmsWriteTag(profile, cmsSigProfileDescriptionTag, name) &&
                cmsSaveProfileToMem(profile, data, &(cmsUInt32Number){sizeof data});
    if (name)
        cmsMLUfree(name);
    if (profile)
        cmsCloseProfile(profile);
    if (curve)
        cmsFreeToneCurve(curve);
    memset(data + date_at, 0, date_bytes);
    return made ? tp_metadata_add_block(metadata, TP_ITEM_PROFILE, data, tp_get_be32(data), error)
                : tp_no_memory(error);
}

static void take_resolution(tp_metadata *metadata, const double resolution[2])
{
    const double *own = metadata->resolution;
    bool has_own = own[0] > 0 && own[1] > 0 && (metadata->per_metre || own[0] != own[1]);
    if (!has_own && resolution[0] > 0 && resolution[1] > 0) {
        memcpy(metadata->resolution, resolution, sizeof metadata->resolution);
        metadata->per_metre = true;
    }
}

bool tp_photo_interpret(tp_metadata *metadata, const tp_layout *layout, int orientation,
                        tp_observer *observer, const char *name, tp_error *error)
{
    tp_exif_facts facts = {0};
    for (size_t i = metadata->count; i-- > 0;) { /* backwards, so that the first block counts */
        tp_item *item = &metadata->items[i];
        if (item->kind != TP_ITEM_EXIF)
            continue;
        facts = tp_exif_take_facts(metadata, item);
        if (facts.is_damaged && !metadata->out_of_memory) {
            tp_warn(observer, "%s: its EXIF is damaged, and is dropped", name);
            tp_metadata_remove(metadata, item);
        }
    }
    take_resolution(metadata, facts.resolution);
    orientation = orientation ? orientation : facts.orientation;
    metadata->orientation = orientation ? orientation : tp_xmp_orientation(metadata);
    if (metadata->out_of_memory)
        return tp_no_memory(error);
    return !facts.is_adobe_rgb || tp_is_grey(layout) || states_colour(metadata) ||
           add_adobe_rgb(metadata, error);
}

void tp_photo_adapt(tp_metadata *metadata, const tp_change *change, tp_text *lost)
{
    if (change->strip)
        return;
    for (size_t i = 0; i < metadata->count; i++) {
        tp_item *item = &metadata->items[i];
        if (item->kind == TP_ITEM_EXIF)
            tp_exif_adapt(metadata, item, change, lost);
        if (item->kind == TP_ITEM_JPEG_SEGMENT && item->traits & TP_DEPENDS_ON_SAMPLES &&
            !change->same_samples)
            tp_list_name(lost, item->name);
    }
    tp_xmp_adapt(metadata, change, lost);
}
