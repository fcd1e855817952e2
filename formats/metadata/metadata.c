#include "formats/metadata/metadata.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint8_t *duplicate(const uint8_t *data, size_t size, tp_error *error)
{
    uint8_t *copy = tp_alloc(size + 1, 1, error);
    return copy && size ? memcpy(copy, data, size) : copy;
}

bool tp_metadata_add(tp_metadata *metadata, tp_item item, tp_error *error)
{
    metadata->bytes += sizeof item + item.size + item.chunk_size;
    if (metadata->bytes > TP_METADATA_LIMIT)
        return tp_fail(error, "its metadata is over the limit of %zu MiB",
                       TP_METADATA_LIMIT / TP_MIB);
    tp_item *items = tp_grow(metadata->items, metadata->count, sizeof *items, error);
    if (!items)
        return false;
    metadata->items = items;
    bool has_chunk = item.chunk != NULL;
    item.data = duplicate(item.data, item.size, error);
    item.chunk = has_chunk ? duplicate(item.chunk, item.chunk_size, error) : NULL;
    if (item.data && (item.chunk || !has_chunk)) {
        items[metadata->count++] = item;
        return true;
    }
    free(item.data);
    free(item.chunk);
    return false;
}

bool tp_metadata_add_block(tp_metadata *metadata, tp_item_kind kind, const void *data, size_t size,
                           tp_error *error)
{
    static const tp_item blocks[] = {
        [TP_ITEM_PROFILE] = {.traits = TP_ESSENTIAL | TP_DEPENDS_ON_MODEL,
                             .name = "the colour profile"},
        [TP_ITEM_EXIF] = {.name = "EXIF"},
        [TP_ITEM_XMP] = {.name = "XMP"},
        [TP_ITEM_PHOTOSHOP] = {.name = "IPTC and Photoshop's resources"},
    };
    tp_item item = blocks[kind];
    item.kind = kind;
    item.data = (uint8_t *)data;
    item.size = size;
    return tp_metadata_add(metadata, item, error);
}

unsigned tp_text_traits(const void *text, size_t size)
{
    /* ImageJ, OME and tifffile describe the image's dimensions in a text. */
    static const char *const marks[] = {"ImageJ=", "<OME", "{\"shape\":"};
    for (int i = 0; i < TP_COUNT(marks); i++) {
        if (memmem(text, size, marks[i], strlen(marks[i])))
            return TP_DEPENDS_ON_LAYOUT;
    }
    return 0;
}

bool tp_metadata_add_text(tp_metadata *metadata, const char *keyword, const void *text, size_t size,
                          tp_error *error)
{
    tp_item item = {.kind = TP_ITEM_TEXT, .data = (uint8_t *)text, .size = strnlen(text, size)};
    snprintf(item.name, sizeof item.name, "%s", keyword);
    item.traits = tp_text_traits(text, item.size);
    return tp_metadata_add(metadata, item, error);
}

tp_item *tp_metadata_find(const tp_metadata *metadata, tp_item_kind kind, const char *name)
{
    for (size_t i = 0; i < metadata->count; i++) {
        tp_item *item = &metadata->items[i];
        if (item->kind == kind && (!name || strcmp(item->name, name) == 0))
            return item;
    }
    return NULL;
}

void tp_item_changed(tp_item *item)
{
    free(item->chunk);
    item->chunk = NULL;
    item->chunk_size = 0;
}

void tp_metadata_remove(tp_metadata *metadata, tp_item *item)
{
    tp_item_changed(item);
    free(item->data);
    memmove(item, item + 1, (size_t)(metadata->items + --metadata->count - item) * sizeof *item);
}

bool tp_metadata_copy(tp_metadata *copy, const tp_metadata *metadata, tp_error *error)
{
    *copy = *metadata;
    copy->items = NULL;
    copy->count = copy->bytes = 0;
    for (size_t i = 0; i < metadata->count; i++) {
        if (!tp_metadata_add(copy, metadata->items[i], error))
            return false;
    }
    return true;
}

void tp_metadata_free(tp_metadata *metadata)
{
    while (metadata->count > 0)
        tp_metadata_remove(metadata, &metadata->items[metadata->count - 1]);
    free(metadata->items);
    *metadata = (tp_metadata){0};
}

void tp_list_name(tp_text *list, const char *name)
{
    const size_t longest = 1000;
    if (list->length < longest && !strstr(tp_text_string(list), name))
        tp_text_printf(list, "%s%s", list->length ? ", " : "", name);
}

/* Takes out the thumbnail, the resolution, and copies of EXIF and XMP. A resource is "8BIM", a
 * number, a name and a block, the last two each padded to an even size. */
static void adapt_photoshop(tp_item *item)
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
        if (number != 1005 && number != 1033 && number != 1036 && number != 1058 &&
            number != 1060) {
            memmove(item->data + kept, resource, end - at);
            kept += end - at;
        }
    }
    item->size = kept;
}

static bool is_identity(const tp_transform *transform)
{
    return transform->origin[0] == 0 && transform->origin[1] == 0 && transform->scale[0] == 1 &&
           transform->scale[1] == 1;
}

void tp_metadata_adapt(tp_metadata *metadata, const tp_change *change, tp_text *lost)
{
    const tp_layout *from = &change->from, *to = &change->to;
    unsigned changed = (tp_is_grey(from) != tp_is_grey(to) ? TP_DEPENDS_ON_MODEL : 0) |
                       (tp_same_layout(from, to) ? 0 : TP_DEPENDS_ON_LAYOUT) |
                       (change->same_samples ? 0 : TP_DEPENDS_ON_SAMPLES);
    if (from->width != to->width || from->height != to->height)
        changed |= TP_DEPENDS_ON_SIZE;
    tp_gdal_adapt(metadata, change, lost);
    tp_pcal_adapt(metadata, change, lost);
    tp_photo_adapt(metadata, change, lost);
    for (size_t i = metadata->count; i-- > 0;) {
        tp_item *item = &metadata->items[i];
        bool stripped = change->strip && !(item->traits & TP_ESSENTIAL);
        if (item->kind == TP_ITEM_PHOTOSHOP && !change->same_samples)
            adapt_photoshop(item);
        bool unknown = item->kind == TP_ITEM_TIFF_TAG && item->traits & TP_DEPENDS_ON_SAMPLES;
        if (item->traits & changed && !stripped && (item->kind == TP_ITEM_PROFILE || unknown))
            tp_list_name(lost, item->name);
        if (item->traits & changed || stripped || (item->size == 0 && !item->chunk))
            tp_metadata_remove(metadata, item);
    }
    metadata->out_of_memory |= lost->failed;
    tp_geotiff_adapt(metadata, change);
    for (int axis = 0; axis < 2; axis++)
        metadata->resolution[axis] *= change->strip ? 0 : change->transform.scale[axis];
    metadata->film.transform = change->transform;
    metadata->film.moved =
        changed & TP_DEPENDS_ON_SIZE || change->orientation > 1 || !is_identity(&change->transform);
    metadata->has_background &= !change->strip;
}
