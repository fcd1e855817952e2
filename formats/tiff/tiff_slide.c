/* A slide's directories, and its label and macro pictures both ways. */
#include "formats/tiff/tiff_page.h"

#include <stdlib.h>

/* Of NewSubfileType, as Aperio's scanners set it. */
static const uint32_t picture_flags[TP_PICTURE_KINDS] = {1, 9};

/* Both pictures are among so many last directories. Some scanners give them only their flags. */
enum {
    LAST_DIRECTORIES = 4
};

static bool find_pictures(tp_tiff_pages *pages, tp_ifd_source source, tp_tiff_link *links,
                          size_t count, tp_error *error)
{
    const tp_description *description = &pages->description;
    for (size_t i = count - TP_MIN(count - 1, LAST_DIRECTORIES); i < count; i++) {
        tp_tiff_link *link = &links[i];
        if (link->at == pages->at[0] ||
            (description->directories && description->directories[i].series >= 0))
            continue;
        tp_ifd ifd;
        source.spent = 0;
        source.keeps_lists = false;
        tp_ifd_read(&source, link->at, &ifd, NULL);
        tp_picture_kind kind = tp_picture_named(&ifd);
        tp_ifd_free(&ifd);
        if (source.out_of_memory)
            return tp_no_memory(error);
        bool by_flags = description->dialect == &tp_aperio_dialect && !link->is_tiled;
        for (int other = 0; other < TP_PICTURE_KINDS && by_flags; other++) {
            if (kind == TP_PICTURE_KINDS && link->flags == picture_flags[other] && i > 1)
                kind = (tp_picture_kind)other;
        }
        if (kind < TP_PICTURE_KINDS) {
            pages->pictures[kind] = link->at;
            link->kind = TP_TIFF_PICTURE;
        }
    }
    return true;
}

/* A scanner may add other depths of focus, which have the size of the first page. Its levels are
 * tiled, and its thumbnail is not. */
static void sort_out(tp_container *container, tp_tiff_link *first, const tp_tiff_link *end)
{
    for (tp_tiff_link *link = first + 1; link < end; link++) {
        if (link->kind == TP_TIFF_PAGE && tp_tiff_same_sides(link, first))
            continue;
        container->unread = "the slide's levels or its thumbnail";
        if (link->kind == TP_TIFF_PAGE || link->kind == TP_TIFF_LEVEL)
            link->kind = link->is_tiled && tp_tiff_is_level_of(link, first) ? TP_TIFF_LEVEL
                                                                            : TP_TIFF_PICTURE;
    }
}

bool tp_tiff_arrange_slide(tp_container *container, tp_ifd_source source, tp_tiff_link *links,
                           size_t count, tp_error *error)
{
    tp_tiff_pages *pages = container->state->priv;
    if (!find_pictures(pages, source, links, count, error))
        return false;
    size_t first = 0;
    while (links[first].at != pages->at[0])
        first++;
    if (pages->description.dialect == &tp_aperio_dialect)
        sort_out(container, links + first, links + count);
    container->frames = 1;
    for (size_t i = first + 1; i < count; i++) {
        if (links[i].kind == TP_TIFF_PAGE)
            pages->at[container->frames++] = links[i].at;
    }
    return true;
}

bool tp_tiff_read_pictures(tp_decoder *decoder, tp_error *error)
{
    const tp_tiff_pages *pages = decoder->container->state->priv;
    for (tp_picture_kind kind = 0; kind < TP_PICTURE_KINDS; kind++) {
        bool is_unfit;
        tp_error cause;
        if (!pages->pictures[kind] ||
            tp_picture_read(&decoder->metadata, tp_tiff_source(decoder->input),
                            pages->pictures[kind], kind, &is_unfit, &cause))
            continue;
        if (!is_unfit)
            return tp_fail(error, "its %s picture: %s", tp_picture_word(kind), cause.message);
        tp_warn(decoder->observer, "%s: its %s picture is dropped: %s", decoder->name,
                tp_picture_word(kind), cause.message);
    }
    return true;
}

/* Under any other description, readers would take the pictures for frames. */
bool tp_tiff_keep_picture(tp_encoder *encoder, const tp_metadata *metadata, const tp_item *item,
                          bool *kept, tp_error *error)
{
    tp_tiff_writer *writer = encoder->container->state->priv;
    if (encoder->container->state->frames > 0) {
        const tp_item *first = tp_metadata_find(&writer->pictures, TP_ITEM_PICTURE, item->name);
        *kept = first && first->size == item->size && !memcmp(first->data, item->data, item->size);
        return true;
    }
    const tp_item *description = tp_metadata_find(metadata, TP_ITEM_TEXT, "Description");
    const char *text = description ? (const char *)description->data : "";
    writer->is_slide = tp_aperio_dialect.recognise(text);
    *kept = writer->is_slide || (tp_ome_dialect.recognise(text) &&
                                 strstr(text, tp_picture_ome_id((tp_picture_kind)item->code)));
    return !*kept || tp_metadata_add(&writer->pictures, *item, error);
}

/* Writes the bytes that stand in place of the offsets, and gives `to` all the fields. */
static bool place_picture(const tp_tiff_writer *writer, tp_output *output, tp_ifd *from, tp_ifd *to,
                          tp_error *error)
{
    const tp_field *bytes, *sizes;
    tp_picture_lists(from, &bytes, &sizes);
    size_t count = sizes->size / sizeof(uint32_t);
    uint64_t *offsets = tp_alloc(count, sizeof *offsets, error), at = output->written;
    for (size_t i = 0; offsets && i < count; i++) {
        offsets[i] = at;
        at += tp_get(sizes->data + i * sizeof(uint32_t), sizeof(uint32_t), TP_LITTLE_ENDIAN);
    }
    bool ok = offsets && tp_output_write(output, bytes->data, bytes->size, error) &&
              tp_tiff_add_list(to, bytes->tag, offsets, count, writer->big, error);
    free(offsets);
    for (size_t i = 0; ok && i < from->count; i++)
        ok = tp_ifd_move(to, &from->fields[i], error);
    return ok;
}

/* Readers of Aperio's slides take the second directory for the thumbnail, and would show a label
 * there as that. So its place is taken by one white pixel. */
static bool write_blank_thumbnail(tp_tiff_writer *writer, tp_output *output, tp_error *error)
{
    const uint32_t one = 1;
    const uint16_t bits = 8, grey = PHOTOMETRIC_MINISBLACK;
    const int ones[] = {TIFFTAG_SUBFILETYPE, TIFFTAG_IMAGEWIDTH, TIFFTAG_IMAGELENGTH,
                        TIFFTAG_ROWSPERSTRIP, TIFFTAG_STRIPBYTECOUNTS};
    uint64_t offset = output->written;
    tp_ifd ifd = {0};
    bool ok = tp_output_write(output, "\xff", 1, error) &&
              tp_tiff_add_list(&ifd, TIFFTAG_STRIPOFFSETS, &offset, 1, writer->big, error) &&
              tp_ifd_add(&ifd, TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, &bits, sizeof bits, error) &&
              tp_ifd_add(&ifd, TIFFTAG_PHOTOMETRIC, TIFF_SHORT, &grey, sizeof grey, error);
    for (int i = 0; ok && i < TP_COUNT(ones); i++)
        ok = tp_ifd_add(&ifd, ones[i], TIFF_LONG, &one, sizeof one, error);
    ok = ok && tp_tiff_writer_end_page(writer, output, &ifd, error);
    tp_ifd_free(&ifd);
    return ok;
}

bool tp_tiff_write_pictures(tp_tiff_writer *writer, tp_output *output, tp_error *error)
{
    bool ok = !writer->is_slide || writer->directories > 1 ||
              write_blank_thumbnail(writer, output, error);
    for (size_t i = 0; ok && i < writer->pictures.count; i++) {
        const tp_item *item = &writer->pictures.items[i];
        tp_ifd stored, ifd = {0};
        ok = tp_picture_open(item, &stored, error) &&
             tp_tiff_writer_begin_page(writer, output, 2 * item->size, 1, error) &&
             (!writer->is_slide ||
              tp_ifd_add(&ifd, TIFFTAG_SUBFILETYPE, TIFF_LONG, &picture_flags[item->code],
                         sizeof(uint32_t), error)) &&
             place_picture(writer, output, &stored, &ifd, error) &&
             tp_tiff_writer_end_page(writer, output, &ifd, error);
        tp_ifd_free(&stored);
        tp_ifd_free(&ifd);
    }
    return ok;
}
