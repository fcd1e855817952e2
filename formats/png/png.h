/* PNG. Its parts are:
 *
 *   png_read.c     the header and the uncommon layouts, through libpng
 *   png_rows.c     the fast path for 8 and 16 bits: inflate on one thread, unfilter on another
 *   png_stream.c   the chunks from the first IDAT on, for the fast path
 *   png_filter.c   the row filters; png_wave.c undoes them for several rows at once
 *   png_chunks.c   which ancillary chunks are carried
 *   png_items.c    chunks to and from the items that other formats know
 *   png_write.c    filtering and deflating, a strip on each thread
 */
#ifndef TP_FORMATS_PNG_PNG_H
#define TP_FORMATS_PNG_PNG_H

#include "formats/common/format.h"

extern const tp_format tp_png_format;

enum {
    TP_PNG_HEAD = 8, /* a chunk's length and type */
    TP_PNG_TAIL = 4  /* its CRC */
};

static inline bool tp_is_chunk_type(const char *type)
{
    bool letters = true;
    for (int i = 0; i < 4; i++)
        letters &= (type[i] | 0x20) >= 'a' && (type[i] | 0x20) <= 'z';
    return letters;
}

bool tp_png_open_decoder(tp_decoder *decoder, tp_error *error);
bool tp_png_decode(tp_decoder *decoder, const tp_region *region, tp_error *error);
void tp_png_close_decoder(tp_decoder *decoder);

/* Keeps an ancillary chunk, or warns why not. A `late` one follows the pixels; in a regular file
 * it is ignored here, as tp_png_keep_late_chunks has kept it. */
bool tp_png_keep_chunk(tp_decoder *decoder, bool late, const char *type, const uint8_t *data,
                       size_t size, tp_error *error);

/* In a regular file, reads ahead from the first IDAT, of `length` bytes, so that all metadata is
 * known before the pixels. A pipe's late chunks become the decoder's trailer instead. */
bool tp_png_keep_late_chunks(tp_decoder *decoder, uint32_t length, tp_error *error);

/* Decodes a chunk into `item`, whose data then lies in `storage`. False if it is malformed. */
bool tp_png_read_item(const char *type, const uint8_t *data, size_t size, tp_item *item,
                      tp_text *storage);

/* Appends an item as a chunk's type and data. */
void tp_png_make_chunk(const tp_item *item, tp_text *chunk);

/* The zlib stream in a file's IDAT chunks. */
typedef struct tp_png_stream tp_png_stream;

/* The input stands after the head of the first IDAT, which holds `length` bytes. */
tp_png_stream *tp_png_stream_open(tp_decoder *decoder, uint32_t length, tp_error *error);
void tp_png_stream_close(tp_png_stream *stream);

/* Inflates rows, each led by its filter byte. With the last, checks the file to its end. */
bool tp_png_stream_read(tp_png_stream *stream, uint8_t *filtered, int y, int rows, tp_error *error);

typedef struct tp_png_rows tp_png_rows;

/* Decodes rows from such a stream. The arguments are those of tp_png_stream_open. */
tp_png_rows *tp_png_rows_open(tp_decoder *decoder, uint32_t length, tp_error *error);
bool tp_png_rows_read(tp_png_rows *state, uint8_t *pixels, int y, int rows, tp_error *error);
void tp_png_rows_close(tp_png_rows *state);

#endif
