/* What reading OME-XML leaves for writing it. */
#ifndef TP_FORMATS_MICROSCOPY_OME_H
#define TP_FORMATS_MICROSCOPY_OME_H

#include "formats/metadata/xml.h"
#include "formats/microscopy/description.h"

#include <limits.h>

/* Planes of a series that follow each other in another file. */
typedef struct tp_ome_span {
    const char *file;
    int series;
    tp_axes axes;    /* of that series */
    int64_t rank;    /* of the first, under those */
    int page, count; /* the count is TP_MAX_PLANES for all the file's pages */
} tp_ome_span;

/* The `priv` of the description. Its text has no TiffData and no Plane elements, of which there may
 * be thousands, so that a file for each plane does not mean parsing them all for each. */
typedef struct tp_ome {
    tp_xml xml;
    struct tp_ome_plane {
        tp_plane plane;
        const tp_xml_node *element; /* taken out of `xml` */
    } * planes;                     /* sorted by tp_ome_compare_planes */
    size_t plane_count;
    int *channels; /* for each series, how many of its pages differ only in the channel */

    /* Of a set that is read whole. */
    tp_ome_span *spans;
    size_t span_count;
    char *companion;              /* the name of the file that the XML is from, or NULL */
    tp_plane_axis order[TP_AXES]; /* as the first series states it */
} tp_ome;

/* Where a name in the XML of the file at `path` leads. Fails unless that is a regular file in the
 * same folder, or below it. */
bool tp_ome_find_file(const char *path, const char *name, char place[PATH_MAX], tp_error *error);

/* True if the name would lead into that folder, but nothing has it. */
bool tp_ome_is_missing(const char *path, const char *name);

/* The OME-XML of that file, which is either a TIFF or only the text. To be freed. */
char *tp_ome_read_companion(const char *path, const char *name, tp_error *error);

int tp_ome_compare_planes(const void *first, const void *second);

/* The next child element of that local name. `after` is NULL at first. */
tp_xml_node *tp_ome_child(const tp_xml_node *parent, const tp_xml_node *after, const char *name);

/* The new element is the last, and has its parent's prefix, and so its namespace. */
tp_xml_node *tp_ome_add_child(tp_xml *xml, tp_xml_node *parent, const char *name);

/* A whole number from 0 to TP_MAX_PLANES; or `otherwise` if there is no such attribute; or -1. */
int tp_ome_count(const tp_xml_node *element, const char *name, int otherwise);

const tp_xml_node *tp_ome_image(const tp_ome *ome, int series);

/* In micrometres or seconds, or 0. */
double tp_ome_step(const tp_xml_node *pixels, tp_measure_axis axis);
bool tp_ome_describe(const tp_description *description, int series, tp_volume *volume,
                     tp_error *error);

/* For a Pixels element that has its Channel and TiffData elements: adds the sizes, names, colours
 * and positions that another dialect states. False without memory. */
bool tp_ome_state_volume(tp_xml *xml, tp_xml_node *pixels, const tp_rewrite *rewrite);

bool tp_ome_write(const tp_rewrite *rewrite, tp_error *error);

/* A slide's pictures are no series. Reading takes their elements out, and writing adds one for each
 * item, if the number of pages is known. */
void tp_ome_remove_pictures(const tp_xml_node *root);
void tp_ome_add_pictures(tp_xml *xml, tp_xml_node *root, const tp_rewrite *rewrite);

#endif
