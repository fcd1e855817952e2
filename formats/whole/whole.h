/* What WebP, AVIF, HEIC and JPEG XL share: a library decodes or encodes each image in one piece. */
#ifndef TP_FORMATS_WHOLE_WHOLE_H
#define TP_FORMATS_WHOLE_WHOLE_H

#include "base/library.h"
#include "formats/common/container.h"

/* ---- Reading ---- */

/* A file in memory, and what holds for all its frames. It is the first member of a `priv`. */
typedef struct tp_whole_file {
    uint8_t *data;
    size_t size;
    tp_layout layout;
    tp_metadata metadata;
    int orientation;  /* as in tp_decoder */
    int working_size; /* about how many bytes the library takes for each pixel */
    int64_t ticks;    /* the length of the frames that have been timed */
} tp_whole_file;

/* Makes a `priv` of that size, and reads the input into it. NULL on failure. */
void *tp_whole_open(tp_container *container, size_t priv_bytes, tp_error *error);
void tp_whole_close(tp_whole_file *file); /* and frees the `priv` */

/* Checks the layout, and that a frame of it fits the memory limit. */
bool tp_whole_check(const tp_container *container, tp_error *error);
bool tp_whole_open_decoder(tp_decoder *decoder, tp_error *error);

/* Keeps a profile, XMP, or EXIF without what precedes its TIFF header. An empty one is left out. */
bool tp_whole_add_block(tp_whole_file *file, tp_item_kind kind, const uint8_t *data, size_t size,
                        tp_error *error);

/* Call it after any profile has been added, which takes precedence. */
void tp_whole_set_cicp(tp_whole_file *file, int primaries, int transfer);

/* Call it for each frame of an animation, whose ticks last `over` / `under` seconds. It also counts
 * the frames and sets their rate. */
bool tp_whole_time_frame(tp_container *container, int64_t ticks, int64_t over, int64_t under,
                         tp_error *error);

void tp_whole_warn(const tp_container *container, const char *cause);

/* For a file of ISO base media boxes: whether its first box lists the brand, and whether its last
 * box runs past its end. */
bool tp_has_brand(const uint8_t *start, size_t size, const char *brand);
bool tp_boxes_are_cut(const tp_whole_file *file);

/* ---- Writing ---- */

#define TP_HOLDS_BLOCKS (1 << TP_ITEM_PROFILE | 1 << TP_ITEM_EXIF | 1 << TP_ITEM_XMP)

extern const tp_setting tp_whole_settings[];

/* An encoder's state. The format encodes it in `finish`. */
typedef struct tp_whole_image {
    uint8_t *pixels;
    tp_metadata metadata;
    tp_item profile, exif, xmp; /* in `metadata`, or of size 0 */
    tp_cicp cicp;               /* sRGB's unless another space is stated by numbers */
    int quality;                /* 1 to 100 */
    int effort;                 /* 1 to 9, or 0 for the format's default */
    bool lossless;
} tp_whole_image;

/* `working_size` is about how many bytes the library takes for each pixel. */
bool tp_whole_open_encoder(tp_encoder *encoder, const tp_metadata *metadata, int longest_side,
                           int working_size, tp_error *error);
bool tp_whole_append(tp_encoder *encoder, void *scratch, const tp_region *region, tp_error *error);
void tp_whole_close_encoder(tp_encoder *encoder);

bool tp_is_lossless(const tp_encoder *encoder);

/* For AV1 and HEVC, which hold 8, 10 or 12 bits. It notes bits that a lossless file drops. */
int tp_whole_choose_bits(tp_encoder *encoder);
bool tp_holds_any_cicp(tp_cicp cicp);

/* A sample of `from` bits as the nearest one of `to` bits. */
static inline uint16_t tp_rescale(uint32_t value, int from, int to)
{
    uint32_t top = (1U << from) - 1;
    return (uint16_t)((TP_MIN(value, top) * ((1U << to) - 1) + top / 2) / top);
}

#endif
