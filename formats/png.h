/* PNG, and what its files share:
 *
 *   png_read.c     the header and the uncommon layouts, through libpng
 *   png_rows.c     the fast path for 8 and 16 bits: inflate on one thread, unfilter on another
 *   png_stream.c   the chunks from the first IDAT on, for the fast path
 *   png_chunks.c   which ancillary chunks are carried
 *   png_write.c    filtering and deflating in bands
 */
#ifndef TP_FORMATS_PNG_H
#define TP_FORMATS_PNG_H

#include "formats/format.h"

extern const tp_format tp_png_format;

/* The most that is kept of a file's ancillary chunks, and so the largest one. */
#define TP_PNG_METADATA_LIMIT (128 * TP_MIB)

enum {
    TP_PNG_HEAD = 8, /* a chunk's length and type */
    TP_PNG_TAIL = 4  /* its CRC */
};

static inline uint32_t tp_get_be32(const uint8_t *at)
{
    return (uint32_t)at[0] << 24 | (uint32_t)at[1] << 16 | (uint32_t)at[2] << 8 | at[3];
}

static inline void tp_put_be32(uint8_t *at, uint32_t value)
{
    for (int i = 0; i < 4; i++)
        at[i] = (uint8_t)(value >> (24 - 8 * i));
}

bool tp_png_open_reader(tp_reader *reader, tp_error *error);
bool tp_png_read_rows(tp_reader *reader, uint8_t *pixels, int y, int rows, tp_error *error);
void tp_png_close_reader(tp_reader *reader);

bool tp_png_open_writer(tp_writer *writer, const tp_metadata *metadata, tp_error *error);
void *tp_png_create_encoder(const tp_writer *writer, tp_error *error);
bool tp_png_encode(const tp_writer *writer, void *state, const tp_band *band, tp_error *error);
bool tp_png_append(tp_writer *writer, void *state, const tp_band *band, tp_error *error);
void tp_png_destroy_encoder(void *state);
bool tp_png_finish(tp_writer *writer, const tp_metadata *trailer, tp_error *error);
void tp_png_close_writer(tp_writer *writer);

/* Keeps an ancillary chunk in the reader's metadata (its trailer if `late`), or says why not. */
bool tp_png_keep_chunk(tp_reader *reader, bool late, const char *type, const uint8_t *data,
                       size_t size, tp_error *error);

/* Explains a file that ran out, or could not be read, with `rows` rows complete. Is false. */
bool tp_png_fail_short(const tp_reader *reader, int rows, tp_error *error);

/* The zlib stream in a file's IDAT chunks. */
typedef struct tp_png_stream tp_png_stream;

/* The input stands after the head of the first IDAT, which holds `length` bytes. */
tp_png_stream *tp_png_stream_open(tp_reader *reader, uint32_t length, tp_error *error);
void tp_png_stream_close(tp_png_stream *stream);

/* Inflates rows, each led by its filter byte. With the last, checks the file to its end. */
bool tp_png_stream_read(tp_png_stream *stream, uint8_t *filtered, int y, int rows, tp_error *error);

typedef struct tp_png_rows tp_png_rows;

/* As tp_png_stream_open. */
tp_png_rows *tp_png_rows_open(tp_reader *reader, uint32_t length, tp_error *error);
bool tp_png_rows_read(tp_png_rows *state, uint8_t *pixels, int y, int rows, tp_error *error);
void tp_png_rows_close(tp_png_rows *state);

#endif
