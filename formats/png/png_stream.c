#include "formats/deflate/deflate.h"
#include "formats/deflate/inflate.h"
#include "formats/png/png.h"

#include <stdlib.h>
#include <string.h>

enum {
    SEGMENT_BYTES = 256 * 1024, /* about twenty of zlib's blocks */
    MOST_HELPERS = 8            /* more would wait for the threads that follow them */
};

struct tp_png_stream {
    tp_decoder *decoder;
    tp_inflater *inflater;
    char type[5];  /* of the chunk that the input stands in */
    uint32_t left; /* of its bytes */
    uint32_t crc;  /* of its bytes so far */
    bool cut;      /* the input has run out */
    bool damaged;  /* an IDAT chunk is bad; it is reported when the inflater gets there */
    tp_error damage;
};

static void enter_chunk(tp_png_stream *stream, const uint8_t *type, uint32_t length)
{
    memcpy(stream->type, type, 4);
    stream->left = length;
    stream->crc = tp_crc32(0, type, 4);
}

static bool in_chunk(const tp_png_stream *stream, const char *type)
{
    return strcmp(stream->type, type) == 0;
}

static size_t take(tp_png_stream *stream, uint8_t *data, size_t size)
{
    size_t got = tp_input_read(stream->decoder->input, data, size);
    stream->cut |= got < size;
    return got;
}

static size_t take_data(tp_png_stream *stream, uint8_t *data, size_t room)
{
    size_t got = take(stream, data, TP_MIN(room, stream->left));
    stream->crc = tp_crc32(stream->crc, data, got);
    stream->left -= (uint32_t)got;
    return got;
}

/* Checks the CRC of the chunk just read and, unless that was IEND, enters the next. */
static bool leave_chunk(tp_png_stream *stream, tp_error *error)
{
    uint8_t tail[TP_PNG_TAIL], head[TP_PNG_HEAD];
    if (take(stream, tail, sizeof tail) < sizeof tail)
        return true;
    if (tp_get_be32(tail) != stream->crc)
        return tp_fail(error, "damaged PNG: chunk %s fails its CRC checksum", stream->type);
    if (in_chunk(stream, "IEND") || take(stream, head, sizeof head) < sizeof head)
        return true;
    if (tp_get_be32(head) > INT32_MAX || !tp_is_chunk_type((const char *)head + 4))
        return tp_fail(error, "damaged PNG: no valid chunk follows %s", stream->type);
    enter_chunk(stream, head + 4, tp_get_be32(head));
    return true;
}

/* Reads across IDAT chunks. Returns 0 if a chunk that ends within this read is damaged. */
static size_t read_image_data(void *source, uint8_t *data, size_t room)
{
    tp_png_stream *stream = source;
    size_t size = 0;
    while (size < room && in_chunk(stream, "IDAT") && !stream->cut && !stream->damaged) {
        size += take_data(stream, data + size, room - size);
        stream->damaged = stream->left == 0 && !leave_chunk(stream, &stream->damage);
    }
    return stream->damaged ? 0 : size;
}

static bool check_chunks(const tp_png_stream *stream, tp_error *error)
{
    return !stream->damaged || tp_fail(error, "%s", stream->damage.message);
}

/* A single helper would only move the work to another thread. */
static int count_helpers(const tp_decoder *decoder)
{
    uint64_t memory = TP_MIN(64 * (uint64_t)decoder->strip_bytes, decoder->whole_limit / 16);
    int helpers = TP_MIN(decoder->threads / 2, tp_inflate_helpers_in(memory, SEGMENT_BYTES));
    uint64_t busy = TP_MIN(decoder->input->size / SEGMENT_BYTES / 2, MOST_HELPERS);
    helpers = TP_MIN(helpers, (int)busy);
    return helpers >= 2 ? helpers : 0;
}

tp_png_stream *tp_png_stream_open(tp_decoder *decoder, uint32_t length, tp_error *error)
{
    tp_png_stream *stream = tp_alloc(1, sizeof *stream, error);
    if (!stream)
        return NULL;
    stream->decoder = decoder;
    enter_chunk(stream, (const uint8_t *)"IDAT", length);
    tp_inflate_options options = {read_image_data, stream, SEGMENT_BYTES, 0, decoder->pool};
    if (S_ISREG(decoder->input->status.st_mode)) { /* reading ahead in a pipe would delay rows */
        options.segment_bytes = TP_CLAMP(decoder->input->size, 4 * TP_KIB, SEGMENT_BYTES);
        options.helpers = count_helpers(decoder);
    }
    stream->inflater = tp_inflater_create(&options, error);
    if (stream->inflater)
        return stream;
    free(stream);
    return NULL;
}

void tp_png_stream_close(tp_png_stream *stream)
{
    if (stream)
        tp_inflater_destroy(stream->inflater);
    free(stream);
}

/* Makes fewer bytes if the data ends first. */
static bool inflate_into(tp_png_stream *stream, uint8_t *out, size_t size, size_t *made,
                         tp_error *error)
{
    return tp_inflate(stream->inflater, out, size, made, error) &&
           (*made == size || tp_inflater_ended(stream->inflater) || check_chunks(stream, error));
}

static bool read_late_chunk(tp_png_stream *stream, tp_error *error)
{
    char type[sizeof stream->type];
    memcpy(type, stream->type, sizeof type);
    size_t size = stream->left;
    if (size > TP_METADATA_LIMIT)
        return tp_fail(error, "chunk %s is over the limit of %zu MiB", type,
                       TP_METADATA_LIMIT / TP_MIB);
    uint8_t *data = tp_alloc(size, 1, error);
    if (!data)
        return false;
    take_data(stream, data, size);
    bool ok = leave_chunk(stream, error) &&
              (stream->cut || strcmp(type, "IEND") == 0 ||
               tp_png_keep_chunk(stream->decoder, true, type, data, size, error));
    free(data);
    return ok;
}

static bool read_to_end(tp_png_stream *stream, tp_error *error)
{
    tp_decoder *decoder = stream->decoder;
    bool surplus = false;
    uint8_t rest[4 * TP_KIB];
    for (size_t made = sizeof rest; made == sizeof rest; surplus |= made > 0) {
        if (!inflate_into(stream, rest, sizeof rest, &made, error))
            return false;
    }
    if (!tp_inflater_ended(stream->inflater))
        return tp_decoder_fail_short(decoder, decoder->layout.height, error);
    if (surplus)
        tp_warn(decoder->observer, "%s: image data beyond the last row is ignored", decoder->name);

    for (size_t got = 1; got > 0;)
        got = read_image_data(stream, rest, sizeof rest);
    if (!check_chunks(stream, error))
        return false;
    for (bool last = false; !last && !stream->cut;) {
        last = in_chunk(stream, "IEND");
        if (!read_late_chunk(stream, error))
            return false;
    }
    return !stream->cut || tp_decoder_fail_short(decoder, decoder->layout.height, error);
}

bool tp_png_stream_read(tp_png_stream *stream, uint8_t *filtered, int y, int rows, tp_error *error)
{
    const tp_layout *layout = &stream->decoder->layout;
    size_t line = tp_row_bytes(layout) + 1, made;
    if (!inflate_into(stream, filtered, line * (size_t)rows, &made, error))
        return false;
    if (made < line * (size_t)rows)
        return tp_decoder_fail_short(stream->decoder, y + (int)(made / line), error);
    return y + rows < layout->height || read_to_end(stream, error);
}
