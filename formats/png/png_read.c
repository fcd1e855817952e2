#include "formats/png/png.h"

#include <png.h>
#include <stdlib.h>
#include <string.h>

typedef struct png_decoder {
    tp_decoder *decoder;
    png_structp png;
    png_infop info;
    tp_error *error;           /* of the call in progress */
    uint8_t head[TP_PNG_HEAD]; /* the last chunk head that libpng read */
    bool past_header;
    bool out_of_memory; /* libpng would drop a chunk, warn and go on */
    int rows_done;
    int passes;
    tp_png_rows *fast;
} png_decoder;

static void *on_alloc(png_structp png, png_alloc_size_t size)
{
    png_decoder *state = png_get_mem_ptr(png);
    void *memory = malloc(size);
    state->out_of_memory |= !memory;
    return memory;
}

static void on_free(png_structp png, void *memory)
{
    (void)png;
    free(memory);
}

static void on_error(png_structp png, const char *message)
{
    png_decoder *state = png_get_error_ptr(png);
    if (state->out_of_memory)
        tp_no_memory(state->error);
    else if (strcmp(message, "Not enough image data") == 0)
        tp_decoder_fail_short(state->decoder, state->rows_done, state->error);
    else
        tp_fail(state->error, "damaged PNG: %s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, const char *message)
{
    png_decoder *state = png_get_error_ptr(png);
    /* libpng gives the cause of a bad header, and a bad Adler-32, only as a warning. */
    bool surplus = strstr(message, "Too much") || strstr(message, "Extra compressed");
    if (state->out_of_memory || strstr(message, "IHDR") ||
        (strncmp(message, "IDAT", 4) == 0 && !surplus))
        on_error(png, message);
    tp_warn(state->decoder->observer, "%s: %s", state->decoder->name, message);
}

static void on_read(png_structp png, uint8_t *data, size_t size)
{
    png_decoder *state = png_get_io_ptr(png);
    if (tp_input_read(state->decoder->input, data, size) < size) {
        tp_decoder_fail_short(state->decoder, state->rows_done, state->error);
        png_longjmp(png, 1);
    }
    if (size == sizeof state->head)
        memcpy(state->head, data, size);
}

/* bKGD is in the file's own terms, which expanding changes. */
static void read_background(png_decoder *state, const uint8_t *data, size_t size)
{
    png_colorp palette = NULL;
    int entries = 0, type = png_get_color_type(state->png, state->info);
    unsigned top = (1U << png_get_bit_depth(state->png, state->info)) - 1, rgb[3];
    png_get_PLTE(state->png, state->info, &palette, &entries);
    if (type == PNG_COLOR_TYPE_PALETTE) {
        if (size != 1 || data[0] >= entries)
            return;
        top = UINT8_MAX;
        rgb[0] = palette[data[0]].red;
        rgb[1] = palette[data[0]].green;
        rgb[2] = palette[data[0]].blue;
    } else {
        if (size != (type & PNG_COLOR_MASK_COLOR ? 6 : 2))
            return;
        for (size_t c = 0; c < 3; c++)
            rgb[c] = png_get_uint_16(data + 2 * c % size) & top;
    }
    state->decoder->metadata.has_background = true;
    for (int c = 0; c < 3; c++)
        state->decoder->metadata.background[c] = (uint16_t)(rgb[c] * (UINT16_MAX / top));
}

static int on_chunk(png_structp png, png_unknown_chunkp chunk)
{
    png_decoder *state = png_get_user_chunk_ptr(png);
    const char *type = (const char *)chunk->name;
    if (!state->past_header && strcmp(type, "bKGD") == 0)
        read_background(state, chunk->data, chunk->size);
    else if (!tp_png_keep_chunk(state->decoder, state->past_header, type, chunk->data, chunk->size,
                                state->error))
        png_longjmp(png, 1);
    return 1;
}

/* sBIT needs an entry for the alpha channel that tRNS turns into, and no other misfit is valid. */
static bool fit_significant_bits(png_decoder *state, bool gains_alpha, tp_error *error)
{
    tp_metadata *metadata = &state->decoder->metadata;
    tp_item *item = tp_metadata_find(metadata, TP_ITEM_PNG_CHUNK, "sBIT");
    if (!item)
        return true;
    size_t channels = (size_t)state->decoder->layout.channels;
    uint8_t depth = (uint8_t)(8 * tp_sample_bytes(state->decoder->layout.depth));
    uint8_t *bits = tp_alloc(channels + 1, 1, error);
    if (!bits)
        return false;
    for (size_t c = 0; c < channels; c++) {
        bool stated = c < item->size && c < channels - gains_alpha && item->data[c] > 0;
        bits[c] = stated ? TP_MIN(item->data[c], depth) : depth;
    }
    tp_item_changed(item);
    free(item->data);
    item->data = bits;
    item->size = channels;
    return true;
}

static bool read_header(png_decoder *state, tp_error *error)
{
    tp_decoder *decoder = state->decoder;
    png_structp png = state->png;
    if (S_ISREG(decoder->input->status.st_mode) && !tp_input_make_seekable(decoder->input, error))
        return false;
    png_set_read_fn(png, state, on_read);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_chunk_malloc_max(png, TP_METADATA_LIMIT);
    png_set_crc_action(png, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
    /* Ancillary chunks come to on_chunk as they are, so that they can be written as they were. */
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_read_user_chunk_fn(png, state, on_chunk);
    png_read_info(png, state->info);
    state->past_header = true;

    uint32_t width = png_get_image_width(png, state->info);
    uint32_t height = png_get_image_height(png, state->info);
    if (!tp_size_check(width, height, error))
        return false;
    int bits = png_get_bit_depth(png, state->info);
    bool palette = png_get_color_type(png, state->info) == PNG_COLOR_TYPE_PALETTE;
    bool keyed = png_get_valid(png, state->info, PNG_INFO_tRNS);
    bool interlaced = png_get_interlace_type(png, state->info) != PNG_INTERLACE_NONE;
    decoder->layout = (tp_layout){
        .width = (int)width,
        .height = (int)height,
        .channels = (palette ? 3 : png_get_channels(png, state->info)) + keyed,
        .depth = bits == 16 ? TP_DEPTH_U16 : TP_DEPTH_U8,
    };
    decoder->metadata.converted_bands = palette;
    decoder->metadata.decoded_gain = bits < 8 && !palette ? 255.0 / ((1 << bits) - 1) : 1;
    if (!fit_significant_bits(state, keyed, error) ||
        !tp_png_keep_late_chunks(decoder, tp_get_be32(state->head), error))
        return false;
    if (bits >= 8 && !palette && !keyed && !interlaced) {
        state->fast = tp_png_rows_open(decoder, tp_get_be32(state->head), error);
        return state->fast != NULL;
    }

    png_set_expand(png);
    if (TP_LITTLE_ENDIAN)
        png_set_swap(png);
    state->passes = png_set_interlace_handling(png);
    png_read_update_info(png, state->info);
    if (png_get_rowbytes(png, state->info) != tp_row_bytes(&decoder->layout))
        return tp_fail(error, "damaged PNG: its tRNS chunk does not fit its colour type");
    decoder->order = interlaced ? TP_ORDER_WHOLE : TP_ORDER_ROWS;
    return !interlaced ||
           tp_decoder_may_hold(decoder, tp_image_bytes(&decoder->layout), "interlaced", error);
}

bool tp_png_open_decoder(tp_decoder *decoder, tp_error *error)
{
    png_decoder *state = decoder->state = tp_alloc(1, sizeof *state, error);
    if (!state)
        return false;
    state->decoder = decoder;
    state->error = error;
    state->png = png_create_read_struct_2(PNG_LIBPNG_VER_STRING, state, on_error, on_warning, state,
                                          on_alloc, on_free);
    state->info = state->png ? png_create_info_struct(state->png) : NULL;
    if (!state->info)
        return tp_no_memory(error);
    if (setjmp(png_jmpbuf(state->png)))
        return false;
    return read_header(state, error);
}

static void read_with_libpng(png_decoder *state, uint8_t *pixels, int y, int rows)
{
    size_t size = tp_row_bytes(&state->decoder->layout);
    for (int pass = 0; pass < state->passes;
         pass++) { /* with several, the rows are the whole image */
        for (int row = 0; row < rows; row++) {
            png_read_row(state->png, pixels + size * (size_t)row, NULL);
            state->rows_done += pass == state->passes - 1;
        }
    }
    if (y + rows == state->decoder->layout.height)
        png_read_end(state->png, state->info);
}

bool tp_png_decode(tp_decoder *decoder, const tp_region *region, tp_error *error)
{
    png_decoder *state = decoder->state;
    if (state->fast)
        return tp_png_rows_read(state->fast, region->pixels, region->rect.y, region->rect.height,
                                error);
    state->error = error;
    if (setjmp(png_jmpbuf(state->png)))
        return false;
    read_with_libpng(state, region->pixels, region->rect.y, region->rect.height);
    return true;
}

void tp_png_close_decoder(tp_decoder *decoder)
{
    png_decoder *state = decoder->state;
    tp_png_rows_close(state->fast);
    png_destroy_read_struct(&state->png, &state->info, NULL);
    free(state);
}
