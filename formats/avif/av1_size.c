#include "formats/avif/av1_size.h"

typedef struct bit_reader {
    const uint8_t *data;
    size_t size, at; /* in bytes, and in bits */
} bit_reader;

/* Bits beyond the end are 0. */
static uint32_t take(bit_reader *r, uint32_t count)
{
    uint32_t value = 0;
    for (; count > 0; count--, r->at++)
        value = value << 1 | (r->at / 8 < r->size && r->data[r->at / 8] & 0x80 >> r->at % 8);
    return value;
}

static void skip_operating_points(bit_reader *r)
{
    const uint32_t last_level_without_tier = 7;
    bool has_delays = take(r, 1);
    for (uint32_t count = take(r, 5) + 1; count > 0; count--) {
        take(r, 12);
        take(r, take(r, 5) > last_level_without_tier);
        if (has_delays && take(r, 1))
            take(r, 4);
    }
}

uint64_t tp_av1_frame_pixels(const uint8_t *data, size_t size)
{
    const uint32_t sequence_header = 0x0a; /* the unit's first byte, if its length follows */
    bit_reader r = {data, size, size && *data == 0x12 ? 16 : 0}; /* a delimiter */
    if (take(&r, 8) != sequence_header)
        return 0;
    while (take(&r, 8) & 0x80) /* the length */
        continue;
    take(&r, 4); /* the profile, and whether it is a still */
    bool is_reduced = take(&r, 1);
    if (is_reduced)
        take(&r, 5); /* the level */
    else if (take(&r, 1))
        return 0; /* it has timing of its own */
    else
        skip_operating_points(&r);
    uint32_t width_bits = take(&r, 4) + 1, height_bits = take(&r, 4) + 1;
    uint64_t width = take(&r, width_bits) + 1, height = take(&r, height_bits) + 1;
    return r.at <= 8 * size ? width * height : 0;
}
