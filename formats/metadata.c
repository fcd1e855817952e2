#include "formats/metadata.h"

#include <stdlib.h>
#include <string.h>

bool tp_metadata_add(tp_metadata *metadata, const char *type, unsigned traits, const uint8_t *data,
                     size_t size, tp_error *error)
{
    tp_item *items = tp_grow(metadata->items, metadata->count, sizeof *items, error);
    if (!items)
        return false;
    metadata->items = items;
    tp_item item = {.traits = traits, .data = tp_alloc(size, 1, error), .size = size};
    if (!item.data)
        return false;
    memcpy(item.type, type, sizeof item.type - 1);
    if (size)
        memcpy(item.data, data, size);
    items[metadata->count++] = item;
    metadata->bytes += sizeof item + size;
    return true;
}

const tp_item *tp_metadata_find(const tp_metadata *metadata, const char *type)
{
    for (size_t i = 0; i < metadata->count; i++) {
        if (strcmp(metadata->items[i].type, type) == 0)
            return &metadata->items[i];
    }
    return NULL;
}

bool tp_metadata_copy(tp_metadata *copy, const tp_metadata *metadata, tp_error *error)
{
    *copy = *metadata;
    copy->items = NULL;
    copy->count = copy->bytes = 0;
    for (size_t i = 0; i < metadata->count; i++) {
        const tp_item *item = &metadata->items[i];
        if (!tp_metadata_add(copy, item->type, item->traits, item->data, item->size, error))
            return false;
    }
    return true;
}

void tp_metadata_free(tp_metadata *metadata)
{
    for (size_t i = 0; i < metadata->count; i++)
        free(metadata->items[i].data);
    free(metadata->items);
    *metadata = (tp_metadata){0};
}

bool tp_metadata_adapt(tp_metadata *metadata, const tp_change *change)
{
    unsigned changed = 0;
    if (tp_is_grey(&change->from) != tp_is_grey(&change->to))
        changed |= TP_DEPENDS_ON_MODEL;
    if (change->from.width != change->to.width || change->from.height != change->to.height)
        changed |= TP_DEPENDS_ON_SIZE;
    if (!change->same_samples)
        changed |= TP_DEPENDS_ON_SAMPLES;

    bool lost_colour = false;
    size_t kept = 0;
    for (size_t i = 0; i < metadata->count; i++) {
        tp_item item = metadata->items[i];
        bool colour = item.traits & TP_DEFINES_COLOUR;
        if (!(item.traits & changed) && (colour || !change->strip)) {
            metadata->items[kept++] = item;
        } else {
            lost_colour |= colour;
            metadata->bytes -= sizeof item + item.size;
            free(item.data);
        }
    }
    metadata->count = kept;
    for (int axis = 0; axis < 2; axis++)
        metadata->resolution[axis] *= change->strip ? 0 : change->scale[axis];
    metadata->has_background &= !change->strip;
    return lost_colour;
}
