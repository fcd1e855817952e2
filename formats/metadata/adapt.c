/* Decides which items outlast a change, and has each kind of them corrected. */
#include "formats/metadata/affine.h"
#include "formats/metadata/effects.h"

/* Takes out the thumbnail, the resolution, and copies of EXIF and XMP. Paths count in fractions of
 * the sides, so they go if the picture is reframed. A resource is "8BIM", a number, a name and a
 * block, the last two each padded to an even size. */
static void adapt_photoshop(tp_item *item, bool reframes, tp_text *lost)
{
    size_t kept = 0;
    for (size_t at = 0, end; at + 12 <= item->size; at = end) {
        const uint8_t *resource = item->data + at;
        size_t size_at = 6 + ((resource[6] + 2U) & ~1U);
        if (at + size_at + 4 > item->size)
            break;
        end = TP_MIN(at + size_at + 4 + ((tp_get_be32(resource + size_at) + 1ULL) & ~1ULL),
                     item->size);
        int number = resource[4] << 8 | resource[5];
        if (reframes && (number == 1025 || (number >= 2000 && number <= 2999))) {
            tp_list_name(lost, "Photoshop's paths");
        } else if (number != 1005 && number != 1033 && number != 1036 && number != 1058 &&
                   number != 1060) {
            memmove(item->data + kept, resource, end - at);
            kept += end - at;
        }
    }
    item->size = kept;
}

void tp_change_from_full_size(tp_change *change, const tp_metadata *metadata)
{
    const tp_level_place *level = &metadata->level;
    if (!level->full[0])
        return;
    tp_transform shrink = TP_IDENTITY;
    for (int axis = 0; axis < 2; axis++) {
        int stored = tp_stored_axis(metadata->orientation, axis);
        *(axis ? &change->from.height : &change->from.width) = level->full[stored];
        shrink.scale[axis] = 1 / level->step[stored];
        if (tp_is_reversed(metadata->orientation, axis))
            shrink.origin[axis] = level->full[stored] - level->sides[stored] * level->step[stored];
    }
    change->transform = tp_transform_then(shrink, change->transform);
    change->same_samples = false;
}

void tp_metadata_adapt(tp_metadata *metadata, const tp_change *change, tp_text *lost)
{
    const tp_layout *from = &change->from, *to = &change->to;
    unsigned changed = (tp_is_grey(from) != tp_is_grey(to) ? TP_DEPENDS_ON_MODEL : 0) |
                       (tp_same_layout(from, to) ? 0 : TP_DEPENDS_ON_LAYOUT) |
                       (change->same_samples ? 0 : TP_DEPENDS_ON_SAMPLES);
    unsigned effects = tp_change_effects(change, 1);
    if (effects & TP_MOVES_PIXELS)
        changed |= TP_DEPENDS_ON_SIZE;
    if (effects & (TP_TURNS | TP_PADS))
        changed |= TP_DEPENDS_ON_VIEW;
    tp_gdal_adapt(metadata, change, lost);
    tp_pcal_adapt(metadata, change, lost);
    tp_photo_adapt(metadata, change, lost);
    for (size_t i = metadata->count; i-- > 0;) {
        tp_item *item = &metadata->items[i];
        bool stripped = change->strip && !(item->traits & TP_ESSENTIAL);
        if (item->kind == TP_ITEM_PHOTOSHOP && !change->same_samples)
            adapt_photoshop(item, effects & TP_REFRAMES && !stripped, lost);
        bool unknown = item->kind == TP_ITEM_TIFF_TAG && item->traits & TP_DEPENDS_ON_SAMPLES;
        bool places = item->traits & (TP_DEPENDS_ON_SIZE | TP_DEPENDS_ON_VIEW);
        if (item->traits & changed && !stripped &&
            (item->kind == TP_ITEM_PROFILE || unknown || places))
            tp_list_name(lost, item->name);
        if (item->traits & changed || stripped || (item->size == 0 && !item->chunk))
            tp_metadata_remove(metadata, item);
    }
    tp_geotiff_adapt(metadata, change, lost);
    if (change->strip)
        metadata->resolution[0] = metadata->resolution[1] = 0;
    if (!tp_resolution_follow(metadata->resolution, &change->transform))
        tp_list_name(lost, metadata->per_metre ? TP_RESOLUTION_NAME : "the pixel aspect");
    metadata->out_of_memory |= lost->failed;
    metadata->film.transform = change->transform;
    metadata->film.moved = changed & TP_DEPENDS_ON_SIZE || tp_moves_pixels(change);
    metadata->has_background &= !change->strip;
}
