#include "formats/tiff/tiff_page.h"

#include "formats/microscopy/description.h"
#include "formats/pyramid/halve.h"

#include <stdio.h>
#include <stdlib.h>

static const char *description_of(const tp_tiff_page *page)
{
    const tp_field *field = tp_ifd_find(page->levels->ifds, TIFFTAG_IMAGEDESCRIPTION);
    return field && field->data ? (const char *)field->data : "";
}

/* Where the full size has tifffile's description, that wants one for each level too. Its shape ends
 * with the height, the width and perhaps the samples, and the axes may follow. */
static bool describe_shape(const tp_tiff_page *page, const tp_layout *level, tp_ifd *ifd,
                           tp_error *error)
{
    const char *text = description_of(page), *end = strchr(text, ']'), *at = NULL;
    const tp_layout *full = &page->chunks.layout;
    if (!tp_shaped_dialect.recognise(text) || !end)
        return true;
    char sides[32], tail[64];
    int length = snprintf(sides, sizeof sides, "%d, %d", full->height, full->width);
    snprintf(tail, sizeof tail, "%s, %d", sides, tp_samples_of(full));
    for (int i = 0; i < 2 && !at; i++) {
        size_t size = i == 0 ? strlen(tail) : (size_t)length;
        at = (size_t)(end - text) > size && memcmp(end - size, tail, size) == 0 ? end - size : NULL;
    }
    if (!at)
        return true;
    const char axes[] = "], \"axes\": \"";
    const char *last = strncmp(end, axes, strlen(axes)) ? NULL : strchr(end + strlen(axes), '"');
    tp_text shape = {0};
    tp_text_printf(&shape, "%.*s%d, %d%.*s}", (int)(at - text), text, level->height, level->width,
                   (int)((last ? last : end) + 1 - at) - length, at + length);
    bool ok = shape.failed ? tp_no_memory(error)
                           : tp_ifd_add(ifd, TIFFTAG_IMAGEDESCRIPTION, TIFF_ASCII, shape.data,
                                        shape.length + 1, error);
    tp_text_free(&shape);
    return ok;
}

/* The full size comes first, as the others take some of its fields. */
static bool describe_level(tp_tiff_page *page, int number, tp_encoder *encoder,
                           const tp_metadata *metadata, tp_error *error)
{
    tp_tiff_level *level = &page->levels[number];
    tp_tiff_chunks chunks = page->chunks;
    chunks.layout.width = tp_level_side(chunks.layout.width, number);
    chunks.layout.height = tp_level_side(chunks.layout.height, number);
    chunks.is_reduced = number > 0;
    level->count = (size_t)tp_block_count(tp_whole_rect(&chunks.layout), chunks.width, chunks.rows);
    for (int i = 0; i < page->parts; i++) {
        if (!(level->offsets[i] = tp_alloc(2 * level->count, sizeof(uint64_t), error)))
            return false;
        level->sizes[i] = level->offsets[i] + level->count;
    }
    tp_ifd *ifd = &level->ifds[TP_PART_PIXELS];
    return tp_tiff_describe_pixels(&chunks, metadata, ifd, error) &&
           (!chunks.has_mask ||
            tp_tiff_describe_mask(&chunks, &level->ifds[TP_PART_MASK], error)) &&
           (number == 0
                ? tp_tiff_write_tags(encoder, metadata, ifd, error)
                : tp_tiff_write_level_tags(metadata, page->levels->ifds, number, ifd, error) &&
                      describe_shape(page, &chunks.layout, ifd, error));
}

bool tp_tiff_page_open(tp_tiff_page *page, tp_encoder *encoder, const tp_metadata *metadata,
                       tp_error *error)
{
    page->parts = 1 + page->chunks.has_mask;
    page->file.output = encoder->output;
    /* Uncompressed tiles of a usual size go straight out, as all threads wait for the writing. */
    size_t most = page->chunks.compressed ? TP_MIB : 128 * TP_KIB;
    page->gather_bytes = page->chunks.tiled ? TP_MIN(most, encoder->whole_limit / 128) : 0;
    for (int i = 0; i < page->chunks.levels; i++) {
        if (!describe_level(page, i, encoder, metadata, error))
            return false;
    }
    return true;
}

void tp_tiff_page_close(tp_tiff_page *page)
{
    for (int i = 0; i < page->chunks.levels; i++) {
        for (int part = 0; part < TP_TIFF_PARTS; part++) {
            tp_ifd_free(&page->levels[i].ifds[part]);
            free(page->levels[i].offsets[part]);
        }
    }
    tp_text_free(&page->file.gathered);
    tp_text_free(&page->overviews.gathered);
    tp_output_close(page->overviews.output);
}

static bool flush(tp_tiff_sink *sink, tp_error *error)
{
    size_t size = sink->gathered.length;
    sink->gathered.length = 0;
    return size == 0 || tp_output_write(sink->output, sink->gathered.data, size, error);
}

static bool put(const tp_tiff_page *page, tp_tiff_sink *sink, const void *bytes, size_t size,
                tp_error *error)
{
    bool is_large = size > page->gather_bytes / 4; /* copying it would cost more than a call */
    if ((is_large || sink->gathered.length + size >= page->gather_bytes) && !flush(sink, error))
        return false;
    if (is_large)
        return tp_output_write(sink->output, bytes, size, error);
    tp_text_append(&sink->gathered, bytes, size);
    return !sink->gathered.failed || tp_no_memory(error);
}

/* In a COG each chunk follows its size, and repeats its last four bytes. GDAL then needs only the
 * list of offsets, and sees if another program has rewritten a tile. */
bool tp_tiff_page_append(tp_tiff_page *page, int number, const tp_tiff_packed *chunk,
                         tp_error *error)
{
    tp_tiff_level *level = &page->levels[number];
    tp_tiff_sink *sink = number > 0 && page->overviews.output ? &page->overviews : &page->file;
    bool is_cog = page->chunks.is_cog;
    for (int i = 0; i < page->parts; i++) {
        size_t size = chunk->sizes[i];
        uint8_t leader[TP_COG_MARGIN];
        tp_put(leader, sizeof leader, true, size);
        if (is_cog && !put(page, sink, leader, sizeof leader, error))
            return false;
        level->offsets[i][level->appended] = sink->output->written + sink->gathered.length;
        level->sizes[i][level->appended] = size;
        if (!put(page, sink, chunk->bytes[i], size, error) ||
            (is_cog &&
             !put(page, sink, chunk->bytes[i] + size - TP_COG_MARGIN, TP_COG_MARGIN, error)))
            return false;
    }
    level->appended++;
    return true;
}

bool tp_tiff_page_flush(tp_tiff_page *page, tp_error *error)
{
    return flush(&page->file, error) && flush(&page->overviews, error);
}

bool tp_tiff_add_list(tp_ifd *ifd, int tag, uint64_t *list, size_t count, bool big, tp_error *error)
{
    size_t bytes = big ? 8 : 4;
    for (size_t i = 0; i < count; i++)
        tp_put((uint8_t *)list + i * bytes, (int)bytes, TP_LITTLE_ENDIAN, list[i]);
    return tp_ifd_add(ifd, tag, big ? TIFF_LONG8 : TIFF_LONG, list, count * bytes, error);
}

static bool add_lists(tp_tiff_page *page, bool big, tp_error *error)
{
    int offsets = page->chunks.tiled ? TIFFTAG_TILEOFFSETS : TIFFTAG_STRIPOFFSETS;
    int sizes = page->chunks.tiled ? TIFFTAG_TILEBYTECOUNTS : TIFFTAG_STRIPBYTECOUNTS;
    for (tp_tiff_level *l = page->levels; l < page->levels + page->chunks.levels; l++) {
        for (int i = 0; i < page->parts; i++) {
            if (!tp_tiff_add_list(&l->ifds[i], offsets, l->offsets[i], l->count, big, error) ||
                !tp_tiff_add_list(&l->ifds[i], sizes, l->sizes[i], l->count, big, error))
                return false;
        }
    }
    return true;
}

/* The masks come last, so that SubIFD i is level i + 1. */
static bool write_subifds(tp_tiff_page *page, const tp_tiff_writer *writer, tp_error *error)
{
    uint64_t offsets[TP_TIFF_PARTS * TP_TIFF_MOST_LEVELS];
    size_t count = 0;
    for (int part = 0; part < page->parts; part++) {
        for (int i = 1; i < page->chunks.levels; i++) {
            if (!tp_tiff_write_directory(writer, page->file.output, &page->levels[i].ifds[part],
                                         &offsets[count++], error))
                return false;
        }
    }
    return count == 0 ||
           tp_tiff_add_list(page->levels->ifds, TIFFTAG_SUBIFD, offsets, count, writer->big, error);
}

bool tp_tiff_page_end(tp_tiff_page *page, tp_tiff_writer *writer, bool is_alone, tp_error *error)
{
    /* Readers take every reduced page for a level of the first, and those of OME's or ImageJ's
     * description take it for a plane. */
    const char *text = description_of(page);
    bool in_subifds =
        !is_alone || tp_ome_dialect.recognise(text) || tp_imagej_dialect.recognise(text);
    if (!add_lists(page, writer->big, error) || (in_subifds && !write_subifds(page, writer, error)))
        return false;
    for (int i = 0; i < (in_subifds ? 1 : page->chunks.levels); i++) {
        for (int part = 0; part < page->parts; part++) {
            if (!tp_tiff_writer_end_page(writer, page->file.output, &page->levels[i].ifds[part],
                                         error))
                return false;
        }
    }
    return true;
}
