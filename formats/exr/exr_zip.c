/* OpenEXR's ZIP puts the even bytes before the odd ones, stores each as its difference from the one
 * before plus 128, and deflates those. Lines always have an even size. */
#include "formats/exr/exr.h"

#ifdef TP_HAVE_ISAL
#include <isa-l/igzip_lib.h>
#endif

enum {
    BIAS = 128,
    CHECKSUM_BYTES = 4
};

static bool inflate_all(const uint8_t *packed, size_t packed_size, uint8_t *to, size_t size)
{
#ifdef TP_HAVE_ISAL
    struct inflate_state state;
    isal_inflate_init(&state);
    state.crc_flag = ISAL_ZLIB;
    state.next_in = (uint8_t *)packed;
    state.avail_in = (uint32_t)packed_size;
    state.next_out = to;
    state.avail_out = (uint32_t)size;
    return isal_inflate_stateless(&state) == ISAL_DECOMP_OK && state.total_out == size;
#else
    uLongf made = size;
    return uncompress(to, &made, packed, packed_size) == Z_OK && made == size;
#endif
}

bool tp_exr_unzip(const uint8_t *packed, size_t packed_size, uint8_t *scratch, uint8_t *lines,
                  size_t size)
{
    if (!inflate_all(packed, packed_size, scratch, size))
        return false;
    /* The odd bytes go on from the last even one. With that known, both sums run side by side. */
    size_t pairs = size / 2;
    uint8_t even = BIAS, odd = BIAS;
    for (size_t i = 0; i < pairs; i++) {
        odd += scratch[i] ^= BIAS;
        scratch[pairs + i] ^= BIAS;
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < pairs; i++) {
        lines[2 * i] = even += scratch[i];
        lines[2 * i + 1] = odd += scratch[pairs + i];
    }
    return true;
}

size_t tp_exr_zip_bound(size_t size)
{
    return TP_ZLIB_HEADER_BYTES + tp_deflate_bound(size) + CHECKSUM_BYTES;
}

size_t tp_exr_zip(tp_deflater *deflater, const uint8_t *lines, size_t size, uint8_t *scratch,
                  uint8_t *packed, tp_error *error)
{
    size_t pairs = size / 2;
    scratch[0] = lines[0];
    scratch[pairs] = (uint8_t)(lines[1] - lines[size - 2] + BIAS);
    for (size_t i = 1; i < pairs; i++) {
        scratch[i] = (uint8_t)(lines[2 * i] - lines[2 * i - 2] + BIAS);
        scratch[pairs + i] = (uint8_t)(lines[2 * i + 1] - lines[2 * i - 1] + BIAS);
    }
    uint32_t checksum = tp_adler32(1, scratch, size);
    memcpy(packed, tp_zlib_header, TP_ZLIB_HEADER_BYTES);
    packed += TP_ZLIB_HEADER_BYTES;
    size_t made = tp_deflate(deflater, scratch, size, packed, TP_DEFLATE_LAST, error);
    tp_put_be32(packed + made, checksum);
    return made ? TP_ZLIB_HEADER_BYTES + made + CHECKSUM_BYTES : 0;
}
