/* BMP's run lengths, of 4, 8 or 24 bits. Pixels that a jump passes over stay 0. */
#include "formats/bmp/bmp.h"
#include "formats/common/series.h"

#include <stdlib.h>

typedef struct runs {
    const tp_bmp *bmp;
    const uint8_t *at, *end;
    uint8_t *rows;
    size_t x, y;
} runs;

enum {
    END_OF_ROW,
    END_OF_IMAGE,
    JUMP
};

/* NULL if the data ends first. */
static const uint8_t *take(runs *r, size_t size)
{
    if (size > (size_t)(r->end - r->at))
        return NULL;
    r->at += size;
    return r->at - size;
}

/* Some encoders run on into a row's padding, so pixels beyond its end are ignored. */
static void draw(runs *r, const uint8_t *from, size_t count, bool repeats)
{
    size_t bits = (size_t)r->bmp->bits, bytes = TP_DIV_UP(bits, 8), width = (size_t)r->bmp->width;
    for (size_t i = 0; i < count && r->x + i < width; i++) {
        const uint8_t *value = from + (repeats ? 0 : i * bits / 8);
        uint8_t *to = r->rows + (r->y * width + r->x + i) * bytes;
        if (bits == 4)
            *to = *value >> (i % 2 ? 0 : 4) & 15;
        else
            memcpy(to, value, bytes);
    }
    r->x += count;
}

/* False at the end of the data. */
static bool step(runs *r)
{
    size_t bits = (size_t)r->bmp->bits;
    const uint8_t *count = take(r, 1),
                  *data = count ? take(r, *count ? TP_DIV_UP(bits, 8) : 1) : NULL;
    if (!data)
        return false;
    size_t code = *data;
    if (*count) {
        draw(r, data, *count, true);
    } else if (code == END_OF_ROW || code == END_OF_IMAGE) {
        r->x = 0;
        r->y = code == END_OF_ROW ? r->y + 1 : (size_t)r->bmp->height;
    } else if (!(data = take(r, code == JUMP ? 2 : TP_DIV_UP(code * bits, 8)))) {
        return false;
    } else if (code == JUMP) {
        r->x += data[0];
        r->y += data[1];
    } else { /* so many pixels as they are, padded to an even number of bytes */
        draw(r, data, code, false);
        take(r, TP_DIV_UP(code * bits, 8) % 2);
    }
    return true;
}

bool tp_bmp_unpack_runs(const tp_bmp *bmp, const tp_decoder *decoder, uint8_t *rows,
                        tp_error *error)
{
    size_t size = decoder->input->size - bmp->start, height = (size_t)bmp->height;
    uint8_t *data = tp_alloc(size + 1, 1, error);
    if (!data)
        return false;
    runs r = {bmp,  data, data + tp_input_read_at(decoder->input, bmp->start, data, size),
              rows, 0,    0};
    while (r.y < height && step(&r))
        continue;
    const size_t last_mark = 2; /* which may follow the end of the last row */
    uint64_t end = bmp->start + (uint64_t)(r.at - data) + last_mark;
    tp_series_warn_of_rest(decoder, TP_MAX(end, bmp->profile_end));
    free(data);
    size_t complete = r.y + (r.x >= (size_t)bmp->width);
    if (r.y < height && complete == height)
        tp_warn(decoder->observer, "%s: the mark that ends its pixels is missing", decoder->name);
    return complete >= height || tp_decoder_fail_short(decoder, (int)complete, error);
}
