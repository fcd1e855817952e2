/* libtiff has no call that compresses a buffer. So each chunk is written as the one strip of a file
 * in memory, which any number of threads can do at once. */
#include "formats/tiff/tiff.h"

static bool set_codec(TIFF *tiff, const tp_tiff_chunks *chunks, const tp_encoder *encoder)
{
    int level = encoder->compression ? encoder->compression - TP_COMPRESSION(0) : 1;
    if (!TIFFSetField(tiff, TIFFTAG_COMPRESSION, chunks->compression) ||
        (chunks->predictor && !TIFFSetField(tiff, TIFFTAG_PREDICTOR, chunks->predictor)))
        return false;
    if (chunks->compression == COMPRESSION_ZSTD) /* whose levels go up to 19 */
        return TIFFSetField(tiff, TIFFTAG_ZSTD_LEVEL, 2 * level + 1);
    return chunks->compression != COMPRESSION_ADOBE_DEFLATE ||
           TIFFSetField(tiff, TIFFTAG_ZIPQUALITY, level);
}

bool tp_tiff_compress(const tp_encoder *encoder, const tp_tiff_chunks *chunks, uint8_t *plain,
                      int rows, tp_text *packed, tp_error *error)
{
    const tp_layout *layout = &chunks->layout;
    size_t size = tp_pixel_bytes(layout) * (size_t)chunks->width * (size_t)rows;
    tp_tiff_file file;
    TIFF *tiff = tp_tiff_file_create(&file);
    bool ok = tiff && TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, chunks->width) &&
              TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, rows) &&
              TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, layout->channels + layout->bands) &&
              TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 8 * (int)tp_sample_bytes(layout->depth)) &&
              TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT,
                           tp_is_float(layout->depth) ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_UINT) &&
              TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) &&
              TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK) &&
              set_codec(tiff, chunks, encoder);
    packed->length = 0;
    file.sink = packed;
    ok = ok && TIFFWriteEncodedStrip(tiff, 0, plain, (tmsize_t)size) >= 0;
    file.sink = NULL;
    if (tiff)
        TIFFCleanup(tiff);
    if (packed->failed || file.out_of_memory || (!ok && !*file.message))
        return tp_no_memory(error);
    return ok || tp_fail(error, "libtiff cannot compress it: %s", file.message);
}
