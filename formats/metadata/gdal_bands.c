/* The names of the bands in GDAL's metadata, and what it says once some of them are picked. */
#include "formats/metadata/gdal.h"

#include "formats/metadata/geotiff.h"
#include "formats/metadata/ifd.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Sets *item to NULL if there is none that can be read. Fails only for a lack of memory. */
static bool read_tag(const tp_metadata *metadata, tp_item **item, tp_xml *xml, tp_error *error)
{
    *item = tp_find_tiff_tag(metadata, TP_TAG_GDAL_METADATA);
    if (*item &&
        ((*item)->type != TIFF_ASCII || !tp_gdal_read_xml(xml, (const char *)(*item)->data, NULL)))
        *item = NULL;
    return !xml->failed || tp_no_memory(error);
}

static bool has_value(const tp_xml_node *element, const char *attribute, const char *value)
{
    return strcasecmp(tp_xml_text(tp_xml_attribute(element, attribute)), value) == 0;
}

bool tp_gdal_name_bands(const tp_metadata *metadata, tp_volume *volume, tp_error *error)
{
    tp_item *item;
    tp_xml xml = {0};
    bool ok = read_tag(metadata, &item, &xml, error);
    for (tp_xml_node *node = NULL; ok && item && !metadata->converted_bands &&
                                   (node = tp_xml_find(&xml.top, node, "Item"));) {
        int band = tp_gdal_band_number(node, "sample", 0);
        if (band < 0 || band >= volume->samples || !has_value(node, "role", "description"))
            continue;
        while (ok && volume->channel_count < volume->samples)
            ok = tp_volume_add_channel(volume, error);
        if (ok)
            tp_copy_name(volume->channels[band].name, tp_xml_text(node));
    }
    tp_xml_free(&xml);
    return ok;
}

/* NODATA_VALUES has a word for each band. */
static void pick_words(tp_xml *xml, tp_xml_node *node, const tp_picked *picked)
{
    tp_text words = {0};
    for (int i = 0; i < picked->count; i++) {
        const char *word = tp_xml_text(node) + strspn(tp_xml_text(node), " ");
        for (int skipped = 0; skipped < picked->samples[i]; skipped++) {
            word += strcspn(word, " ");
            word += strspn(word, " ");
        }
        tp_text_printf(&words, "%s%.*s", i ? " " : "", (int)strcspn(word, " "), word);
    }
    xml->failed |= words.failed;
    tp_xml_set_text(xml, node, tp_text_string(&words));
    tp_text_free(&words);
}

void tp_gdal_pick_elements(tp_xml *xml, tp_xml_node *root, const char *attribute, int first,
                           const tp_picked *picked)
{
    for (tp_xml_node *node = root; node; node = tp_xml_following(node, root)) {
        if (has_value(node, "name", "NODATA_VALUES") || has_value(node, "key", "NODATA_VALUES"))
            pick_words(xml, node, picked);
        if (has_value(node, "role", "colorinterp") ||
            (node->kind == TP_XML_ELEMENT && strcmp(node->name, "ColorInterp") == 0))
            tp_xml_remove(node);
    }
    /* The copies come after `last`, so that they are not met again. */
    const tp_xml_node *last = root ? root->last : NULL;
    for (tp_xml_node *node = last ? root->first : NULL; node;
         node = node == last ? NULL : node->next) {
        int band = tp_gdal_band_number(node, attribute, first);
        for (int i = 0; i < picked->count && xml->count < TP_XML_MAX_NODES; i++) {
            if (picked->samples[i] == band && !picked->are_converted)
                tp_xml_set(xml, tp_gdal_copy_element(xml, root, node), attribute,
                           tp_number_text(first + i).text);
        }
        if (tp_xml_get(node, attribute))
            tp_xml_remove(node);
    }
    xml->failed |= xml->count >= TP_XML_MAX_NODES;
}

bool tp_gdal_pick_bands(tp_metadata *metadata, tp_error *error)
{
    tp_item *item;
    tp_xml xml = {0};
    tp_text text = {0};
    bool ok = read_tag(metadata, &item, &xml, error);
    if (ok && item) {
        tp_gdal_pick_elements(&xml, tp_xml_find(&xml.top, NULL, "GDALMetadata"), "sample", 0,
                              &metadata->picked);
        tp_item changed = *item;
        ok = tp_xml_write(&xml, &text) || tp_no_memory(error);
        changed.data = (uint8_t *)text.data;
        changed.size = text.length + 1;
        tp_metadata_remove(metadata, item);
        ok = ok && tp_metadata_add(metadata, changed, error);
    }
    tp_text_free(&text);
    tp_xml_free(&xml);
    return ok;
}
