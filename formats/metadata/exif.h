/* Reading and correcting an EXIF block. A lack of memory sets the metadata's `out_of_memory`. */
#ifndef TP_FORMATS_METADATA_EXIF_H
#define TP_FORMATS_METADATA_EXIF_H

#include "formats/metadata/effects.h"

typedef struct tp_exif_facts {
    bool is_damaged;      /* the other facts are those that came before the damage */
    int orientation;      /* 0 if not stated */
    double resolution[2]; /* pixels a metre; 0 if not stated */
    bool is_adobe_rgb;
} tp_exif_facts;

/* It leaves the block saying "upright". */
tp_exif_facts tp_exif_take_facts(tp_metadata *metadata, tp_item *item);

/* Call it when the pixels are converted, to sRGB or to a space that a profile states. */
void tp_exif_state_colour(tp_metadata *metadata, bool is_srgb);

/* A block that cannot be corrected is left empty. */
void tp_exif_adapt(tp_metadata *metadata, tp_item *item, const tp_change *change, tp_text *lost);

#endif
