#include "formats/stb/stb.h"

#include "formats/bmp/bmp.h"

#include <float.h>
#include <stb_image.h>
#include <stb_image_write.h>
#include <stdlib.h>
#include <string.h>

/* stb counts bytes in an int, and works with up to four samples a pixel. */
static bool fits_stb(const tp_layout *layout, const char *format, tp_error *error)
{
    return 4 * tp_image_bytes(layout) / (size_t)layout->channels < INT32_MAX ||
           tp_fail(error, "%dx%d is over the limit of 2 GiB for %s; use PNG or TIFF", layout->width,
                   layout->height, format);
}

/* Opening reads this much of the file, which is enough for any header. */
static const size_t header_bytes = 64 * TP_KIB;

typedef struct stb_decoder {
    tp_text file; /* its start, and from the first call of `decode` all of it */
    uint8_t *pixels;
} stb_decoder;

bool tp_stb_set_layout(tp_decoder *decoder, int64_t width, int64_t height, int channels,
                       tp_depth depth, tp_error *error)
{
    if (!tp_size_check(width, height, error))
        return false;
    decoder->layout = (tp_layout){(int)width, (int)height, channels, depth, 0};
    return tp_decoder_may_hold(decoder, decoder->input->size + tp_image_bytes(&decoder->layout),
                               "read by stb_image", error) &&
           fits_stb(&decoder->layout, decoder->format->name, error);
}

/* Extends `file` to the first `size` bytes, with a zero after them. */
static bool load(const tp_input *input, tp_text *file, size_t size, tp_error *error)
{
    char *data = realloc(file->data, size + 1);
    if (!data)
        return tp_no_memory(error);
    file->data = data;
    file->length += tp_input_read_at(input, file->length, data + file->length, size - file->length);
    data[file->length] = '\0';
    return true;
}

static bool open_decoder(tp_decoder *decoder, tp_error *error)
{
    const tp_format *format = decoder->format;
    stb_decoder *state = decoder->state = tp_alloc(1, sizeof *state, error);
    if (!state || !tp_input_make_seekable(decoder->input, error))
        return false;
    if (decoder->input->size > INT32_MAX - header_bytes)
        return tp_fail(error, "the file is over the limit of 2 GiB for %s", format->name);
    return load(decoder->input, &state->file, TP_MIN(decoder->input->size, header_bytes), error) &&
           (format == &tp_tga_format ? tp_tga_read_header
                                     : tp_hdr_read_header)(decoder, &state->file, error);
}

static bool decode_image(const tp_decoder *decoder, stb_decoder *state, tp_error *error)
{
    const tp_format *format = decoder->format;
    const tp_layout *layout = &decoder->layout;
    if (!load(decoder->input, &state->file, decoder->input->size, error) ||
        !(format == &tp_tga_format ? tp_tga_check : tp_hdr_check)(decoder, &state->file, error))
        return false;
    const uint8_t *file = (const uint8_t *)state->file.data;
    int size = (int)state->file.length, width = 0, height = 0, channels;
    state->pixels =
        layout->depth == TP_DEPTH_F32
            ? (uint8_t *)stbi_loadf_from_memory(file, size, &width, &height, &channels,
                                                layout->channels)
            : stbi_load_from_memory(file, size, &width, &height, &channels, layout->channels);
    tp_text_free(&state->file);
    const char *why =
        !state->pixels && stbi_failure_reason() ? stbi_failure_reason() : "its size is unclear";
    if (strcmp(why, "outofmem") == 0)
        return tp_no_memory(error);
    return (state->pixels && width == layout->width && height == layout->height) ||
           tp_fail(error, "damaged or unsupported %s: %s", format->name, why);
}

static bool decode(tp_decoder *decoder, const tp_region *region, tp_error *error)
{
    stb_decoder *state = decoder->state;
    size_t row = tp_row_bytes(&decoder->layout);
    if (!state->pixels && !decode_image(decoder, state, error))
        return false;
    memcpy(region->pixels, state->pixels + row * (size_t)region->rect.y,
           row * (size_t)region->rect.height);
    return true;
}

static void close_decoder(tp_decoder *decoder)
{
    stb_decoder *state = decoder->state;
    tp_text_free(&state->file);
    stbi_image_free(state->pixels);
    free(state);
}

static bool open_encoder(tp_encoder *encoder, const tp_metadata *metadata, tp_error *error)
{
    (void)metadata;
    const tp_layout *layout = &encoder->layout;
    if (encoder->format == &tp_tga_format && TP_MAX(layout->width, layout->height) > UINT16_MAX)
        return tp_fail(error, "TGA holds at most %d pixels a side; use PNG or TIFF", UINT16_MAX);
    if (!fits_stb(layout, encoder->format->name, error))
        return false;
    if (tp_image_bytes(layout) > encoder->whole_limit)
        return tp_fail(error, "%s is encoded whole, which needs %s; the memory limit is %s",
                       encoder->format->name, tp_size_text(tp_image_bytes(layout)).text,
                       tp_size_text(encoder->whole_limit).text);
    encoder->state = tp_alloc(tp_image_bytes(layout), 1, error);
    return encoder->state != NULL;
}

static bool append(tp_encoder *encoder, void *scratch, const tp_region *region, tp_error *error)
{
    (void)scratch, (void)error;
    size_t row = tp_row_bytes(&encoder->layout), size = row * (size_t)region->rect.height;
    float *floats =
        memcpy((uint8_t *)encoder->state + row * (size_t)region->rect.y, region->pixels, size);
    const float largest = FLT_MAX / 4; /* of RGBE's exponent */
    for (size_t i = 0; encoder->layout.depth == TP_DEPTH_F32 && i < size / sizeof *floats; i++) {
        if (!(floats[i] >= 0 && floats[i] <= largest)) {
            floats[i] = floats[i] > 0 ? largest : 0;
            tp_list_name(&encoder->dropped, "values that are negative or not finite");
        }
    }
    return true;
}

/* stb writes a few bytes at a time. */
typedef struct collector {
    tp_output *output;
    tp_error *error;
    bool ok;
    size_t used;
    uint8_t buffer[64 * TP_KIB];
} collector;

static void flush(collector *c)
{
    c->ok = c->ok && tp_output_write(c->output, c->buffer, c->used, c->error);
    c->used = 0;
}

static void collect(void *context, void *data, int size)
{
    collector *c = context;
    for (int i = 0; i < size; i++) {
        if (c->used == sizeof c->buffer)
            flush(c);
        c->buffer[c->used++] = ((const uint8_t *)data)[i];
    }
}

static bool finish(tp_encoder *encoder, const tp_metadata *trailer, tp_error *error)
{
    (void)trailer;
    collector c = {.output = encoder->output, .error = error, .ok = true};
    int width = encoder->layout.width, height = encoder->layout.height,
        channels = encoder->layout.channels;
    int done =
        encoder->format == &tp_hdr_format
            ? stbi_write_hdr_to_func(collect, &c, width, height, channels, encoder->state)
            : (encoder->format == &tp_bmp_format ? stbi_write_bmp_to_func : stbi_write_tga_to_func)(
                  collect, &c, width, height, channels, encoder->state);
    flush(&c);
    return c.ok && (done || tp_fail(error, "stb_image_write failed"));
}

/* No signature, but few other files have a palette flag, a type and a depth that agree. */
static bool recognise_tga(const uint8_t *start, size_t size)
{
    if (size < 18 || start[1] > 1 || !tp_get(start + 12, 2, true) || !tp_get(start + 14, 2, true))
        return false;
    int type = start[2] & ~8, bits = start[16];
    return start[1]
               ? type == 1 && (bits == 8 || bits == 16)
               : (type == 2 || type == 3) && (bits == 15 || (bits % 8 == 0 && bits && bits <= 32));
}

#define WRITTEN(extension, depth, its_channels)                                                    \
    .name = (extension), .extensions = {extension}, .depths = 1 << (depth),                        \
    .channels = (its_channels), .open_encoder = open_encoder, .append = append, .finish = finish
#define READ .open_decoder = open_decoder, .decode = decode, .close_decoder = close_decoder

const tp_format tp_bmp_format = {WRITTEN("bmp", TP_DEPTH_U8, 1 << 3 | 1 << 4), .signatures = {"BM"},
                                 .open_decoder = tp_bmp_open_decoder, .decode = tp_bmp_decode,
                                 .close_decoder = tp_bmp_close_decoder};
const tp_format tp_tga_format = {WRITTEN("tga", TP_DEPTH_U8, TP_ANY_CHANNELS), READ,
                                 .recognise = recognise_tga};
const tp_format tp_hdr_format = {WRITTEN("hdr", TP_DEPTH_F32, 1 << 3), READ,
                                 .signatures = {"#?RADIANCE\n", "#?RGBE\n"}};
