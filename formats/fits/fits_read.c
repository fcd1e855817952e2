/* Reads FITS: any rows of any plane, on any thread. */
#include "formats/fits/fits.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define READ_BYTES (256 * TP_KIB) /* at a time, so that they are converted from the cache */

typedef struct worker {
    uint8_t *stored;
    tp_fits_tiles *tiles;
} worker;

typedef struct fits_decoder {
    const tp_fits_image *image;
    size_t bytes, pitch; /* of a stored sample and a stored row */
    int rows_a_read;
    bool converts; /* to floats; else the samples keep their size, with these bits flipped: */
    uint64_t flip;
    int threads;
    worker workers[];
} fits_decoder;

bool tp_fits_open(tp_container *container, tp_error *error)
{
    tp_container_state *state = container->state;
    tp_fits_image *image = state->priv = tp_alloc(1, sizeof *image, error);
    bool has_more;
    if (!image || (tp_fits_is_gzipped(state->input) && !tp_fits_gunzip(&state->input, error)) ||
        !tp_input_make_seekable(state->input, error) ||
        !tp_fits_find_image(state->input, image, &has_more, error))
        return false;
    int third = image->channels == 1 ? 2 : 3, times = 1;
    for (int i = third + 1; i < image->axes; i++)
        times *= (int)image->size[i];
    container->frames = image->size[third] * times;
    if (container->frames > 1)
        container->axes = (tp_axes){
            .size =
                {[TP_PLANE_C] = 1, [TP_PLANE_Z] = (int)image->size[third], [TP_PLANE_T] = times},
            .order = {TP_PLANE_C, TP_PLANE_Z, TP_PLANE_T}};
    container->unread = has_more ? "its other HDUs" : NULL;
    if (has_more)
        tp_warn(state->settings.observer,
                "%s: only its first image is read, so no output gets its other HDUs",
                state->settings.name);
    return true;
}

void tp_fits_close(void *image)
{
    tp_text_free(&((tp_fits_image *)image)->cards);
    free(image);
}

/* The type that BITPIX names, or its twin of the other sign. */
static tp_depth stored_depth(int bitpix, bool other_sign)
{
    switch (bitpix) {
    case 8:
        return other_sign ? TP_DEPTH_S8 : TP_DEPTH_U8;
    case 16:
        return other_sign ? TP_DEPTH_U16 : TP_DEPTH_S16;
    case 32:
        return other_sign ? TP_DEPTH_U32 : TP_DEPTH_S32;
    case 64:
        return other_sign ? TP_DEPTH_U64 : TP_DEPTH_S64;
    default:
        return bitpix == -32 ? TP_DEPTH_F32 : TP_DEPTH_F64;
    }
}

/* Returns whether the samples are left unscaled. */
static bool choose_depth(tp_decoder *decoder, fits_decoder *fits)
{
    const tp_fits_image *image = fits->image;
    tp_metadata *metadata = &decoder->metadata;
    tp_depth twin = stored_depth(image->bitpix, true);
    bool flips = image->scale == 1 && image->zero != 0 && image->zero == tp_fits_zero_of(twin);
    bool is_scaled = !flips && (image->scale != 1 || image->zero != 0);
    tp_depth depth = stored_depth(image->bitpix, flips);
    fits->converts = is_scaled ? !(decoder->kept_depths & TP_KEEPS_UNSCALED)
                               : tp_is_extended(depth) && !(decoder->kept_depths & 1U << depth);
    bool needs_doubles = fits->bytes >= 4 && decoder->kept_depths & 1U << TP_DEPTH_F64;
    decoder->layout.depth = !fits->converts ? depth : needs_doubles ? TP_DEPTH_F64 : TP_DEPTH_F32;
    uint64_t top_bit = (uint64_t)1 << (8 * fits->bytes - 1);
    fits->flip = flips ? top_bit : 0;
    metadata->has_nodata = image->has_blank;
    if (image->has_blank) {
        uint64_t bits = ((uint64_t)image->blank ^ fits->flip) & (2 * top_bit - 1);
        metadata->stored_depth = is_scaled && fits->converts ? TP_DEPTH_SAME : depth;
        metadata->stored_nodata = tp_sample_value(bits, depth);
        metadata->nodata = fits->converts ? NAN : metadata->stored_nodata;
        if (!fits->converts && depth == TP_DEPTH_U64)
            snprintf(metadata->nodata_text.text, sizeof metadata->nodata_text, "%" PRIu64, bits);
        if (!fits->converts && depth == TP_DEPTH_S64)
            snprintf(metadata->nodata_text.text, sizeof metadata->nodata_text, "%" PRId64,
                     image->blank);
    }
    return is_scaled && !fits->converts;
}

/* Each block is whole rows of tiles. CFITSIO holds one such row for each thread. */
static bool plan_tiles(tp_decoder *decoder, fits_decoder *fits, tp_error *error)
{
    const tp_fits_image *image = fits->image;
    int height = decoder->layout.height, tile_rows = (int)TP_MIN(image->tile[1], height);
    double tile_samples = 1;
    for (int i = 0; i < TP_FITS_MOST_AXES; i++)
        tile_samples *= (double)image->tile[i];
    if (tile_samples > INT32_MAX / 8)
        return tp_fail(error, "its tiles are over the limit of %d samples", INT32_MAX / 8);
    int rows = tp_rows_in(decoder->strip_bytes, &decoder->layout);
    decoder->block_rows = TP_MIN(TP_MAX(rows / tile_rows, 1) * tile_rows, height);
    fits->rows_a_read = decoder->block_rows;
    uint64_t across = (uint64_t)TP_DIV_UP(image->size[0], image->tile[0]);
    uint64_t each = (uint64_t)tile_samples * (across * fits->bytes + 16) +
                    fits->pitch * (size_t)fits->rows_a_read;
    uint64_t most = (uint64_t)TP_MIN(decoder->threads, TP_DIV_UP(height, decoder->block_rows));
    decoder->threads = (int)TP_CLAMP(decoder->whole_limit / 4 / each, 1, most);
    return tp_decoder_may_hold(decoder, each * (uint64_t)decoder->threads,
                               "compressed in tiles, each of which is large", error);
}

static bool plan_rows(tp_decoder *decoder, fits_decoder *fits, tp_error *error)
{
    const tp_fits_image *image = fits->image;
    int height = decoder->layout.height;
    fits->rows_a_read =
        (int)TP_CLAMP(TP_MIN(READ_BYTES, decoder->strip_bytes) / fits->pitch, 1, (size_t)height);
    decoder->held_bytes = fits->pitch * (size_t)fits->rows_a_read * (size_t)decoder->threads;
    int64_t rows = (int64_t)((decoder->input->size - image->start) / fits->pitch);
    if (rows >= (decoder->index + 1) * image->channels * height)
        return true;
    if (image->channels * decoder->container->frames == 1)
        return tp_decoder_fail_short(decoder, (int)rows, error);
    return tp_fail(error, "image data ends in plane %" PRId64 " of %" PRId64, rows / height + 1,
                   image->channels * decoder->container->frames);
}

/* Whether the header has more than the layout of the data, which other formats have too. */
static bool says_more(const tp_cards *cards)
{
    const char *layout = "SIMPLE BITPIX NAXIS NAXIS# EXTEND BSCALE BZERO BLANK ROWORDER";
    size_t i = 0;
    while (i < tp_card_count(cards) && tp_card_matches(tp_card_at(cards, i), layout))
        i++;
    return tp_card_count(cards) - i > tp_cards_say(cards, "CTYPE3", "RGB");
}

bool tp_fits_open_decoder(tp_decoder *decoder, tp_error *error)
{
    const tp_fits_image *image = decoder->container->state->priv;
    fits_decoder *fits = decoder->state =
        tp_alloc(1, sizeof *fits + (size_t)decoder->threads * sizeof(worker), error);
    if (!fits)
        return false;
    fits->image = image;
    fits->threads = decoder->threads;
    fits->bytes = (size_t)abs(image->bitpix) / 8;
    fits->pitch = fits->bytes * (size_t)image->size[0];
    decoder->layout = (tp_layout){(int)image->size[0], (int)image->size[1], image->channels, 0, 0};
    decoder->order = TP_ORDER_ANY;
    decoder->row_step = 1;
    decoder->metadata.is_top_down = image->top_down;
    tp_item header = {TP_ITEM_FITS_HEADER,
                      TP_ESSENTIAL,
                      .name = "the FITS header",
                      .code = choose_depth(decoder, fits),
                      .data = (uint8_t *)image->cards.data,
                      .size = image->cards.length};
    if (!says_more(&image->cards))
        *header.name = '\0';
    return (image->tile[0] ? plan_tiles(decoder, fits, error) : plan_rows(decoder, fits, error)) &&
           tp_metadata_add(&decoder->metadata, header, error);
}

/* `first` counts the file's rows. */
static bool read_rows(const tp_decoder *decoder, worker *own, int64_t plane, int first, int rows,
                      tp_error *error)
{
    const fits_decoder *fits = decoder->state;
    const tp_fits_image *image = fits->image;
    if (image->tile[0])
        return (own->tiles || tp_fits_tiles_open(&own->tiles, image, decoder->input, error)) &&
               tp_fits_tiles_read(own->tiles, plane, first, rows, own->stored, error);
    uint64_t at = image->start + fits->pitch * (uint64_t)(plane * image->size[1] + first);
    size_t size = fits->pitch * (size_t)rows;
    return tp_input_read_at(decoder->input, at, own->stored, size) == size ||
           tp_decoder_fail_short(decoder, first, error);
}

static void unpack_row(const tp_decoder *decoder, uint8_t *stored, uint8_t *to)
{
    const fits_decoder *fits = decoder->state;
    size_t count = (size_t)decoder->layout.width, step = (size_t)decoder->layout.channels;
    bool reverses = TP_LITTLE_ENDIAN && !fits->image->tile[0];
    if (!fits->converts) {
        tp_fits_copy(to, step, stored, 1, count, fits->bytes, reverses, fits->flip);
        return;
    }
    if (reverses)
        tp_fits_copy(stored, 1, stored, 1, count, fits->bytes, true, 0);
    tp_fits_to_physical(fits->image, to, decoder->layout.depth, step, stored, count);
}

bool tp_fits_decode(tp_decoder *decoder, const tp_region *region, tp_error *error)
{
    fits_decoder *fits = decoder->state;
    const tp_layout *layout = &decoder->layout;
    worker *own = &fits->workers[region->thread];
    bool top_down = fits->image->top_down;
    if (!own->stored && !(own->stored = tp_alloc((size_t)fits->rows_a_read, fits->pitch, error)))
        return false;
    for (int done = 0; done < region->rect.height; done += fits->rows_a_read) {
        int rows = TP_MIN(fits->rows_a_read, region->rect.height - done), y = region->rect.y + done;
        for (int channel = 0; channel < layout->channels; channel++) {
            if (!read_rows(decoder, own, decoder->index * layout->channels + channel,
                           top_down ? y : layout->height - y - rows, rows, error))
                return false;
            uint8_t *to = region->pixels + region->stride * (size_t)done +
                          tp_sample_bytes(layout->depth) * (size_t)channel;
            for (int i = 0; i < rows; i++, to += region->stride)
                unpack_row(decoder,
                           own->stored + fits->pitch * (size_t)(top_down ? i : rows - 1 - i), to);
        }
    }
    return true;
}

void tp_fits_close_decoder(tp_decoder *decoder)
{
    fits_decoder *fits = decoder->state;
    for (int i = 0; i < fits->threads; i++) {
        free(fits->workers[i].stored);
        tp_fits_tiles_close(fits->workers[i].tiles);
    }
    free(fits);
}
