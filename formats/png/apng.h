/* Animated PNG: what it adds to the reading and the writing of a still one. */
#ifndef TP_FORMATS_PNG_APNG_H
#define TP_FORMATS_PNG_APNG_H

#include "formats/common/container.h"
#include "formats/png/png.h"

/* ---- Reading ---- */

/* What becomes of a frame's rectangle before the next is drawn. */
typedef enum tp_apng_disposal {
    TP_APNG_KEEP,
    TP_APNG_CLEAR,
    TP_APNG_RESTORE
} tp_apng_disposal;

typedef struct tp_apng_frame {
    tp_rect rect;
    int delay[2]; /* seconds, as a positive fraction */
    tp_apng_disposal disposal;
    bool blends;        /* it is put over the canvas, and does not replace it */
    bool in_idat;       /* else in fdAT */
    uint32_t data_size; /* of its first chunk of data, */
    uint64_t data_at;   /* which starts here, after its head */
} tp_apng_frame;

/* What the control chunks say. */
typedef struct tp_apng_list {
    tp_apng_frame *frames; /* to be freed */
    size_t count;          /* of those before any damage */
    uint32_t declared, plays;
    bool has_control;   /* a sound acTL gave those two */
    const char *damage; /* why a further frame cannot be read, or NULL */
    bool has_end;       /* a sound IEND */
    bool has_trailer;   /* data follows that */
} tp_apng_list;

/* Whether an acTL comes before the pixels. It leaves the input unread. */
bool tp_apng_is_announced(tp_input *input);

/* Lists the frames of a seekable input. */
bool tp_apng_scan(const tp_input *input, tp_apng_list *list, tp_error *error);

/* If the container's PNG is animated, changes its format and opens it as that. */
bool tp_apng_open(tp_container *container, tp_error *error);
void tp_apng_close(void *priv);
bool tp_apng_open_decoder(tp_decoder *decoder, tp_error *error);
bool tp_apng_decode(tp_decoder *decoder, const tp_region *region, tp_error *error);

/* ---- Writing ---- */

typedef struct tp_apng_writer {
    tp_layout layout;
    tp_metadata metadata; /* of the first frame, which is the file's */
    uint32_t sequence;    /* the number of the next fcTL or fdAT */
    uint64_t actl_at;
    uint64_t fctl_at; /* of the latest frame, whose delay is known only when the next begins */
    uint32_t fctl_sequence;
} tp_apng_writer;

/* Writes the control chunks that come right before a frame's data. */
bool tp_apng_begin_frame(tp_encoder *encoder, const tp_metadata *metadata, tp_error *error);

/* Names as dropped what a later frame has, and the first had not. */
void tp_apng_list_dropped(tp_encoder *encoder, const tp_metadata *metadata);

/* Numbers, finishes and writes an fdAT. `size` is that of its data, the number included. */
bool tp_apng_write_data(tp_encoder *encoder, uint8_t *chunk, size_t size, tp_error *error);

bool tp_apng_end(tp_container_writer *container, tp_error *error);
void tp_apng_close_writer(void *priv);

#endif
