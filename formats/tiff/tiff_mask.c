/* A mask is a directory of its own, whose strips or tiles need not be those of its page. */
#include "formats/tiff/tiff.h"

#include <stdlib.h>

/* Of the directories between a page and the next, such as overviews and their masks. */
enum {
    MOST_COMPANIONS = 128
};

static bool fits_page(const tp_ifd *mask, const tp_layout *layout)
{
    double bits = tp_ifd_number(mask, TIFFTAG_BITSPERSAMPLE, 1);
    return tp_ifd_number(mask, TIFFTAG_IMAGEWIDTH, 0) == layout->width &&
           tp_ifd_number(mask, TIFFTAG_IMAGELENGTH, 0) == layout->height &&
           tp_ifd_number(mask, TIFFTAG_SAMPLESPERPIXEL, 1) == 1 && (bits == 1 || bits == 8);
}

bool tp_tiff_mask_find(const tp_decoder *decoder, uint64_t page, uint64_t *at, tp_error *error)
{
    tp_ifd_source source = {.input = decoder->input, .size = decoder->input->size};
    bool goes_on = tp_ifd_read_header(&source, &(uint64_t){0}, NULL);
    for (int i = 0; goes_on && page && i <= MOST_COMPANIONS; i++) {
        tp_ifd ifd = {0};
        goes_on = tp_ifd_read(&source, page, &ifd, NULL);
        double kind = tp_ifd_number(&ifd, TIFFTAG_SUBFILETYPE, 0);
        uint64_t flags =
            (uint64_t)TP_CLAMP(kind, 0, UINT32_MAX) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK);
        if (i > 0 && goes_on && flags == FILETYPE_MASK) {
            if (fits_page(&ifd, &decoder->layout))
                *at = page;
            else
                tp_warn(
                    decoder->observer,
                    "%s: its mask is not one sample of 1 or 8 bits for each pixel, and is not read",
                    decoder->name);
        }
        goes_on &= i == 0 || flags & FILETYPE_REDUCEDIMAGE;
        page = ifd.next;
        tp_ifd_free(&ifd);
    }
    return !source.out_of_memory || tp_no_memory(error);
}

bool tp_tiff_mask_open(tp_tiff_mask *mask, const tp_input *input, uint64_t at,
                       const tp_layout *layout, tp_error *error)
{
    if (!tp_tiff_file_open(&mask->file, input, at, error))
        return tp_fail_in(error, "its mask");
    TIFF *tiff = mask->file.tiff;
    uint32_t width = mask->file.sides[0], height = mask->file.sides[1], rows = 0;
    mask->bits = tp_tiff_field(tiff, TIFFTAG_BITSPERSAMPLE, 1);
    if (width != (uint32_t)layout->width || height != (uint32_t)layout->height ||
        (mask->bits != 1 && mask->bits != 8) ||
        tp_tiff_field(tiff, TIFFTAG_SAMPLESPERPIXEL, 1) != 1)
        return tp_fail(error, "damaged TIFF: its mask's tags contradict each other");
    bool tiled = TIFFIsTiled(tiff);
    if (tiled)
        TIFFGetField(tiff, TIFFTAG_TILEWIDTH, &width);
    TIFFGetFieldDefaulted(tiff, tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, &rows);
    rows = tiled ? rows : TP_MIN(rows, height);
    if (!tp_size_check(width, rows, error))
        return tp_fail_in(error, "damaged TIFF: its mask's %s", tiled ? "tiles" : "strips");
    mask->chunk_width = (int)width;
    mask->chunk_rows = (int)rows;
    mask->line_bytes = TP_DIV_UP((size_t)mask->bits * width, 8);
    mask->held = -1;
    return true;
}

/* Decodes the chunk that holds a pixel. GDAL leaves out one that hides everything. */
static bool hold_chunk(tp_tiff_mask *mask, int x, int y, int height, tp_error *error)
{
    bool tiled = TIFFIsTiled(mask->file.tiff);
    uint32_t index = tp_tiff_chunk_at(&mask->file, x, y, 0);
    if (index == mask->held)
        return true;
    if (!mask->chunk &&
        !(mask->chunk = tp_alloc(mask->line_bytes, (size_t)mask->chunk_rows, error)))
        return false;
    int rows =
        tiled ? mask->chunk_rows : TP_MIN(mask->chunk_rows, height - (y - y % mask->chunk_rows));
    size_t size = mask->line_bytes * (size_t)rows;
    tp_tiff_extent extent;
    memset(mask->chunk, 0, size);
    bool ok = tp_tiff_locate(&mask->file, index, &extent) &&
              extent.bytes <= mask->file.input->size &&
              (extent.bytes == 0 || tp_tiff_decode_chunk(&mask->file, index, mask->chunk, size)) &&
              !*mask->file.message;
    if (mask->file.out_of_memory)
        return tp_no_memory(error);
    mask->held = ok ? (int64_t)index : -1;
    return ok || tp_fail(error, "damaged TIFF: its mask at row %d of %d: %s", y, height,
                         *mask->file.message ? mask->file.message : "the data is missing");
}

/* `part` lies within the chunk that is held. */
static void copy_part(const tp_tiff_mask *mask, const tp_layout *layout, const tp_region *region,
                      tp_rect part)
{
    size_t pixel = tp_pixel_bytes(layout), size = tp_sample_bytes(layout->depth);
    for (int y = part.y; y < part.y + part.height; y++) {
        const uint8_t *line = mask->chunk + mask->line_bytes * (size_t)(y % mask->chunk_rows);
        uint8_t *to = region->pixels + region->stride * (size_t)(y - region->rect.y) +
                      pixel * (size_t)(part.x - region->rect.x + 1) - size;
        for (int x = part.x % mask->chunk_width, end = x + part.width; x < end; x++, to += pixel) {
            uint8_t shown = mask->bits == 1 ? line[x / 8] >> (7 - x % 8) & 1 : line[x] != 0;
            for (size_t i = 0; i < size; i++)
                to[i] = shown;
        }
    }
}

bool tp_tiff_mask_read(tp_tiff_mask *mask, const tp_layout *layout, const tp_region *region,
                       tp_error *error)
{
    tp_rect all = region->rect, part = all;
    for (; part.y < all.y + all.height; part.y += part.height) {
        part.height =
            TP_MIN(mask->chunk_rows - part.y % mask->chunk_rows, all.y + all.height - part.y);
        for (part.x = all.x; part.x < all.x + all.width; part.x += part.width) {
            part.width =
                TP_MIN(mask->chunk_width - part.x % mask->chunk_width, all.x + all.width - part.x);
            if (!hold_chunk(mask, part.x, part.y, layout->height, error))
                return false;
            copy_part(mask, layout, region, part);
        }
    }
    return true;
}

void tp_tiff_mask_close(tp_tiff_mask *mask)
{
    tp_tiff_file_close(&mask->file);
    free(mask->chunk);
}
