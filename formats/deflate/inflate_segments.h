/* A stream's input as a ring of segments. Helpers read them ahead and make a guess at each, while
 * one thread takes them in order. Without helpers, that one reads. */
#ifndef TP_FORMATS_DEFLATE_INFLATE_SEGMENTS_H
#define TP_FORMATS_DEFLATE_INFLATE_SEGMENTS_H

#include "base/threads.h"
#include "formats/deflate/inflate_guess.h"

typedef struct tp_inflate_options {
    /* Gives the next bytes of the stream; fewer than `size` are the last. Helpers call it in turn,
     * well before the bytes are needed: from the first tp_inflate until one fails or comes short.
     */
    size_t (*read)(void *source, uint8_t *data, size_t size);
    void *source;
    size_t segment_bytes; /* read at a time, and given to one helper */
    int helpers;          /* at most; it does without those that it cannot start or find room for */
    tp_thread_pool *pool; /* of the helpers */
} tp_inflate_options;

/* How many helpers fit in `bytes` of memory. */
int tp_inflate_helpers_in(uint64_t bytes, size_t segment_bytes);

typedef struct tp_segments tp_segments;

tp_segments *tp_segments_create(const tp_inflate_options *options, tp_error *error);
void tp_segments_destroy(tp_segments *ring);

/* Moves the decoder to the next segment, with the bits that it has left before it; at first it has
 * no input. False if there is no more. The guess at the segment before is discarded. */
bool tp_segments_advance(tp_segments *ring, tp_block_decoder *decoder);

/* Waits until all slots are full, or the input has ended. Nothing is read until the next advance.
 */
void tp_segments_await_reading(tp_segments *ring);

/* Waits for the guess at the decoder's segment. NULL if nobody is making one. */
const tp_guess *tp_segments_await_guess(tp_segments *ring);

#endif
