/* Writing the header and the directories, and linking each to the one before. */
#include "formats/tiff/tiff.h"

#include <stdlib.h>
#include <string.h>

static bool write_text(tp_output *output, uint64_t at, tp_text *text, tp_error *error)
{
    bool ok = text->failed ? tp_no_memory(error)
                           : tp_output_write_at(output, at, text->data, text->length, error);
    tp_text_free(text);
    return ok;
}

static bool write_header(tp_tiff_writer *writer, tp_output *output, tp_error *error)
{
    tp_text header = {0};
    tp_ifd_write_header(&header, writer->big, 0);
    writer->link = header.length / 2;
    return write_text(output, 0, &header, error);
}

bool tp_tiff_write_directory(const tp_tiff_writer *writer, tp_output *output, const tp_ifd *ifd,
                             uint64_t *at, tp_error *error)
{
    *at = output->written + output->written % 2;
    tp_text directory = {0};
    tp_ifd_write(&directory, *at, writer->big, ifd);
    return write_text(output, *at, &directory, error);
}

static bool link_directory(tp_tiff_writer *writer, tp_output *output, const tp_ifd *ifd,
                           tp_error *error)
{
    size_t word = writer->big ? 8 : 4;
    uint64_t start, link = writer->link;
    if (!tp_tiff_write_directory(writer, output, ifd, &start, error))
        return false;
    uint8_t offset[8];
    tp_put(offset, (int)word, TP_LITTLE_ENDIAN, start);
    writer->link = start + (writer->big ? 8 : 2) + ifd->count * (4 + 2 * word);
    return tp_output_write_at(output, link, offset, word, error);
}

/* Writes a page's SubIFDs again as BigTIFF's, and points it to those. */
static bool convert_subifds(const tp_tiff_writer *writer, tp_output *output, tp_ifd_source *source,
                            tp_ifd *page, tp_error *error)
{
    tp_field *field = (tp_field *)tp_ifd_find(page, TIFFTAG_SUBIFD);
    if (!field)
        return true;
    size_t count = field->size / 4;
    uint64_t *offsets = tp_alloc(count + 1, sizeof *offsets, error);
    bool ok = offsets != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        tp_ifd ifd;
        ok = tp_ifd_read(source, tp_get(field->data + 4 * i, 4, TP_LITTLE_ENDIAN), &ifd, error) &&
             tp_tiff_write_directory(writer, output, &ifd, &offsets[i], error);
        tp_ifd_free(&ifd);
    }
    free(field->data);
    *field = (tp_field){TIFFTAG_SUBIFD, TIFF_LONG8, 8 * count, .data = (uint8_t *)offsets};
    return ok;
}

/* Later pages were larger than the first. The directories so far are written again as BigTIFF's;
 * the pixels stay where they are. */
static bool convert_to_bigtiff(tp_tiff_writer *writer, tp_output *output, tp_error *error)
{
    tp_input *input = tp_alloc(1, sizeof *input, error);
    if (!input)
        return false;
    input->fd = output->fd;
    input->size = output->written;
    tp_ifd_source source = {.input = input, .size = input->size, .keeps_lists = true};
    uint64_t at = 0;
    writer->big = true;
    bool ok = tp_ifd_read_header(&source, &at, error) && write_header(writer, output, error);
    while (ok && at) {
        tp_ifd ifd;
        source.spent = 0;
        ok = tp_ifd_read(&source, at, &ifd, error) &&
             convert_subifds(writer, output, &source, &ifd, error) &&
             link_directory(writer, output, &ifd, error);
        at = ifd.next;
        tp_ifd_free(&ifd);
    }
    for (size_t i = 0; ok && i < writer->deferred_count; i++)
        ok = convert_subifds(writer, output, &source, &writer->deferred[i], error);
    free(input);
    return ok;
}

bool tp_tiff_writer_begin_page(tp_tiff_writer *writer, tp_output *output, uint64_t bytes,
                               uint64_t planned, tp_error *error)
{
    const uint64_t spare = 64 * TP_KIB;
    if (writer->link)
        return writer->big ||
               output->written + bytes + writer->deferred_bytes + spare <= UINT32_MAX ||
               convert_to_bigtiff(writer, output, error);
    writer->big = planned == 0 || bytes > (UINT32_MAX - spare) / planned;
    static const uint8_t room[16]; /* for BigTIFF's header, in case the file becomes one */
    return tp_output_make_seekable(output, error) &&
           (planned == 1 || tp_output_write(output, room, sizeof room, error)) &&
           write_header(writer, output, error);
}

bool tp_tiff_writer_end_page(tp_tiff_writer *writer, tp_output *output, tp_ifd *ifd,
                             tp_error *error)
{
    writer->directories++;
    if (!writer->defers)
        return link_directory(writer, output, ifd, error);
    tp_ifd *deferred = tp_grow(writer->deferred, writer->deferred_count, sizeof *deferred, error);
    if (!deferred)
        return false;
    for (size_t i = 0; i < ifd->count; i++)
        writer->deferred_bytes += ifd->fields[i].size + sizeof *ifd->fields;
    writer->deferred = deferred;
    deferred[writer->deferred_count++] = *ifd;
    *ifd = (tp_ifd){0};
    return true;
}

bool tp_tiff_writer_end(tp_container_writer *container, tp_error *error)
{
    tp_tiff_writer *writer = container->state->priv;
    if (!tp_tiff_write_pictures(writer, container->state->output, error))
        return false;
    for (size_t i = 0; i < writer->deferred_count; i++) {
        if (!link_directory(writer, container->state->output, &writer->deferred[i], error))
            return false;
    }
    return true;
}

void tp_tiff_writer_free(void *priv)
{
    tp_tiff_writer *writer = priv;
    for (size_t i = 0; i < writer->deferred_count; i++)
        tp_ifd_free(&writer->deferred[i]);
    tp_metadata_free(&writer->pictures);
    free(writer->deferred);
    free(writer);
}
