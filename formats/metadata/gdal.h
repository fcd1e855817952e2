/* GDAL's metadata, which is XML: in a TIFF tag, or in an .aux.xml file beside any image. It has
 * items for the image and for each band, the bands' scale, offset and unit among them. */
#ifndef TP_FORMATS_METADATA_GDAL_H
#define TP_FORMATS_METADATA_GDAL_H

#include "formats/metadata/bands.h"
#include "formats/metadata/volume.h"
#include "formats/metadata/xml.h"

/* True if the two images' values stand for different things, so that no scale and offset fits a
 * stack of them. A page that says nothing is like its file's first. Running out of memory marks
 * `first`. */
bool tp_calibrations_differ(tp_metadata *first, const tp_metadata *other, bool is_page);

/* For each of the layout's channels and bands, the factor and the offset that make a physical value
 * of a decoded sample, or else the file's own value. *is_stated says whether any band has them. */
bool tp_physical_terms(const tp_metadata *metadata, const tp_layout *layout, float (*terms)[2],
                       bool *is_stated, tp_error *error);

/* Appends the corrected text of an .aux.xml to `result`, or nothing if all that is left could be
 * worked out from the image. Running out of memory fails, and marks `result`. */
bool tp_aux_xml_adapt(const char *text, const tp_metadata *metadata, const tp_change *change,
                      tp_text *result, tp_text *lost, tp_error *error);

/* If any band has a name, gives the volume, which has no channels yet, one for each sample. */
bool tp_gdal_name_bands(const tp_metadata *metadata, tp_volume *volume, tp_error *error);

/* Makes the tag speak of the metadata's picked samples. */
bool tp_gdal_pick_bands(tp_metadata *metadata, tp_error *error);

/* ---- What the tag and the file share ---- */

/* As tp_xml_read. GDAL passes on text in any encoding, so what is not UTF-8 is taken as Latin-1. */
bool tp_gdal_read_xml(tp_xml *xml, const char *text, tp_error *error);

/* True for an item that is false after the change. `domain` may be NULL. `keeps_values` says
 * whether a copy would keep the stored values of the band, or of all bands. What a user would miss
 * is named in `lost`. */
bool tp_gdal_item_is_false(const char *name, const char *domain, bool keeps_values,
                           const tp_change *change, tp_text *lost);

/* True if the output has the file's bands, and a copy would keep their values. */
bool tp_keeps_all_values(const tp_metadata *metadata, const tp_change *change);

/* Adds a copy of an element, and of all that is in it, as the last child of `parent`. */
tp_xml_node *tp_gdal_copy_element(tp_xml *xml, tp_xml_node *parent, const tp_xml_node *element);

/* The number in an attribute, if it is a band's when counted from `first`; else -1. */
int tp_gdal_band_number(const tp_xml_node *element, const char *attribute, int first);

/* Keeps, orders and renumbers the children of `root` whose attribute is such a number. */
void tp_gdal_pick_elements(tp_xml *xml, tp_xml_node *root, const char *attribute, int first,
                           const tp_picked *picked);

#endif
