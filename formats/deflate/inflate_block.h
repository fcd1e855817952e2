/* Decoding raw deflate data a block at a time, from any bit, into bytes or into marks. */
#ifndef TP_FORMATS_DEFLATE_INFLATE_BLOCK_H
#define TP_FORMATS_DEFLATE_INFLATE_BLOCK_H

#include "formats/deflate/inflate_code.h"

enum {
    /* More bytes than any header has. So many may be read past the input's end, and so many may be
     * left unused before it. */
    TP_INPUT_SLACK = 640,
    TP_OUTPUT_SLACK = TP_LONGEST_MATCH + 64 /* places that may be written past the limit */
};

typedef enum tp_phase {
    TP_BETWEEN_BLOCKS,
    TP_IN_STORED_BLOCK,
    TP_IN_CODED_BLOCK,
    TP_PAST_LAST_BLOCK
} tp_phase;

/* Everything but the window that decides how the stream goes on. It may be copied. */
typedef struct tp_block_decoder {
    const uint8_t *in;
    size_t bit, size; /* the next bit of `in`; its bytes */
    tp_phase phase;
    bool last, fixed; /* the block is the last; the tables are the fixed code's */
    size_t stored;    /* bytes left */
    tp_code main_code, distance_code;
    uint32_t main[1 << TP_MAIN_INDEX_BITS], distances[1 << TP_DISTANCE_INDEX_BITS];
} tp_block_decoder;

/* Each place of the output is a byte, or a 16-bit mark. A mark under 256 is that byte, and others
 * are only copied, so they can stand for bytes that are not known yet. The places before `filled`
 * are the window. */
typedef struct tp_decoded {
    void *places;
    bool marks;
    size_t filled, limit;
} tp_decoded;

typedef enum tp_step {
    TP_ADVANCED,
    TP_NEEDS_INPUT, /* the next header or symbol is not all in the input */
    TP_DAMAGED      /* the decoder is of no more use */
} tp_step;

/* Sets up all but the tables. */
void tp_block_decoder_start(tp_block_decoder *decoder, const uint8_t *in, size_t bit, size_t size);

/* Reads a block's header, or else its data as far as the block, the input and the limit go. The
 * output is under its limit, and the last block is not over. */
tp_step tp_inflate_blocks(tp_block_decoder *decoder, tp_decoded *out);

/* The plain C version, for processors without AVX2. */
tp_step tp_inflate_blocks_plain(tp_block_decoder *decoder, tp_decoded *out);

/* What tp_inflate_blocks does between blocks. */
tp_step tp_inflate_header(tp_block_decoder *decoder);

/* At least 57 bits, the first lowest. */
static inline uint64_t tp_peek(const uint8_t *in, size_t bit)
{
    return tp_load_le64(in + bit / 8) >> bit % 8;
}

#endif
