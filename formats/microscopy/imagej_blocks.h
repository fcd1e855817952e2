/* What ImageJ keeps in two tags of its own: a header that lists types and counts, and then the
 * blocks of each type. One tag has their sizes, and the other their bytes. */
#ifndef TP_FORMATS_MICROSCOPY_IMAGEJ_BLOCKS_H
#define TP_FORMATS_MICROSCOPY_IMAGEJ_BLOCKS_H

#include "formats/microscopy/description.h"

#define TP_IMAGEJ_MAX_TYPES 16

/* ImageJ holds signed 16-bit samples as unsigned ones, with this added. */
#define TP_IMAGEJ_BIAS 32768

/* A zeroed one is empty. */
typedef struct tp_imagej_blocks {
    uint8_t *data; /* with its texts and numbers in the host's byte order */
    size_t *ends;  /* of the header in `data`, and then of each block */
    struct tp_imagej_type {
        uint32_t code;
        size_t first, count; /* of its blocks, where the header is number 0 */
    } types[TP_IMAGEJ_MAX_TYPES];
    int type_count;
} tp_imagej_blocks;

/* Damaged ones are left out, with a warning. Free them even if this fails. */
bool tp_imagej_blocks_read(tp_imagej_blocks *blocks, const tp_described_file *file,
                           tp_error *error);
void tp_imagej_blocks_free(tp_imagej_blocks *blocks);

/* Whether there are any but LUTs and display ranges. */
bool tp_imagej_has_notes(const tp_imagej_blocks *blocks);

/* The least and the greatest value that a channel is displayed with, if the blocks say. */
bool tp_imagej_range(const tp_imagej_blocks *blocks, int channel, double range[2]);

/* Gives a channel the colour that its LUT ends in, and the label that its first and last plane
 * share. Those are frames of the file. */
void tp_imagej_describe_channel(const tp_imagej_blocks *blocks, int index, const int64_t frames[2],
                                tp_volume_channel *channel);

/* A display range in the output's values, as ImageJ holds them. */
double tp_imagej_displayed(const tp_part *part, double value);

/* Adds the two tags, with the blocks that are true of the output. */
bool tp_imagej_blocks_write(const tp_imagej_blocks *blocks, const tp_rewrite *rewrite,
                            tp_error *error);

/* Adds a tag of ImageJ's to the output. */
bool tp_imagej_add_tag(const tp_rewrite *rewrite, int tag, int type, const void *data, size_t size,
                       tp_error *error);

#endif
