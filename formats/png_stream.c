#include "formats/deflate.h"
#include "formats/png.h"

#include <stdlib.h>
#include <string.h>

struct tp_png_stream {
    tp_reader *reader;
    tp_inflater *inflater;
    tp_flow flow;
    char type[5];  /* of the chunk that the input stands in */
    uint32_t left; /* of its bytes */
    uint32_t crc;  /* of its bytes so far */
    bool cut;      /* the input has run out */
    /* Small chunks are joined, since the inflater is slow near the end of its input. */
    uint8_t packed[256 * TP_KIB];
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

tp_png_stream *tp_png_stream_open(tp_reader *reader, uint32_t length, tp_error *error)
{
    tp_png_stream *stream = tp_alloc(1, sizeof *stream, error);
    if (!stream)
        return NULL;
    stream->reader = reader;
    enter_chunk(stream, (const uint8_t *)"IDAT", length);
    stream->inflater = tp_inflater_create(error);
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

static size_t take(tp_png_stream *stream, uint8_t *data, size_t size)
{
    size_t got = tp_input_read(stream->reader->input, data, size);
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

/* Leaves the flow's input empty if there is no more image data. */
static bool refill(tp_png_stream *stream, tp_error *error)
{
    size_t size = 0;
    while (size < sizeof stream->packed && in_chunk(stream, "IDAT") && !stream->cut) {
        size += take_data(stream, stream->packed + size, sizeof stream->packed - size);
        if (stream->left == 0 && !leave_chunk(stream, error))
            return false;
    }
    stream->flow.in = stream->packed;
    stream->flow.in_size = size;
    return true;
}

/* Leaves room in the flow's output if the data ends first. */
static bool inflate_into(tp_png_stream *stream, uint8_t *out, size_t size, tp_error *error)
{
    tp_flow *flow = &stream->flow;
    flow->out = out;
    flow->out_size = size;
    for (bool more = true; more && flow->out_size > 0 && !flow->ended;) {
        if (flow->in_size == 0 && !refill(stream, error))
            return false;
        more = flow->in_size > 0; /* with none, the inflater may still hold some output */
        if (!tp_inflate(stream->inflater, flow, error))
            return false;
    }
    return true;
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
               tp_png_keep_chunk(stream->reader, true, type, data, size, error));
    free(data);
    return ok;
}

static bool read_to_end(tp_png_stream *stream, tp_error *error)
{
    tp_reader *reader = stream->reader;
    bool surplus = false;
    do {
        uint8_t rest[4 * TP_KIB];
        if (!inflate_into(stream, rest, sizeof rest, error))
            return false;
        surplus |= stream->flow.out_size < sizeof rest;
    } while (stream->flow.out_size == 0);
    if (!stream->flow.ended)
        return tp_reader_fail_short(reader, reader->layout.height, error);
    if (surplus)
        tp_warn(reader->observer, "%s: image data beyond the last row is ignored", reader->name);

    while (in_chunk(stream, "IDAT") && !stream->cut) {
        if (!refill(stream, error))
            return false;
    }
    for (bool last = false; !last && !stream->cut;) {
        last = in_chunk(stream, "IEND");
        if (!read_late_chunk(stream, error))
            return false;
    }
    return !stream->cut || tp_reader_fail_short(reader, reader->layout.height, error);
}

bool tp_png_stream_read(tp_png_stream *stream, uint8_t *filtered, int y, int rows, tp_error *error)
{
    const tp_layout *layout = &stream->reader->layout;
    size_t line = tp_row_bytes(layout) + 1;
    if (!inflate_into(stream, filtered, line * (size_t)rows, error))
        return false;
    int missing = (int)TP_DIV_UP(stream->flow.out_size, line);
    if (missing)
        return tp_reader_fail_short(stream->reader, y + rows - missing, error);
    return y + rows < layout->height || read_to_end(stream, error);
}
