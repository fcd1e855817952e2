/* Deflate without a search for matches. The filtered rows of a photograph have next to none, so a
 * Huffman code for each block, and runs of one byte, compress them as well and far faster. */
#ifndef TP_FORMATS_DEFLATE_DEFLATE_PACK_H
#define TP_FORMATS_DEFLATE_DEFLATE_PACK_H

#include "base/common.h"

/* As tp_deflate, but it cannot fail. `last` ends the stream. */
size_t tp_pack(const uint8_t *in, size_t size, uint8_t *out, bool last);

/* The plain C version, for processors without AVX2. */
size_t tp_pack_plain(const uint8_t *in, size_t size, uint8_t *out, bool last);

/* Whether matches of 8 bytes or more would clearly beat tp_pack, judged by samples. */
bool tp_repeats_itself(const uint8_t *in, size_t size);

#endif
