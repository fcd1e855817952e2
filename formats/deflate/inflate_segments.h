/* A stream's input as a ring of segments. One thread reads them ahead and takes them in order,
 * while helpers make a guess at each. */
#ifndef TP_FORMATS_DEFLATE_INFLATE_SEGMENTS_H
#define TP_FORMATS_DEFLATE_INFLATE_SEGMENTS_H

#include "formats/deflate/inflate.h"
#include "formats/deflate/inflate_guess.h"

typedef struct tp_segments tp_segments;

tp_segments *tp_segments_create(const tp_inflate_options *options, tp_error *error);
void tp_segments_destroy(tp_segments *ring);

/* Moves the decoder to the next segment, with the bits that it has left before it; at first it has
 * no input. False if there is no more. The last segment's guess is lost. */
bool tp_segments_advance(tp_segments *ring, tp_block_decoder *decoder);

/* Waits for the guess at the decoder's segment. NULL if nobody is making one. */
const tp_guess *tp_segments_await_guess(tp_segments *ring);

#endif
