/* Inflating from memory, by tp_inflater and by zlib, for the unit test and the fuzz target. */
#ifndef TESTS_INFLATING_H
#define TESTS_INFLATING_H

#include "formats/deflate/inflate.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

typedef struct packed {
    const uint8_t *data;
    size_t size;
} packed;

typedef struct unpacked {
    size_t size;
    bool ended, damaged;
    uint64_t guessed;
    tp_error error;
} unpacked;

static inline size_t read_packed(void *source, uint8_t *data, size_t size)
{
    packed *left = source;
    size = TP_MIN(size, left->size);
    memcpy(data, left->data, size);
    *left = (packed){left->data + size, left->size - size};
    return size;
}

/* In calls of growing sizes. */
static inline unpacked unpack(packed in, uint8_t *out, size_t room, size_t segment_bytes,
                              int helpers)
{
    unpacked result = {0};
    static tp_thread_pool pool = {.monitor = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER}};
    tp_inflate_options options = {read_packed, &in, segment_bytes, helpers, &pool};
    tp_inflater *inflater = tp_inflater_create(&options, NULL);
    if (!inflater)
        abort();
    for (size_t wanted = 0, made = 0; made == wanted && result.size < room; result.size += made) {
        wanted = TP_MIN(result.size / 2 + 1, room - result.size);
        result.damaged = !tp_inflate(inflater, out + result.size, wanted, &made, &result.error);
    }
    result.ended = tp_inflater_ended(inflater);
    result.guessed = tp_inflater_guessed(inflater);
    tp_inflater_destroy(inflater);
    return result;
}

static inline unpacked unpack_with_zlib(packed in, uint8_t *out, size_t room)
{
    z_stream z = {.next_in = (uint8_t *)in.data,
                  .avail_in = (uInt)in.size,
                  .next_out = out,
                  .avail_out = (uInt)room};
    if (inflateInit(&z) != Z_OK)
        abort();
    int code = inflate(&z, Z_FINISH);
    inflateEnd(&z);
    return (unpacked){.size = z.total_out,
                      .ended = code == Z_STREAM_END,
                      .damaged = code == Z_DATA_ERROR || code == Z_NEED_DICT};
}

/* zlib reads a header that has no code of its own to the end before it objects. */
static inline bool zlib_objects_with_more(packed in, uint8_t *out, size_t room)
{
    const size_t more = 64;
    uint8_t *longer = calloc(in.size + more, 1);
    if (!longer)
        abort();
    memcpy(longer, in.data, in.size);
    bool damaged = unpack_with_zlib((packed){longer, in.size + more}, out, room).damaged;
    free(longer);
    return damaged;
}

/* Whether tp_inflate_whole makes zlib's bytes of a sound stream, and refuses any other stream or
 * size. Its buffers have no more room than it may use. */
static inline bool inflates_whole_rightly(packed in, unpacked zlib, const uint8_t *expected)
{
    bool right = true;
    for (size_t size = zlib.size - (zlib.size > 0); size <= zlib.size + zlib.ended; size++) {
        uint8_t *out = malloc(size + TP_INFLATE_SPARE);
        if (!out)
            abort();
        bool is_sound = zlib.ended && size == zlib.size;
        right &= tp_inflate_whole(in.data, in.size, out, size) == is_sound &&
                 (!is_sound || memcmp(out, expected, size) == 0);
        free(out);
    }
    return right;
}

/* Whether helpers change nothing, and zlib agrees. Where the input runs out, zlib may get one
 * literal further, or see damage in the last few bits. */
static inline bool unpacks_rightly(packed in, size_t room, size_t segment_bytes, int helpers,
                                   unpacked *result)
{
    uint8_t *out = malloc(3 * room);
    if (!out)
        abort();
    unpacked helped = unpack(in, out, room, segment_bytes, helpers);
    unpacked alone = unpack(in, out + room, room, in.size + 1, 0);
    unpacked zlib = unpack_with_zlib(in, out + 2 * room, room);
    bool right = helped.size == alone.size && memcmp(out, out + room, alone.size) == 0 &&
                 alone.size <= zlib.size &&
                 zlib.size <= alone.size + !(alone.ended || alone.damaged) &&
                 memcmp(out, out + 2 * room, alone.size) == 0;
    if (zlib.size < room)
        right &= helped.ended == alone.ended && inflates_whole_rightly(in, zlib, out + 2 * room) &&
                 strcmp(helped.error.message, alone.error.message) == 0 &&
                 alone.ended == zlib.ended &&
                 (!alone.damaged || zlib.damaged || zlib_objects_with_more(in, out, room));
    free(out);
    *result = helped;
    return right;
}

#endif
