/* What a file says about its image, beside the pixels. Zero is none. */
#ifndef TP_FORMATS_METADATA_H
#define TP_FORMATS_METADATA_H

#include "base/layout.h"

/* An item is carried for as long as what it depends on has not changed. */
enum {
    TP_DEFINES_COLOUR = 1,     /* so it survives --strip */
    TP_DEPENDS_ON_MODEL = 2,   /* grey or RGB */
    TP_DEPENDS_ON_SIZE = 4,    /* width and height */
    TP_DEPENDS_ON_SAMPLES = 8, /* their every value */
};

/* A block that is carried byte for byte, under the name of the PNG chunk that holds it. */
typedef struct tp_item {
    char type[5];
    unsigned traits;
    uint8_t *data;
    size_t size;
} tp_item;

typedef struct tp_metadata {
    tp_item *items;
    size_t count;
    size_t bytes; /* of all items */

    double resolution[2]; /* pixels a unit, across and down; 0 if not stated */
    bool per_metre;       /* else the two give only the pixels' aspect */

    bool has_background;
    uint16_t background[3]; /* RGB, to 65535 */
} tp_metadata;

/* Copies `data`. */
bool tp_metadata_add(tp_metadata *metadata, const char *type, unsigned traits, const uint8_t *data,
                     size_t size, tp_error *error);
const tp_item *tp_metadata_find(const tp_metadata *metadata, const char *type);

/* Free the copy even if this fails. */
bool tp_metadata_copy(tp_metadata *copy, const tp_metadata *metadata, tp_error *error);
void tp_metadata_free(tp_metadata *metadata);

/* What a job does to an image. */
typedef struct tp_change {
    tp_layout from, to;
    double scale[2]; /* by resizing, across and down */
    bool same_samples;
    bool strip;
} tp_change;

/* Rescales or drops what the change makes false. Returns true if that cost a colour profile. */
bool tp_metadata_adapt(tp_metadata *metadata, const tp_change *change);

#endif
