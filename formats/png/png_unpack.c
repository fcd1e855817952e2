/* libpng decodes the layouts that the fast path does not. It is fed a PNG that is made up here, of
 * a header and the compressed bytes, so every layout and every frame has the same rules for chunks.
 * It takes indices for grey values, as it would not tell of one that lies beyond the palette. */
#include "formats/png/png.h"

#include <png.h>
#include <stdlib.h>
#include <string.h>

enum {
    FEED_BYTES = 32 * 1024
};

struct tp_png_unpacker {
    tp_decoder *decoder;
    const tp_png_header *header;
    tp_png_stream *stream;
    png_structp png;
    png_infop info;
    tp_error *error;    /* of the call in progress */
    bool out_of_memory; /* libpng might only warn, and go on */
    bool starved;       /* the compressed bytes ended before their checksum */
    bool surplus, bad_index;
    int passes, rows_done;
    int rows_left;  /* to be inflated, in all passes */
    size_t at, end; /* the part of `feed` that libpng has yet to read */
    uint8_t feed[TP_PNG_HEAD + FEED_BYTES + TP_PNG_TAIL];
};

static void *on_alloc(png_structp png, png_alloc_size_t size)
{
    tp_png_unpacker *state = png_get_mem_ptr(png);
    void *memory = malloc(size);
    state->out_of_memory |= !memory;
    return memory;
}

static void on_free(png_structp png, void *memory)
{
    (void)png;
    free(memory);
}

static bool fail_short(const tp_png_unpacker *state)
{
    int height = state->header->layout.height;
    return tp_fail(state->error, "image data ends at row %d of %d",
                   TP_MIN(state->rows_done, height - 1), height);
}

static void on_error(png_structp png, const char *message)
{
    tp_png_unpacker *state = png_get_error_ptr(png);
    if (state->out_of_memory)
        tp_no_memory(state->error);
    else if (strcmp(message, "Not enough image data") == 0)
        fail_short(state);
    else
        tp_fail(state->error, "damaged PNG: %s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, const char *message)
{
    tp_png_unpacker *state = png_get_error_ptr(png);
    bool surplus = strstr(message, "Too much") || strstr(message, "Extra compressed");
    /* libpng gives a bad Adler-32 only as a warning. */
    if (state->out_of_memory || (strncmp(message, "IDAT", 4) == 0 && !surplus))
        on_error(png, message);
    state->surplus |= surplus;
    if (!surplus)
        tp_warn(state->decoder->observer, "%s: %s", state->decoder->name, message);
}

static void add_chunk(tp_png_unpacker *state, const char *type, const uint8_t *data, size_t size)
{
    memcpy(state->feed + state->end + TP_PNG_HEAD, data, size);
    state->end += tp_png_finish_chunk(state->feed + state->end, type, size);
}

/* The stream has checked the CRCs, so libpng is told to pass over these. */
static bool refill(tp_png_unpacker *state)
{
    size_t size;
    if (!tp_png_stream_take(state->stream, state->feed + TP_PNG_HEAD, FEED_BYTES, &size,
                            state->error))
        return false;
    tp_put_be32(state->feed, (uint32_t)size);
    memcpy(state->feed + 4, "IDAT", 4);
    state->at = 0;
    state->end = TP_PNG_HEAD + size + TP_PNG_TAIL;
    state->starved = size == 0;
    return size > 0 || fail_short(state);
}

static void on_read(png_structp png, uint8_t *data, size_t size)
{
    tp_png_unpacker *state = png_get_io_ptr(png);
    for (size_t done = 0, got; done < size; done += got) {
        if (state->at == state->end && !refill(state))
            png_longjmp(png, 1);
        got = TP_MIN(size - done, state->end - state->at);
        memcpy(data + done, state->feed + state->at, got);
        state->at += got;
    }
}

/* A transformation that changes nothing. libpng calls it for each stored row, and so tells of the
 * last one before it looks for the checksum, which may be missing. */
static void on_row(png_structp png, png_row_infop info, png_bytep row)
{
    (void)info, (void)row;
    tp_png_unpacker *state = png_get_io_ptr(png);
    state->rows_left--;
}

static int count_stored_rows(const tp_png_header *header)
{
    int rows = 0;
    for (int pass = 0; header->interlaced && pass < PNG_INTERLACE_ADAM7_PASSES; pass++) {
        if (PNG_PASS_COLS(header->layout.width, pass) > 0)
            rows += PNG_PASS_ROWS(header->layout.height, pass);
    }
    return header->interlaced ? rows : header->layout.height;
}

static bool start(tp_png_unpacker *state)
{
    const tp_png_header *header = state->header;
    bool indexed = header->colour_type & TP_PNG_PALETTE;
    png_structp png = state->png;
    uint8_t fields[TP_PNG_IHDR_BYTES] = {[8] = (uint8_t)header->bits,
                                         [9] = (uint8_t)(indexed ? 0 : header->colour_type),
                                         [12] = header->interlaced};
    tp_put_be32(fields, (uint32_t)header->layout.width);
    tp_put_be32(fields + 4, (uint32_t)header->layout.height);
    add_chunk(state, "IHDR", fields, sizeof fields);
    if (header->keyed && !indexed)
        add_chunk(state, "tRNS", header->key, header->colour_type & TP_PNG_COLOUR ? 6 : 2);
    add_chunk(state, "IDAT", fields, 0);
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_set_read_fn(png, state, on_read);
    png_set_sig_bytes(png, TP_PNG_SIGNATURE_BYTES);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_crc_action(png, PNG_CRC_QUIET_USE, PNG_CRC_QUIET_USE);
    png_read_info(png, state->info);
    (indexed ? png_set_packing : png_set_expand)(png);
    if (TP_LITTLE_ENDIAN)
        png_set_swap(png);
    png_set_read_user_transform_fn(png, on_row);
    state->rows_left = count_stored_rows(header);
    state->passes = png_set_interlace_handling(png);
    png_read_update_info(png, state->info);
    return indexed || png_get_rowbytes(png, state->info) == tp_row_bytes(&header->layout) ||
           tp_fail(state->error, "damaged PNG: its tRNS chunk does not fit its colour type");
}

tp_png_unpacker *tp_png_unpacker_open(tp_decoder *decoder, const tp_png_header *header,
                                      tp_png_stream *stream, tp_error *error)
{
    tp_png_unpacker *state = tp_alloc(1, sizeof *state, error);
    if (!state)
        return NULL;
    state->decoder = decoder;
    state->header = header;
    state->stream = stream;
    state->error = error;
    state->png = png_create_read_struct_2(PNG_LIBPNG_VER_STRING, state, on_error, on_warning, state,
                                          on_alloc, on_free);
    state->info = state->png ? png_create_info_struct(state->png) : NULL;
    if (state->info ? start(state) : tp_no_memory(error))
        return state;
    tp_png_unpacker_close(state);
    return NULL;
}

void tp_png_unpacker_close(tp_png_unpacker *state)
{
    if (state)
        png_destroy_read_struct(&state->png, &state->info, NULL);
    free(state);
}

/* In place, from the right, as each index grows to a pixel. */
static void apply_palette(tp_png_unpacker *state, uint8_t *row)
{
    const tp_png_header *header = state->header;
    int width = header->layout.width;
    uint8_t highest = 0;
    for (int x = 0; x < width; x++)
        highest = TP_MAX(highest, row[x]);
    state->bad_index |= highest >= header->entries;
    if (header->keyed) {
        for (int x = width; x-- > 0;)
            memcpy(row + 4 * x, header->palette[row[x]], 4);
    } else {
        for (int x = width; x-- > 0;)
            memcpy(row + 3 * x, header->palette[row[x]], 3);
    }
}

static void read_rows(tp_png_unpacker *state, uint8_t *pixels, int rows)
{
    size_t size = tp_row_bytes(&state->header->layout);
    for (int pass = 0; pass < state->passes; pass++) {
        for (int row = 0; row < rows; row++) {
            png_read_row(state->png, pixels + size * (size_t)row, NULL);
            state->rows_done += pass == state->passes - 1;
        }
    }
}

static bool try_rows(tp_png_unpacker *state, uint8_t *pixels, int rows)
{
    if (setjmp(png_jmpbuf(state->png)))
        return state->starved && state->rows_left == 0; /* it only looked for the checksum */
    read_rows(state, pixels, rows);
    return true;
}

bool tp_png_unpacker_read(tp_png_unpacker *state, uint8_t *pixels, int rows, tp_error *error)
{
    const tp_layout *layout = &state->header->layout;
    const tp_decoder *decoder = state->decoder;
    state->error = error;
    if (!try_rows(state, pixels, rows))
        return false;
    for (int row = 0; state->header->colour_type & TP_PNG_PALETTE && row < rows; row++)
        apply_palette(state, pixels + tp_row_bytes(layout) * (size_t)row);
    if (state->rows_left == 0 && state->surplus)
        tp_warn(decoder->observer, "%s: image data beyond the last row is ignored", decoder->name);
    if (state->rows_left == 0 && state->bad_index)
        tp_warn(decoder->observer, "%s: pixels whose index lies beyond the palette are black",
                decoder->name);
    return true;
}

bool tp_png_unpacker_verified(const tp_png_unpacker *state)
{
    return !state->starved;
}
