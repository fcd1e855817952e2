/* What a file says about its image, beside the pixels, in terms that any format can take up. */
#ifndef TP_FORMATS_METADATA_METADATA_H
#define TP_FORMATS_METADATA_METADATA_H

#include "base/bytes.h"
#include "base/layout.h"
#include "base/text.h"
#include "formats/metadata/film.h"

/* The most that is kept of one file's metadata. */
#define TP_METADATA_LIMIT (128 * TP_MIB)

#define TP_METRES_PER_INCH 0.0254

typedef enum tp_item_kind {
    TP_ITEM_PROFILE, /* ICC */
    TP_ITEM_EXIF,    /* a TIFF header and its directories */
    TP_ITEM_XMP,
    TP_ITEM_TEXT,      /* under a keyword of PNG's kind, which is its name */
    TP_ITEM_PHOTOSHOP, /* image resources, IPTC among them */
    /* These mean something only in their own format. */
    TP_ITEM_PNG_CHUNK,
    TP_ITEM_TIFF_TAG,
    TP_ITEM_JPEG_SEGMENT,
    TP_ITEM_DPX_HEADER,
    TP_ITEM_EXR_ATTRIBUTE,
    TP_ITEM_FITS_HEADER,
    TP_ITEM_PICTURE, /* a slide's label or macro; see pictures.h */
    TP_ITEM_KINDS
} tp_item_kind;

/* An item is carried for as long as what it depends on has not changed. */
enum {
    TP_ESSENTIAL = 1,           /* colour and georeferencing, which are never stripped */
    TP_DEPENDS_ON_MODEL = 2,    /* grey or RGB */
    TP_DEPENDS_ON_SIZE = 4,     /* width and height, and the place of each pixel */
    TP_DEPENDS_ON_LAYOUT = 8,   /* size, channels and depth */
    TP_DEPENDS_ON_SAMPLES = 16, /* the value of every sample */
    TP_DEPENDS_ON_PAGES = 32,   /* all pages of its file, in their order */
    TP_DEPENDS_ON_VIEW = 64,    /* the picture's axes and edges, which a turn or a pad moves */
    TP_TIMING = 128 /* it says no more than tp_film's rate or timecode, which a video takes */
};

typedef struct tp_item {
    tp_item_kind kind;
    unsigned traits;
    char name[160]; /* as a warning calls it; for a PNG chunk, its type */
    int code, type; /* a TIFF tag and its type, or a JPEG marker */
    uint8_t *data;  /* followed by a zero byte; a TIFF tag's is in the host's byte order */
    size_t size;

    /* The PNG chunk, type first, that it was read from; NULL once it has been changed. */
    uint8_t *chunk;
    size_t chunk_size;
} tp_item;

/* Colour primaries and a transfer curve, by their numbers in ITU-T H.273. 0 is not stated. */
typedef struct tp_cicp {
    int primaries, transfer;
} tp_cicp;

/* How samples differ from plain grey or RGB with straight alpha. */
typedef struct tp_stored_form {
    bool indexed;  /* into the palette, an item of all the reds, greens and blues in 16 bits */
    bool inverted; /* 0 is white */
    bool premultiplied;

    /* For inks and Lab, TIFF's photometric interpretation; else 0. The layout then only counts the
     * samples, and the items have the tag that says which of them is alpha. */
    int photometric;
} tp_stored_form;

/* How a pyramid's level lies in the full image, along the stored axes. Zero is the full size. */
typedef struct tp_level_place {
    int full[2], sides[2];
    double step[2]; /* full pixels to one of the level's, from the same first corner */
} tp_level_place;

/* Which of a frame's samples are decoded, and in which order. Zero is all, as they are. */
typedef struct tp_picked {
    int count, of;
    bool are_converted; /* they are none of the file's bands, but made from its palette or inks */
    uint16_t samples[TP_MAX_BANDS];
} tp_picked;

/* Where a frame lies in an output that is made in parts. Zero is the next plane, whole. */
typedef struct tp_frame_place {
    int64_t index; /* of its plane among the output's frames */
    int x, y;
    int whole[2]; /* the plane's width and height */
} tp_frame_place;

#define TP_PALETTE_NAME "the palette"
#define TP_RESOLUTION_NAME "the resolution"

/* A zeroed one is empty. */
typedef struct tp_metadata {
    tp_item *items;
    size_t count;
    size_t bytes;       /* of all that were ever added */
    bool out_of_memory; /* while it was corrected, so it may be false and must not be written */

    double resolution[2]; /* pixels a unit, across and down; 0 if not stated */
    bool per_metre;       /* else the two give only the pixels' aspect */

    int orientation; /* as in TIFF, which the decoder undoes; 0 if that is not known */

    /* If a level is read, all that the file says still describes the full image. */
    tp_level_place level;

    tp_frame_place place; /* of an output's frame */

    tp_cicp cicp; /* as a video's tags give it */

    tp_film film;

    bool has_background;
    uint16_t background[3]; /* RGB, to 65535 */

    bool has_nodata;
    double nodata; /* as a stored sample */

    /* The decoder gives the file's sample values times this, as for 12 bits in 16. 0 counts as 1.
     */
    double decoded_gain;
    double decoded_white; /* unless 0, it gives this less the grey value, as for min-is-white */
    int converted_bands;  /* how many it turns into RGB: 1 for a palette, 4 for inks; else 0 */

    /* Names the colour model that it turns into RGB for good, as "CMYK"; else NULL. */
    const char *converted_model;

    /* The file's own depth and nodata, which the decoder may have converted; zero if it never does.
     */
    tp_depth stored_depth;
    double stored_nodata;
    tp_short_text nodata_text; /* a double cannot hold every value of 64 bits */

    bool has_mask; /* the layout's last band, as in tp_image_desc */
    tp_stored_form form;
    tp_picked picked; /* all else here describes those samples, but a file beside it does not */

    bool has_levels;      /* its file is a pyramid */
    int tile[2];          /* of a tiled file */
    bool is_uncompressed; /* of a TIFF */
    bool is_top_down;     /* of a FITS file */
} tp_metadata;

/* A pixel's width over its height. */
static inline double tp_pixel_aspect(const tp_metadata *metadata)
{
    const double *resolution = metadata->resolution;
    return resolution[0] > 0 && resolution[1] > 0 ? resolution[1] / resolution[0] : 1;
}

/* Copies what the item points to. */
bool tp_metadata_add(tp_metadata *metadata, tp_item item, tp_error *error);

/* The same for an item that is no more than its kind and its data. */
bool tp_metadata_add_block(tp_metadata *metadata, tp_item_kind kind, const void *data, size_t size,
                           tp_error *error);
bool tp_metadata_add_text(tp_metadata *metadata, const char *keyword, const void *text, size_t size,
                          tp_error *error);

/* TP_DEPENDS_ON_LAYOUT for a text that describes the image's dimensions, else 0. */
unsigned tp_text_traits(const void *text, size_t size);

/* The first of that kind and, unless `name` is NULL, of that name. */
tp_item *tp_metadata_find(const tp_metadata *metadata, tp_item_kind kind, const char *name);

/* Items after it move up. */
void tp_metadata_remove(tp_metadata *metadata, tp_item *item);

/* Call it on changing an item's data. */
void tp_item_changed(tp_item *item);

/* Free the copy even if this fails. */
bool tp_metadata_copy(tp_metadata *copy, const tp_metadata *metadata, tp_error *error);
void tp_metadata_free(tp_metadata *metadata);

/* Appends to a list with commas, unless the name is there already. */
void tp_list_name(tp_text *list, const char *name);

/* What a job does to an image. */
typedef struct tp_change {
    tp_layout from, to;
    tp_transform transform;
    bool same_samples;
    double gain; /* what a copy multiplies stored values by, as from 16 bits to 8 */
    bool strip;
    int orientation;         /* as in TIFF; from 2, the image was turned upright to give `from` */
    bool linear;             /* integers pass through the sRGB curve, on the way in and out */
    bool makes_grey;         /* the chain's result is grey, whatever channels it is written to */
    bool mixes_calibrations; /* it combines frames whose scales and offsets differ */
    bool loses_offset;       /* as a sum or a deviation of frames does */
    bool rescales;           /* the output's bands are none of the input's, or not in their units */
} tp_change;

/* Makes a change that starts from a level start from the full image, which the metadata describes.
 */
void tp_change_from_full_size(tp_change *change, const tp_metadata *metadata);

/* How many pixels of the full image one that is read stands for, along a stored axis. */
static inline double tp_level_step(const tp_metadata *metadata, int axis)
{
    return metadata->level.step[axis] > 0 ? metadata->level.step[axis] : 1;
}

/* Corrects or drops what the change makes false, and lists in `lost` what a user might miss. */
void tp_metadata_adapt(tp_metadata *metadata, const tp_change *change, tp_text *lost);

/* The parts of tp_metadata_adapt. */
void tp_photo_adapt(tp_metadata *metadata, const tp_change *change, tp_text *lost);
void tp_geotiff_adapt(tp_metadata *metadata, const tp_change *change, tp_text *lost);
/* These two come before anything is stripped, as they keep the scale and offset. */
void tp_gdal_adapt(tp_metadata *metadata, const tp_change *change, tp_text *lost);
void tp_pcal_adapt(tp_metadata *metadata, const tp_change *change, tp_text *lost);

#endif
