#include "formats/zarr/codecs.h"

#include "base/bytes.h"
#include "base/library.h"
#include "formats/deflate/inflate.h"

#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#ifdef TP_HAVE_ISAL
#include <isa-l/crc.h>
#endif

_Static_assert((int)TP_ZARR_SPARE >= (int)TP_INFLATE_SPARE, "the inflater writes past the end");

uint32_t tp_crc32c(const uint8_t *data, size_t size)
{
    uint32_t crc = UINT32_MAX;
#ifdef TP_HAVE_ISAL
    for (size_t done = 0, step; done < size; done += step) {
        step = TP_MIN(size - done, INT32_MAX);
        crc = crc32_iscsi((uint8_t *)data + done, (int)step, crc);
    }
#else
    const uint32_t polynomial = 0x82f63b78; /* Castagnoli's, reversed */
    uint32_t table[256];
    for (uint32_t byte = 0; byte < 256; byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < 8; bit++)
            table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? polynomial : 0);
    }
    for (size_t i = 0; i < size; i++)
        crc = crc >> 8 ^ table[(crc ^ data[i]) & 0xff];
#endif
    return ~crc;
}

static bool fail_size(size_t found, size_t size, tp_error *error)
{
    return tp_fail(error, "it holds %zu bytes, not %zu", found, size);
}

/* ---- gzip, as in RFC 1952 ---- */

enum {
    GZIP_HEADER_BYTES = 10,
    GZIP_TRAILER_BYTES = 8,
    GZIP_HAS_HEADER_CRC = 2,
    GZIP_HAS_EXTRA = 4,
    GZIP_HAS_NAME = 8,
    GZIP_HAS_COMMENT = 16
};

static const uint8_t gzip_header[GZIP_HEADER_BYTES] = {0x1f, 0x8b, 8, [9] = 255};

/* Where the deflate data starts. It is at least `size` if the header is not sound. */
static size_t skip_gzip_header(const uint8_t *in, size_t size)
{
    if (size < GZIP_HEADER_BYTES + GZIP_TRAILER_BYTES || memcmp(in, gzip_header, 3) != 0)
        return size;
    size_t at = GZIP_HEADER_BYTES;
    if (in[3] & GZIP_HAS_EXTRA)
        at += 2 + tp_get(in + at, 2, true);
    for (int flag = GZIP_HAS_NAME; flag <= GZIP_HAS_COMMENT; flag *= 2) {
        if (in[3] & flag && at < size)
            at += strnlen((const char *)in + at, size - at) + 1;
    }
    return at + (in[3] & GZIP_HAS_HEADER_CRC ? 2 : 0);
}

static bool decode_gzip(const uint8_t *in, size_t in_size, uint8_t *out, size_t size)
{
    size_t at = skip_gzip_header(in, in_size);
    uint8_t crc[4];
    return at < in_size && tp_inflate_raw(in + at, in_size - at, out, size, crc) &&
           tp_get(crc, 4, true) == tp_crc32(0, out, size);
}

static size_t encode_gzip(const tp_zarr_codec *codec, tp_zarr_coder *coder, uint8_t *in,
                          size_t size, uint8_t *out, tp_error *error)
{
    coder->deflater.compression = codec->level < 0 ? 0 : TP_COMPRESSION(codec->level);
    memcpy(out, gzip_header, GZIP_HEADER_BYTES);
    out += GZIP_HEADER_BYTES;
    size_t made = tp_deflate(&coder->deflater, in, size, out, TP_DEFLATE_LAST, error);
    tp_put(out + made, 4, true, tp_crc32(0, in, size));
    tp_put(out + made + 4, 4, true, size);
    return made ? GZIP_HEADER_BYTES + made + GZIP_TRAILER_BYTES : 0;
}

/* ---- zstd ---- */

static bool decode_zstd(tp_zarr_coder *coder, const uint8_t *in, size_t in_size, uint8_t *out,
                        size_t size, tp_error *error)
{
    if (!coder->zstd_decoder && !(coder->zstd_decoder = ZSTD_createDCtx()))
        return tp_no_memory(error);
    size_t made = ZSTD_decompressDCtx(coder->zstd_decoder, out, size, in, in_size);
    if (ZSTD_getErrorCode(made) == ZSTD_error_dstSize_tooSmall)
        return tp_fail(error, "it holds more than %zu bytes", size);
    if (ZSTD_isError(made))
        return tp_fail(error, "its zstd data is damaged (%s)", ZSTD_getErrorName(made));
    return made == size || fail_size(made, size, error);
}

static size_t encode_zstd(const tp_zarr_codec *codec, tp_zarr_coder *coder, const uint8_t *in,
                          size_t size, uint8_t *out, tp_error *error)
{
    if (!coder->zstd_encoder && !(coder->zstd_encoder = ZSTD_createCCtx()))
        return tp_no_memory(error);
    ZSTD_CCtx_setParameter(coder->zstd_encoder, ZSTD_c_compressionLevel, codec->level);
    ZSTD_CCtx_setParameter(coder->zstd_encoder, ZSTD_c_checksumFlag, codec->has_checksum);
    size_t made = ZSTD_compress2(coder->zstd_encoder, out, ZSTD_compressBound(size), in, size);
    return ZSTD_isError(made) ? tp_fail(error, "zstd failed (%s)", ZSTD_getErrorName(made)) : made;
}

/* ---- Blosc, which is loaded on first use ---- */

#ifdef TP_HAVE_BLOSC
#include <blosc.h>

#define BLOSC_FUNCTIONS(F) F(blosc_cbuffer_validate) F(blosc_decompress_ctx) F(blosc_compress_ctx)

struct tp_blosc {
    BLOSC_FUNCTIONS(TP_LIBRARY_POINTER)
};

static bool load_blosc(tp_zarr_coder *coder, tp_error *error)
{
    if (coder->blosc)
        return true;
    struct tp_blosc *blosc = tp_alloc(1, sizeof *blosc, error);
    if (blosc && tp_library_load("libblosc.so.1", "libblosc1", BLOSC_FUNCTIONS(TP_LIBRARY_NAME),
                                 blosc, error))
        coder->blosc = blosc;
    else
        free(blosc);
    return coder->blosc != NULL;
}

static bool decode_blosc(tp_zarr_coder *coder, const uint8_t *in, size_t in_size, uint8_t *out,
                         size_t size, tp_error *error)
{
    size_t stated;
    if (!load_blosc(coder, error))
        return false;
    bool is_sound = coder->blosc->blosc_cbuffer_validate(in, in_size, &stated) == 0;
    if (is_sound && stated != size)
        return fail_size(stated, size, error);
    return (is_sound && coder->blosc->blosc_decompress_ctx(in, out, size, 1) == (int)size) ||
           tp_fail(error, "its Blosc data is damaged");
}

static size_t encode_blosc(const tp_zarr_codec *codec, tp_zarr_coder *coder, const uint8_t *in,
                           size_t size, uint8_t *out, tp_error *error)
{
    if (!load_blosc(coder, error))
        return 0;
    int made =
        coder->blosc->blosc_compress_ctx(codec->level, BLOSC_SHUFFLE, (size_t)codec->sample_bytes,
                                         size, in, out, size + BLOSC_MAX_OVERHEAD, "zstd", 0, 1);
    return made > 0 ? (size_t)made : tp_fail(error, "Blosc failed (%d)", made);
}
#else
static bool load_blosc(tp_zarr_coder *coder, tp_error *error)
{
    (void)coder;
    return tp_fail(error, "this build lacks Blosc; install libblosc-dev and build again");
}
#define decode_blosc(...) load_blosc(coder, error)
#define encode_blosc(...) load_blosc(coder, error)
#endif

/* ---- Any codec ---- */

void tp_zarr_coder_close(tp_zarr_coder *coder)
{
    ZSTD_freeDCtx(coder->zstd_decoder);
    ZSTD_freeCCtx(coder->zstd_encoder);
    tp_deflater_close(&coder->deflater);
    free(coder->blosc);
    free(coder->buffer);
    *coder = (tp_zarr_coder){0};
}

uint8_t *tp_zarr_coder_buffer(tp_zarr_coder *coder, size_t size, tp_error *error)
{
    if (!coder->buffer || size > coder->capacity) {
        free(coder->buffer);
        coder->capacity = size + size / 4 + 1; /* the next chunk may be a little larger */
        coder->buffer = tp_alloc(coder->capacity, 1, error);
    }
    return coder->buffer;
}

bool tp_zarr_codec_check(const tp_zarr_codec *codec, tp_error *error)
{
    tp_zarr_coder coder = {0};
    bool ok = codec->compressor != TP_ZARR_BLOSC || load_blosc(&coder, error);
    tp_zarr_coder_close(&coder);
    return ok;
}

bool tp_zarr_decode(const tp_zarr_codec *codec, tp_zarr_coder *coder, const uint8_t *in,
                    size_t in_size, uint8_t *out, size_t size, tp_error *error)
{
    if (codec->has_crc32c) {
        if (in_size < TP_ZARR_CRC32C_BYTES)
            return tp_fail(error, "it is cut short");
        in_size -= TP_ZARR_CRC32C_BYTES;
        if (tp_get(in + in_size, TP_ZARR_CRC32C_BYTES, true) != tp_crc32c(in, in_size))
            return tp_fail(error, "it is damaged, as its checksum is wrong");
    }
    switch (codec->compressor) {
    case TP_ZARR_GZIP:
        return decode_gzip(in, in_size, out, size) || tp_fail(error, "its gzip data is damaged");
    case TP_ZARR_ZLIB:
        return tp_inflate_whole(in, in_size, out, size) ||
               tp_fail(error, "its zlib data is damaged");
    case TP_ZARR_ZSTD:
        return decode_zstd(coder, in, in_size, out, size, error);
    case TP_ZARR_BLOSC:
        return decode_blosc(coder, in, in_size, out, size, error);
    default:
        return in_size == size ? memcpy(out, in, size) != NULL : fail_size(in_size, size, error);
    }
}

/* Deflate's bound is the loosest. */
size_t tp_zarr_encoded_bound(size_t size)
{
    return GZIP_HEADER_BYTES + tp_deflate_bound(size) + GZIP_TRAILER_BYTES + TP_ZARR_CRC32C_BYTES;
}

size_t tp_zarr_encode(const tp_zarr_codec *codec, tp_zarr_coder *coder, uint8_t *in, size_t size,
                      uint8_t *out, tp_error *error)
{
    size_t made = size;
    if (codec->compressor == TP_ZARR_NONE)
        memcpy(out, in, size);
    else if (codec->compressor == TP_ZARR_ZSTD)
        made = encode_zstd(codec, coder, in, size, out, error);
    else if (codec->compressor == TP_ZARR_BLOSC)
        made = encode_blosc(codec, coder, in, size, out, error);
    else
        made = encode_gzip(codec, coder, in, size, out, error);
    if (!made || !codec->has_crc32c)
        return made;
    tp_put(out + made, TP_ZARR_CRC32C_BYTES, true, tp_crc32c(out, made));
    return made + TP_ZARR_CRC32C_BYTES;
}
