/* Inflates one zlib stream. Optional helper threads decode ahead speculatively:
 *
 *   inflate.c           the stream in order, and its Adler-32
 *   inflate_segments.c  the input, a segment at a time, and the helpers
 *   inflate_guess.c     decoding a segment before what precedes it is known
 *   inflate_block.c, inflate_header.c, inflate_code.c   deflate itself
 *
 * The bytes and the errors are the same with any number of helpers. */
#ifndef TP_FORMATS_DEFLATE_INFLATE_H
#define TP_FORMATS_DEFLATE_INFLATE_H

#include "formats/deflate/inflate_segments.h"

typedef struct tp_inflater tp_inflater;

tp_inflater *tp_inflater_create(const tp_inflate_options *options, tp_error *error);
void tp_inflater_destroy(tp_inflater *inflater);

/* Makes fewer than `size` bytes only where the stream ends or its input runs out. After a failure,
 * `made` counts the bytes before the damage, and the inflater can only be destroyed. */
bool tp_inflate(tp_inflater *inflater, uint8_t *out, size_t size, size_t *made, tp_error *error);

/* Whether tp_inflate has come to the stream's end and found its checksum right. */
bool tp_inflater_ended(const tp_inflater *inflater);

/* After that: whether the segment in which it ended holds more bytes. */
bool tp_inflater_has_input(const tp_inflater *inflater);

/* How many bytes the helpers have contributed. */
uint64_t tp_inflater_guessed(const tp_inflater *inflater);

enum {
    TP_INFLATE_SPARE = TP_OUTPUT_SLACK + 1
};

/* For a stream that is all in memory, without an inflater. False unless it is sound and makes
 * exactly `size` bytes. `out` has room for TP_INFLATE_SPARE more. */
bool tp_inflate_whole(const uint8_t *in, size_t in_size, uint8_t *out, size_t size);

/* The same for deflate data without zlib's header. It gives the bytes that follow, unchecked. */
bool tp_inflate_raw(const uint8_t *in, size_t in_size, uint8_t *out, size_t size,
                    uint8_t checksum[4]);

#endif
