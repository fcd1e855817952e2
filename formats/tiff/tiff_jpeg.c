#include "formats/tiff/tiff_jpeg.h"

#include "formats/jpeg/jpeg_coder.h"

#include <stdlib.h>

struct tp_tiff_jpeg {
    tp_jpeg_coder coder;
    bool is_tiled;
    tp_jpeg_header header;
    int header_rows; /* that it states; the last strip may have fewer than the others */
};

static tp_jpeg_settings settings_of(const tp_tiff_chunks *chunks)
{
    int sampling = TP_MAX(chunks->sampling, 1);
    return (tp_jpeg_settings){chunks->width, chunks->layout.channels, chunks->quality,
                              .sampling = {sampling, sampling}};
}

tp_tiff_jpeg *tp_tiff_jpeg_create(const tp_tiff_chunks *chunks, tp_error *error)
{
    tp_tiff_jpeg *jpeg = tp_alloc(1, sizeof *jpeg, error);
    if (!jpeg)
        return NULL;
    jpeg->coder.settings = settings_of(chunks);
    jpeg->coder.usual_rows = chunks->rows;
    jpeg->is_tiled = chunks->tiled;
    return jpeg;
}

void tp_tiff_jpeg_destroy(tp_tiff_jpeg *jpeg)
{
    if (jpeg)
        tp_jpeg_coder_close(&jpeg->coder);
    free(jpeg);
}

static int rows_of(const tp_tiff_jpeg *jpeg, const tp_region *region)
{
    return jpeg->is_tiled ? jpeg->coder.usual_rows : region->rect.height;
}

bool tp_tiff_jpeg_encode(tp_tiff_jpeg *jpeg, const tp_region *region, tp_text *stream,
                         tp_error *error)
{
    tp_packed scan;
    return tp_jpeg_code(&jpeg->coder, region, rows_of(jpeg, region), &scan, error) &&
           tp_tiff_jpeg_adopt(jpeg, region, &scan, stream, error);
}

bool tp_tiff_jpeg_adopt(tp_tiff_jpeg *jpeg, const tp_region *region, const tp_packed *packed,
                        tp_text *stream, tp_error *error)
{
    int rows = rows_of(jpeg, region);
    if (rows != jpeg->header_rows &&
        !tp_jpeg_make_header(&jpeg->coder.settings, rows, 0, &jpeg->header, error))
        return false;
    jpeg->header_rows = rows;
    stream->length = 0;
    tp_text_add(stream, "\xff\xd8");
    tp_text_append(stream, (const char *)jpeg->header.bytes, jpeg->header.size);
    tp_text_append(stream, (const char *)packed->bytes, packed->size);
    tp_text_add(stream, "\xff\xd9");
    return !stream->failed || tp_no_memory(error);
}

bool tp_tiff_jpeg_describe_packing(const tp_tiff_chunks *chunks, tp_packing *packing)
{
    const tp_layout *layout = &chunks->layout;
    tp_jpeg_settings settings = settings_of(chunks);
    *packing = (tp_packing){.layout = *layout,
                            .block_width = chunks->width,
                            .block_rows = chunks->rows,
                            .pads = chunks->tiled};
    /* The chunks have yet to be checked against the image. */
    return layout->depth == TP_DEPTH_U8 && !tp_has_alpha(layout) && !layout->bands &&
           tp_jpeg_describe_coding(&settings, packing);
}
