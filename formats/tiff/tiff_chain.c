/* Writing the header and the directories, and linking each to the one before. */
#include "formats/tiff/tiff.h"

#include <stdlib.h>
#include <string.h>

enum {
    BIG_HEADER_BYTES = 16
};

static bool write_text(tp_output *output, uint64_t at, tp_text *text, tp_error *error)
{
    bool ok = text->failed ? tp_no_memory(error)
                           : tp_output_write_at(output, at, text->data, text->length, error);
    tp_text_free(text);
    return ok;
}

static bool start_chain(tp_tiff_chain *chain, tp_output *output, tp_error *error)
{
    tp_text header = {0};
    tp_ifd_write_header(&header, chain->big, 0);
    chain->link = header.length / 2;
    return write_text(output, 0, &header, error);
}

static bool link_directory(tp_tiff_chain *chain, tp_output *output, const tp_ifd *ifd,
                           tp_error *error)
{
    size_t word = chain->big ? 8 : 4;
    uint64_t start = output->written + output->written % 2, link = chain->link;
    uint8_t offset[8];
    tp_put(offset, (int)word, TP_LITTLE_ENDIAN, start);
    tp_text directory = {0};
    tp_ifd_write(&directory, start, chain->big, ifd);
    chain->link = start + (chain->big ? 8 : 2) + ifd->count * (4 + 2 * word);
    return write_text(output, start, &directory, error) &&
           tp_output_write_at(output, link, offset, word, error);
}

/* Later pages were larger than the first. The directories so far are written again as BigTIFF's;
 * the pixels stay where they are. */
static bool enlarge(tp_tiff_chain *chain, tp_output *output, tp_error *error)
{
    tp_input *input = tp_alloc(1, sizeof *input, error);
    if (!input)
        return false;
    input->fd = output->fd;
    input->size = output->written;
    tp_ifd_source source = {.input = input, .size = input->size, .keeps_lists = true};
    uint64_t at = 0;
    chain->big = true;
    bool ok = tp_ifd_read_header(&source, &at, error) && start_chain(chain, output, error);
    while (ok && at) {
        tp_ifd ifd;
        source.spent = 0;
        ok = tp_ifd_read(&source, at, &ifd, error) && link_directory(chain, output, &ifd, error);
        at = ifd.next;
        tp_ifd_free(&ifd);
    }
    free(input);
    return ok;
}

bool tp_tiff_chain_begin_page(tp_tiff_chain *chain, tp_output *output, uint64_t bytes,
                              uint64_t planned, tp_error *error)
{
    const uint64_t spare = 64 * TP_KIB;
    if (chain->link)
        return chain->big || output->written + bytes + chain->held_bytes + spare <= UINT32_MAX ||
               enlarge(chain, output, error);
    chain->big = planned == 0 || bytes > (UINT32_MAX - spare) / planned;
    static const uint8_t room[BIG_HEADER_BYTES];
    return tp_output_make_seekable(output, error) &&
           (planned == 1 || tp_output_write(output, room, sizeof room, error)) &&
           start_chain(chain, output, error);
}

bool tp_tiff_chain_end_page(tp_tiff_chain *chain, tp_output *output, tp_ifd *ifd, tp_error *error)
{
    if (!chain->holds_back)
        return link_directory(chain, output, ifd, error);
    tp_ifd *held = tp_grow(chain->held, chain->held_count, sizeof *held, error);
    if (!held)
        return false;
    for (size_t i = 0; i < ifd->count; i++)
        chain->held_bytes += ifd->fields[i].size + sizeof *ifd->fields;
    chain->held = held;
    held[chain->held_count++] = *ifd;
    *ifd = (tp_ifd){0};
    return true;
}

bool tp_tiff_chain_end(tp_container_writer *container, tp_error *error)
{
    tp_tiff_chain *chain = container->state->own;
    for (size_t i = 0; i < chain->held_count; i++) {
        if (!link_directory(chain, container->state->output, &chain->held[i], error))
            return false;
    }
    return true;
}

void tp_tiff_chain_free(void *own)
{
    tp_tiff_chain *chain = own;
    for (size_t i = 0; i < chain->held_count; i++)
        tp_ifd_free(&chain->held[i]);
    free(chain->held);
    free(chain);
}
