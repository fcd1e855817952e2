/* OpenEXR's ZIP puts the even bytes before the odd ones, stores each as its difference from the one
 * before plus 128, and deflates those. Lines always have an even size. */
#include "base/simd.h"
#include "formats/exr/exr.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum {
    BIAS = 128,
    CHECKSUM_BYTES = 4
};

/* Does 16 pairs at a time, and returns how many it has done. One half of a vector sums the even
 * bytes, and the other the odd ones. */
#ifdef __x86_64__
TP_AVX2 static size_t sum_avx2(const uint8_t *steps, size_t pairs, uint8_t odd, uint8_t *lines)
{
    const __m256i bias = _mm256_set1_epi8((char)BIAS), last = _mm256_set1_epi8(15);
    const __m256i weave = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15));
    __m256i before = _mm256_setr_m128i(_mm_set1_epi8((char)BIAS), _mm_set1_epi8((char)odd));
    size_t i = 0;
    for (; i + 16 <= pairs; i += 16) {
        __m256i sums = _mm256_setr_m128i(_mm_loadu_si128((const __m128i *)(steps + i)),
                                         _mm_loadu_si128((const __m128i *)(steps + pairs + i)));
        sums = _mm256_xor_si256(sums, bias);
        sums = _mm256_add_epi8(sums, _mm256_slli_si256(sums, 1));
        sums = _mm256_add_epi8(sums, _mm256_slli_si256(sums, 2));
        sums = _mm256_add_epi8(sums, _mm256_slli_si256(sums, 4));
        sums = _mm256_add_epi8(sums, _mm256_slli_si256(sums, 8));
        __m256i bytes = _mm256_permute4x64_epi64(_mm256_add_epi8(sums, before), 0xd8);
        _mm256_storeu_si256((__m256i *)(lines + 2 * i), _mm256_shuffle_epi8(bytes, weave));
        before = _mm256_add_epi8(before, _mm256_shuffle_epi8(sums, last));
    }
    return i;
}
#else
#define sum_avx2(...) 0
#endif

bool tp_exr_unzip(const uint8_t *packed, size_t packed_size, uint8_t *scratch, uint8_t *lines,
                  size_t size)
{
    if (!tp_inflate_whole(packed, packed_size, scratch, size))
        return false;
    /* The odd bytes go on from the last even one. With that known, both sums run side by side. */
    size_t pairs = size / 2;
    uint8_t even = BIAS, odd = BIAS;
    for (size_t i = 0; i < pairs; i++)
        odd += scratch[i] ^ BIAS;
    size_t done = TP_HAS_AVX2 ? sum_avx2(scratch, pairs, odd, lines) : 0;
    if (done) {
        even = lines[2 * done - 2];
        odd = lines[2 * done - 1];
    }
#pragma GCC unroll 8
    for (size_t i = done; i < pairs; i++) {
        lines[2 * i] = even += scratch[i] ^ BIAS;
        lines[2 * i + 1] = odd += scratch[pairs + i] ^ BIAS;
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
