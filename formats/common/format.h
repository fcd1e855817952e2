/* The one interface to every file format. A format is a tp_format and a row in formats/registry.c.
 *
 * Errors give the cause; the caller adds the file's name. */
#ifndef TP_FORMATS_COMMON_FORMAT_H
#define TP_FORMATS_COMMON_FORMAT_H

#include "base/input.h"
#include "base/layout.h"
#include "base/observer.h"
#include "base/output.h"
#include "base/packing.h"
#include "base/yuv.h"
#include "formats/common/levels.h"
#include "formats/metadata/metadata.h"

typedef struct tp_format tp_format;

/* A rectangle of an image, in memory. */
typedef struct tp_region {
    tp_rect rect;    /* in the image */
    uint8_t *pixels; /* of the rectangle's top left corner */
    size_t stride;   /* bytes from row to row; with no padding if the block has the image's width */

    const uint8_t *above; /* for an encoder: the row before `pixels`, or NULL at the image's top */
    int thread;           /* for a decoder: which of its `threads` is calling, from 0 */
    tp_rect wanted;       /* for a decoder: all that it will be asked for of this frame, or zero */
} tp_region;

/* A format divides an image into blocks, and handles one block a call. It says in which order. */
typedef enum tp_order {
    TP_ORDER_ROWS, /* every block, from left to right and then downwards, one at a time */
    TP_ORDER_ANY,  /* only the blocks that are wanted, in any order, on several threads at once */
    TP_ORDER_WHOLE /* there is one block, which is the image */
} tp_order;

/* In `kept_depths`, where no depth has this bit: samples stay as they are stored, though the file
 * scales them, because the output will state the same scaling. */
#define TP_KEEPS_UNSCALED (1U << TP_DEPTH_SAME)

/* Decodes one frame. tp_container_next opens it, and a zeroed one is closed. */
typedef struct tp_decoder {
    /* Set by the caller. */
    const char *name; /* for warnings */
    tp_observer *observer;
    tp_thread_pool *pool; /* for the format's threads; may be NULL if `threads` is 1 */
    int threads;          /* opening lowers it to how many may call at once */
    size_t strip_bytes;   /* a good size for a block, where the file leaves the choice */
    uint64_t whole_limit; /* the most that `held_bytes` may be */
    uint64_t cache_limit; /* for what its container keeps decoded for other frames */
    bool raw;             /* samples of an odd depth keep their counts, and are not scaled up */
    int level;            /* of a pyramid, and 0 for the full size */

    bool reads_set; /* if its file is one of an OME set, the caller will join the others to it */
    bool is_member; /* of an OME set, so its own description is not read */

    /* For a job that only moves samples. Otherwise a decoder converts them to a basic depth, and to
     * the plain form. */
    unsigned kept_depths;     /* the extended depths that it gives as they are, as bits */
    bool keeps_form;          /* it leaves them in their tp_stored_form */
    bool keeps_premultiplied; /* that form at least */
    bool keeps_inks;          /* and CMYK and Lab stay what they are */

    bool takes_halves;  /* the job also computes on f16, which saves half of the bytes */
    bool shows_display; /* the image is OpenEXR's display window, and not its data window */

    /* Set by opening. */
    const tp_format *format;
    struct tp_container *container;
    int64_t index;   /* of the frame in the container, from 0 */
    tp_input *input; /* the container's */
    tp_layout layout;
    tp_yuv yuv;
    tp_metadata metadata;
    tp_order order;
    int block_width, block_rows; /* a format that leaves them 0 gets strips of `strip_bytes` */
    int row_step;        /* in TP_ORDER_ANY, a block may start and end at any multiple of this */
    uint64_t held_bytes; /* allocated from the first tp_decode on, beyond the region */
    bool records_spans;  /* the format times its work itself, as a call may wait on threads */
    bool only_copies;    /* and on several threads, so that little is gained by running ahead */
    int orientation;     /* as in TIFF; from 2, tp_decode turns the image upright */
    void *state;         /* the format's */
    struct tp_decoder_internal *internal; /* set while the decoder is open */

    /* Set by opening, if the format can decode at a lower resolution. It prepares for that, and
     * returns the factor, which is from 2 to `most`. */
    int (*reduce)(struct tp_decoder *decoder, int most);
    /* Set by opening, if the format can open this frame at any of these levels, whichever one its
     * container was opened for. The sides are the stored ones. */
    tp_levels levels;
    tp_reduction reduction; /* set by tp_decoder_reduce and tp_decoder_use_level */

    const char *member; /* the name of the file that it reads, if that is another of a set */
    atomic_int *users;  /* of that file; closing takes one off */

    /* Metadata that follows the pixels in a pipe. After the last row, tp_decoder_trailer has it. */
    tp_metadata trailer;
} tp_decoder;

typedef enum tp_setting_kind {
    TP_SETTING_NUMBER, /* a whole one */
    TP_SETTING_FLAG,
    TP_SETTING_CHOICE,
    TP_SETTING_SIDES, /* N or WxH */
    TP_SETTING_SHAPE  /* up to TP_MOST_SETTING_SIDES numbers, as in 32x256x256 */
} tp_setting_kind;

/* A setting that a format declares; see settings.h. */
typedef struct tp_setting {
    const char *key;
    tp_setting_kind kind;
    int low, high, step; /* of a number or a side; a step of 0 is 1 */
    const char *choices; /* "a|b|c" */
} tp_setting;

enum {
    TP_MOST_SETTINGS = 63,
    TP_MOST_SETTING_SIDES = 5
};

/* What the user has asked for. Zero is nothing. */
typedef struct tp_settings {
    const char *codec;
    const char *const *pairs; /* as in tp_options */
    uint64_t skipped;         /* bit i is set if pair i is meant for another format */
} tp_settings;

/* Encodes one frame. tp_container_begin_frame opens it, and a zeroed one is closed. */
typedef struct tp_encoder {
    /* Set by the caller. */
    const tp_format *format;
    tp_layout layout;
    tp_yuv yuv;
    tp_depth input_depth;     /* of the image that it is made from; 0 for YUV */
    int compression, quality; /* as in tp_options */
    tp_settings settings;
    int block_rows;       /* a suggestion, which opening may change */
    uint64_t whole_limit; /* bytes, for a format that is encoded whole */

    /* Set by the caller, for a format that divides its own work. */
    tp_thread_pool *pool;
    int threads; /* opening lowers it, if fewer should encode blocks at once */

    /* Set by opening. */
    struct tp_container_writer *container;
    tp_output *output; /* the container's */
    tp_order order;    /* in which blocks are appended: by rows, or whole */
    int block_width;
    tp_text dropped;     /* names of what the file could not hold */
    uint64_t held_bytes; /* for an image that is encoded whole; in use from the first block on */
    uint64_t sure_bytes; /* that it will write at the least, where it knows of many */
    void *state;         /* the format's */
} tp_encoder;

/* Block number `index` of an image, counted from left to right and then downwards. */
static inline tp_rect tp_block_rect(tp_rect image, int block_width, int block_rows, int64_t index)
{
    int across = TP_DIV_UP(image.width, block_width);
    int x = (int)(index % across) * block_width, y = (int)(index / across) * block_rows;
    return (tp_rect){image.x + x, image.y + y, TP_MIN(block_width, image.width - x),
                     TP_MIN(block_rows, image.height - y)};
}

static inline int64_t tp_block_count(tp_rect image, int block_width, int block_rows)
{
    return (int64_t)TP_DIV_UP(image.width, block_width) * TP_DIV_UP(image.height, block_rows);
}

/* What a format can hold: a bit for each tp_item_kind, and these. */
enum {
    TP_HOLDS_RESOLUTION = 1 << TP_ITEM_KINDS,
    TP_HOLDS_NODATA = 2 << TP_ITEM_KINDS,
    TP_HOLDS_BANDS = 4 << TP_ITEM_KINDS,
    TP_HOLDS_CICP = 8 << TP_ITEM_KINDS,
    TP_HOLDS_MASK = 16 << TP_ITEM_KINDS,
    TP_HOLDS_FORM = 32 << TP_ITEM_KINDS,
    TP_HOLDS_VOLUME = 4096 << TP_ITEM_KINDS, /* axes, sizes and channels, as a tp_volume */
    TP_HOLDS_ASPECT = 1024 << TP_ITEM_KINDS, /* of its pixels, but no resolution */
    TP_HOLDS_LIGHT = 2048 << TP_ITEM_KINDS,  /* linear and premultiplied, in windows, as OpenEXR */
    TP_HOLDS_COMMON = 1 << TP_ITEM_PROFILE | 1 << TP_ITEM_EXIF | 1 << TP_ITEM_XMP |
                      1 << TP_ITEM_TEXT | TP_HOLDS_RESOLUTION
};

#define TP_ANY_CHANNELS (1 << 1 | 1 << 2 | 1 << 3 | 1 << 4)

/* When a format writes the levels of a pyramid; see pyramids.h. */
typedef enum tp_level_use {
    TP_LEVELS_NEVER,
    TP_LEVELS_ON_REQUEST,
    TP_LEVELS_BY_DEFAULT
} tp_level_use;

struct tp_format {
    const char *name;
    const char *extensions[5];
    const tp_format *variant_of;      /* whose files it writes in a special order; it reads none */
    unsigned depths, channels, holds; /* that it can write, as bits */
    bool holds_frames;                /* it can write more than one */
    tp_level_use writes_levels;
    bool is_video;
    bool is_folder;   /* it is written as a store, by itself and not through a tp_output */
    bool is_physical; /* its values are in a unit of their own, so they are read as raw ones */
    bool passes_over_videos;            /* a folder that is converted to it is one of photos */
    bool (*holds_cicp)(tp_cicp cicp);   /* if a still can state some spaces by their numbers */
    bool (*can_write)(tp_error *error); /* if that depends on what is installed */
    const struct tp_container_format *container;
    const char *signatures[2]; /* that its files start with; or else it has `recognise` */
    bool (*recognise)(const uint8_t *start, size_t size);

    const char *codecs;         /* "a|b|c", or NULL */
    const tp_setting *settings; /* ended by one without a key, or NULL */
    /* In place of those two, for a format that cannot list them beforehand. */
    bool (*check_settings)(const tp_format *format, const tp_settings *settings, tp_error *error);
    /* Reduces a copy of the format to the depths, channels and `holds` that a codec leaves it. */
    void (*narrow)(const char *codec, tp_format *format);

    /* Opening reads only the header. Decoding the last row also checks the rest of the file.
     * Closing is safe after any failure; without `close_decoder`, the state is simply freed. */
    bool (*open_decoder)(tp_decoder *decoder, tp_error *error);
    bool (*decode)(tp_decoder *decoder, const tp_region *region, tp_error *error);
    void (*close_decoder)(tp_decoder *decoder);

    /* Each thread has a scratch: its working memory. It encodes a block into that while others do
     * theirs, and appends it once the blocks before it are in the file. A format that does all its
     * work in `append` has no scratch and no `encode`. */
    bool (*open_encoder)(tp_encoder *encoder, const tp_metadata *metadata, tp_error *error);
    void *(*create_scratch)(const tp_encoder *encoder, tp_error *error);
    bool (*encode)(const tp_encoder *encoder, void *scratch, const tp_region *region,
                   tp_error *error);
    bool (*append)(tp_encoder *encoder, void *scratch, const tp_region *region, tp_error *error);
    void (*destroy_scratch)(void *scratch);
    bool (*finish)(tp_encoder *encoder, const tp_metadata *trailer, tp_error *error);
    void (*close_encoder)(tp_encoder *encoder); /* if NULL, the state is simply freed */

    /* Of a format that a device can pack. The first is given an encoder that is not open yet, and
     * is false if the host must encode this image. The second takes the place of `encode` for a
     * block that the device has packed; its region has no pixels, and the bytes last until `append`
     * returns. */
    bool (*describe_packing)(const tp_encoder *encoder, const tp_metadata *metadata,
                             tp_packing *packing);
    bool (*adopt)(const tp_encoder *encoder, void *scratch, const tp_region *region,
                  const tp_packed *packed, tp_error *error);
};

/* Before any decoding: divides both sides by up to `most`, if the format can. The layout and the
 * blocks change, and the metadata still describes the full image. */
void tp_decoder_reduce(tp_decoder *decoder, int most);

/* Likewise: moves on to the smallest level whose upright sides are no less than `least`, but for
 * their rounding, and whose samples are alike. It does nothing if there is none. */
void tp_decoder_use_level(tp_decoder *decoder, const int least[2]);

/* Before any decoding: it gives only the metadata's picked samples, and then any mask. So many of
 * them are the layout's channels. */
void tp_decoder_pick(tp_decoder *decoder, int channels);

/* Decodes one block, as `order` allows. */
bool tp_decode(tp_decoder *decoder, const tp_region *region, tp_error *error);
tp_metadata *tp_decoder_trailer(tp_decoder *decoder);
bool tp_decode_whole(tp_decoder *decoder, uint8_t *pixels, tp_error *error);
void tp_decoder_close(tp_decoder *decoder);

/* While opening: adds `bytes` to `held_bytes`, or fails if the sum is over `whole_limit`. `why`
 * completes the message "it is ...", as "interlaced" does. */
bool tp_decoder_may_hold(tp_decoder *decoder, uint64_t bytes, const char *why, tp_error *error);

/* Reports a file that ended or could not be read after `rows` rows. Returns false. */
bool tp_decoder_fail_short(const tp_decoder *decoder, int rows, tp_error *error);

void tp_encoder_close(tp_encoder *encoder);

#endif
