#include "formats/metadata/gdal.h"

#include "formats/metadata/geotiff.h"
#include "formats/metadata/ifd.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

static bool read_any_encoding(tp_xml *xml, const char *text, tp_error *error)
{
    bool ok = tp_xml_read(xml, text, strlen(text), error);
    if (ok || xml->failed)
        return ok;
    tp_xml_free(xml);
    tp_text utf8 = {0};
    for (const uint8_t *at = (const uint8_t *)text; *at; at++) {
        char pair[2] = {(char)(0xc0 | *at >> 6), (char)(0x80 | (*at & 0x3f))};
        tp_text_append(&utf8, *at < 0x80 ? (const char *)at : pair, *at < 0x80 ? 1 : 2);
    }
    xml->failed = utf8.failed;
    ok = utf8.failed ? tp_no_memory(error)
                     : tp_xml_read(xml, tp_text_string(&utf8), utf8.length, error);
    tp_text_free(&utf8);
    return ok;
}

/* Copying an element takes time by the square of its attributes. */
bool tp_gdal_read_xml(tp_xml *xml, const char *text, tp_error *error)
{
    const int most_attributes = 64;
    if (!read_any_encoding(xml, text, error))
        return false;
    int attributes = 0;
    for (const tp_xml_node *node = &xml->top; (node = tp_xml_following(node, &xml->top));) {
        attributes = node->kind == TP_XML_ATTRIBUTE ? attributes + 1 : 0;
        if (attributes > most_attributes)
            return tp_fail(error, "an element has more than %d attributes", most_attributes);
    }
    return true;
}

static bool is_word(const char *text, const char *word)
{
    return text && strcasecmp(text, word) == 0;
}

/* These are stated in stored values. All but the first two come from netCDF. */
static bool depends_on_values(const char *name)
{
    static const char *const names[] = {"NODATA_VALUES", "DEFAULT_RASTER_ATTRIBUTE_TABLE",
                                        "scale_factor",  "add_offset",
                                        "_FillValue",    "missing_value",
                                        "valid_range",   "valid_min",
                                        "valid_max",     "actual_range",
                                        "flag_values",   "flag_masks"};
    const char *variable = strrchr(name, '#');
    for (int i = 0; i < TP_COUNT(names); i++) {
        if (is_word(variable ? variable + 1 : name, names[i]))
            return true;
    }
    return false;
}

bool tp_gdal_item_is_false(const char *name, const char *domain, bool keeps_values,
                           const tp_change *change, tp_text *lost)
{
    /* These describe how the input was stored. */
    if (is_word(domain, "IMAGE_STRUCTURE") || is_word(domain, "DERIVED_SUBDATASETS") ||
        is_word(name, "NBITS") || is_word(name, "PIXELTYPE"))
        return true;
    if (strncasecmp(name, "STATISTICS_", 11) == 0)
        return !(change->same_samples && keeps_values);
    if (is_word(domain, "TILING_SCHEME") || is_word(name, "EXIF_Orientation") ||
        is_word(name, "EXIF_PixelXDimension") || is_word(name, "EXIF_PixelYDimension"))
        return !change->same_samples;
    bool is_placing =
        is_word(domain, "RPC") || is_word(domain, "GEOLOCATION") || is_word(domain, "xml:ESRI");
    bool is_false = is_placing ? tp_moves_pixels(change) : !keeps_values && depends_on_values(name);
    if (is_false)
        tp_list_name(lost, is_placing ? domain : name);
    return is_false;
}

static int count_bands(const tp_layout *layout)
{
    return layout->channels + layout->bands;
}

bool tp_keeps_all_values(const tp_metadata *metadata, const tp_change *change)
{
    bool kept =
        change->from.channels == change->to.channels && change->from.bands == change->to.bands;
    for (int band = 0; kept && band < count_bands(&change->to); band++) {
        tp_band_source source = tp_source_of_band(metadata, change, band);
        kept = tp_keeps_values(&source);
    }
    return kept;
}

tp_xml_node *tp_gdal_copy_element(tp_xml *xml, tp_xml_node *parent, const tp_xml_node *element)
{
    tp_xml_node *top = tp_xml_add(xml, parent, element->name), *copy = top;
    const tp_xml_node *original = element;
    for (const tp_xml_node *node = element->first; copy && node;
         node = tp_xml_following(node, element)) {
        for (; original != node->parent; original = original->parent)
            copy = copy->parent;
        if (node->kind == TP_XML_ATTRIBUTE) {
            tp_xml_set(xml, copy, node->name, node->text);
        } else if (node->kind == TP_XML_ELEMENT) {
            copy = tp_xml_add(xml, copy, node->name);
            original = node;
        } else if (node->kind == TP_XML_TEXT && !node->next &&
                   (!node->previous || node->previous->kind == TP_XML_ATTRIBUTE)) {
            tp_xml_set_text(xml, copy, node->text); /* other text is only indentation */
        }
    }
    return top;
}

int tp_gdal_band_number(const tp_xml_node *element, const char *attribute, int first)
{
    const char *text = tp_xml_get(element, attribute);
    long number = text ? strtol(text, NULL, 10) : -1;
    return number >= first && number - first < TP_MAX_SAMPLES ? (int)number - first : -1;
}

/* ---- The tag ---- */

typedef struct tag {
    tp_xml xml;
    tp_xml_node *root;
    tp_calibration stored[TP_MAX_SAMPLES];
    /* For each of the file's bands, the output's bands that are it, or are mixed from it. */
    struct target {
        int first, count;
        tp_band_source source;
    } targets[TP_MAX_SAMPLES];
} tag;

static tp_item *find_item(const tp_metadata *metadata)
{
    tp_item *item = tp_find_tiff_tag(metadata, TP_TAG_GDAL_METADATA);
    return item && item->type == TIFF_ASCII ? item : NULL;
}

static const char *attribute_or_empty(const tp_xml_node *element, const char *name)
{
    return tp_xml_text(tp_xml_attribute(element, name));
}

/* NULL without memory. It has no root if there is no item, or its text is no XML. */
static tag *open_tag(const tp_item *item)
{
    tag *t = tp_alloc(1, sizeof *t, NULL);
    if (!t || !item || !tp_gdal_read_xml(&t->xml, (const char *)item->data, NULL))
        return t;
    t->root = tp_xml_find(&t->xml.top, NULL, "GDALMetadata");
    for (tp_xml_node *node = t->root ? t->root->first : NULL; node; node = node->next) {
        int band = tp_gdal_band_number(node, "sample", 0);
        if (band >= 0)
            tp_calibration_set(&t->stored[band], attribute_or_empty(node, "role"),
                               tp_xml_text(node));
    }
    return t;
}

static void close_tag(tag *t, tp_metadata *metadata)
{
    metadata->out_of_memory |= !t || t->xml.failed;
    if (t)
        tp_xml_free(&t->xml);
    free(t);
}

static void set_band(tag *t, tp_xml_node *item, int band)
{
    tp_xml_set(&t->xml, item, "sample", tp_number_text(band).text);
}

static bool image_item_stays(const tp_xml_node *item, bool keeps_values, const tp_change *change,
                             tp_text *lost)
{
    const char *name = attribute_or_empty(item, "name");
    return (!change->strip || is_word(name, "NODATA_VALUES")) &&
           !tp_gdal_item_is_false(name, tp_xml_get(item, "domain"), keeps_values, change, lost);
}

/* Renumbers a band's item, and repeats it where grey becomes RGB. False if it must go. */
static bool move_band_item(tag *t, tp_xml_node *item, const tp_change *change, tp_text *lost)
{
    int band = tp_gdal_band_number(item, "sample", 0);
    const char *name = attribute_or_empty(item, "name"), *role = attribute_or_empty(item, "role");
    if (band < 0 || change->strip || tp_calibration_set(&(tp_calibration){0}, role, ""))
        return false;
    const struct target *target = &t->targets[band];
    if (target->count == 0 ||
        (is_word(role, "colorinterp") && (target->count > 1 || target->source.is_mixed)) ||
        tp_gdal_item_is_false(name, tp_xml_get(item, "domain"), tp_keeps_values(&target->source),
                              change, lost))
        return false;
    if (target->source.is_mixed) {
        tp_list_name(lost, "the bands' names and metadata");
        return false;
    }
    set_band(t, item, target->first);
    for (int i = 1; i < target->count; i++)
        set_band(t, tp_gdal_copy_element(&t->xml, t->root, item), target->first + i);
    return true;
}

static void add_band_item(tag *t, int band, const char *name, const char *role, const char *text)
{
    tp_xml_node *item = tp_xml_add(&t->xml, t->root, "Item");
    tp_xml_set(&t->xml, item, "name", name);
    set_band(t, item, band);
    tp_xml_set(&t->xml, item, "role", role);
    tp_xml_set_text(&t->xml, item, text);
}

/* Returns whether any band has a calibration. */
static bool edit_tag(tag *t, const tp_metadata *metadata, const tp_change *change, tp_text *lost)
{
    for (int band = count_bands(&change->to); band-- > 0;) {
        tp_band_source source = tp_source_of_band(metadata, change, band);
        for (int i = source.first; i < source.first + source.count; i++)
            t->targets[i] = (struct target){band, t->targets[i].count + 1, source};
    }
    bool keeps_values = tp_keeps_all_values(metadata, change), calibrated = false;
    /* The walk runs backwards, so that it does not meet the copies that it adds. */
    for (tp_xml_node *node = t->root->last, *previous; node; node = previous) {
        previous = node->previous;
        if (node->kind != TP_XML_ELEMENT ||
            !(tp_xml_get(node, "sample") ? move_band_item(t, node, change, lost)
                                         : image_item_stays(node, keeps_values, change, lost)))
            tp_xml_remove(node);
    }
    for (int band = 0; band < count_bands(&change->to); band++) {
        tp_band_source source = tp_source_of_band(metadata, change, band);
        tp_calibration made = tp_calibration_follow(t->stored, &source, change, lost);
        if (!made.stated)
            continue;
        calibrated = true;
        add_band_item(t, band, "OFFSET", "offset", tp_number_text(made.offset).text);
        add_band_item(t, band, "SCALE", "scale", tp_number_text(made.scale).text);
        if (made.unit)
            add_band_item(t, band, "UNITTYPE", "unittype", made.unit);
    }
    return calibrated;
}

static void rewrite(tag *t, tp_item *item, tp_metadata *metadata, const tp_change *change,
                    tp_text *lost)
{
    bool calibrated = edit_tag(t, metadata, change, lost);
    tp_text text = {0};
    if (!t->root->first || !tp_xml_write(&t->xml, &text)) {
        metadata->out_of_memory |= text.failed;
        tp_text_free(&text);
        tp_metadata_remove(metadata, item);
        return;
    }
    metadata->bytes += text.length + 1 - TP_MIN(item->size, text.length + 1);
    free(item->data);
    item->data = (uint8_t *)text.data;
    item->size = text.length + 1;
    item->traits |= TP_ESSENTIAL;
    snprintf(item->name, sizeof item->name, "%sGDAL's metadata",
             calibrated ? TP_CALIBRATION_NAME ", " : "");
}

void tp_gdal_adapt(tp_metadata *metadata, const tp_change *change, tp_text *lost)
{
    if (change->mixes_calibrations) /* even if only a later layer has them */
        tp_list_name(lost, TP_CALIBRATION_NAME);
    tp_item *item = find_item(metadata);
    if (!item)
        return;
    tag *t = open_tag(item);
    if (t && t->root) {
        rewrite(t, item, metadata, change, lost);
    } else if (change->strip || !change->same_samples || !tp_keeps_all_values(metadata, change)) {
        tp_list_name(lost, "GDAL's metadata, which is damaged, with any scale and offset");
        tp_metadata_remove(metadata, item);
    }
    close_tag(t, metadata);
}

bool tp_physical_terms(const tp_metadata *metadata, const tp_layout *layout, float (*terms)[2],
                       bool *is_stated, tp_error *error)
{
    const tp_change copy = {*layout, *layout, TP_IDENTITY, .gain = 1};
    tag *t = open_tag(find_item(metadata));
    tp_metadata outcome = {0};
    *is_stated = false;
    for (int band = 0; t && band < count_bands(layout); band++) {
        tp_band_source source = tp_source_of_band(metadata, &copy, band);
        tp_calibration own = t->stored[source.count ? source.first : 0];
        if (source.is_mixed || !source.count || !own.stated || !isfinite(own.scale + own.offset))
            own = (tp_calibration){.scale = 1};
        *is_stated |= own.scale != 1 || own.offset != 0;
        terms[band][0] = (float)(own.scale / source.gain);
        terms[band][1] = (float)(own.offset - own.scale * source.bias / source.gain);
    }
    close_tag(t, &outcome);
    return !outcome.out_of_memory || tp_no_memory(error);
}

static bool same_data(const tp_item *a, const tp_item *b)
{
    return a && b ? a->size == b->size && memcmp(a->data, b->data, a->size) == 0 : a == b;
}

bool tp_calibrations_differ(tp_metadata *first, const tp_metadata *other, bool is_page)
{
    if (!same_data(tp_metadata_find(first, TP_ITEM_PNG_CHUNK, "pCAL"),
                   tp_metadata_find(other, TP_ITEM_PNG_CHUNK, "pCAL")))
        return true;
    bool decoded_alike =
        first->decoded_gain == other->decoded_gain && first->decoded_white == other->decoded_white;
    const tp_item *items[2] = {find_item(first), find_item(other)};
    if (is_page && !items[1])
        items[1] = items[0];
    if ((decoded_alike || !items[0]) && same_data(items[0], items[1]))
        return false;
    tag *a = open_tag(items[0]), *b = open_tag(items[1]);
    bool differ = false;
    for (int band = 0; a && b && band < TP_MAX_SAMPLES; band++)
        differ |= !tp_same_calibration(&a->stored[band], &b->stored[band]) ||
                  (a->stored[band].stated && !decoded_alike);
    close_tag(a, first);
    close_tag(b, first);
    return differ;
}
