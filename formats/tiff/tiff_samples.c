#include "formats/tiff/tiff.h"

#include <math.h>
#include <string.h>

/* 0 for a colour space that is left to libtiff. */
static int count_colours(const tp_tiff_samples *s, TIFF *tiff)
{
    switch (s->photometric) {
    case PHOTOMETRIC_MINISWHITE:
    case PHOTOMETRIC_MINISBLACK:
    case PHOTOMETRIC_PALETTE:
        return 1;
    case PHOTOMETRIC_RGB:
        return 3;
    case PHOTOMETRIC_SEPARATED:
        return tp_tiff_field(tiff, TIFFTAG_INKSET, INKSET_CMYK) == INKSET_CMYK ? 4 : 0;
    case PHOTOMETRIC_YCBCR:
        return tp_tiff_field(tiff, TIFFTAG_COMPRESSION, 0) == COMPRESSION_JPEG && !s->planar ? 3
                                                                                             : 0;
    default:
        return 0;
    }
}

static bool choose_depth(tp_tiff_samples *s, const tp_decoder *decoder, tp_error *error)
{
    bool real = s->format == SAMPLEFORMAT_IEEEFP, is_signed = s->format == SAMPLEFORMAT_INT;
    bool known = real        ? s->bits == 16 || s->bits == 32 || s->bits == 64
                 : is_signed ? s->bits == 8 || s->bits == 16 || s->bits == 32
                             : (s->bits >= 1 && s->bits <= 16) || s->bits == 32;
    bool indexes = s->photometric == PHOTOMETRIC_PALETTE || s->photometric == PHOTOMETRIC_SEPARATED;
    if (!known || s->format > SAMPLEFORMAT_VOID || (indexes && (real || is_signed || s->bits > 16)))
        return tp_fail(error, "TIFF samples of %d bits in format %d cannot be read%s", s->bits,
                       s->format, indexes ? " as a palette or as inks" : "");
    s->layout.depth = real || s->bits == 32 ? TP_DEPTH_F32
                      : is_signed           ? TP_DEPTH_S16
                      : s->bits > 8         ? TP_DEPTH_U16
                                            : TP_DEPTH_U8;
    if (s->bits >= (real ? 64 : 32))
        tp_warn(decoder->observer, "%s: its %d-bit samples are rounded to 32-bit floats",
                decoder->name, s->bits);
    return true;
}

/* A palette has 16 bits, but most hold 8-bit colours: doubled, shifted or as they are. */
static bool open_palette(tp_tiff_samples *s, TIFF *tiff, tp_error *error)
{
    if (!TIFFGetField(tiff, TIFFTAG_COLORMAP, &s->palette[0], &s->palette[1], &s->palette[2]))
        return tp_fail(error, "damaged TIFF: it has no palette");
    bool small = true, coarse = true;
    for (int i = 0; i < 3 << s->bits; i++) {
        unsigned value = s->palette[i % 3][i / 3];
        small &= value <= UINT8_MAX;
        coarse &= value % 256 == 0 || value % 257 == 0;
    }
    s->layout.depth = (small || coarse) && s->bits <= 8 ? TP_DEPTH_U8 : TP_DEPTH_U16;
    s->palette_shift = s->layout.depth == TP_DEPTH_U8 && !small ? 8 : 0;
    return true;
}

static double file_top(const tp_tiff_samples *s)
{
    return ldexp(1, s->bits - (s->format == SAMPLEFORMAT_INT)) - 1;
}

/* The factor from the file's sample values to the decoder's. */
static double unit(const tp_tiff_samples *s)
{
    bool kept = s->raw || s->format == SAMPLEFORMAT_IEEEFP || s->palette[0];
    return kept ? 1 : tp_full_scale(s->layout.depth) / file_top(s);
}

static double rescale(const tp_tiff_samples *s, double value, double by)
{
    return s->layout.depth == TP_DEPTH_F32 ? (float)(value * by)
                                           : fmax(round(value * by), INT16_MIN);
}

static void fit_metadata(tp_tiff_samples *s, tp_decoder *decoder)
{
    tp_metadata *metadata = &decoder->metadata;
    if (s->photometric == PHOTOMETRIC_SEPARATED && !tp_cmyk_open(&s->cmyk, metadata))
        tp_warn(decoder->observer, "%s: its CMYK profile is damaged, and is not used",
                decoder->name);
    metadata->decoded_gain = unit(s);
    metadata->converted_bands = s->palette[0] ? 1 : s->photometric == PHOTOMETRIC_SEPARATED ? 4 : 0;
    if (s->photometric == PHOTOMETRIC_MINISWHITE)
        metadata->decoded_white = s->format == SAMPLEFORMAT_IEEEFP ? 1 : file_top(s) * unit(s);
    if (metadata->has_nodata && unit(s) != 1)
        metadata->nodata = rescale(s, metadata->nodata, unit(s));
    if (s->photometric == PHOTOMETRIC_MINISWHITE)
        metadata->nodata =
            (s->format == SAMPLEFORMAT_IEEEFP ? 1 : file_top(s) * unit(s)) - metadata->nodata;
    if (metadata->has_nodata && s->palette[0]) {
        tp_warn(decoder->observer, "%s: its nodata is a palette entry, and becomes that colour",
                decoder->name);
        metadata->has_nodata = false;
    }
}

bool tp_tiff_samples_open(tp_tiff_samples *s, TIFF *tiff, tp_decoder *decoder, tp_error *error)
{
    s->count = tp_tiff_field(tiff, TIFFTAG_SAMPLESPERPIXEL, 1);
    s->bits = tp_tiff_field(tiff, TIFFTAG_BITSPERSAMPLE, 1);
    s->format = tp_tiff_field(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
    s->photometric = tp_tiff_field(tiff, TIFFTAG_PHOTOMETRIC,
                                   s->count < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
    s->planar =
        s->count > 1 && tp_tiff_field(tiff, TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE;
    s->raw = decoder->raw && s->photometric != PHOTOMETRIC_SEPARATED;
    s->layout = decoder->layout;
    int colours = count_colours(s, tiff);
    if (colours == 0) {
        char why[1024];
        s->by_libtiff = true;
        s->planar = false;
        s->layout = decoder->layout =
            (tp_layout){s->layout.width, s->layout.height, 3, TP_DEPTH_U8, 0};
        tp_item *profile = tp_metadata_find(&decoder->metadata, TP_ITEM_PROFILE, NULL);
        if (profile && s->photometric != PHOTOMETRIC_YCBCR)
            tp_metadata_remove(&decoder->metadata, profile);
        if (s->bits > 8 || s->count > 3)
            tp_warn(decoder->observer, "%s: its colour space is read as 8-bit RGB", decoder->name);
        return TIFFRGBAImageOK(tiff, why) ||
               tp_fail(error, "its colour space cannot be read: %s", why);
    }
    if (s->count < colours || s->count - colours > TP_MAX_BANDS)
        return tp_fail(
            error, "TIFF with %d samples a pixel cannot be read as %d colours and up to %d bands",
            s->count, colours, TP_MAX_BANDS);
    uint16_t extra_count = 0, *extras = NULL;
    TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &extra_count, &extras);
    bool alpha = extra_count > 0 && extra_count == s->count - colours &&
                 extras[0] != EXTRASAMPLE_UNSPECIFIED;
    s->associated = alpha && extras[0] == EXTRASAMPLE_ASSOCALPHA;
    s->layout.channels = (colours == 1 && s->photometric != PHOTOMETRIC_PALETTE ? 1 : 3) + alpha;
    s->layout.bands = s->count - colours - alpha;
    if (!choose_depth(s, decoder, error) ||
        (s->photometric == PHOTOMETRIC_PALETTE && !open_palette(s, tiff, error)))
        return false;
    s->plain = !s->planar && !s->associated && !s->palette[0] && colours < 4 &&
               s->photometric != PHOTOMETRIC_MINISWHITE &&
               s->bits == 8 * (int)tp_sample_bytes(s->layout.depth) &&
               (s->layout.depth != TP_DEPTH_F32 || s->format == SAMPLEFORMAT_IEEEFP);
    decoder->layout = s->layout;
    fit_metadata(s, decoder);
    return true;
}

size_t tp_tiff_row_bytes(const tp_tiff_samples *samples, int width)
{
    return (size_t)width * (size_t)(samples->count + 2) * tp_sample_bytes(samples->layout.depth);
}

static double half_to_double(unsigned bits)
{
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                                 : ldexp(exponent ? fraction + 1024 : 2 * fraction, exponent - 25);
    return bits >> 15 ? -size : size;
}

/* libtiff has put whole bytes into the host's order. Odd depths run from each byte's top bit. */
static double file_sample(const tp_tiff_samples *s, const uint8_t *from, size_t index)
{
    size_t first = index * (size_t)s->bits;
    const uint8_t *at = from + first / 8;
    if (s->bits % 8) {
        int bytes = (int)(first % 8 + (size_t)s->bits + 7) / 8;
        return (double)(tp_get(at, bytes, false) >> (8 * bytes - s->bits - (int)(first % 8)) &
                        ((1U << s->bits) - 1));
    }
    union {
        uint64_t bits;
        double real;
    } wide = {tp_get(at, s->bits / 8, TP_LITTLE_ENDIAN)};
    if (s->format == SAMPLEFORMAT_IEEEFP)
        return s->bits == 16   ? half_to_double((unsigned)wide.bits)
               : s->bits == 32 ? tp_sample_at(at, 0, TP_DEPTH_F32)
                               : wide.real;
    bool negative = s->format == SAMPLEFORMAT_INT && wide.bits >> (s->bits - 1);
    return (double)wide.bits - (negative ? ldexp(1, s->bits) : 0);
}

void tp_tiff_unpack(const tp_tiff_samples *s, const uint8_t *from, int plane, int width,
                    uint8_t *row)
{
    size_t step = s->planar ? (size_t)s->count : 1, count = (size_t)width * (size_t)s->count / step;
    size_t bytes = tp_sample_bytes(s->layout.depth);
    double by = unit(s);
    if (s->bits == 8 && bytes == 1) {
        for (size_t i = 0; i < count; i++)
            row[plane + i * step] = from[i];
    } else if (s->bits == 8 * (int)bytes && (bytes == 2 || s->format == SAMPLEFORMAT_IEEEFP)) {
        for (size_t i = 0; i < count; i++)
            memcpy(row + (plane + i * step) * bytes, from + i * bytes, bytes == 2 ? 2 : 4);
    } else if (s->bits == 1 && bytes == 1) {
        for (size_t i = 0; i < count; i++)
            row[plane + i * step] = from[i / 8] >> (7 - i % 8) & 1 ? (uint8_t)by : 0;
    } else {
        for (size_t i = 0; i < count; i++)
            tp_set_sample(row, plane + i * step, s->layout.depth,
                          rescale(s, file_sample(s, from, i), by));
    }
}

/* From the right, as pixels grow. */
static void expand_palette(const tp_tiff_samples *s, int width, uint8_t *row)
{
    tp_depth depth = s->layout.depth;
    size_t count = (size_t)s->count;
    for (size_t x = (size_t)width; x-- > 0;) {
        size_t index = (size_t)tp_sample_at(row, x * count, depth);
        for (size_t c = count; c-- > 1;)
            tp_set_sample(row, x * (count + 2) + 2 + c, depth,
                          round(tp_sample_at(row, x * count + c, depth) * tp_full_scale(depth) /
                                file_top(s)));
        for (size_t c = 0; c < 3; c++)
            tp_set_sample(row, x * (count + 2) + c, depth,
                          s->palette[c][index] >> s->palette_shift);
    }
}

void tp_tiff_finish_row(const tp_tiff_samples *s, int width, uint8_t *row)
{
    tp_depth depth = s->layout.depth;
    size_t count = (size_t)s->layout.channels + (size_t)s->layout.bands;
    size_t colours = tp_is_grey(&s->layout) ? 1 : 3, end = count * (size_t)width;
    double top = s->format == SAMPLEFORMAT_IEEEFP || s->palette[0] ? tp_full_scale(depth)
                                                                   : round(file_top(s) * unit(s));
    if (s->palette[0])
        expand_palette(s, width, row);
    if (s->photometric == PHOTOMETRIC_SEPARATED)
        tp_cmyk_convert(&s->cmyk, row, width, s->count, depth);
    for (size_t at = 0; s->photometric == PHOTOMETRIC_MINISWHITE && at < end; at += count)
        tp_set_sample(
            row, at, depth,
            fmin(top - tp_sample_at(row, at, depth), depth == TP_DEPTH_F32 ? INFINITY : top));
    for (size_t at = 0; s->associated && at < end; at += count) {
        double alpha = tp_sample_at(row, at + colours, depth);
        for (size_t c = 0; c < colours && alpha > 0; c++) {
            double straight = tp_sample_at(row, at + c, depth) * top / alpha;
            tp_set_sample(row, at + c, depth,
                          depth == TP_DEPTH_F32 ? straight
                                                : fmax(fmin(round(straight), top), -top));
        }
    }
}
