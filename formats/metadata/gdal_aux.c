/* The .aux.xml file, in which GDAL keeps what an image's own format cannot hold. */
#include "formats/metadata/affine.h"
#include "formats/metadata/gdal.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

typedef struct aux_file {
    tp_xml xml;
    const tp_metadata *metadata;
    const tp_change *change;
    tp_text *lost;
    bool has_meaning; /* something is left that the image itself does not tell */
    const tp_xml_node *bands[TP_MAX_SAMPLES];
    tp_calibration stored[TP_MAX_SAMPLES];
} aux_file;

static bool is_named(const tp_xml_node *node, const char *name)
{
    return node->kind == TP_XML_ELEMENT && strcasecmp(node->name, name) == 0;
}

/* Takes out the false items and the statistics, and returns whether any others are left. */
static bool adapt_items(aux_file *file, tp_xml_node *list, bool keeps_values)
{
    const char *domain = tp_xml_get(list, "domain");
    bool is_placing = domain && (strcmp(domain, "RPC") == 0 || strcmp(domain, "GEOLOCATION") == 0);
    bool any = false;
    for (tp_xml_node *item = list->first; item; item = item->next) {
        if (item->kind != TP_XML_ELEMENT)
            continue;
        const char *key = tp_xml_text(tp_xml_attribute(item, "key"));
        bool stripped = file->change->strip && !is_placing && strcmp(key, "NODATA_VALUES") != 0;
        if (stripped || strncmp(key, "STATISTICS_", 11) == 0 ||
            strcmp(key, "PyramidResamplingType") == 0 ||
            tp_gdal_item_is_false(key, domain, keeps_values, file->change, file->lost))
            tp_xml_remove(item);
        else
            any = true;
    }
    return any;
}

static bool move_transform(aux_file *file, tp_xml_node *node)
{
    double numbers[6];
    tp_affine affine;
    tp_pixel_map map = tp_pixel_map_of(file->change);
    if (!tp_read_numbers(tp_xml_text(node), numbers, 6))
        return false;
    memcpy(affine.terms, numbers, sizeof numbers);
    tp_affine_follow(&affine, &map);
    tp_text text = {0};
    for (int i = 0; i < 6; i++) {
        tp_text_add(&text, i ? ", " : "");
        tp_write_number(&text, affine.terms[i / 3][i % 3]);
    }
    file->xml.failed |= text.failed;
    tp_xml_set_text(&file->xml, node, tp_text_string(&text));
    tp_text_free(&text);
    return true;
}

static bool move_control_points(aux_file *file, const tp_xml_node *list)
{
    tp_pixel_map map = tp_pixel_map_of(file->change);
    for (const tp_xml_node *point = NULL; (point = tp_xml_find(list, point, "GCP"));) {
        tp_xml_node *axes[2] = {tp_xml_attribute(point, "Pixel"), tp_xml_attribute(point, "Line")};
        double at[2];
        if (!tp_read_numbers(tp_xml_text(axes[0]), &at[0], 1) ||
            !tp_read_numbers(tp_xml_text(axes[1]), &at[1], 1))
            return false;
        tp_pixel_map_point(&map, at);
        for (int axis = 0; axis < 2; axis++)
            tp_xml_set_text(&file->xml, axes[axis], tp_number_text(at[axis]).text);
    }
    return true;
}

/* For a child of the root other than a band. False if it must go. */
static bool adapt_image_element(aux_file *file, tp_xml_node *node, bool keeps_values)
{
    if (is_named(node, "Metadata"))
        return adapt_items(file, node, keeps_values);
    bool is_transform = is_named(node, "GeoTransform"), has_points = is_named(node, "GCPList");
    if (!is_transform && !has_points && !is_named(node, "SRS") && file->change->strip)
        return false;
    bool stays = is_transform ? move_transform(file, node)
                 : has_points ? move_control_points(file, node)
                              : is_named(node, "SRS") || !tp_moves_pixels(file->change);
    if (!stays)
        tp_list_name(file->lost, node->name);
    return stays;
}

/* Filters do not know of this nodata value, so it follows the depth like any other sample. */
static bool adapt_nodata(aux_file *file, tp_xml_node *node, const tp_band_source *source)
{
    double value;
    tp_depth depth = file->change->to.depth;
    if (file->metadata->has_nodata) /* the output marks its own, which this would override */
        return tp_read_numbers(tp_xml_text(node), &value, 1) && value == file->metadata->nodata;
    if (tp_keeps_values(source) && depth == file->change->from.depth)
        return true;
    if (source->is_mixed || !source->is_linear || !tp_read_numbers(tp_xml_text(node), &value, 1))
        return false;
    value = value * source->gain + source->bias;
    /* With fewer steps, valid values would be rounded to it too. */
    bool is_float = tp_is_float(depth);
    if (!is_float && (fabs(source->gain) < 1 || tp_is_float(file->change->from.depth)))
        return false;
    value = is_float ? (float)value : round(value);
    tp_xml_remove(tp_xml_attribute(node, "le_hex_equiv"));
    tp_xml_set_text(&file->xml, node, tp_number_text(value).text);
    return tp_is_sample(value, depth);
}

/* For a child of a band. False if it must go. Scale, offset and unit are written anew. */
static bool adapt_band_element(aux_file *file, tp_xml_node *node, const tp_band_source *source)
{
    const tp_change *change = file->change;
    if (is_named(node, "NoDataValue")) {
        bool stays = adapt_nodata(file, node, source);
        if (!stays)
            tp_list_name(file->lost, "the nodata value");
        return stays;
    }
    if (change->strip || is_named(node, "Histograms") ||
        tp_calibration_set(&(tp_calibration){0}, node->name, ""))
        return false;
    if (is_named(node, "ColorInterp"))
        return !source->is_mixed && tp_is_grey(&change->from) == tp_is_grey(&change->to);
    if (is_named(node, "Metadata") && !adapt_items(file, node, tp_keeps_values(source)))
        return false;
    /* The others, such as categories and attribute tables, are looked up by value. */
    bool is_text = is_named(node, "Metadata") || is_named(node, "Description");
    if (is_text ? !source->is_mixed : tp_keeps_values(source))
        return true;
    tp_list_name(file->lost, is_text ? "the bands' names and metadata" : node->name);
    return false;
}

/* GDAL notes a band's colour even where it is the one that the image gives it anyway. */
static bool is_implied(const tp_xml_node *node, const tp_layout *layout, int band)
{
    static const char *const colours[] = {"Red", "Green", "Blue"};
    const char *text = tp_xml_text(node);
    const char *own = band >= layout->channels                               ? "Undefined"
                      : tp_has_alpha(layout) && band == layout->channels - 1 ? "Alpha"
                      : tp_is_grey(layout)                                   ? "Gray"
                                                                             : colours[band];
    return is_named(node, "ColorInterp") && (!strcmp(text, own) || !strcmp(text, "Undefined"));
}

static void add_text(aux_file *file, tp_xml_node *parent, const char *name, const char *text)
{
    tp_xml_set_text(&file->xml, tp_xml_add(&file->xml, parent, name), text);
}

static void add_band(aux_file *file, tp_xml_node *root, int number)
{
    tp_band_source source = tp_source_of_band(file->metadata, file->change, number);
    tp_calibration made = tp_calibration_follow(file->stored, &source, file->change, file->lost);
    const tp_xml_node *old = NULL;
    for (int i = source.first; !old && i < source.first + source.count; i++)
        old = file->bands[i];
    tp_xml_node *band = old ? tp_gdal_copy_element(&file->xml, root, old) : NULL;
    tp_xml_set(&file->xml, band, "band", tp_number_text(number + 1).text);
    for (tp_xml_node *node = band ? band->first : NULL; node; node = node->next) {
        if (node->kind == TP_XML_ELEMENT && !adapt_band_element(file, node, &source))
            tp_xml_remove(node);
        else if (node->kind == TP_XML_ELEMENT)
            file->has_meaning |= !is_implied(node, &file->change->to, number);
    }
    if (!made.stated)
        return;
    file->has_meaning = true;
    add_text(file, band, "Offset", tp_number_text(made.offset).text);
    add_text(file, band, "Scale", tp_number_text(made.scale).text);
    if (made.unit)
        add_text(file, band, "UnitType", made.unit);
}

static void take_band(aux_file *file, tp_xml_node *band)
{
    int number = tp_gdal_band_number(band, "band", 1);
    tp_xml_remove(band);
    if (number < 0)
        return;
    file->bands[number] = band;
    for (const tp_xml_node *node = band->first; node; node = node->next) {
        if (node->kind == TP_XML_ELEMENT)
            tp_calibration_set(&file->stored[number], node->name, tp_xml_text(node));
    }
}

static void adapt(aux_file *file, tp_xml_node *root)
{
    bool keeps_values = tp_keeps_all_values(file->metadata, file->change);
    for (tp_xml_node *node = root->first; node; node = node->next) {
        if (is_named(node, "PAMRasterBand"))
            take_band(file, node);
        else if (node->kind == TP_XML_ELEMENT && adapt_image_element(file, node, keeps_values))
            file->has_meaning = true;
        else if (node->kind != TP_XML_ATTRIBUTE)
            tp_xml_remove(node);
    }
    for (int band = 0; band < file->change->to.channels + file->change->to.bands; band++)
        add_band(file, root, band);
}

bool tp_aux_xml_adapt(const char *text, const tp_metadata *metadata, const tp_change *change,
                      tp_text *result, tp_text *lost, tp_error *error)
{
    aux_file *file = tp_alloc(1, sizeof *file, error);
    result->failed |= !file;
    if (!file)
        return false;
    file->metadata = metadata;
    file->change = change;
    file->lost = lost;
    bool ok = tp_gdal_read_xml(&file->xml, text, error);
    tp_xml_node *root = ok ? tp_xml_find(&file->xml.top, NULL, "PAMDataset") : NULL;
    if (root && metadata->picked.count)
        tp_gdal_pick_elements(&file->xml, root, "band", 1, &metadata->picked);
    if (root)
        adapt(file, root);
    /* GDAL takes the first node for the root, even if it is a declaration. */
    for (tp_xml_node *node = root ? file->xml.top.first : NULL; node; node = node->next) {
        if (node->kind != TP_XML_ELEMENT)
            tp_xml_remove(node);
    }
    if (file->has_meaning && tp_xml_write(&file->xml, result))
        tp_text_add(result, "\n");
    result->failed |= file->xml.failed || lost->failed;
    tp_xml_free(&file->xml);
    free(file);
    return result->failed ? tp_no_memory(error) : ok;
}
