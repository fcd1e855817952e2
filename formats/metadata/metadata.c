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
