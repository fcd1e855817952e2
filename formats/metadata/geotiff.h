/* GeoTIFF's tags, for those who write their content in another form. */
#ifndef TP_FORMATS_METADATA_GEOTIFF_H
#define TP_FORMATS_METADATA_GEOTIFF_H

#include "formats/metadata/affine.h"

tp_item *tp_find_tiff_tag(const tp_metadata *metadata, int tag);

/* False if the tags give no affine transform, as with control points alone. */
bool tp_geotiff_affine(const tp_metadata *metadata, tp_affine *affine);

/* True if the map's coordinates are longitude and latitude. */
bool tp_geotiff_is_in_degrees(const tp_metadata *metadata);

/* Once a world file has the transform: removes its tags, and names the others for what they add. */
void tp_geotiff_remove_affine(tp_metadata *metadata);

#endif
