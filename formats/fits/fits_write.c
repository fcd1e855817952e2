/* Writes FITS as one primary HDU. Rows go to their places as they come, and the header last, once
 * the number of planes and the checksums are known. */
#include "formats/fits/fits.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define ZERO_CHECKSUM "0000000000000000"

typedef struct fits_writer {
    tp_fits_image image; /* as the first frame makes it */
    tp_layout layout;
    bool sums;
    uint64_t data_sum;
} fits_writer;

/* A block's rows in the file's order, for one channel after the other. */
typedef struct scratch {
    uint64_t sum;
    uint8_t stored[];
} scratch;

/* ---- Checksums, which add words of 32 bits and carry round ---- */

static uint64_t fold(uint64_t sum)
{
    while (sum >> 32)
        sum = (sum & UINT32_MAX) + (sum >> 32);
    return sum;
}

/* Of bytes that start at `offset` in the file. */
static uint64_t sum_of(const uint8_t *bytes, size_t size, uint64_t offset)
{
    uint8_t last[4] = {0};
    uint64_t sum = 0;
    for (size_t i = 0; i < size / 4; i++) {
        uint32_t word;
        memcpy(&word, bytes + 4 * i, 4);
        sum += TP_LITTLE_ENDIAN ? __builtin_bswap32(word) : word;
    }
    memcpy(last, bytes + size / 4 * 4, size % 4);
    sum = fold(sum + tp_get_be32(last));
    return fold(sum << (8 * (-offset % 4))); /* which rotates it into step with the words */
}

/* Sixteen letters and digits that add the complement of `sum` to a header, in place of zeros. Each
 * of its bytes is spread over four words, and the value starts one byte before a word does. */
static tp_card_text spell_checksum(uint64_t sum)
{
    tp_card_text result = {""};
    for (int byte = 0; byte < 4; byte++) {
        int value = (int)(~sum >> (24 - 8 * byte) & 255), parts[4];
        for (int i = 0; i < 4; i++)
            parts[i] = '0' + value / 4 + (i == 0 ? value % 4 : 0);
        for (int i = 0; i < 4; i += 2) {
            const char *signs = ":;<=>?@[\\]^_`";
            for (; strchr(signs, parts[i]) || strchr(signs, parts[i + 1]); parts[i + 1]--)
                parts[i]++;
        }
        for (int i = 0; i < 4; i++)
            result.text[(4 * i + byte + 1) % 16] = (char)parts[i];
    }
    return result;
}

/* ---- The header ---- */

static void describe_samples(tp_encoder *encoder, const tp_metadata *metadata, bool is_scaled,
                             tp_cards *cards)
{
    tp_depth depth = encoder->layout.depth;
    int bits = 8 * (int)tp_sample_bytes(depth);
    double zero = tp_fits_zero_of(depth);
    tp_cards_set_whole(cards, "BITPIX", tp_is_float(depth) ? -bits : bits);
    bool is_stated =
        tp_cards_number(cards, "BSCALE", 1) == 1 && tp_cards_number(cards, "BZERO", 0) == zero;
    if (!is_scaled && !is_stated) {
        tp_cards_remove(cards, "BSCALE BZERO", NULL);
        if (zero != 0) {
            tp_cards_set(cards, "BSCALE", "1");
            tp_cards_set(cards, "BZERO", TP_KEY("%.0f", zero));
        }
    }
    if (!metadata->has_nodata || tp_is_float(depth) || !tp_is_sample(metadata->nodata, depth)) {
        tp_cards_remove(cards, "BLANK", NULL);
        if (metadata->has_nodata && !isnan(metadata->nodata))
            tp_list_name(&encoder->dropped, "the mark that a value means nodata");
    } else if (bits < 64) {
        tp_cards_set_whole(cards, "BLANK", (int64_t)(metadata->nodata - zero));
    } else {
        const char *text = metadata->nodata_text.text;
        uint64_t value = *text && !text[strspn(text, "-0123456789")]
                             ? strtoull(text, NULL, 10)
                             : tp_sample_bits(metadata->nodata, depth);
        tp_cards_set_whole(cards, "BLANK", (int64_t)(value ^ (uint64_t)(zero != 0) << 63));
    }
}

/* The header's further axes stay if they hold these frames, and otherwise the frames are one. */
static void describe_axes(fits_writer *fits, int64_t frames)
{
    tp_cards *cards = &fits->image.cards;
    int axes = (int)tp_cards_number(cards, "NAXIS", 2), channels = fits->layout.channels;
    int64_t size[TP_FITS_MOST_AXES] = {fits->layout.width, fits->layout.height}, planes = 1;
    for (int i = 2; i < axes; i++)
        planes *= size[i] = (int64_t)tp_cards_number(cards, TP_KEY("NAXIS%d", i + 1), 1);
    if (planes != frames * channels || (channels > 1 && size[2] != channels) ||
        (axes < 2 && size[1] > 1)) {
        axes = 2;
        if (channels > 1)
            size[axes++] = channels;
        if (frames > 1)
            size[axes++] = frames;
    }
    tp_fits_set_axes(cards, axes, size);
    if (size[2] == 3 && tp_fits_says_rgb(cards) != (channels == 3))
        tp_cards_set_string(cards, "CTYPE3", channels == 3 ? "RGB" : "FRAME");
}

static bool describe(tp_encoder *encoder, const tp_metadata *metadata, fits_writer *fits,
                     tp_error *error)
{
    const tp_item *kept = tp_metadata_find(metadata, TP_ITEM_FITS_HEADER, NULL);
    tp_cards *cards = &fits->image.cards;
    fits->layout = encoder->layout;
    if (kept)
        tp_text_append(cards, (const char *)kept->data, kept->size);
    else
        tp_cards_set(cards, "SIMPLE", "T");
    describe_samples(encoder, metadata, kept && kept->code, cards);
    describe_axes(fits, (int64_t)TP_MAX(encoder->container->planned, 1));
    fits->sums = tp_cards_have(cards, "CHECKSUM DATASUM");
    return cards->failed ? tp_no_memory(error) : tp_fits_describe(&fits->image, error);
}

static bool check_alike(const fits_writer *first, const fits_writer *now, uint64_t number,
                        tp_error *error)
{
    const tp_fits_image *a = &first->image, *b = &now->image;
    if (a->size[0] != b->size[0] || a->size[1] != b->size[1] ||
        first->layout.channels != now->layout.channels)
        return tp_fail(error, "frame %" PRIu64 " differs from the cube's first in size or channels",
                       number);
    return (a->bitpix == b->bitpix && a->scale == b->scale && a->zero == b->zero &&
            a->has_blank == b->has_blank && (!a->has_blank || a->blank == b->blank)) ||
           tp_fail(error,
                   "frame %" PRIu64
                   " differs from the cube's first in its type, scaling or nodata; "
                   "depth f32 takes them all",
                   number);
}

static bool open_encoder(tp_encoder *encoder, const tp_metadata *metadata, tp_error *error)
{
    const tp_container_writer *container = encoder->container;
    fits_writer *fits = container->state->priv;
    if (container->state->frames > 0) {
        fits_writer now = {0};
        bool ok = describe(encoder, metadata, &now, error) &&
                  check_alike(fits, &now, container->state->frames + 1, error);
        tp_text_free(&now.image.cards);
        return ok;
    }
    if (!describe(encoder, metadata, fits, error))
        return false;
    /* A stream may bring more frames than are planned, which takes up to two more cards. */
    bool is_sure = container->planned && !(container->source && container->source->open_ended);
    size_t bytes = fits->image.cards.length + TP_CARD_BYTES * (is_sure ? 1 : 3);
    fits->image.start = TP_DIV_UP(bytes, TP_FITS_BLOCK) * TP_FITS_BLOCK;
    return tp_output_make_seekable(encoder->output, error);
}

/* ---- The data ---- */

static size_t pitch_of(const tp_layout *layout)
{
    return tp_sample_bytes(layout->depth) * (size_t)layout->width;
}

static uint64_t offset_of(const tp_encoder *encoder, const tp_rect *rect, int channel)
{
    const fits_writer *fits = encoder->container->state->priv;
    const tp_layout *layout = &encoder->layout;
    uint64_t plane = encoder->container->state->frames * (uint64_t)layout->channels + channel;
    int row = fits->image.top_down ? rect->y : layout->height - rect->y - rect->height;
    return fits->image.start + pitch_of(layout) * (plane * (uint64_t)layout->height + row);
}

static void *create_scratch(const tp_encoder *encoder, tp_error *error)
{
    size_t bytes = tp_row_bytes(&encoder->layout) * (size_t)encoder->block_rows;
    return tp_alloc(1, sizeof(scratch) + bytes, error);
}

static bool encode(const tp_encoder *encoder, void *memory, const tp_region *region,
                   tp_error *error)
{
    const fits_writer *fits = encoder->container->state->priv;
    const tp_layout *layout = &encoder->layout;
    scratch *block = memory;
    size_t bytes = tp_sample_bytes(layout->depth), rows = (size_t)region->rect.height;
    size_t pitch = pitch_of(layout);
    uint64_t top_bit = TP_LITTLE_ENDIAN ? 0x80 : (uint64_t)1 << (8 * bytes - 1); /* once stored */
    (void)error;
    block->sum = 0;
    for (int channel = 0; channel < layout->channels; channel++) {
        uint8_t *stored = block->stored + pitch * rows * (size_t)channel;
        for (size_t y = 0; y < rows; y++)
            tp_fits_copy(stored + pitch * (fits->image.top_down ? y : rows - 1 - y), 1,
                         region->pixels + region->stride * y + bytes * (size_t)channel,
                         (size_t)layout->channels, (size_t)layout->width, bytes, TP_LITTLE_ENDIAN,
                         tp_fits_zero_of(layout->depth) != 0 ? top_bit : 0);
        if (fits->sums)
            block->sum += sum_of(stored, pitch * rows, offset_of(encoder, &region->rect, channel));
    }
    return true;
}

static bool append(tp_encoder *encoder, void *memory, const tp_region *region, tp_error *error)
{
    fits_writer *fits = encoder->container->state->priv;
    const scratch *block = memory;
    size_t size = pitch_of(&encoder->layout) * (size_t)region->rect.height;
    fits->data_sum = fold(fits->data_sum + block->sum);
    for (int channel = 0; channel < encoder->layout.channels; channel++) {
        if (!tp_output_write_at(encoder->output, offset_of(encoder, &region->rect, channel),
                                block->stored + size * (size_t)channel, size, error))
            return false;
    }
    return true;
}

static bool end(tp_container_writer *container, tp_error *error)
{
    static const uint8_t zeros[TP_FITS_BLOCK];
    fits_writer *fits = container->state->priv;
    tp_output *output = container->state->output;
    tp_cards *cards = &fits->image.cards;
    size_t size = fits->image.start;
    describe_axes(fits, (int64_t)container->state->frames);
    bool has_checksum = tp_cards_find(cards, "CHECKSUM");
    if (has_checksum)
        tp_cards_set_string(cards, "CHECKSUM", ZERO_CHECKSUM);
    if (tp_cards_find(cards, "DATASUM"))
        tp_cards_set_string(cards, "DATASUM", TP_KEY("%" PRIu64, fits->data_sum));
    if (cards->length >= size)
        return tp_fail(error, "the header has no room for frames that were not foreseen");
    while (cards->length < size - TP_FITS_BLOCK && !cards->failed) /* END is in the last block */
        tp_text_printf(cards, "%*s", TP_CARD_BYTES, "");
    tp_text_printf(cards, "%-*s", (int)(size - cards->length), "END");
    if (cards->failed)
        return tp_no_memory(error);
    if (has_checksum) {
        tp_cards_set(cards, "CHECKSUM", "'" ZERO_CHECKSUM "'"); /* in the columns that it needs */
        uint64_t sum = fold(sum_of((const uint8_t *)cards->data, size, 0) + fits->data_sum);
        tp_cards_set_string(cards, "CHECKSUM", spell_checksum(sum).text);
    }
    size_t padding = (TP_FITS_BLOCK - output->written % TP_FITS_BLOCK) % TP_FITS_BLOCK;
    return tp_output_write(output, zeros, padding, error) &&
           tp_output_write_at(output, 0, cards->data, size, error);
}

static void close_writer(void *priv)
{
    tp_text_free(&((fits_writer *)priv)->image.cards);
    free(priv);
}

const tp_format tp_fits_format = {
    .name = "fits",
    .extensions = {"fits", "fit", "fts"},
    .depths = TP_ALL_DEPTHS & ~(1U << TP_DEPTH_F16),
    .channels = 1 << 1 | 1 << 3,
    .holds = 1 << TP_ITEM_FITS_HEADER | TP_HOLDS_NODATA,
    .holds_frames = true,
    .is_physical = true,
    .container = &(const tp_container_format){.open = tp_fits_open,
                                              .close = tp_fits_close,
                                              .end = end,
                                              .close_writer = close_writer,
                                              .writer_bytes = sizeof(fits_writer)},
    .signatures = {"SIMPLE  ="},
    .open_decoder = tp_fits_open_decoder,
    .decode = tp_fits_decode,
    .close_decoder = tp_fits_close_decoder,
    .open_encoder = open_encoder,
    .create_scratch = create_scratch,
    .encode = encode,
    .append = append,
    .destroy_scratch = free,
};
