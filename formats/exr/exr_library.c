/* The calls into OpenEXR. Its core library does nearly everything. The older interface for half
 * RGBA serves for luminance with chroma, and for DWA where the core cannot decode that. */
#include "formats/exr/exr.h"

#ifdef TP_HAVE_OPENEXR

#include "base/library.h"
#include "base/temporary.h"

#include <ImfCRgbaFile.h>
#include <OpenEXRConfig.h>
#include <errno.h>
#include <openexr.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CORE_DECODES_DWA                                                                           \
    (OPENEXR_VERSION_MAJOR * 10000 + OPENEXR_VERSION_MINOR * 100 + OPENEXR_VERSION_PATCH >= 30110)

/* clang-format off */
#define CORE_FUNCTIONS(F) \
    F(exr_start_read) F(exr_start_write) F(exr_finish) F(exr_get_default_error_message) \
    F(exr_read_scanline_chunk_info) F(exr_read_tile_chunk_info) F(exr_decoding_initialize) \
    F(exr_decoding_update) F(exr_decoding_choose_default_routines) F(exr_decoding_run) \
    F(exr_decoding_destroy) F(exr_add_part) F(exr_initialize_required_attr_simple) \
    F(exr_add_channel) F(exr_write_header) F(exr_write_scanline_chunk_info) \
    F(exr_encoding_initialize) F(exr_encoding_update) F(exr_encoding_choose_default_routines) \
    F(exr_encoding_run) F(exr_encoding_destroy)
#define RGBA_FUNCTIONS(F) \
    F(ImfOpenInputFile) F(ImfCloseInputFile) F(ImfInputSetFrameBuffer) F(ImfInputReadPixels)
/* clang-format on */

typedef struct core_library {
    CORE_FUNCTIONS(TP_LIBRARY_POINTER)
} core_library;

typedef struct rgba_library {
    RGBA_FUNCTIONS(TP_LIBRARY_POINTER)
} rgba_library;

/* The library's structs change between releases, so it must be the one whose headers these are. */
static bool load(const char *name, const char *names, void *functions, tp_error *error)
{
    const int major = OPENEXR_VERSION_MAJOR, minor = OPENEXR_VERSION_MINOR;
    long number = strtol(OPENEXR_LIB_VERSION_STRING, NULL, 10);
    char file[64], package[64];
    snprintf(file, sizeof file, "lib%s-%d_%d.so.%ld", name, major, minor, number);
    snprintf(package, sizeof package, "libopenexr-%d-%d-%ld", major, minor, number);
    return tp_library_load(file, package, names, functions, error);
}

/* Without a handler the library prints. */
static void stay_silent(exr_const_context_t context, exr_result_t code, const char *message)
{
    (void)context, (void)code, (void)message;
}

static bool check(const core_library *core, exr_result_t result, const char *what, tp_error *error)
{
    if (result == EXR_ERR_OUT_OF_MEMORY)
        return tp_no_memory(error);
    return result == EXR_ERR_SUCCESS ||
           tp_fail(error, "%s (OpenEXR: %s)", what, core->exr_get_default_error_message(result));
}

/* ---- Reading ---- */

typedef struct worker {
    exr_decode_pipeline_t pipeline;
    ImfInputFile *file;
    uint8_t *scratch; /* for a chunk: as it is inflated, or as RGBA and then as lines */
} worker;

struct tp_exr_reader {
    const tp_exr_image *image;
    const tp_decoder *decoder;
    core_library core;
    rgba_library rgba;
    exr_context_t context; /* NULL if the older interface reads */
    int copy;              /* of an image that does not start its file, or -1 */
    int threads;
    worker workers[];
};

static int64_t read_bytes(exr_const_context_t context, void *input, void *to, uint64_t size,
                          uint64_t offset, exr_stream_error_func_ptr_t report)
{
    (void)context, (void)report;
    uint64_t end = ((const tp_input *)input)->size;
    return offset < end ? (int64_t)tp_input_read_at(input, offset, to, TP_MIN(size, end - offset))
                        : 0;
}

static int64_t measure(exr_const_context_t context, void *input)
{
    (void)context;
    return (int64_t)((const tp_input *)input)->size;
}

/* The older interface can only open a path. */
static bool copy_image(tp_exr_reader *reader, tp_error *error)
{
    const tp_input *input = reader->decoder->input;
    uint8_t block[64 * TP_KIB];
    reader->copy = tp_open_temporary(error);
    for (uint64_t at = 0; reader->copy >= 0 && at < input->size; at += sizeof block) {
        size_t size = tp_input_read_at(input, at, block, sizeof block);
        errno = ENOSPC; /* a short write gives no reason */
        if (write(reader->copy, block, size) != (ssize_t)size)
            return tp_fail(error, "cannot write a temporary file: %s", strerror(errno));
    }
    return reader->copy >= 0;
}

static bool open_rgba(tp_exr_reader *reader, tp_exr_image *image, tp_error *error)
{
    const char *names = (const char *[]){"", "Y", "YA", "RGB", "RGBA"}[image->layout.channels];
    bool whole = !image->layout.bands;
    for (int i = 0; whole && i < image->count; i++) {
        const tp_exr_channel *channel = &image->channels[i];
        whole = channel->type == TP_EXR_HALF && *channel->name == names[i] && !channel->name[1];
    }
    if (!whole && image->is_subsampled)
        return tp_fail(error, "subsampled channels can be read only as halves");
    if (!whole)
        return tp_fail(error,
                       "OpenEXR " OPENEXR_VERSION_STRING " decodes %s only as half RGBA, and this "
                       "file has other channels; that needs a build with OpenEXR 3.1.10 or later",
                       image->compression == TP_EXR_DWAA ? "DWAA" : "DWAB");
    image->chunk[0] = image->layout.width;
    return load("OpenEXR", RGBA_FUNCTIONS(TP_LIBRARY_NAME), &reader->rgba, error) &&
           (!reader->decoder->input->start || copy_image(reader, error));
}

bool tp_exr_reader_open(tp_exr_reader **opened, tp_exr_image *image, const tp_decoder *decoder,
                        tp_error *error)
{
    tp_exr_reader *reader = *opened =
        tp_alloc(1, sizeof *reader + (size_t)decoder->threads * sizeof(worker), error);
    if (!reader)
        return false;
    *reader = (tp_exr_reader){image, decoder, .copy = -1, .threads = decoder->threads};
    if (image->is_subsampled || (image->compression >= TP_EXR_DWAA && !CORE_DECODES_DWA))
        return open_rgba(reader, image, error);
    exr_context_initializer_t settings = EXR_DEFAULT_CONTEXT_INITIALIZER;
    settings.error_handler_fn = stay_silent;
    settings.user_data = decoder->input;
    settings.read_fn = read_bytes;
    settings.size_fn = measure;
    settings.flags = EXR_CONTEXT_FLAG_DISABLE_CHUNK_RECONSTRUCTION;
    return load("OpenEXRCore", CORE_FUNCTIONS(TP_LIBRARY_NAME), &reader->core, error) &&
           check(&reader->core, reader->core.exr_start_read(&reader->context, "input", &settings),
                 "the header is damaged", error);
}

void tp_exr_reader_close(tp_exr_reader *reader)
{
    if (!reader)
        return;
    for (worker *w = reader->workers; w < reader->workers + reader->threads; w++) {
        if (w->pipeline.channels)
            reader->core.exr_decoding_destroy(reader->context, &w->pipeline);
        if (w->file)
            reader->rgba.ImfCloseInputFile(w->file);
        free(w->scratch);
    }
    if (reader->context)
        reader->core.exr_finish(&reader->context);
    if (reader->copy >= 0)
        close(reader->copy);
    free(reader);
}

static exr_result_t leave_lines(exr_decode_pipeline_t *pipeline)
{
    (void)pipeline;
    return EXR_ERR_SUCCESS;
}

static exr_result_t unzip(exr_decode_pipeline_t *pipeline)
{
    bool ok = tp_exr_unzip(pipeline->packed_buffer, pipeline->chunk.packed_size,
                           pipeline->decoding_user_data, pipeline->unpacked_buffer,
                           pipeline->chunk.unpacked_size);
    return ok ? EXR_ERR_SUCCESS : EXR_ERR_CORRUPT_CHUNK;
}

static exr_result_t find_chunk(const tp_exr_reader *reader, tp_rect rect, exr_chunk_info_t *chunk)
{
    const tp_exr_image *image = reader->image;
    exr_result_t result =
        image->flags & TP_EXR_TILED
            ? reader->core.exr_read_tile_chunk_info(reader->context, 0, rect.x / image->chunk[0],
                                                    rect.y / image->chunk[1], 0, 0, chunk)
            : reader->core.exr_read_scanline_chunk_info(reader->context, 0,
                                                        image->origin[1] + rect.y, chunk);
    if (result != EXR_ERR_SUCCESS)
        return result;
    /* The library would fill up a chunk that is short, and may read a damaged header otherwise. */
    uint64_t size = tp_rect_pixels(rect) * image->pixel_bytes;
    bool sound = chunk->unpacked_size == size && chunk->packed_size <= size &&
                 chunk->packed_size >= (image->compression == TP_EXR_NONE ? size : 1) &&
                 chunk->compression == image->compression &&
                 chunk->data_offset + chunk->packed_size <= reader->decoder->input->size;
    return sound ? EXR_ERR_SUCCESS : EXR_ERR_BAD_CHUNK_LEADER;
}

static const uint8_t *decode_chunk(tp_exr_reader *reader, worker *w, tp_rect rect)
{
    const core_library *core = &reader->core;
    exr_decode_pipeline_t *pipeline = &w->pipeline;
    exr_chunk_info_t chunk;
    exr_result_t result = find_chunk(reader, rect, &chunk);
    if (result == EXR_ERR_SUCCESS)
        result = pipeline->channels
                     ? core->exr_decoding_update(reader->context, 0, &chunk, pipeline)
                     : core->exr_decoding_initialize(reader->context, 0, &chunk, pipeline);
    if (result == EXR_ERR_SUCCESS)
        result = core->exr_decoding_choose_default_routines(reader->context, 0, pipeline);
    if (result != EXR_ERR_SUCCESS)
        return NULL;
    pipeline->unpack_and_convert_fn = leave_lines;
    pipeline->decoding_user_data = w->scratch;
    if (chunk.compression == TP_EXR_ZIP || chunk.compression == TP_EXR_ZIPS)
        pipeline->decompress_fn = unzip;
    /* A chunk that would not shrink is stored as it is, which release 3.1 overlooks for B44. */
    bool is_stored = chunk.packed_size == chunk.unpacked_size;
    if (is_stored)
        pipeline->decompress_fn = leave_lines;
    if (core->exr_decoding_run(reader->context, 0, pipeline) != EXR_ERR_SUCCESS)
        return NULL;
    return is_stored ? pipeline->packed_buffer : pipeline->unpacked_buffer;
}

static const uint8_t *read_rgba(tp_exr_reader *reader, worker *w, tp_rect rect)
{
    const tp_exr_image *image = reader->image;
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d",
             reader->copy >= 0 ? reader->copy : reader->decoder->input->fd);
    if (!w->file && !(w->file = reader->rgba.ImfOpenInputFile(path)))
        return NULL;
    /* The library is given the address that pixel (0, 0) of the plane would have. */
    int top = image->origin[1] + rect.y;
    size_t width = (size_t)rect.width;
    uintptr_t base = (uintptr_t)w->scratch -
                     (uintptr_t)((int64_t)top * rect.width + image->origin[0]) * sizeof(ImfRgba);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    if (!reader->rgba.ImfInputSetFrameBuffer(w->file, (ImfRgba *)base, 1, width) ||
        !reader->rgba.ImfInputReadPixels(w->file, top, top + rect.height - 1))
        return NULL;
    const uint16_t *from = (const uint16_t *)w->scratch;
    uint8_t *lines = w->scratch + tp_rect_pixels(rect) * sizeof(ImfRgba), *line = lines;
    for (int y = 0; y < rect.height; y++, from += 4 * width, line += image->pixel_bytes * width) {
        for (int c = 0; c < image->count; c++) {
            size_t place = *image->channels[c].name == 'A' ? 3 : (size_t)c;
            uint8_t *plane = line + image->channels[c].offset * width;
            for (size_t x = 0; x < width; x++)
                tp_put(plane + 2 * x, 2, true, from[4 * x + place]);
        }
    }
    return lines;
}

const uint8_t *tp_exr_read_chunk(tp_exr_reader *reader, int thread, tp_rect rect, tp_error *error)
{
    const tp_exr_image *image = reader->image;
    worker *w = &reader->workers[thread];
    size_t pixels = (size_t)image->chunk[0] * (size_t)image->chunk[1];
    size_t each = reader->context ? image->pixel_bytes : 2 * sizeof(ImfRgba);
    if (!w->scratch)
        w->scratch = tp_alloc(pixels + TP_DIV_UP(TP_INFLATE_SPARE, each), each, error);
    if (!w->scratch)
        return NULL;
    const uint8_t *lines =
        reader->context ? decode_chunk(reader, w, rect) : read_rgba(reader, w, rect);
    if (!lines) /* the library's codes do not tell damage from a lack of memory */
        tp_fail(error, "image data is damaged or cut short at row %d of %d", rect.y,
                image->layout.height);
    return lines;
}

/* ---- Compressing ---- */

/* The library compresses only for a file, so it gets one whose bytes go nowhere. */
struct tp_exr_compressor {
    core_library core;
    exr_context_t context;
    exr_encode_pipeline_t pipeline;
    const uint8_t *lines;
    size_t size;
};

static int64_t discard(exr_const_context_t context, void *user, const void *data, uint64_t size,
                       uint64_t offset, exr_stream_error_func_ptr_t report)
{
    (void)context, (void)user, (void)data, (void)offset, (void)report;
    return (int64_t)size;
}

bool tp_exr_compressor_open(tp_exr_compressor **opened, const tp_exr_image *image, tp_error *error)
{
    tp_exr_compressor *c = *opened = tp_alloc(1, sizeof *c, error);
    if (!c || !load("OpenEXRCore", CORE_FUNCTIONS(TP_LIBRARY_NAME), &c->core, error))
        return false;
    exr_context_initializer_t settings = EXR_DEFAULT_CONTEXT_INITIALIZER;
    settings.error_handler_fn = stay_silent;
    settings.write_fn = discard;
    exr_result_t result =
        c->core.exr_start_write(&c->context, "output", EXR_WRITE_FILE_DIRECTLY, &settings);
    if (result == EXR_ERR_SUCCESS)
        result = c->core.exr_add_part(c->context, "", EXR_STORAGE_SCANLINE, &(int){0});
    if (result == EXR_ERR_SUCCESS)
        result = c->core.exr_initialize_required_attr_simple(c->context, 0, image->layout.width,
                                                             image->layout.height,
                                                             (exr_compression_t)image->compression);
    for (int i = 0; result == EXR_ERR_SUCCESS && i < image->count; i++) {
        char name[32]; /* only its order matters */
        snprintf(name, sizeof name, "%08zu", image->channels[i].offset);
        result =
            c->core.exr_add_channel(c->context, 0, name, (exr_pixel_type_t)image->channels[i].type,
                                    EXR_PERCEPTUALLY_LOGARITHMIC, 1, 1);
    }
    if (result == EXR_ERR_SUCCESS)
        result = c->core.exr_write_header(c->context);
    return check(&c->core, result, "cannot compress", error);
}

void tp_exr_compressor_close(tp_exr_compressor *c)
{
    if (c && c->pipeline.channels)
        c->core.exr_encoding_destroy(c->context, &c->pipeline);
    if (c && c->context)
        c->core.exr_finish(&c->context);
    free(c);
}

static exr_result_t take_lines(exr_encode_pipeline_t *pipeline)
{
    const tp_exr_compressor *c = pipeline->encoding_user_data;
    memcpy(pipeline->packed_buffer, c->lines, c->size);
    pipeline->packed_bytes = c->size;
    return EXR_ERR_SUCCESS;
}

static exr_result_t skip_step(exr_encode_pipeline_t *pipeline)
{
    (void)pipeline;
    return EXR_ERR_SUCCESS;
}

const uint8_t *tp_exr_compress(tp_exr_compressor *c, int y, const uint8_t *lines, size_t *size,
                               tp_error *error)
{
    exr_encode_pipeline_t *pipeline = &c->pipeline;
    exr_chunk_info_t chunk;
    exr_result_t result = c->core.exr_write_scanline_chunk_info(c->context, 0, y, &chunk);
    if (result == EXR_ERR_SUCCESS)
        result = pipeline->channels
                     ? c->core.exr_encoding_update(c->context, 0, &chunk, pipeline)
                     : c->core.exr_encoding_initialize(c->context, 0, &chunk, pipeline);
    if (result == EXR_ERR_SUCCESS)
        result = c->core.exr_encoding_choose_default_routines(c->context, 0, pipeline);
    if (result == EXR_ERR_SUCCESS) {
        c->lines = lines;
        c->size = *size;
        for (int i = 0; i < pipeline->channel_count; i++) /* it is checked, but not read */
            pipeline->channels[i].encode_from_ptr = lines;
        pipeline->encoding_user_data = c;
        pipeline->convert_and_pack_fn = take_lines;
        pipeline->yield_until_ready_fn = pipeline->write_fn = skip_step;
        result = c->core.exr_encoding_run(c->context, 0, pipeline);
    }
    *size = pipeline->compressed_bytes;
    return check(&c->core, result, "cannot compress", error) ? pipeline->compressed_buffer : NULL;
}

#else

static bool absent(tp_error *error)
{
    return tp_fail(error, "this build has no OpenEXR; install the package libopenexr-dev, of "
                          "release 3.1.5 or later, and build tilepipe again");
}

bool tp_exr_reader_open(tp_exr_reader **reader, tp_exr_image *image, const tp_decoder *decoder,
                        tp_error *error)
{
    (void)reader, (void)image, (void)decoder;
    return absent(error);
}

void tp_exr_reader_close(tp_exr_reader *reader)
{
    (void)reader;
}

const uint8_t *tp_exr_read_chunk(tp_exr_reader *reader, int thread, tp_rect rect, tp_error *error)
{
    (void)reader, (void)thread, (void)rect, (void)absent(error);
    return NULL;
}

bool tp_exr_compressor_open(tp_exr_compressor **compressor, const tp_exr_image *image,
                            tp_error *error)
{
    (void)compressor, (void)image;
    return absent(error);
}

void tp_exr_compressor_close(tp_exr_compressor *compressor)
{
    (void)compressor;
}

const uint8_t *tp_exr_compress(tp_exr_compressor *compressor, int y, const uint8_t *lines,
                               size_t *size, tp_error *error)
{
    (void)compressor, (void)y, (void)lines, (void)size, (void)absent(error);
    return NULL;
}

#endif
