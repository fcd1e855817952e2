#include "formats/bmp/bmp.h"
#include "formats/common/series.h"

#include <stdlib.h>

/* One channel's bits in a pixel. Repeating them fills the output's sample. */
typedef struct channel {
    uint32_t mask;
    int shift, excess;
    uint64_t repeater;
} channel;

typedef struct bmp_decoder {
    tp_bmp bmp;
    channel channels[4];
    int bits;      /* of a pixel in `rows` */
    size_t pitch;  /* from one of those to the next */
    uint8_t *rows; /* as the file orders them: a strip, or all of a run-length image */
    bool opaque;   /* whatever its alpha says */
    uint8_t spare_and, spare_or; /* of the spare bytes so far, which are alike if these are */
} bmp_decoder;

static channel channel_of(uint32_t mask, int sample_bits)
{
    channel c = {.mask = mask, .shift = mask ? __builtin_ctz(mask) : 0};
    int bits = __builtin_popcount(mask), filled = 0;
    for (; bits && filled < sample_bits; filled += bits)
        c.repeater |= (uint64_t)1 << filled;
    c.excess = TP_MAX(filled - sample_bits, 0);
    return c;
}

bool tp_bmp_open_decoder(tp_decoder *decoder, tp_error *error)
{
    bmp_decoder *state = decoder->state = tp_alloc(1, sizeof *state, error);
    if (!state || !tp_input_make_seekable(decoder->input, error) ||
        !tp_bmp_read_header(&state->bmp, decoder, error))
        return false;
    const tp_bmp *bmp = &state->bmp;
    state->spare_and = UINT8_MAX;
    for (int c = 0; c < 4; c++)
        state->channels[c] =
            channel_of(bmp->masks[c], 8 * (int)tp_sample_bytes(decoder->layout.depth));
    state->bits = bmp->has_runs ? TP_MAX(bmp->bits, 8) : bmp->bits;
    size_t row_bits = (size_t)state->bits * (size_t)bmp->width, last = (size_t)bmp->height - 1;
    state->pitch = bmp->has_runs ? row_bits / 8 : TP_DIV_UP(row_bits, 32) * 4;
    uint64_t size = decoder->input->size - bmp->start;
    if (bmp->has_runs)
        return tp_decoder_may_hold(decoder, size + state->pitch * (last + 1), "run-length coded",
                                   error);
    decoder->block_rows = tp_rows_in(decoder->strip_bytes, &decoder->layout);
    decoder->held_bytes = state->pitch * (size_t)decoder->block_rows;
    return last * state->pitch + TP_DIV_UP(row_bits, 8) <= size ||
           tp_decoder_fail_short(decoder, (int)TP_MIN(size / state->pitch, last), error);
}

/* The last row may lack its padding. */
static bool read_rows(const tp_decoder *decoder, int first, int count, tp_error *error)
{
    const bmp_decoder *state = decoder->state;
    uint64_t at = state->bmp.start + state->pitch * (size_t)first;
    size_t size = TP_MIN(state->pitch * (size_t)count, decoder->input->size - at);
    return tp_input_read_at(decoder->input, at, state->rows, size) == size ||
           tp_decoder_fail_short(decoder, first, error);
}

static bool find_opacity(const tp_decoder *decoder, tp_error *error)
{
    bmp_decoder *state = decoder->state;
    state->opaque = true;
    for (int y = 0; state->opaque && y < state->bmp.height; y += decoder->block_rows) {
        int count = TP_MIN(decoder->block_rows, state->bmp.height - y);
        if (!read_rows(decoder, y, count, error))
            return false;
        for (size_t at = 3; at < state->pitch * (size_t)count; at += 4)
            state->opaque &= state->rows[at] == 0;
    }
    return true;
}

static bool begin(const tp_decoder *decoder, tp_error *error)
{
    bmp_decoder *state = decoder->state;
    const tp_bmp *bmp = &state->bmp;
    state->rows =
        tp_alloc((size_t)(bmp->has_runs ? bmp->height : decoder->block_rows), state->pitch, error);
    if (!state->rows)
        return false;
    if (bmp->has_runs)
        return tp_bmp_unpack_runs(bmp, decoder, state->rows, error);
    tp_series_warn_of_rest(
        decoder, TP_MAX(bmp->start + state->pitch * (size_t)bmp->height, bmp->profile_end));
    return !bmp->alpha_is_optional || find_opacity(decoder, error);
}

static void check_spare_bytes(const tp_decoder *decoder, int rows)
{
    bmp_decoder *state = decoder->state;
    for (size_t at = 3; at < state->pitch * (size_t)rows; at += 4) {
        state->spare_and &= state->rows[at];
        state->spare_or |= state->rows[at];
    }
    state->bmp.has_spare_byte = state->spare_and == state->spare_or; /* one warning is enough */
    if (!state->bmp.has_spare_byte)
        tp_warn(
            decoder->observer,
            "%s: the fourth byte of its pixels is dropped, as the header does not call it alpha",
            decoder->name);
}

static void convert_row(const bmp_decoder *state, const tp_layout *layout, const uint8_t *from,
                        uint8_t *to)
{
    size_t bits = (size_t)state->bits, width = (size_t)layout->width,
           count = (size_t)layout->channels;
    const uint32_t *masks = state->bmp.masks;
    if (bits <= 8) {
        for (size_t x = 0; x < width; x++) {
            size_t index = from[x * bits / 8] >> (8 - bits - x * bits % 8) & ((1U << bits) - 1);
            memcpy(to + 3 * x, state->bmp.palette[index], 3);
        }
    } else if (masks[0] == 0xff0000 && masks[1] == 0xff00 && masks[2] == 0xff &&
               (count == 3 || masks[3] == 0xff000000)) {
        for (size_t x = 0; x < width; x++, from += bits / 8, to += count) {
            to[count - 1] = state->opaque ? UINT8_MAX : from[count - 1]; /* alpha, or set next */
            to[0] = from[2];
            to[1] = from[1];
            to[2] = from[0];
        }
    } else {
        for (size_t i = 0; i < width * count; i++) {
            const channel *c = &state->channels[i % count];
            uint64_t value =
                (tp_get(from + i / count * bits / 8, (int)bits / 8, true) & c->mask) >> c->shift;
            tp_set_sample(to, i, layout->depth, (double)(value * c->repeater >> c->excess));
        }
    }
}

bool tp_bmp_decode(tp_decoder *decoder, const tp_region *region, tp_error *error)
{
    const bmp_decoder *state = decoder->state;
    const tp_bmp *bmp = &state->bmp;
    int count = region->rect.height,
        first = bmp->top_down ? region->rect.y : bmp->height - region->rect.y - count;
    if ((!state->rows && !begin(decoder, error)) ||
        (!bmp->has_runs && !read_rows(decoder, first, count, error)))
        return false;
    if (bmp->has_spare_byte)
        check_spare_bytes(decoder, count);
    const uint8_t *rows = state->rows + (bmp->has_runs ? state->pitch * (size_t)first : 0);
    for (int y = 0; y < count; y++)
        convert_row(state, &decoder->layout,
                    rows + state->pitch * (size_t)(bmp->top_down ? y : count - 1 - y),
                    region->pixels + region->stride * (size_t)y);
    return true;
}

void tp_bmp_close_decoder(tp_decoder *decoder)
{
    bmp_decoder *state = decoder->state;
    free(state->rows);
    free(state);
}
