/* From a description in any dialect to a tp_volume, and from that to an output's. */
#ifndef TP_FORMATS_MICROSCOPY_VOLUMES_H
#define TP_FORMATS_MICROSCOPY_VOLUMES_H

#include "formats/microscopy/description.h"

/* What a file says about one of its series, but for the axes. Its channels are those of the whole
 * file, with the samples of `layout`, which is a frame's as decoded with `metadata`. `description`
 * may be NULL. Free the volume even if this fails. */
bool tp_volume_of_input(tp_volume *volume, const tp_description *description, int series,
                        const tp_metadata *metadata, const tp_layout *layout, tp_error *error);

/* The same with one channel for each plane along c, whatever samples that has. */
bool tp_volume_of_planes(tp_volume *volume, const tp_description *description, int series,
                         tp_error *error);

/* Makes it that of the part's pages, whose axes run in `order`. Names in `lost` what had to go. */
bool tp_volume_follow(tp_volume *volume, const tp_part *part, const tp_axes *order, bool is_turned,
                      tp_text *lost, tp_error *error);

/* The name that all the samples of that plane share, or NULL if they differ. */
const char *tp_volume_plane_name(const tp_volume *volume, int c);

#endif
