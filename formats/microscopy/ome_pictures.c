/* A slide's label and macro are the last Image elements, and the directories after the last plane.
 */
#include "formats/metadata/pictures.h"
#include "formats/microscopy/ome.h"

#include <stdio.h>

void tp_ome_remove_pictures(const tp_xml_node *root)
{
    for (tp_xml_node *image = NULL; (image = tp_ome_child(root, image, "Image"));) {
        const char *id = tp_xml_text(tp_xml_attribute(image, "ID"));
        if (strcmp(id, tp_picture_ome_id(TP_PICTURE_LABEL)) == 0 ||
            strcmp(id, tp_picture_ome_id(TP_PICTURE_MACRO)) == 0)
            tp_xml_remove(image);
    }
}

/* Its ID is its name and that word. */
static tp_xml_node *add_with_id(tp_xml *xml, tp_xml_node *parent, const char *name,
                                const char *word)
{
    char id[32];
    snprintf(id, sizeof id, "%s:%s", name, word);
    tp_xml_node *child = tp_ome_add_child(xml, parent, name);
    tp_xml_set(xml, child, "ID", id);
    return child;
}

static tp_short_text whole(double number)
{
    tp_short_text result;
    snprintf(result.text, sizeof result.text, "%.0f", number);
    return result;
}

static void describe(tp_xml *xml, tp_xml_node *image, const tp_item *item, int64_t directory)
{
    tp_picture_kind kind = (tp_picture_kind)item->code;
    const char *word = tp_picture_word(kind);
    tp_ifd ifd;
    xml->failed |= !tp_picture_open(item, &ifd, NULL);
    const tp_short_text samples = whole(tp_ifd_number(&ifd, TIFFTAG_SAMPLESPERPIXEL, 1));
    const tp_short_text width = whole(tp_ifd_number(&ifd, TIFFTAG_IMAGEWIDTH, 1));
    const tp_short_text height = whole(tp_ifd_number(&ifd, TIFFTAG_IMAGELENGTH, 1));
    tp_ifd_free(&ifd);
    tp_xml_set(xml, image, "ID", tp_picture_ome_id(kind));
    tp_xml_set(xml, image, "Name", word);
    tp_xml_node *pixels = add_with_id(xml, image, "Pixels", word);
    const char *const attributes[][2] = {{"DimensionOrder", "XYCZT"},
                                         {"Type", "uint8"},
                                         {"SizeX", width.text},
                                         {"SizeY", height.text},
                                         {"SizeC", samples.text},
                                         {"SizeZ", "1"},
                                         {"SizeT", "1"}};
    for (int i = 0; i < TP_COUNT(attributes); i++)
        tp_xml_set(xml, pixels, attributes[i][0], attributes[i][1]);
    tp_xml_set(xml, add_with_id(xml, pixels, "Channel", word), "SamplesPerPixel", samples.text);
    tp_xml_node *data = tp_ome_add_child(xml, pixels, "TiffData");
    tp_xml_set(xml, data, "IFD", whole((double)directory).text);
    tp_xml_set(xml, data, "PlaneCount", "1");
}

/* The schema wants the images together, before any annotations. */
static void move_after(tp_xml_node *last, tp_xml_node *other)
{
    if (!last || last->previous == other)
        return;
    last->parent->last = last->previous;
    last->previous->next = NULL;
    last->previous = other;
    last->next = other->next;
    other->next = last->next->previous = last;
}

void tp_ome_add_pictures(tp_xml *xml, tp_xml_node *root, const tp_rewrite *rewrite)
{
    const tp_metadata *metadata = rewrite->metadata;
    const tp_part *part = &rewrite->parts[rewrite->part_count - 1];
    int64_t directory = (part->page + part->count) * (1 + metadata->has_mask);
    tp_xml_node *last = NULL;
    for (tp_xml_node *image = NULL; (image = tp_ome_child(root, image, "Image"));)
        last = image;
    for (size_t i = 0; i < metadata->count && last && part->count > 0; i++) {
        if (metadata->items[i].kind != TP_ITEM_PICTURE)
            continue;
        tp_xml_node *image = tp_ome_add_child(xml, root, "Image");
        describe(xml, image, &metadata->items[i], directory++);
        move_after(image, last);
        last = image;
    }
}
