#include "formats/tiff/tiff_j2k.h"

#ifdef TP_HAVE_OPENJPEG

#include "base/bytes.h"
#include "base/library.h"

#include <openjpeg.h>
#include <stdio.h>
#include <stdlib.h>

#define FUNCTIONS(F)                                                                               \
    F(opj_create_decompress)                                                                       \
    F(opj_destroy_codec)                                                                           \
    F(opj_set_error_handler)                                                                       \
    F(opj_set_default_decoder_parameters)                                                          \
    F(opj_setup_decoder)                                                                           \
    F(opj_stream_create)                                                                           \
    F(opj_stream_destroy)                                                                          \
    F(opj_stream_set_user_data)                                                                    \
    F(opj_stream_set_user_data_length)                                                             \
    F(opj_stream_set_read_function)                                                                \
    F(opj_stream_set_skip_function)                                                                \
    F(opj_stream_set_seek_function)                                                                \
    F(opj_read_header)                                                                             \
    F(opj_get_cstr_info) F(opj_destroy_cstr_info) F(opj_decode) F(opj_image_destroy)

struct tp_tiff_j2k {
    struct {
        FUNCTIONS(TP_LIBRARY_POINTER)
    } library;
    tp_j2k_chunks chunks;
};

typedef struct reader {
    const uint8_t *bytes;
    size_t size, at;
    char message[200]; /* OpenJPEG's first error */
} reader;

static OPJ_SIZE_T on_read(void *data, OPJ_SIZE_T size, void *user)
{
    reader *r = user;
    size = TP_MIN(size, r->size - r->at);
    memcpy(data, r->bytes + r->at, size);
    r->at += size;
    return size ? size : (OPJ_SIZE_T)-1;
}

static OPJ_BOOL on_seek(OPJ_OFF_T to, void *user)
{
    reader *r = user;
    r->at = TP_MIN((uint64_t)to, r->size);
    return (uint64_t)to <= r->size;
}

static OPJ_OFF_T on_skip(OPJ_OFF_T size, void *user)
{
    const reader *r = user;
    return on_seek((OPJ_OFF_T)(r->at + (uint64_t)size), user) ? size : -1;
}

static void on_error(const char *message, void *user)
{
    reader *r = user;
    if (!*r->message)
        snprintf(r->message, sizeof r->message, "%.*s", (int)strcspn(message, "\n"), message);
}

tp_tiff_j2k *tp_tiff_j2k_create(const tp_j2k_chunks *chunks, tp_error *error)
{
    tp_tiff_j2k *j2k = tp_alloc(1, sizeof *j2k, error);
    if (j2k && tp_library_load("libopenjp2.so.7", "libopenjp2-7", FUNCTIONS(TP_LIBRARY_NAME),
                               &j2k->library, error)) {
        j2k->chunks = *chunks;
        return j2k;
    }
    free(j2k);
    return NULL;
}

/* Finds the codestream, which a JP2 file has in a box. Sets *space to that file's number for its
 * colour space, or leaves it. */
static bool find_codestream(reader *r, uint32_t *space)
{
    const size_t head = 8;
    while (r->size >= head && !tp_starts_with(r->bytes, r->size, "\xff\x4f\xff\x51")) {
        const uint8_t *type = r->bytes + 4;
        size_t size = tp_get_be32(r->bytes);
        if (memcmp(type, "jp2c", 4) == 0 || memcmp(type, "jp2h", 4) == 0)
            size = size == 1 ? 2 * head : head; /* steps into it */
        if (size < head || size > r->size)
            return false;
        if (memcmp(type, "colr", 4) == 0 && size >= head + 7)
            *space = r->bytes[head] == 1 ? tp_get_be32(r->bytes + head + 3) : UINT32_MAX;
        r->bytes += size;
        r->size -= size;
    }
    return r->size >= head;
}

/* OpenJPEG allocates by the sizes in the first segment, so those are checked before it sees them.
 * They are the far corner, the near one and a tile's sides, and later the count of components. */
static bool check_sizes(const tp_j2k_chunks *chunks, const reader *r, int width, int rows,
                        tp_error *error)
{
    const size_t sizes_at = 8, count_at = 40;
    const int least_tile = 32;
    if (r->size < count_at + 2)
        return tp_fail(error, "its JPEG 2000 header is cut short");
    const uint8_t *sizes = r->bytes + sizes_at;
    int64_t sides[2], samples = (int64_t)tp_get(r->bytes + count_at, 2, false);
    bool has_fine_tiles = false;
    for (size_t axis = 0; axis < 2; axis++) {
        sides[axis] = (int64_t)tp_get_be32(sizes + 4 * axis) - tp_get_be32(sizes + 8 + 4 * axis);
        has_fine_tiles |= tp_get_be32(sizes + 16 + 4 * axis) < TP_MIN(sides[axis], least_tile);
    }
    if (sides[0] < width || sides[0] > chunks->width || sides[1] < rows ||
        sides[1] > chunks->rows || samples != chunks->samples)
        return tp_fail(error, "its JPEG 2000 has %lldx%lld pixels of %d samples, not %dx%d of %d",
                       (long long)sides[0], (long long)sides[1], (int)samples, chunks->width,
                       chunks->rows, chunks->samples);
    return !has_fine_tiles ||
           tp_fail(error, "its JPEG 2000 is divided into parts of under %d pixels", least_tile);
}

static bool check_components(const tp_j2k_chunks *chunks, const opj_image_t *image, tp_error *error)
{
    bool ok = image->numcomps == (OPJ_UINT32)chunks->samples;
    for (int i = 0; ok && i < chunks->samples; i++) {
        const opj_image_comp_t *c = &image->comps[i];
        ok = c->data && c->w > 0 && c->h > 0 && c->dx > 0 && c->dy > 0 &&
             c->prec <= (OPJ_UINT32)chunks->bits;
    }
    return ok || tp_fail(error, "its JPEG 2000 does not have %d samples of %d bits",
                         chunks->samples, chunks->bits);
}

/* Spreads a row of one component over `width` pixels. Subsampled values are repeated. */
static void take_row(const opj_image_comp_t *c, int y, int width, int32_t *to)
{
    const OPJ_INT32 *from = c->data + (size_t)TP_MIN((OPJ_UINT32)y / c->dy, c->h - 1) * c->w;
    if (c->dx == 1 && c->w >= (OPJ_UINT32)width) {
        memcpy(to, from, (size_t)width * sizeof *to);
        return;
    }
    for (OPJ_UINT32 x = 0; x < (OPJ_UINT32)width; x++)
        to[x] = from[TP_MIN(x / c->dx, c->w - 1)];
}

/* JFIF's conversion, with 16 bits of fraction. The three rows follow each other. */
static void convert_to_rgb(const opj_image_t *image, int width, int32_t *rows)
{
    const int64_t top = ((int64_t)1 << image->comps->prec) - 1, half = 1 << 15;
    const int64_t zero = image->comps[1].sgnd ? 0 : (top + 1) / 2;
    int32_t *red = rows, *green = red + width, *blue = green + width;
    for (int x = 0; x < width; x++) {
        int64_t y = (int64_t)red[x] * 65536 + half, cb = green[x] - zero, cr = blue[x] - zero;
        red[x] = (int32_t)TP_CLAMP((y + 91881 * cr) / 65536, 0, top);
        green[x] = (int32_t)TP_CLAMP((y - 22554 * cb - 46802 * cr) / 65536, 0, top);
        blue[x] = (int32_t)TP_CLAMP((y + 116130 * cb) / 65536, 0, top);
    }
}

static bool interleave(const tp_j2k_chunks *chunks, const opj_image_t *image, bool is_ycbcr,
                       int width, int rows, uint8_t *to, tp_error *error)
{
    size_t count = (size_t)chunks->samples, bytes = (size_t)chunks->bits / 8, step = count * bytes;
    int32_t *values = tp_alloc((size_t)width * count, sizeof *values, error);
    for (int y = 0; values && y < rows; y++, to += step * (size_t)chunks->width) {
        for (size_t i = 0; i < count; i++)
            take_row(&image->comps[i], y, width, values + i * (size_t)width);
        if (is_ycbcr)
            convert_to_rgb(image, width, values);
        for (size_t i = 0; i < count; i++) {
            const int32_t *row = values + i * (size_t)width;
            for (size_t x = 0; bytes == 1 && x < (size_t)width; x++)
                to[x * step + i] = (uint8_t)row[x];
            for (size_t x = 0; bytes > 1 && x < (size_t)width; x++)
                tp_put(to + x * step + i * bytes, (int)bytes, TP_LITTLE_ENDIAN, (uint32_t)row[x]);
        }
    }
    bool ok = values != NULL;
    free(values);
    return ok;
}

static bool holds_ycbcr(const tp_tiff_j2k *j2k, opj_codec_t *codec, const opj_image_t *image,
                        uint32_t space)
{
    const uint32_t sycc = 18;
    if (image->numcomps < 3)
        return false;
    if (image->comps[1].dx > image->comps->dx || image->comps[1].dy > image->comps->dy)
        return true;
    if (space)
        return space == sycc;
    if (j2k->chunks.colours != TP_J2K_YCBCR_UNLESS_TRANSFORMED)
        return j2k->chunks.colours == TP_J2K_YCBCR;
    opj_codestream_info_v2_t *info = j2k->library.opj_get_cstr_info(codec);
    bool is_transformed = info && info->m_default_tile_info.mct;
    j2k->library.opj_destroy_cstr_info(&info);
    return !is_transformed;
}

bool tp_tiff_j2k_decode(const tp_tiff_j2k *j2k, const uint8_t *packed, size_t size, int width,
                        int rows, uint8_t *to, tp_error *error)
{
    const __typeof__(j2k->library) *opj = &j2k->library;
    reader r = {packed, size, 0, ""};
    uint32_t space = 0;
    if (!find_codestream(&r, &space))
        return tp_fail(error, "it is not JPEG 2000");
    if (!check_sizes(&j2k->chunks, &r, width, rows, error))
        return false;
    opj_codec_t *codec = opj->opj_create_decompress(OPJ_CODEC_J2K);
    opj_stream_t *stream = opj->opj_stream_create(4 * TP_KIB, OPJ_TRUE);
    opj_image_t *image = NULL;
    bool ok = (codec && stream) || tp_no_memory(error);
    if (ok) {
        opj_dparameters_t parameters;
        opj->opj_set_default_decoder_parameters(&parameters);
        opj->opj_set_error_handler(codec, on_error, &r);
        opj->opj_stream_set_user_data(stream, &r, NULL);
        opj->opj_stream_set_user_data_length(stream, r.size);
        opj->opj_stream_set_read_function(stream, on_read);
        opj->opj_stream_set_skip_function(stream, on_skip);
        opj->opj_stream_set_seek_function(stream, on_seek);
        ok = (opj->opj_setup_decoder(codec, &parameters) &&
              opj->opj_read_header(stream, codec, &image) &&
              opj->opj_decode(codec, stream, image) && !*r.message) ||
             tp_fail(error, "its JPEG 2000 cannot be decoded (OpenJPEG: %s)",
                     *r.message ? r.message : "no cause is given");
    }
    ok = ok && check_components(&j2k->chunks, image, error) &&
         interleave(&j2k->chunks, image, holds_ycbcr(j2k, codec, image, space), width, rows, to,
                    error);
    opj->opj_image_destroy(image);
    opj->opj_stream_destroy(stream);
    opj->opj_destroy_codec(codec);
    return ok;
}

#else

tp_tiff_j2k *tp_tiff_j2k_create(const tp_j2k_chunks *chunks, tp_error *error)
{
    (void)chunks;
    tp_error_set(error, TP_FAILED, "JPEG 2000 needs a build with OpenJPEG (libopenjp2-7-dev)");
    return NULL;
}

bool tp_tiff_j2k_decode(const tp_tiff_j2k *j2k, const uint8_t *packed, size_t size, int width,
                        int rows, uint8_t *to, tp_error *error)
{
    (void)j2k, (void)packed, (void)size, (void)width, (void)rows, (void)to;
    return tp_tiff_j2k_create(NULL, error) != NULL;
}

#endif
