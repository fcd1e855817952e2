#include "pipeline/core/units.h"

#include "formats/metadata/gdal.h"
#include "formats/metadata/geotiff.h"
#include "formats/microscopy/description.h"
#include "kernels/recipe.h"

/* A map's own unit, or a microscope's micrometres. A picture's dots an inch are no physical size of
 * what it shows. */
static void read_ground(const tp_decoder *decoder, const tp_layout *seen, tp_units *units)
{
    const tp_description *description = decoder->container->description;
    tp_change upright = {*seen, *seen, TP_IDENTITY, .orientation = decoder->metadata.orientation};
    tp_change_from_full_size(&upright, &decoder->metadata);
    const tp_pixel_map map = tp_pixel_map_of(&upright);
    tp_affine affine;
    if (tp_geotiff_affine(&decoder->metadata, &affine)) {
        units->is_in_degrees = tp_geotiff_is_in_degrees(&decoder->metadata);
    } else if (description && description->pixel_size[0] > 0 && description->pixel_size[1] > 0) {
        affine =
            (tp_affine){{{0, description->pixel_size[0], 0}, {0, 0, -description->pixel_size[1]}}};
    } else {
        return;
    }
    tp_affine_follow(&affine, &map);
    units->has_ground = true;
    for (int axis = 0; axis < 2; axis++) {
        units->ground.origin[axis] = affine.terms[axis][0];
        memcpy(units->ground.step[axis], &affine.terms[axis][1], sizeof units->ground.step[axis]);
    }
}

bool tp_read_units(const tp_chain *chain, const tp_decoder *decoder, tp_units *units,
                   tp_error *error)
{
    bool needs_ground = false, wants_ground = false, wants_terms = false, is_calibrated;
    for (int i = 0; i < chain->all_count; i++) {
        needs_ground |= chain->all[i]->recipe->reads_heights;
        wants_ground |= chain->all[i]->filter.reads_pixel_size;
        wants_terms |= chain->all[i]->filter.reads_bands;
    }
    tp_layout seen = tp_seen_layout(&decoder->layout, &decoder->yuv);
    seen.bands -= decoder->metadata.has_mask;
    if (needs_ground || wants_ground)
        read_ground(decoder, &seen, units);
    if (needs_ground && !units->has_ground)
        tp_warn(decoder->observer,
                "%s: it states no size on the ground, so a pixel counts as one unit of height",
                decoder->name);
    if (!wants_terms)
        return true;
    units->has_terms = true;
    bool ok = tp_physical_terms(&decoder->metadata, &seen, units->terms, &is_calibrated, error);
    units->is_calibrated = is_calibrated;
    return ok;
}
