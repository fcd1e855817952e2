/* An XMP packet as a list of properties, each of which is an attribute or an element. */
#ifndef TP_FORMATS_METADATA_XMP_PACKET_H
#define TP_FORMATS_METADATA_XMP_PACKET_H

#include "formats/metadata/xml.h"

enum {
    TP_XMP_MAX_PROPERTIES = 4096 /* declarations of namespaces included */
};

/* The URI has no slash at its end. The usual prefix counts only where it is not declared. */
typedef struct tp_xmp_schema {
    const char *prefix, *uri;
} tp_xmp_schema;

typedef struct tp_xmp_packet {
    tp_xml xml;
    tp_xml_node *rdf; /* its children hold the image's own properties */
    bool changed;
} tp_xmp_packet;

/* Without parsing: false if the packet cannot have a property whose name starts with `name`. */
bool tp_xmp_mentions(const void *data, size_t size, const tp_xmp_schema *schema, const char *name);

/* Free `xml` even if this fails. */
bool tp_xmp_packet_read(tp_xmp_packet *packet, const void *data, size_t size);

/* The next property after `after`, or the first if that is NULL. A name may end in a wildcard, '*'.
 * Properties inside others, such as those of a document's ingredients, are not found. */
tp_xml_node *tp_xmp_find(const tp_xmp_packet *packet, const tp_xml_node *after,
                         const tp_xmp_schema *schema, const char *name);

/* A decimal or a fraction; NAN for anything else, and for NULL. */
double tp_xmp_number(const tp_xml_node *property);

/* These accept NULL, and leave a property that has the value already. */
void tp_xmp_set_integer(tp_xmp_packet *packet, tp_xml_node *property, double value);
void tp_xmp_set_fraction(tp_xmp_packet *packet, tp_xml_node *property, double value);

void tp_xmp_remove(tp_xmp_packet *packet, tp_xml_node *property);

/* It leaves out namespaces that are no longer used, as programs tell a kind of photo by them. False
 * without memory. */
bool tp_xmp_packet_write(tp_xmp_packet *packet, tp_text *text);

#endif
