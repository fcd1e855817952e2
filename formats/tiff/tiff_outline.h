/* The few fields that tell what a directory holds, taken from it in one read. */
#ifndef TP_FORMATS_TIFF_TIFF_OUTLINE_H
#define TP_FORMATS_TIFF_TIFF_OUTLINE_H

#include "formats/metadata/ifd.h"

/* Where a field's values are in the file. A zeroed one is a field that is not there. */
typedef struct tp_tiff_values {
    uint64_t at, count;
    int bytes; /* of each */
} tp_tiff_values;

typedef enum tp_tiff_role {
    TP_TIFF_PAGE,
    TP_TIFF_LEVEL, /* a reduced picture, which is a level if it fits a page */
    TP_TIFF_MASK,
    TP_TIFF_PICTURE /* a slide's thumbnail, label or macro */
} tp_tiff_role;

/* A directory and its image. */
typedef struct tp_tiff_link {
    uint64_t at;
    tp_tiff_role kind;
    uint32_t flags; /* of NewSubfileType */
    uint32_t sides[2];
    uint16_t samples, bits, format;
    bool is_tiled;
} tp_tiff_link;

typedef struct tp_tiff_outline {
    tp_tiff_link link;
    uint64_t next, bytes;         /* the following directory or 0, and the size of this one */
    int compression, photometric; /* the second is -1 if it is not stated */
    bool is_planar, is_map;
    bool may_describe_file;
    tp_tiff_values sides[2], tile_lists[2], subs; /* the lists are of offsets and of sizes */
} tp_tiff_outline;

/* A directory that is damaged counts as a page without sides, so that opening it fails. */
tp_tiff_outline tp_tiff_outline_of(const tp_ifd_source *source, uint64_t at);

/* A source on a seekable input, with its header read. */
tp_ifd_source tp_tiff_source(const tp_input *input);

/* MetaMorph's private tags, which point into their file. The second has an entry for each plane. */
enum {
    TP_TAG_METAMORPH_FIRST = 33628,
    TP_TAG_METAMORPH_PLANES = 33629,
    TP_TAG_METAMORPH_LAST = 33631
};

#endif
