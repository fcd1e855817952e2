#include "formats/common/container.h"
#include "formats/common/series.h"
#include "formats/deflate/deflate.h"
#include "formats/deflate/inflate.h"
#include "formats/png/png.h"

#include <stdlib.h>
#include <string.h>

enum {
    SEGMENT_BYTES = 256 * 1024,      /* about twenty of zlib's blocks */
    LEAST_SEGMENT_BYTES = 32 * 1024, /* for helpers, which need a block that starts in it */
    MOST_HELPERS = 8                 /* more would wait for the threads that follow them */
};

struct tp_png_stream {
    tp_decoder *decoder;
    tp_inflater *inflater;
    char type[5];  /* of the chunks that hold the data */
    bool in_data;  /* the input stands in one of them; afterwards, before the next chunk's head */
    uint32_t left; /* of that chunk's bytes */
    uint32_t crc;  /* of its bytes so far */
    bool cut;      /* the input has run out */
    bool damaged;  /* one of them fails its CRC; it is reported when the inflater gets there */
    bool surplus;  /* the data goes on after the last row */
};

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

static void enter_chunk(tp_png_stream *stream, uint32_t length)
{
    uint8_t sequence[TP_APNG_SEQUENCE_BYTES];
    stream->in_data = true;
    stream->left = length;
    stream->crc = tp_crc32(0, (const uint8_t *)stream->type, 4);
    if (strcmp(stream->type, "fdAT") == 0)
        take_data(stream, sequence, sizeof sequence);
}

/* Leaves the head unread. False if no chunk follows. */
static bool look_at_chunk(tp_input *input, tp_png_chunk *chunk)
{
    uint8_t head[TP_PNG_HEAD];
    return tp_input_look(input, 0, head, sizeof head) == sizeof head &&
           tp_png_parse_head(head, chunk);
}

/* Other chunks may lie between the fdAT chunks of one frame. Such an input is seekable. */
static bool look_at_frame_chunk(tp_input *input, tp_png_chunk *chunk)
{
    while (look_at_chunk(input, chunk)) {
        if (tp_is_critical_chunk(chunk->type) || strcmp(chunk->type, "fdAT") == 0 ||
            strcmp(chunk->type, "fcTL") == 0)
            return true;
        tp_input_seek(input, input->taken + TP_PNG_HEAD + chunk->size + TP_PNG_TAIL);
    }
    return false;
}

/* Checks the CRC of the chunk just read, and enters the next if the data goes on there. */
static void leave_chunk(tp_png_stream *stream)
{
    tp_input *input = stream->decoder->input;
    uint8_t tail[TP_PNG_TAIL];
    tp_png_chunk next;
    stream->in_data = false;
    if (take(stream, tail, sizeof tail) < sizeof tail)
        return;
    stream->damaged = tp_get_be32(tail) != stream->crc;
    if (stream->damaged ||
        !(strcmp(stream->type, "fdAT") == 0 ? look_at_frame_chunk : look_at_chunk)(input, &next) ||
        strcmp(next.type, stream->type) != 0)
        return;
    take(stream, NULL, TP_PNG_HEAD);
    enter_chunk(stream, next.size);
}

/* Reads across chunks. Returns 0 if a chunk that ends within this read is damaged. */
static size_t read_image_data(void *source, uint8_t *data, size_t room)
{
    tp_png_stream *stream = source;
    size_t size = 0;
    while (size < room && stream->in_data && !stream->cut) {
        size += take_data(stream, data + size, room - size);
        if (stream->left == 0)
            leave_chunk(stream);
    }
    return stream->damaged ? 0 : size;
}

static bool check_chunks(const tp_png_stream *stream, tp_error *error)
{
    return !stream->damaged ||
           tp_fail(error, "damaged PNG: chunk %s fails its CRC checksum", stream->type);
}

bool tp_png_stream_take(tp_png_stream *stream, uint8_t *data, size_t room, size_t *size,
                        tp_error *error)
{
    *size = read_image_data(stream, data, room);
    return check_chunks(stream, error);
}

/* A single helper would only move the work to another thread. */
static int count_helpers(const tp_decoder *decoder, size_t segment_bytes)
{
    uint64_t memory = TP_MIN(64 * (uint64_t)decoder->strip_bytes, decoder->whole_limit / 16);
    int helpers = TP_MIN(decoder->threads / 2, tp_inflate_helpers_in(memory, segment_bytes));
    uint64_t busy = TP_MIN(decoder->input->size / segment_bytes / 2, MOST_HELPERS);
    helpers = TP_MIN(helpers, (int)busy);
    return helpers >= 2 ? helpers : 0;
}

tp_png_stream *tp_png_stream_open(tp_decoder *decoder, const char *type, uint32_t length,
                                  tp_error *error)
{
    tp_png_stream *stream = tp_alloc(1, sizeof *stream, error);
    if (!stream)
        return NULL;
    stream->decoder = decoder;
    memcpy(stream->type, type, 4);
    enter_chunk(stream, length);
    return stream;
}

bool tp_png_stream_start_inflating(tp_png_stream *stream, tp_error *error)
{
    const tp_decoder *decoder = stream->decoder;
    tp_inflate_options options = {read_image_data, stream, SEGMENT_BYTES, 0, decoder->pool};
    if (decoder->input->seekable) { /* reading ahead in a pipe would delay rows */
        uint64_t share = decoder->input->size / 2 / MOST_HELPERS;
        options.segment_bytes = TP_CLAMP(share, LEAST_SEGMENT_BYTES, SEGMENT_BYTES);
        options.helpers = count_helpers(decoder, options.segment_bytes);
    }
    stream->inflater = tp_inflater_create(&options, error);
    return stream->inflater != NULL;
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

static bool take_late_chunk(tp_decoder *decoder, const tp_png_chunk *chunk, tp_error *error)
{
    bool is_end = strcmp(chunk->type, "IEND") == 0;
    if (is_end && (!chunk->intact || chunk->size))
        tp_warn(decoder->observer, "%s: its IEND chunk is damaged, but no pixel is lost",
                decoder->name);
    if (is_end)
        return true;
    if (tp_is_critical_chunk(chunk->type) && !chunk->intact)
        tp_png_warn_dropped(decoder, chunk->type, "it fails its CRC checksum");
    else if (strcmp(chunk->type, "IDAT") == 0 || strcmp(chunk->type, "PLTE") == 0)
        tp_png_warn_dropped(decoder, chunk->type, "it follows the complete image");
    else
        return tp_png_keep_chunk(decoder, true, chunk, error);
    return true;
}

static bool read_late_chunks(tp_png_stream *stream, bool *has_end, tp_error *error)
{
    tp_input *input = stream->decoder->input;
    tp_png_chunk chunk;
    bool ok = true;
    while (ok && !*has_end && !stream->cut && look_at_chunk(input, &chunk)) {
        take(stream, NULL, TP_PNG_HEAD);
        ok = tp_png_read_body(input, &chunk, &stream->cut, error) &&
             (stream->cut || take_late_chunk(stream->decoder, &chunk, error));
        *has_end = !stream->cut && strcmp(chunk.type, "IEND") == 0;
        free(chunk.data);
    }
    return ok;
}

bool tp_png_stream_finish(tp_png_stream *stream, bool verified, tp_error *error)
{
    tp_decoder *decoder = stream->decoder;
    const tp_input *input = decoder->input;
    uint8_t rest[4 * TP_KIB];
    while (read_image_data(stream, rest, sizeof rest) > 0)
        stream->surplus = true;
    bool has_end = false;
    if (!check_chunks(stream, error) || !read_late_chunks(stream, &has_end, error) ||
        !tp_input_check(input, true, error))
        return false;
    if (stream->surplus)
        tp_warn(decoder->observer, "%s: image data beyond the last row is ignored", decoder->name);
    if (!verified)
        tp_warn(decoder->observer, "%s: its image data has every row, but ends without a checksum",
                decoder->name);
    if (!has_end)
        tp_warn(decoder->observer,
                "%s: it is cut short or damaged after its last row, and has no IEND chunk",
                decoder->name);
    else if (!decoder->container->open_ended && input->taken < input->size)
        tp_warn(decoder->observer, "%s: the data after its IEND chunk is dropped", decoder->name);
    tp_series_image_read(decoder, true);
    return true;
}

static bool inflate_to_end(tp_png_stream *stream, tp_error *error)
{
    uint8_t rest[4 * TP_KIB];
    for (size_t made = sizeof rest; made == sizeof rest; stream->surplus |= made > 0) {
        if (!inflate_into(stream, rest, sizeof rest, &made, error))
            return false;
    }
    bool ended = tp_inflater_ended(stream->inflater);
    stream->surplus |= ended && tp_inflater_has_input(stream->inflater);
    return tp_png_stream_finish(stream, ended, error);
}

bool tp_png_stream_read(tp_png_stream *stream, uint8_t *filtered, int y, int rows, tp_error *error)
{
    const tp_layout *layout = &stream->decoder->layout;
    size_t line = tp_row_bytes(layout) + 1, made;
    if (!inflate_into(stream, filtered, line * (size_t)rows, &made, error))
        return false;
    if (made < line * (size_t)rows)
        return tp_decoder_fail_short(stream->decoder, y + (int)(made / line), error);
    return y + rows < layout->height || inflate_to_end(stream, error);
}
