/* Keeps XMP true. A packet is parsed only if it names something that may have to change, and is
 * written again only if it did change. A lack of memory sets the metadata's `out_of_memory`. */
#ifndef TP_FORMATS_METADATA_XMP_H
#define TP_FORMATS_METADATA_XMP_H

#include "formats/metadata/metadata.h"

/* JPEG keeps what does not fit one segment in a second packet, over many segments. This is the
 * name of their items, and what their data starts with. */
#define TP_XMP_EXTENSION "extended XMP"
#define TP_XMP_EXTENSION_HEAD "http://ns.adobe.com/xmp/extension/"

/* From 1 to 8, and 1 if it is not stated. */
int tp_xmp_orientation(tp_metadata *metadata);

/* What cannot be corrected is left empty. */
void tp_xmp_adapt(tp_metadata *metadata, const tp_change *change, tp_text *lost);

/* For a format without JPEG's segments: takes out what refers to the extension. */
void tp_xmp_disown_extension(tp_metadata *metadata, tp_text *lost);

#endif
