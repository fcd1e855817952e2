#include "formats/tiff/tiff_jpeg_tiles.h"

#include "formats/jpeg/jpeg_scan.h"
#include "formats/tiff/tiff.h"

#include <stdlib.h>
#include <string.h>

static tp_jpeg_stream tables_of(TIFF *tiff)
{
    uint32_t size = 0;
    const uint8_t *bytes = NULL;
    TIFFGetField(tiff, TIFFTAG_JPEGTABLES, &size, &bytes);
    return (tp_jpeg_stream){bytes, bytes ? size : 0};
}

/* libtiff refuses a stream whose sides or sampling differ from the directory's. */
static bool has_shape(const tp_jpeg_scan *scan, const tp_jpeg_scan *usual)
{
    bool is_same = scan->width == usual->width && scan->height == usual->height &&
                   scan->component_count == usual->component_count;
    for (int c = 0; is_same && c < usual->component_count; c++)
        is_same = memcmp(scan->components[c].blocks, usual->components[c].blocks,
                         sizeof usual->components->blocks) == 0;
    return is_same;
}

void tp_tiff_find_jpeg_tile(const tp_decoder *decoder, int thread, tp_rect rect, tp_jpeg_tile *tile)
{
    const size_t metadata_bytes = 64 * TP_KIB;
    tp_tiff_file *file = tp_tiff_plain_tiles(decoder, thread);
    tp_tiff_extent found;
    *tile = (tp_jpeg_tile){.rect = rect};
    if (!file || !tp_tiff_locate(file, tp_tiff_chunk_at(file, rect.x, rect.y, 0), &found))
        return;
    uint64_t file_size = file->input->size; /* and noise takes under two bytes a sample */
    if (found.offset == 0 || found.offset > file_size || found.bytes > file_size - found.offset ||
        found.bytes > 2 * TIFFTileSize64(file->tiff) + metadata_bytes)
        return;
    tile->offset = found.offset;
    tile->size = found.bytes;
}

/* Tiles that follow each other in the file are read at once. */
static void read_tiles(const tp_input *input, tp_jpeg_tile *tiles, int count, uint8_t *bytes)
{
    for (int first = 0, end = 0; first < count; first = end) {
        size_t size = 0;
        for (; end < count && tiles[end].offset == tiles[first].offset + size; end++)
            size += tiles[end].size;
        if (size && tp_input_read_at(input, tiles[first].offset, bytes, size) < size)
            memset(bytes, 0, size); /* which is no JPEG */
        bytes += size;
    }
}

void tp_tiff_load_jpeg_tiles(const tp_decoder *decoder, int thread, const tp_jpeg_scan *usual,
                             tp_jpeg_tile *tiles, int count, uint8_t *bytes)
{
    const tp_tiff_file *file = tp_tiff_plain_tiles(decoder, thread);
    read_tiles(decoder->input, tiles, count, bytes);
    const uint8_t *known = NULL; /* the header that `scan` is of; most tiles have the same */
    tp_jpeg_scan scan;
    for (tp_jpeg_tile *tile = tiles; tile < tiles + count; tile++) {
        tp_jpeg_stream stream = {bytes, tile->size};
        if (!known || stream.size <= scan.start || memcmp(bytes, known, scan.start) != 0) {
            bool is_usual = file && stream.size &&
                            tp_jpeg_describe_stream(tables_of(file->tiff), stream, &scan) &&
                            has_shape(&scan, usual);
            known = is_usual ? bytes : NULL;
        }
        if (known) {
            tile->scan = scan;
            tile->scan.is_ycbcr = usual->is_ycbcr; /* the directory decides that */
            tile->scan.most_bytes = stream.size - scan.start;
        }
        if (!known || !tp_jpeg_take_scan(&tile->scan, bytes, &tile->data))
            tile->size = 0;
        bytes += stream.size;
    }
}

/* What the directory says of each tile's stream. */
static bool describe_shape(const tp_layout *layout, TIFF *tiff, tp_jpeg_scan *shape)
{
    uint32_t width = 0, rows = 0;
    uint16_t across = 1, down = 1;
    TIFFGetField(tiff, TIFFTAG_TILEWIDTH, &width);
    TIFFGetField(tiff, TIFFTAG_TILELENGTH, &rows);
    bool is_ycbcr = tp_tiff_field(tiff, TIFFTAG_PHOTOMETRIC, 0) == PHOTOMETRIC_YCBCR;
    if (is_ycbcr)
        TIFFGetFieldDefaulted(tiff, TIFFTAG_YCBCRSUBSAMPLING, &across, &down);
    *shape = (tp_jpeg_scan){
        (int)width, (int)rows, (int)tp_pixel_bytes(layout), is_ycbcr,
        .components = {{.blocks = {across, down}}, {.blocks = {1, 1}}, {.blocks = {1, 1}}}};
    /* libtiff reverses the bits of some codecs' bytes, so a file that asks for that is left to it.
     */
    return tp_tiff_field(tiff, TIFFTAG_COMPRESSION, 0) == COMPRESSION_JPEG &&
           tp_tiff_field(tiff, TIFFTAG_FILLORDER, FILLORDER_MSB2LSB) == FILLORDER_MSB2LSB &&
           layout->depth == TP_DEPTH_U8 && width % 4 == 0;
}

bool tp_tiff_describe_jpeg_tiles(const tp_decoder *decoder, tp_rect region, tp_jpeg_scan *usual)
{
    const tp_tiff_file *file = decoder->format == &tp_tiff_format && decoder->orientation <= 1
                                   ? tp_tiff_plain_tiles(decoder, 0)
                                   : NULL;
    tp_jpeg_scan shape;
    if (!file || !describe_shape(&decoder->layout, file->tiff, &shape))
        return false;
    tp_jpeg_tile tile = {0};
    for (int x = region.x; x < region.x + region.width && !tile.size; x += shape.width)
        tp_tiff_find_jpeg_tile(decoder, 0, (tp_rect){.x = x, region.y + region.height / 2}, &tile);
    uint8_t *bytes = tile.size ? malloc(tile.size) : NULL;
    if (!bytes)
        return false;
    tp_tiff_load_jpeg_tiles(decoder, 0, &shape, &tile, 1, bytes);
    free(tile.data.restarts);
    free(bytes);
    *usual = tile.scan;
    return tile.size > 0;
}
