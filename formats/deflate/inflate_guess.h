/* Speculative decoding of a segment, from a guess at where its first block starts.
 *
 * Decoding depends only on the bit that it starts from and on the window. So if the true stream has
 * a block at that very bit, the guess is what it would decode, but for the bytes that were copied
 * from the window. For those it has marks: 16-bit references into the window. */
#ifndef TP_FORMATS_DEFLATE_INFLATE_GUESS_H
#define TP_FORMATS_DEFLATE_INFLATE_GUESS_H

#include "formats/deflate/inflate_block.h"

#include <stdatomic.h>

/* Marks under 256 are bytes, and the rest count through the window. */
enum {
    TP_MARKS = 256 + TP_WINDOW_BYTES
};

typedef struct tp_guess {
    size_t first_bit;         /* SIZE_MAX if there is no guess */
    tp_block_decoder decoder; /* as it stands after the last mark */
    tp_decoded out;           /* the window's own marks, and then the result */
    atomic_bool unwanted;
    uint16_t shares[1 << 9]; /* of a header's own code, for three lengths of three bits */
} tp_guess;

/* The bytes that a guess of about `most` marks takes. */
size_t tp_guess_bytes(size_t most);

/* NULL if there is no memory. It is one block, for free(). */
tp_guess *tp_guess_create(size_t most);

/* Looks at `in` from `bit` to before byte `size`. It gives up soon once the guess is unwanted. */
void tp_guess_make(tp_guess *guess, const uint8_t *in, size_t bit, size_t size);

/* Whether a guess could start at this bit: only dynamic blocks can be told from other data. */
bool tp_guess_may_start(const uint8_t *in, size_t bit);

/* `mark_bytes` has the byte for each of the TP_MARKS. */
void tp_guess_resolve(uint8_t *restrict to, const uint16_t *restrict marks, size_t count,
                      const uint8_t *restrict mark_bytes);

#endif
