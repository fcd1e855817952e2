#include "formats/tiff/tiff.h"

#include "formats/metadata/exif.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* 0 for a colour space that is left to libtiff. */
static int count_colours(const tp_tiff_samples *s, TIFF *tiff)
{
    int compression = tp_tiff_field(tiff, TIFFTAG_COMPRESSION, 0);
    switch (s->photometric) {
    case PHOTOMETRIC_MINISWHITE:
    case PHOTOMETRIC_MINISBLACK:
    case PHOTOMETRIC_PALETTE:
        return 1;
    case PHOTOMETRIC_RGB:
        return 3;
    case PHOTOMETRIC_CIELAB:
    case PHOTOMETRIC_ICCLAB:
        return s->count >= 3 && s->format == SAMPLEFORMAT_UINT && (s->bits == 8 || s->bits == 16)
                   ? 3
                   : 0;
    case PHOTOMETRIC_SEPARATED:
        return tp_tiff_field(tiff, TIFFTAG_INKSET, INKSET_CMYK) == INKSET_CMYK ? 4 : 0;
    case PHOTOMETRIC_YCBCR:
        return (compression == COMPRESSION_JPEG || tp_tiff_is_j2k(compression)) && !s->planar ? 3
                                                                                              : 0;
    default:
        return 0;
    }
}

static bool is_lab(const tp_tiff_samples *s)
{
    return s->photometric == PHOTOMETRIC_CIELAB || s->photometric == PHOTOMETRIC_ICCLAB;
}

static tp_depth stored_depth(const tp_tiff_samples *s)
{
    for (tp_depth depth = TP_DEPTH_U8; depth <= TP_LAST_DEPTH; depth++) {
        if (8 * (int)tp_sample_bytes(depth) == s->bits &&
            tp_is_float(depth) == (s->format == SAMPLEFORMAT_IEEEFP) &&
            tp_is_signed_integer(depth) == (s->format == SAMPLEFORMAT_INT))
            return depth;
    }
    return TP_DEPTH_SAME;
}

/* Decides which of the file's ways of storing samples are undone. */
static bool choose_depth(tp_tiff_samples *s, tp_decoder *decoder, tp_error *error)
{
    bool counts = s->format != SAMPLEFORMAT_IEEEFP && s->format != SAMPLEFORMAT_INT;
    bool indexes = s->photometric == PHOTOMETRIC_PALETTE || s->photometric == PHOTOMETRIC_SEPARATED;
    s->stored = stored_depth(s);
    if (!(s->stored || (counts && s->bits >= 1 && s->bits < 32)) || s->format > SAMPLEFORMAT_VOID ||
        (indexes && (!counts || s->bits > 16)))
        return tp_fail(error, "TIFF samples of %d bits in format %d cannot be read%s", s->bits,
                       s->format, indexes ? " as a palette or as inks" : "");
    bool inverted = s->photometric == PHOTOMETRIC_MINISWHITE;
    tp_stored_form *form = &decoder->metadata.form;
    if (s->photometric != PHOTOMETRIC_SEPARATED && !is_lab(s)) {
        form->indexed = decoder->keeps_form && indexes && (s->stored || s->count == 1);
        form->inverted = decoder->keeps_form && inverted && s->stored;
        form->premultiplied = decoder->keeps_premultiplied && s->associated && s->stored;
    }
    s->inverts = inverted && !form->inverted;
    s->associated &= !form->premultiplied;
    s->raw |= form->indexed;
    bool kept = decoder->kept_depths & 1U << s->stored && !s->inverts && !s->associated;
    s->layout.depth = s->stored      ? (kept ? s->stored : tp_basic_depth(s->stored))
                      : s->bits > 16 ? TP_DEPTH_F32
                      : s->bits > 8  ? TP_DEPTH_U16
                                     : TP_DEPTH_U8;
    if (s->bits > 24 && s->layout.depth != s->stored)
        tp_warn(decoder->observer, "%s: its %d-bit samples are rounded to 32-bit floats",
                decoder->name, s->bits);
    return true;
}

/* The table grows to the size of the indices' depth. Some programs put 8-bit colours in it. */
static bool keep_palette(const tp_tiff_samples *s, bool small, tp_metadata *metadata,
                         tp_error *error)
{
    size_t entries = (size_t)tp_full_scale(s->layout.depth) + 1;
    uint16_t *table = tp_alloc(3 * entries, sizeof *table, error);
    for (size_t i = 0; table && i < (size_t)3 << s->bits; i++)
        table[i % 3 * entries + i / 3] =
            (uint16_t)(s->palette[i % 3][i / 3] * (small && s->bits <= 8 ? 257 : 1));
    tp_item item = {TP_ITEM_TIFF_TAG,
                    TP_ESSENTIAL,
                    TP_PALETTE_NAME,
                    TIFFTAG_COLORMAP,
                    TIFF_SHORT,
                    .data = (uint8_t *)table,
                    .size = 3 * entries * sizeof *table};
    bool ok = table && tp_metadata_add(metadata, item, error);
    free(table);
    return ok;
}

/* A palette has 16 bits, but most hold 8-bit colours: doubled, shifted or as they are. */
static bool open_palette(tp_tiff_samples *s, TIFF *tiff, tp_metadata *metadata, tp_error *error)
{
    if (!TIFFGetField(tiff, TIFFTAG_COLORMAP, &s->palette[0], &s->palette[1], &s->palette[2]))
        return tp_fail(error, "damaged TIFF: it has no palette");
    bool small = true, coarse = true;
    for (int i = 0; i < 3 << s->bits; i++) {
        unsigned value = s->palette[i % 3][i / 3];
        small &= value <= UINT8_MAX;
        coarse &= value % 256 == 0 || value % 257 == 0;
    }
    if (metadata->form.indexed) {
        bool ok = keep_palette(s, small, metadata, error);
        s->palette[0] = NULL;
        return ok;
    }
    s->layout.channels += 2;
    s->layout.depth = (small || coarse) && s->bits <= 8 ? TP_DEPTH_U8 : TP_DEPTH_U16;
    s->palette_shift = s->layout.depth == TP_DEPTH_U8 && !small ? 8 : 0;
    return true;
}

static double file_top(const tp_tiff_samples *s)
{
    return ldexp(1, s->bits - (s->format == SAMPLEFORMAT_INT)) - 1;
}

double tp_tiff_rescale(const tp_tiff_samples *s, double value)
{
    return s->layout.depth == TP_DEPTH_F32 ? (float)(value * s->unit)
                                           : fmax(round(value * s->unit), INT16_MIN);
}

static bool fit_metadata(tp_tiff_samples *s, tp_decoder *decoder, tp_error *error)
{
    tp_metadata *metadata = &decoder->metadata;
    metadata->converted_model = is_lab(s)                             ? "CIELab"
                                : !s->by_libtiff                      ? NULL
                                : s->photometric == PHOTOMETRIC_YCBCR ? "YCbCr"
                                                                      : "LogLuv";
    if (s->photometric == PHOTOMETRIC_SEPARATED && !tp_cmyk_open(&s->cmyk, metadata))
        tp_warn(decoder->observer, "%s: its CMYK profile is damaged, and is not used",
                decoder->name);
    tp_item *profile = tp_metadata_find(metadata, TP_ITEM_PROFILE, NULL);
    if (profile && (is_lab(s) || (s->by_libtiff && s->photometric != PHOTOMETRIC_YCBCR)))
        tp_metadata_remove(metadata, profile);
    if (s->by_libtiff)
        return true;
    if (is_lab(s) || s->photometric == PHOTOMETRIC_SEPARATED)
        tp_exif_state_colour(metadata, true);
    metadata->decoded_gain = s->unit;
    tp_tiff_nodata_open(s, decoder);
    metadata->converted_bands = s->palette[0]                             ? 1
                                : s->photometric == PHOTOMETRIC_SEPARATED ? 4
                                : is_lab(s)                               ? 3
                                                                          : 0;
    if (s->inverts) {
        metadata->decoded_white = s->format == SAMPLEFORMAT_IEEEFP ? 1 : file_top(s) * s->unit;
        metadata->nodata = metadata->decoded_white - metadata->nodata;
    }
    metadata->stored_depth = s->inverts ? TP_DEPTH_SAME : s->stored;
    return !is_lab(s) || tp_tiff_lab_open(s, error);
}

/* libtiff calls a fourth sample of RGB unspecified whether the file does or says nothing of it. In
 * the second case other programs take it for alpha. */
static bool find_undeclared_alpha(const tp_tiff_samples *s, TIFF *tiff, const tp_input *input,
                                  bool *alpha, tp_error *error)
{
    if (*alpha || s->photometric != PHOTOMETRIC_RGB || s->count != 4)
        return true;
    tp_ifd_source source = {.input = input, .size = input->size};
    tp_ifd ifd = {0};
    bool ok = tp_ifd_read_header(&source, &(uint64_t){0}, error) &&
              tp_ifd_read(&source, TIFFCurrentDirOffset(tiff), &ifd, error);
    *alpha = !tp_ifd_find(&ifd, TIFFTAG_EXTRASAMPLES);
    tp_ifd_free(&ifd);
    return ok;
}

/* Inks and Lab that are only moved are read as if they were RGB, with black as one more sample. A
 * program that watches the tiles expects RGB, so for it they are converted. */
static bool keep_colour_model(tp_tiff_samples *s, TIFF *tiff, tp_decoder *decoder, tp_error *error)
{
    const tp_options *options = decoder->keeps_inks ? decoder->observer->options : NULL;
    if (!options || options->on_input || options->on_tile ||
        !(is_lab(s) || s->photometric == PHOTOMETRIC_SEPARATED) || !stored_depth(s) ||
        s->count > TP_MAX_BANDS + 3)
        return true;
    decoder->metadata.form.photometric = s->photometric;
    s->photometric = PHOTOMETRIC_RGB;
    s->associated = false;
    s->layout.channels = 3;
    s->layout.bands = s->count - 3;
    return tp_tiff_keep_model_tags(decoder, TIFFCurrentDirOffset(tiff), error);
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

        if (s->bits > 8 || s->count > 3)
            tp_warn(decoder->observer, "%s: its colour space is read as 8-bit RGB", decoder->name);
        return TIFFRGBAImageOK(tiff, why)
                   ? fit_metadata(s, decoder, error)
                   : tp_fail(error, "its colour space cannot be read: %s", why);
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
    if (!find_undeclared_alpha(s, tiff, decoder->input, &alpha, error))
        return false;
    s->layout.channels = (colours == 1 ? 1 : 3) + alpha;
    s->layout.bands = s->count - colours - alpha;
    if (!keep_colour_model(s, tiff, decoder, error) || !choose_depth(s, decoder, error) ||
        (s->photometric == PHOTOMETRIC_PALETTE &&
         !open_palette(s, tiff, &decoder->metadata, error)))
        return false;
    s->same_bits = s->stored == s->layout.depth;
    bool unscaled = s->raw || s->same_bits || s->format == SAMPLEFORMAT_IEEEFP || s->palette[0];
    s->unit = unscaled ? 1 : tp_full_scale(s->layout.depth) / file_top(s);
    decoder->layout = s->layout;
    if (!fit_metadata(s, decoder, error))
        return false;
    s->plain = s->same_bits && !s->planar && !s->associated && !s->inverts && !s->palette[0] &&
               s->photometric != PHOTOMETRIC_SEPARATED && !s->lab;
    return true;
}

void tp_tiff_samples_close(tp_tiff_samples *samples)
{
    tp_cmyk_close(&samples->cmyk);
    tp_tiff_lab_close(samples);
}

size_t tp_tiff_row_bytes(const tp_tiff_samples *samples, int width)
{
    return (size_t)width * (size_t)(samples->count + 2) * tp_sample_bytes(samples->layout.depth);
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
    uint64_t bits = tp_get(at, s->bits / 8, TP_LITTLE_ENDIAN);
    return s->stored ? tp_sample_value(bits, s->stored) : (double)bits;
}

void tp_tiff_unpack(const tp_tiff_samples *s, const uint8_t *from, int plane, int width,
                    uint8_t *row)
{
    size_t step = s->planar ? (size_t)s->count : 1, count = (size_t)width * (size_t)s->count / step;
    size_t bytes = tp_sample_bytes(s->layout.depth);
    if (s->same_bits && bytes == 1) {
        for (size_t i = 0; i < count; i++)
            row[plane + i * step] = from[i];
    } else if (s->same_bits) {
        for (size_t i = 0; i < count; i++)
            memcpy(row + (plane + i * step) * bytes, from + i * bytes,
                   bytes == 2   ? 2
                   : bytes == 4 ? 4
                                : 8);
    } else if (s->bits == 1 && bytes == 1) {
        for (size_t i = 0; i < count; i++)
            row[plane + i * step] = from[i / 8] >> (7 - i % 8) & 1 ? (uint8_t)s->unit : 0;
    } else {
        for (size_t i = 0; i < count; i++)
            tp_set_sample(row, plane + i * step, s->layout.depth,
                          (s->has_nodata ? tp_tiff_rescale_with_nodata
                                         : tp_tiff_rescale)(s, file_sample(s, from, i)));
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
                                                                   : round(file_top(s) * s->unit);
    if (s->palette[0])
        expand_palette(s, width, row);
    if (s->photometric == PHOTOMETRIC_SEPARATED)
        tp_cmyk_convert(&s->cmyk, row, width, s->count, depth);
    if (s->lab)
        tp_tiff_lab_convert(s, width, row);
    for (size_t at = 0; s->inverts && at < end; at += count)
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
