/* The codecs that turn a Zarr chunk's bytes into its file's, and back. */
#ifndef TP_FORMATS_ZARR_CODECS_H
#define TP_FORMATS_ZARR_CODECS_H

#include "formats/deflate/deflate.h"

typedef enum tp_zarr_compressor {
    TP_ZARR_NONE,
    TP_ZARR_GZIP,
    TP_ZARR_ZLIB, /* it is read but not written */
    TP_ZARR_ZSTD,
    TP_ZARR_BLOSC
} tp_zarr_compressor;

typedef struct tp_zarr_codec {
    tp_zarr_compressor compressor;
    bool has_crc32c; /* of the compressed bytes, after them */

    /* Only for encoding. Blosc is written with zstd and shuffled bytes. */
    int level;         /* the compressor's own; below 0, gzip takes tilepipe's fast path */
    int sample_bytes;  /* for Blosc's shuffle */
    bool has_checksum; /* zstd's own */
} tp_zarr_codec;

/* One thread's contexts and working memory, for one codec. Start it zeroed. */
typedef struct tp_zarr_coder {
    struct ZSTD_DCtx_s *zstd_decoder;
    struct ZSTD_CCtx_s *zstd_encoder;
    struct tp_blosc *blosc;
    tp_deflater deflater;
    uint8_t *buffer; /* see tp_zarr_coder_buffer */
    size_t capacity;
} tp_zarr_coder;

void tp_zarr_coder_close(tp_zarr_coder *coder);

/* Room for `size` bytes, which lasts until the next call. The codecs themselves do not use it. */
uint8_t *tp_zarr_coder_buffer(tp_zarr_coder *coder, size_t size, tp_error *error);

/* Fails, and names the package, if the codec's library is missing. Coding checks that too. */
bool tp_zarr_codec_check(const tp_zarr_codec *codec, tp_error *error);

enum {
    TP_ZARR_SPARE = 512, /* bytes past a chunk's end that decoding may write */
    TP_ZARR_CRC32C_BYTES = 4
};

/* Fails unless `in` is sound and makes exactly `size` bytes. */
bool tp_zarr_decode(const tp_zarr_codec *codec, tp_zarr_coder *coder, const uint8_t *in,
                    size_t in_size, uint8_t *out, size_t size, tp_error *error);

/* The most that any codec makes of `size` bytes. */
size_t tp_zarr_encoded_bound(size_t size);

/* `out` has room for that bound. Returns how many bytes it made, or 0 on failure. */
size_t tp_zarr_encode(const tp_zarr_codec *codec, tp_zarr_coder *coder, uint8_t *in, size_t size,
                      uint8_t *out, tp_error *error);

/* Zarr stores it with the lowest byte first. */
uint32_t tp_crc32c(const uint8_t *data, size_t size);

#endif
