/* A file that is gzipped as a whole is unpacked first, as its rows are wanted from the end. */
#include "base/temporary.h"
#include "formats/fits/fits.h"

#include <errno.h>
#include <unistd.h>
#include <zlib.h>

enum {
    GZIP_WINDOW = 16 + MAX_WBITS
};

bool tp_fits_is_gzipped(tp_input *input)
{
    const size_t enough = 4 * TP_KIB; /* for a name, the codes and the first bytes */
    if (!tp_starts_with(input->buffer, tp_input_peek(input, 2), "\x1f\x8b"))
        return false;
    uint8_t start[16];
    z_stream stream = {.avail_in = (uInt)tp_input_peek(input, enough),
                       .next_in = input->buffer,
                       .next_out = start,
                       .avail_out = sizeof start};
    if (inflateInit2(&stream, GZIP_WINDOW) != Z_OK)
        return false;
    inflate(&stream, Z_SYNC_FLUSH);
    inflateEnd(&stream);
    return tp_starts_with(start, sizeof start - stream.avail_out, *tp_fits_format.signatures);
}

static bool write_all(int fd, const uint8_t *data, size_t size, tp_error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t wrote = write(fd, data + done, size - done);
        if (wrote < 0 && errno != EINTR)
            return tp_fail(error, "cannot unpack it to a temporary file: %s", strerror(errno));
        done += (size_t)TP_MAX(wrote, 0);
    }
    return true;
}

typedef struct unpacker {
    z_stream stream;
    uint8_t packed[16 * TP_KIB], plain[64 * TP_KIB];
} unpacker;

/* A file may have several members, and anything else may follow them. */
static bool unpack(tp_input *input, unpacker *u, int fd, tp_error *error)
{
    z_stream *stream = &u->stream;
    int status = Z_OK;
    for (stream->avail_out = 1;
         status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR;) {
        if (stream->avail_in == 0) {
            stream->next_in = u->packed;
            stream->avail_in = (uInt)tp_input_read(input, u->packed, sizeof u->packed);
        }
        if (status == Z_STREAM_END && (stream->avail_in == 0 || *stream->next_in != 0x1f))
            return true;
        if (status == Z_STREAM_END)
            inflateReset(stream);
        if (stream->avail_in == 0 && stream->avail_out > 0)
            return tp_fail(error, "the gzip data is cut short");
        stream->next_out = u->plain;
        stream->avail_out = sizeof u->plain;
        status = inflate(stream, Z_NO_FLUSH);
        if (!write_all(fd, u->plain, sizeof u->plain - stream->avail_out, error))
            return false;
    }
    return status == Z_MEM_ERROR ? tp_no_memory(error) : tp_fail(error, "the gzip data is damaged");
}

bool tp_fits_gunzip(tp_input **input, tp_error *error)
{
    unpacker u = {0};
    if (inflateInit2(&u.stream, GZIP_WINDOW) != Z_OK)
        return tp_no_memory(error);
    int fd = tp_open_temporary(error);
    bool ok = fd >= 0 && unpack(*input, &u, fd, error) &&
              (lseek(fd, 0, SEEK_SET) == 0 || tp_fail(error, "%s", strerror(errno)));
    inflateEnd(&u.stream);
    if (!ok && fd >= 0)
        close(fd);
    tp_input *plain = ok ? tp_input_adopt(fd, error) : NULL;
    if (!plain)
        return false;
    tp_input_close(*input);
    *input = plain;
    return true;
}
