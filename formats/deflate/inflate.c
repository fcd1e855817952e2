#include "formats/deflate/inflate.h"

#include "formats/deflate/deflate.h"

#include <stdlib.h>

enum {
    ROOM = TP_WINDOW_BYTES + 96 * 1024, /* with the input and the tables, within a core's cache */
    ADLER_BYTES = 4
};

struct tp_inflater {
    tp_segments *segments;
    bool begun, ended, input_ended;
    const char *damage; /* reported once the bytes before it are handed out */
    uint32_t adler;
    tp_decoded out;
    size_t handed; /* bytes of `out` that the caller has been given */

    /* What is left of a guess that proved right. The decoder already stands after it. */
    const uint16_t *marks;
    size_t marks_left;
    uint64_t guessed;

    tp_block_decoder decoder;
    uint8_t mark_bytes[TP_MARKS];
    uint8_t bytes[ROOM + TP_OUTPUT_SLACK];
};

tp_inflater *tp_inflater_create(const tp_inflate_options *options, tp_error *error)
{
    tp_inflater *inflater = malloc(sizeof *inflater);
    if (!inflater) {
        tp_no_memory(error);
        return NULL;
    }
    memset(inflater, 0, offsetof(tp_inflater, decoder)); /* a small image touches little else */
    inflater->adler = 1;
    inflater->out = (tp_decoded){inflater->bytes, false, 0, ROOM};
    tp_block_decoder_start(&inflater->decoder, NULL, 0, 0);
    inflater->segments = tp_segments_create(options, error);
    if (inflater->segments)
        return inflater;
    free(inflater);
    return NULL;
}

void tp_inflater_destroy(tp_inflater *inflater)
{
    if (inflater)
        tp_segments_destroy(inflater->segments);
    free(inflater);
}

/* The next `count` whole bytes, or NULL. */
static const uint8_t *take_bytes(tp_block_decoder *decoder, size_t count)
{
    size_t at = TP_DIV_UP(decoder->bit, 8);
    if (at + count > decoder->size)
        return NULL;
    decoder->bit = 8 * (at + count);
    return decoder->in + at;
}

/* RFC 1950: deflate with a window of at most 32 KiB, no preset dictionary, and a check. */
static bool is_zlib_header(const uint8_t *head)
{
    return (head[0] & 0x8f) == 8 && !(head[1] & 0x20) && tp_get(head, 2, false) % 31 == 0;
}

static tp_step begin(tp_inflater *inflater)
{
    const uint8_t *head = take_bytes(&inflater->decoder, TP_ZLIB_HEADER_BYTES);
    if (!head)
        return TP_NEEDS_INPUT;
    inflater->begun = is_zlib_header(head);
    return inflater->begun ? TP_ADVANCED : TP_DAMAGED;
}

static tp_step end(tp_inflater *inflater)
{
    const uint8_t *tail = take_bytes(&inflater->decoder, ADLER_BYTES);
    if (!tail)
        return TP_NEEDS_INPUT;
    inflater->ended = tp_get_be32(tail) == inflater->adler;
    if (!inflater->ended)
        inflater->damage = "the image data fails its Adler-32 checksum";
    return TP_ADVANCED;
}

/* Takes over the segment's guess if it starts at this very block. It needs a whole window, as it
 * could not tell a match that reaches back before the stream. */
static bool adopt_guess(tp_inflater *inflater)
{
    tp_block_decoder *decoder = &inflater->decoder;
    if (decoder->phase != TP_BETWEEN_BLOCKS || inflater->out.filled < TP_WINDOW_BYTES ||
        !tp_guess_may_start(decoder->in, decoder->bit))
        return false;
    const tp_guess *guess = tp_segments_await_guess(inflater->segments);
    if (!guess || guess->first_bit != decoder->bit)
        return false;
    for (int i = 0; i < 256; i++)
        inflater->mark_bytes[i] = (uint8_t)i;
    memcpy(inflater->mark_bytes + 256, inflater->bytes + inflater->out.filled - TP_WINDOW_BYTES,
           TP_WINDOW_BYTES);
    *decoder = guess->decoder;
    inflater->marks = (const uint16_t *)guess->out.places + TP_WINDOW_BYTES;
    inflater->marks_left = guess->out.filled - TP_WINDOW_BYTES;
    inflater->guessed += inflater->marks_left;
    return true;
}

static tp_step resolve_marks(tp_inflater *inflater)
{
    size_t count = TP_MIN(inflater->marks_left, ROOM - inflater->out.filled);
    tp_guess_resolve(inflater->bytes + inflater->out.filled, inflater->marks, count,
                     inflater->mark_bytes);
    inflater->out.filled += count;
    inflater->marks += count;
    inflater->marks_left -= count;
    return TP_ADVANCED;
}

static tp_step take_step(tp_inflater *inflater)
{
    if (!inflater->begun)
        return begin(inflater);
    if (inflater->marks_left > 0 || adopt_guess(inflater))
        return resolve_marks(inflater);
    if (inflater->decoder.phase == TP_PAST_LAST_BLOCK)
        return end(inflater);
    return tp_inflate_blocks(&inflater->decoder, &inflater->out);
}

/* Takes one step through the stream. All bytes so far must have been handed out. */
static void advance(tp_inflater *inflater)
{
    tp_decoded *out = &inflater->out;
    if (out->filled >= ROOM) {
        memcpy(inflater->bytes, inflater->bytes + out->filled - TP_WINDOW_BYTES, TP_WINDOW_BYTES);
        inflater->handed = out->filled = TP_WINDOW_BYTES;
    }
    tp_step step = take_step(inflater);
    inflater->adler = tp_adler32(inflater->adler, inflater->bytes + inflater->handed,
                                 out->filled - inflater->handed);
    if (step == TP_NEEDS_INPUT)
        inflater->input_ended = !tp_segments_advance(inflater->segments, &inflater->decoder);
    if (step == TP_DAMAGED)
        inflater->damage = "the compressed image data is damaged";
    if (inflater->ended || inflater->damage) /* the input is the caller's again */
        tp_segments_await_reading(inflater->segments);
}

bool tp_inflate(tp_inflater *inflater, uint8_t *out, size_t size, size_t *made, tp_error *error)
{
    for (*made = 0; *made < size;) {
        size_t ready = TP_MIN(inflater->out.filled - inflater->handed, size - *made);
        if (ready > 0) {
            memcpy(out + *made, inflater->bytes + inflater->handed, ready);
            inflater->handed += ready;
            *made += ready;
        } else if (inflater->damage) {
            return tp_fail(error, "%s", inflater->damage);
        } else if (inflater->ended || inflater->input_ended) {
            break;
        } else {
            advance(inflater);
        }
    }
    return true;
}

bool tp_inflater_ended(const tp_inflater *inflater)
{
    return inflater->ended;
}

bool tp_inflater_has_input(const tp_inflater *inflater)
{
    return inflater->decoder.bit / 8 < inflater->decoder.size;
}

uint64_t tp_inflater_guessed(const tp_inflater *inflater)
{
    return inflater->guessed;
}

/* ---- A stream that is all in memory ---- */

static tp_step inflate_blocks(tp_block_decoder *decoder, tp_decoded *out)
{
    tp_step step = TP_ADVANCED;
    while (step == TP_ADVANCED && decoder->phase != TP_PAST_LAST_BLOCK)
        step = out->filled < out->limit ? tp_inflate_blocks(decoder, out) : TP_DAMAGED;
    return step;
}

/* The decoder reads past the end that it is given, so it gets the last bytes from a padded copy. */
bool tp_inflate_raw(const uint8_t *in, size_t in_size, uint8_t *out, size_t size,
                    uint8_t checksum[4])
{
    tp_block_decoder decoder;
    tp_decoded made = {out, false, 0, size + 1};
    tp_block_decoder_start(&decoder, in, 0, in_size - TP_MIN(in_size, TP_INPUT_SLACK));
    if (decoder.size > 0 && inflate_blocks(&decoder, &made) == TP_DAMAGED)
        return false;
    uint8_t tail[3 * TP_INPUT_SLACK] = {0};
    size_t used = decoder.bit / 8;
    decoder.in = tail;
    decoder.bit %= 8;
    decoder.size = TP_MIN(in_size - used, 2 * TP_INPUT_SLACK);
    memcpy(tail, in + used, decoder.size);
    if (inflate_blocks(&decoder, &made) != TP_ADVANCED || made.filled != size)
        return false;
    const uint8_t *after = take_bytes(&decoder, ADLER_BYTES);
    return after && memcpy(checksum, after, ADLER_BYTES);
}

bool tp_inflate_whole(const uint8_t *in, size_t in_size, uint8_t *out, size_t size)
{
    uint8_t adler[ADLER_BYTES];
    return in_size >= TP_ZLIB_HEADER_BYTES && is_zlib_header(in) &&
           tp_inflate_raw(in + TP_ZLIB_HEADER_BYTES, in_size - TP_ZLIB_HEADER_BYTES, out, size,
                          adler) &&
           tp_get_be32(adler) == tp_adler32(1, out, size);
}
