/* The places where metadata states a colour space: a profile, PNG's chunks, a video's tags.
 */
#ifndef TP_FORMATS_COLOUR_TAGS_H
#define TP_FORMATS_COLOUR_TAGS_H

#include "formats/colour/space.h"

/* By the one that takes precedence. The space may point into the metadata. */
void tp_space_of(const tp_metadata *metadata, const tp_layout *layout, tp_colour_space *space);

/* What the profile's own cicp tag states, or zero. */
tp_cicp tp_cicp_in_profile(const tp_item *profile);

/* Removes the profile, the chunks and the tags that state a colour space. */
void tp_untag(tp_metadata *metadata);

/* After a conversion: corrects what EXIF and XMP say of the colour space. */
bool tp_correct_colour_notes(tp_metadata *metadata, bool is_srgb, tp_error *error);

/* Adds a profile for a `grey` or RGB image in that space, which must be known and not HDR. */
bool tp_tag_with_profile(tp_metadata *metadata, const tp_colour_space *space, bool grey,
                         tp_error *error);

/* Adds PNG's cICP chunk. */
bool tp_tag_with_chunk(tp_metadata *metadata, tp_cicp cicp, tp_error *error);

#endif
