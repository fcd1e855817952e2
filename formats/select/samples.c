/* Where a file has no planes for its channels, c counts the samples of a pixel. */
#include "formats/exr/exr.h"
#include "formats/metadata/gdal.h"
#include "formats/microscopy/volumes.h"
#include "formats/select/selection.h"
#include "formats/select/view.h"

#include <stdlib.h>

static bool resolve(const tp_decoder *decoder, const tp_layout *seen, tp_places *places,
                    tp_error *error)
{
    const tp_options *options = decoder->observer->options;
    tp_volume names;
    bool ok = tp_volume_of_input(&names, decoder->container->description,
                                 tp_plane_in_file(decoder->container, decoder->index).series,
                                 &decoder->metadata, seen, error);
    int listed;
    const tp_exr_channel *exr = tp_exr_listed_channels(&decoder->metadata, &listed);
    while (ok && names.channel_count < TP_MAX(seen->channels, listed))
        ok = tp_volume_add_channel(&names, error);
    for (int i = seen->channels; ok && i < listed; i++)
        tp_copy_name(names.channels[i].name, exr[i].name);
    bool is_named_alike = ok && tp_volume_plane_name(&names, 0);
    for (int i = 0; ok && i < seen->channels; i++) {
        const char *usual = tp_sample_name(seen->channels, i);
        if (usual && (is_named_alike || !*names.channels[i].name))
            tp_copy_name(names.channels[i].name, usual);
    }
    ok = ok && tp_resolve_list(tp_selected_list(options, TP_PLANE_C), TP_PLANE_C,
                               tp_samples_of(seen), &names, places, error);
    tp_volume_free(&names);
    return ok;
}

/* One is grey and three are RGB, and the image's alpha may follow either. */
static int count_channels(const tp_layout *seen, const tp_places *places)
{
    int count = places->count;
    bool ends_in_alpha = tp_has_alpha(seen) && places->at[count - 1] == seen->channels - 1;
    return count == 3 || (ends_in_alpha && (count == 2 || count == 4)) ? count : 1;
}

/* What describes colours stays only with the same ones in their places. */
static void drop_false_items(tp_decoder *decoder, bool keeps_colours)
{
    tp_metadata *metadata = &decoder->metadata;
    unsigned changed =
        TP_DEPENDS_ON_LAYOUT | TP_DEPENDS_ON_SAMPLES | (keeps_colours ? 0 : TP_DEPENDS_ON_MODEL);
    for (size_t i = metadata->count; i-- > 0;) {
        tp_item *item = &metadata->items[i];
        if (!(item->traits & changed))
            continue;
        if (item->kind == TP_ITEM_PROFILE || item->kind == TP_ITEM_TIFF_TAG ||
            item->kind == TP_ITEM_EXR_ATTRIBUTE)
            tp_warn(decoder->observer,
                    "%s: dropped, as it is not true of the selected channels: %s", decoder->name,
                    item->name);
        tp_metadata_remove(metadata, item);
    }
}

static bool apply(tp_decoder *decoder, const tp_layout *seen, const tp_places *places,
                  tp_error *error)
{
    tp_metadata *metadata = &decoder->metadata;
    int in_place = 0, channels = count_channels(seen, places);
    while (in_place < places->count && places->at[in_place] == in_place)
        in_place++;
    bool is_all = in_place == places->count && in_place == tp_samples_of(seen);
    if (is_all && (channels == seen->channels || in_place != 3))
        return true;
    if (decoder->yuv.bits)
        return tp_misuse(error, "its frames are YUV, so c cannot be selected; the filter calc "
                                "picks among red, green and blue");
    if (places->count > TP_MAX_BANDS - 1)
        return tp_misuse(error, "at most %d bands can be selected", TP_MAX_BANDS - 1);
    metadata->picked = (tp_picked){places->count, tp_samples_of(seen),
                                   .are_converted = metadata->converted_bands > 0};
    for (int i = 0; i < places->count; i++)
        metadata->picked.samples[i] = (uint16_t)places->at[i];
    metadata->converted_bands = 0;
    drop_false_items(decoder, tp_is_grey(seen) ? channels < 3 && in_place >= 1
                                               : channels >= 3 && in_place >= 3);
    tp_decoder_pick(decoder, channels);
    return tp_gdal_pick_bands(metadata, error) && tp_exr_pick_channels(metadata, channels, error);
}

bool tp_pick_samples(tp_decoder *decoder, tp_error *error)
{
    tp_layout seen = tp_seen_layout(&decoder->layout, &decoder->yuv);
    seen.bands -= decoder->metadata.has_mask;
    tp_places places = {0};
    bool ok = resolve(decoder, &seen, &places, error) && apply(decoder, &seen, &places, error);
    free(places.at);
    return ok;
}

bool tp_leaves_out_samples(const tp_picked *picked)
{
    int found = 0;
    for (int sample = 0; sample < picked->of; sample++) {
        int i = 0;
        while (i < picked->count && picked->samples[i] != sample)
            i++;
        found += i < picked->count;
    }
    return found < picked->of;
}
