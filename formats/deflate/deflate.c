#include "formats/deflate/deflate.h"

#include "formats/deflate/deflate_pack.h"

#ifdef TP_HAVE_ISAL
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#endif

uint32_t tp_crc32(uint32_t crc, const uint8_t *data, size_t size)
{
#ifdef TP_HAVE_ISAL
    return crc32_gzip_refl(crc, data, size);
#else
    return size ? (uint32_t)crc32_z(crc, data, size) : crc;
#endif
}

uint32_t tp_adler32(uint32_t adler, const uint8_t *data, size_t size)
{
    size_t done = 0;
#ifdef TP_HAVE_ISAL /* Its routine for aarch64 reads past the data, so zlib does the end. */
    done = size - TP_MIN(size, 64);
    adler = done ? isal_adler32(adler, data, done) : adler;
#endif
    return (uint32_t)adler32_z(adler, data + done, size - done);
}

const uint8_t tp_zlib_header[TP_ZLIB_HEADER_BYTES] = {0x78, 0x01};

uint32_t tp_adler32_join(uint32_t first, uint32_t second, size_t second_size)
{
    return (uint32_t)adler32_combine(first, second, (z_off_t)second_size);
}

void tp_deflater_close(tp_deflater *deflater)
{
    if (deflater->zlib.state)
        deflateEnd(&deflater->zlib);
}

size_t tp_deflate_bound(size_t size)
{
    return size + size / 8 + TP_KIB; /* nine bits a byte at worst, and the blocks' headers */
}

size_t tp_deflate(tp_deflater *deflater, uint8_t *in, size_t size, uint8_t *out, unsigned flags,
                  tp_error *error)
{
    bool last = flags & TP_DEFLATE_LAST, stated = deflater->compression != 0;
    if (!stated && !(flags & TP_DEFLATE_MATCH) && !tp_repeats_itself(in, size))
        return tp_pack(in, size, out, last);
    const int lazy_level = 4; /* the lowest that looks for a longer match before it takes one */
    const int default_memory_level = 8;
    z_stream *zlib = &deflater->zlib;
    if (!zlib->state &&
        deflateInit2(zlib, stated ? deflater->compression - TP_COMPRESSION(0) : lazy_level,
                     Z_DEFLATED, -MAX_WBITS, default_memory_level,
                     stated ? Z_FILTERED : Z_DEFAULT_STRATEGY) != Z_OK)
        return tp_no_memory(error);
    deflateReset(zlib);
    if (!stated) /* dithers need the longest matches, but a deep search is too slow on speckle */
        deflateTune(zlib, 8, 32, 258, 48);
    zlib->next_in = in;
    zlib->avail_in = (uInt)size;
    zlib->next_out = out;
    zlib->avail_out = (uInt)tp_deflate_bound(size);
    int code = deflate(zlib, last ? Z_FINISH : Z_SYNC_FLUSH);
    bool ok = code == (last ? Z_STREAM_END : Z_OK) && zlib->avail_out > 0;
    return ok ? zlib->total_out : tp_fail(error, "zlib failed (%d)", code);
}
