/* What reading OME-XML leaves for writing it. */
#ifndef TP_FORMATS_MICROSCOPY_OME_H
#define TP_FORMATS_MICROSCOPY_OME_H

#include "formats/metadata/xml.h"
#include "formats/microscopy/description.h"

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
} tp_ome;

int tp_ome_compare_planes(const void *first, const void *second);

/* The next child element of that local name. `after` is NULL at first. */
tp_xml_node *tp_ome_child(const tp_xml_node *parent, const tp_xml_node *after, const char *name);

/* A whole number from 0 to TP_MAX_PLANES; or `otherwise` if there is no such attribute; or -1. */
int tp_ome_count(const tp_xml_node *element, const char *name, int otherwise);

bool tp_ome_write(const tp_rewrite *rewrite, tp_error *error);

#endif
