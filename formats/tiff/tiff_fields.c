/* The fields of a written directory that say how its samples are stored. */
#include "formats/tiff/tiff.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static bool add_number(tp_ifd *ifd, int tag, int type, int value, int repeats, tp_error *error)
{
    uint8_t data[4 * (TP_MAX_BANDS + 4)];
    int bytes = (int)tp_field_type_bytes(type);
    for (int i = 0; i < repeats; i++)
        tp_put(data + i * bytes, bytes, TP_LITTLE_ENDIAN, (uint64_t)value);
    return repeats == 0 || tp_ifd_add(ifd, tag, type, data, (size_t)repeats * (size_t)bytes, error);
}

typedef struct number {
    int tag, type, value, repeats;
} number;

static bool add_numbers(tp_ifd *ifd, const number *fields, int count, tp_error *error)
{
    for (const number *field = fields; field < fields + count; field++) {
        if (!add_number(ifd, field->tag, field->type, field->value, field->repeats, error))
            return false;
    }
    return true;
}

static bool describe_chunks(const tp_tiff_chunks *chunks, int compression, tp_ifd *ifd,
                            tp_error *error)
{
    const number fields[] = {
        {TIFFTAG_IMAGEWIDTH, TIFF_LONG, chunks->layout.width, 1},
        {TIFFTAG_IMAGELENGTH, TIFF_LONG, chunks->layout.height, 1},
        {TIFFTAG_COMPRESSION, TIFF_SHORT, compression, 1},
        {chunks->tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, TIFF_LONG, chunks->rows, 1},
        {TIFFTAG_TILEWIDTH, TIFF_LONG, chunks->width, chunks->tiled},
        {TIFFTAG_PLANARCONFIG, TIFF_SHORT, PLANARCONFIG_CONTIG, 1},
    };
    return add_numbers(ifd, fields, TP_COUNT(fields), error);
}

bool tp_tiff_describe_mask(const tp_tiff_chunks *chunks, tp_ifd *ifd, tp_error *error)
{
    const number fields[] = {
        {TIFFTAG_SUBFILETYPE, TIFF_LONG,
         FILETYPE_MASK | (chunks->is_reduced ? FILETYPE_REDUCEDIMAGE : 0), 1},
        {TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, 1, 1},
        {TIFFTAG_PHOTOMETRIC, TIFF_SHORT, PHOTOMETRIC_MASK, 1},
        {TIFFTAG_SAMPLESPERPIXEL, TIFF_SHORT, 1, 1},
    };
    int compression = chunks->compressed ? COMPRESSION_ADOBE_DEFLATE : COMPRESSION_NONE;
    return describe_chunks(chunks, compression, ifd, error) &&
           add_numbers(ifd, fields, TP_COUNT(fields), error);
}

static bool describe_samples(const tp_tiff_chunks *chunks, tp_stored_form form, tp_ifd *ifd,
                             tp_error *error)
{
    const tp_layout *layout = &chunks->layout;
    tp_depth depth = layout->depth;
    int samples = layout->channels + layout->bands;
    int photometric = form.photometric     ? form.photometric
                      : form.indexed       ? PHOTOMETRIC_PALETTE
                      : form.inverted      ? PHOTOMETRIC_MINISWHITE
                      : tp_is_grey(layout) ? PHOTOMETRIC_MINISBLACK
                                           : PHOTOMETRIC_RGB;
    const number fields[] = {
        {TIFFTAG_SUBFILETYPE, TIFF_LONG, FILETYPE_REDUCEDIMAGE, chunks->is_reduced},
        {TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, 8 * (int)tp_sample_bytes(depth), samples},
        {TIFFTAG_PHOTOMETRIC, TIFF_SHORT, chunks->sampling ? PHOTOMETRIC_YCBCR : photometric, 1},
        {TIFFTAG_YCBCRSUBSAMPLING, TIFF_SHORT, chunks->sampling, chunks->sampling ? 2 : 0},
        {TIFFTAG_SAMPLESPERPIXEL, TIFF_SHORT, samples, 1},
        {TIFFTAG_PREDICTOR, TIFF_SHORT, chunks->predictor, chunks->predictor != 0},
        {TIFFTAG_SAMPLEFORMAT, TIFF_SHORT,
         tp_is_float(depth) ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_INT,
         tp_is_float(depth) || tp_is_signed_integer(depth) ? samples : 0},
    };
    if (!describe_chunks(chunks, chunks->compression, ifd, error) ||
        !add_numbers(ifd, fields, TP_COUNT(fields), error))
        return false;
    static const uint32_t full_range[] = {0, 1, 255, 1, 128, 1, 255, 1, 128, 1, 255, 1};
    if (chunks->sampling)
        return tp_ifd_add(ifd, TIFFTAG_REFERENCEBLACKWHITE, TIFF_RATIONAL, full_range,
                          sizeof full_range, error);
    uint16_t extras[TP_MAX_BANDS + 1] = {form.premultiplied     ? EXTRASAMPLE_ASSOCALPHA
                                         : tp_has_alpha(layout) ? EXTRASAMPLE_UNASSALPHA
                                                                : EXTRASAMPLE_UNSPECIFIED};
    size_t count = (size_t)layout->bands + tp_has_alpha(layout);
    return count == 0 || form.photometric ||
           tp_ifd_add(ifd, TIFFTAG_EXTRASAMPLES, TIFF_SHORT, extras, count * sizeof *extras, error);
}

/* GDAL reads the nodata of an integer of 64 bits as an integer, so it must have no exponent. */
static bool write_nodata(const tp_metadata *metadata, tp_depth depth, tp_ifd *ifd, tp_error *error)
{
    if (!metadata->has_nodata)
        return true;
    tp_short_text text = tp_number_text(metadata->nodata);
    if (*metadata->nodata_text.text)
        text = metadata->nodata_text;
    else if (depth == TP_DEPTH_U64)
        snprintf(text.text, sizeof text.text, "%" PRIu64, tp_sample_bits(metadata->nodata, depth));
    else if (depth == TP_DEPTH_S64)
        snprintf(text.text, sizeof text.text, "%" PRId64,
                 (int64_t)tp_sample_bits(metadata->nodata, depth));
    return tp_ifd_add(ifd, TP_TAG_GDAL_NODATA, TIFF_ASCII, text.text, strlen(text.text) + 1, error);
}

bool tp_tiff_describe_pixels(const tp_tiff_chunks *chunks, const tp_metadata *metadata, tp_ifd *ifd,
                             tp_error *error)
{
    return describe_samples(chunks, metadata->form, ifd, error) &&
           write_nodata(metadata, chunks->layout.depth, ifd, error);
}
