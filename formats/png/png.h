/* PNG. Its parts are:
 *
 *   png_read.c     opening and decoding a still image
 *   png_header.c   the chunks before the pixels
 *   png_stream.c   the chunks from the first IDAT on
 *   png_rows.c     the fast path for 8 and 16 bits: inflate on one thread, unfilter on another
 *   png_unpack.c   the uncommon layouts and an animation's frames, through libpng
 *   png_filter.c   the row filters; png_wave.c undoes them for several rows at once
 *   png_chunks.c   which ancillary chunks are carried
 *   png_items.c    chunks to and from the items that other formats know
 *   png_raw.c      the same for ImageMagick's "raw profiles"
 *   png_write.c    filtering and deflating, a strip on each thread
 *   apng_scan.c    an animation's list of frames; apng_read.c composes them
 *   apng_write.c   an animation's control chunks
 */
#ifndef TP_FORMATS_PNG_PNG_H
#define TP_FORMATS_PNG_PNG_H

#include "formats/common/format.h"

/* Opening a PNG that turns out to be animated changes the container's format to APNG. */
extern const tp_format tp_png_format, tp_apng_format;

#define TP_PNG_SIGNATURE "\x89PNG\r\n\x1a\n"

enum {
    TP_PNG_HEAD = 8, /* a chunk's length and type */
    TP_PNG_TAIL = 4, /* its CRC */
    TP_PNG_SIGNATURE_BYTES = 8,
    TP_PNG_IHDR_BYTES = 13,
    TP_APNG_SEQUENCE_BYTES = 4, /* the number that starts an fcTL or an fdAT */
    TP_APNG_ACTL_BYTES = 8,
    TP_APNG_FCTL_BYTES = 26
};

enum { /* bits of a colour type */
    TP_PNG_PALETTE = 1,
    TP_PNG_COLOUR = 2,
    TP_PNG_ALPHA = 4
};

static inline bool tp_is_chunk_type(const char *type)
{
    bool letters = true;
    for (int i = 0; i < 4; i++)
        letters &= (type[i] | 0x20) >= 'a' && (type[i] | 0x20) <= 'z';
    return letters;
}

static inline bool tp_is_critical_chunk(const char *type)
{
    return !(type[0] & 0x20);
}

typedef struct tp_png_chunk {
    char type[5];
    uint32_t size;
    uint8_t *data; /* to be freed; followed by a zero byte */
    bool intact;   /* its CRC is right */
} tp_png_chunk;

/* Fills in the type and the size. False if no chunk starts with these bytes. */
bool tp_png_parse_head(const uint8_t head[TP_PNG_HEAD], tp_png_chunk *chunk);

/* Reads the rest of a chunk whose head has been read, or sets *cut. */
bool tp_png_read_body(tp_input *input, tp_png_chunk *chunk, bool *cut, tp_error *error);

/* Fills in the head and the tail around a chunk's data, and returns its whole size. */
size_t tp_png_finish_chunk(uint8_t *chunk, const char *type, size_t size);

/* What the chunks before the pixels say about them. */
typedef struct tp_png_header {
    tp_layout layout; /* once it is expanded */
    int bits, colour_type;
    bool interlaced;
    bool keyed;              /* by tRNS */
    uint8_t key[6];          /* the colour that is transparent, if there is no palette */
    int entries;             /* of the palette */
    uint8_t palette[256][4]; /* RGBA; opaque black beyond the entries */
    uint32_t idat_size;      /* of the first */
} tp_png_header;

/* Reads from the signature to the head of the first IDAT, and fills the decoder's metadata. */
bool tp_png_read_header(tp_decoder *decoder, tp_png_header *header, tp_error *error);

/* Fits sBIT to the decoder's layout, which has an alpha channel that the file may lack. */
bool tp_png_fit_significant_bits(tp_decoder *decoder, const tp_png_header *header, tp_error *error);

bool tp_png_open_container(struct tp_container *container, tp_error *error);
bool tp_png_open_decoder(tp_decoder *decoder, tp_error *error);
bool tp_png_decode(tp_decoder *decoder, const tp_region *region, tp_error *error);
void tp_png_close_decoder(tp_decoder *decoder);

/* Keeps an ancillary chunk, or warns why not. A `late` one follows the pixels; in a seekable input
 * it is ignored here, as tp_png_keep_late_chunks has kept it. */
bool tp_png_keep_chunk(tp_decoder *decoder, bool late, const tp_png_chunk *chunk, tp_error *error);
void tp_png_warn_dropped(const tp_decoder *decoder, const char *type, const char *reason);

/* In a seekable input, reads ahead from the first IDAT, of `length` bytes, so that all metadata is
 * known before the pixels. A pipe's late chunks become the decoder's trailer instead. */
bool tp_png_keep_late_chunks(tp_decoder *decoder, uint32_t length, tp_error *error);

/* Decodes a chunk into `item`, whose data then lies in `storage`. False if it is malformed. */
bool tp_png_read_item(const char *type, const uint8_t *data, size_t size, tp_item *item,
                      tp_text *storage);

/* Appends an item as a chunk's type and data. */
void tp_png_make_chunk(const tp_item *item, tp_text *chunk);

/* If `item` is a text that holds a raw profile, makes it the item that this stands for, with its
 * data in `storage`. False if it is malformed. */
bool tp_png_read_raw_profile(tp_item *item, tp_text *storage);

/* Adds Photoshop's resources to those that the metadata has, which take precedence. */
bool tp_png_merge_resources(tp_metadata *metadata, const tp_item *item, tp_error *error);

/* Appends, as a chunk's type and data, the item's IPTC or else all its resources. Appends nothing
 * if it has no IPTC, or else nothing more than that. */
void tp_png_make_resource_chunk(const tp_item *item, bool iptc, tp_text *chunk);

/* The zlib stream in a run of IDAT or fdAT chunks. */
typedef struct tp_png_stream tp_png_stream;

/* The input stands after the head of the first such chunk, which holds `length` bytes. */
tp_png_stream *tp_png_stream_open(tp_decoder *decoder, const char *type, uint32_t length,
                                  tp_error *error);
void tp_png_stream_close(tp_png_stream *stream);

/* Gives the compressed bytes, and fewer only at their end. It fails if a chunk is damaged. */
bool tp_png_stream_take(tp_png_stream *stream, uint8_t *data, size_t room, size_t *size,
                        tp_error *error);

/* After a still's last row: reads the file to its end, and warns of the damage there. `verified`
 * says that the zlib stream came to its checksum. */
bool tp_png_stream_finish(tp_png_stream *stream, bool verified, tp_error *error);

/* Instead of the last two: starts to inflate, and then gives rows, each led by its filter byte.
 * With the last it finishes. */
bool tp_png_stream_start_inflating(tp_png_stream *stream, tp_error *error);
bool tp_png_stream_read(tp_png_stream *stream, uint8_t *filtered, int y, int rows, tp_error *error);

/* Decodes an image of any layout from such a stream, into the header's layout. */
typedef struct tp_png_unpacker tp_png_unpacker;

/* The header and the stream must last. An interlaced image is read in one call. */
tp_png_unpacker *tp_png_unpacker_open(tp_decoder *decoder, const tp_png_header *header,
                                      tp_png_stream *stream, tp_error *error);
bool tp_png_unpacker_read(tp_png_unpacker *state, uint8_t *pixels, int rows, tp_error *error);
bool tp_png_unpacker_verified(const tp_png_unpacker *state); /* by the zlib stream's checksum */
void tp_png_unpacker_close(tp_png_unpacker *state);

typedef struct tp_png_rows tp_png_rows;

/* The fast path. The input stands after the head of the first IDAT, which holds `length` bytes. */
tp_png_rows *tp_png_rows_open(tp_decoder *decoder, uint32_t length, tp_error *error);
bool tp_png_rows_read(tp_png_rows *state, uint8_t *pixels, int y, int rows, tp_error *error);
void tp_png_rows_close(tp_png_rows *state);

#endif
