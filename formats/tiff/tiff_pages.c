/* Finds a TIFF's pages in its linked list of directories. */
#include "formats/tiff/tiff_pages.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct walk {
    tp_ifd_source source;
    tp_tiff_link *links;
    size_t count;
    uint64_t spent; /* bytes of directories */
} walk;

/* Returns where the next directory is, or 0. One that is damaged ends the list as a page, so that
 * opening it fails. */
static uint64_t follow(walk *w, tp_tiff_link *link)
{
    const tp_input *input = w->source.input;
    bool order = w->source.little_endian;
    size_t word = w->source.big ? 8 : 4, head = w->source.big ? 8 : 2, entry = 4 + 2 * word;
    uint8_t bytes[64] = {0}; /* a count and two fields; the kind of subfile has the lowest tags */
    tp_input_read_at(input, link->at, bytes, sizeof bytes);
    uint64_t fields = tp_get(bytes, (int)head, order);
    link->kind = TP_TIFF_PAGE;
    if (fields == 0 || fields > TP_MAX_FIELDS)
        return 0;
    for (size_t i = 0; i < TP_MIN(fields, 2); i++) {
        const uint8_t *field = bytes + head + i * entry;
        size_t size = tp_field_type_bytes((int)tp_get(field + 2, 2, order));
        uint64_t tag = tp_get(field, 2, order);
        uint64_t value = tp_get(field + 4 + word, (int)TP_MIN(size, word), order);
        if (tag == TIFFTAG_SUBFILETYPE && value & FILETYPE_MASK)
            link->kind = TP_TIFF_MASK;
        else if ((tag == TIFFTAG_SUBFILETYPE && value & FILETYPE_REDUCEDIMAGE) ||
                 (tag == TIFFTAG_OSUBFILETYPE && value == OFILETYPE_REDUCEDIMAGE))
            link->kind = TP_TIFF_LEVEL;
    }
    uint64_t size = head + fields * entry;
    w->spent += size;
    if (tp_input_read_at(input, link->at + size, bytes, word) == word)
        return tp_get(bytes, (int)word, order);
    if (link->at + size > input->size)
        link->kind = TP_TIFF_PAGE;
    return 0;
}

/* Finds a loop as Brent does, by comparing with the directory at the last power of two. That takes
 * at most three times the list's length. */
static bool walk_directories(walk *w, uint64_t at, bool *loops, tp_error *error)
{
    for (size_t mark = 0; at || w->count == 0;) {
        tp_tiff_link *links = tp_grow(w->links, w->count, sizeof *links, error);
        if (!links)
            return false;
        w->links = links;
        links[w->count].at = at;
        if (w->count > 0 && at == links[mark].at) {
            size_t length = w->count - mark, start = 0;
            while (links[start].at != links[start + length].at)
                start++;
            w->count = start + length;
            return *loops = true;
        }
        if (w->count > 2 * mark)
            mark = w->count;
        at = follow(w, &links[w->count++]);
        if (w->spent > 4 * w->source.size + 64 * TP_KIB)
            return tp_fail(error, "damaged TIFF: its directories overlap");
    }
    return true;
}

/* Looks over a directory's fields in one read, so that a plain file is not read twice. Returns
 * whether it may speak for the whole file, and finds the first of its SubIFDs and their number. */
static bool skim(const walk *w, uint64_t at, uint64_t *sub, int *sub_count)
{
    bool order = w->source.little_endian, speaks = false;
    size_t word = w->source.big ? 8 : 4, head = w->source.big ? 8 : 2, entry = 4 + 2 * word;
    uint8_t bytes[2 * TP_KIB] = {0};
    tp_input_read_at(w->source.input, at, bytes, sizeof bytes);
    uint64_t fields = TP_MIN(tp_get(bytes, (int)head, order), (sizeof bytes - head) / entry);
    for (const uint8_t *field = bytes + head; fields-- > 0; field += entry) {
        uint64_t tag = tp_get(field, 2, order), count = tp_get(field + 4, (int)word, order);
        size_t size = tp_field_type_bytes((int)tp_get(field + 2, 2, order));
        speaks |= tag == TIFFTAG_IMAGEDESCRIPTION || tag == TP_TAG_METAMORPH_PLANES;
        if (tag != TIFFTAG_SUBIFD || size == 0 || count == 0)
            continue;
        uint8_t value[8] = {0};
        memcpy(value, field + 4 + word, word);
        if (count > word / size)
            tp_input_read_at(w->source.input, tp_get(value, (int)word, order), value, size);
        *sub = tp_get(value, (int)size, order);
        *sub_count = (int)TP_MIN(count, UINT16_MAX);
    }
    return speaks;
}

static bool list_pages(tp_container *container, walk *w, tp_error *error)
{
    tp_tiff_pages *pages = tp_alloc(1, sizeof *pages + w->count * sizeof *pages->at, error);
    container->state->priv = pages;
    if (!pages)
        return false;
    size_t count = 0;
    pages->at[0] = w->links[0].at; /* where there are only overviews */
    for (size_t i = 0; i < w->count; i++) {
        if (w->links[i].kind == TP_TIFF_PAGE) {
            pages->renumbered |= count < i;
            pages->at[count++] = w->links[i].at;
        }
    }
    container->frames = (int64_t)TP_MAX(count, 1);
    tp_tiff_link sub = {0};
    int sub_count = 0;
    if (skim(w, pages->at[0], &sub.at, &sub_count) &&
        !tp_tiff_read_series(container, w->source, w->links, w->count, error))
        return false;
    if (sub.at) {
        follow(w, &sub);
        container->unread = sub.kind == TP_TIFF_PAGE ? "its SubIFDs" : container->unread;
        container->levels.count += sub.kind == TP_TIFF_LEVEL ? sub_count : 0;
    }
    bool is_slide = pages->description.dialect == &tp_aperio_dialect;
    for (size_t i = 1; !is_slide && i < w->count && w->links[i].kind != TP_TIFF_PAGE; i++)
        container->levels.count += w->links[i].kind == TP_TIFF_LEVEL;
    bool has_levels = false;
    for (size_t i = count == 0; i < w->count; i++)
        has_levels |= w->links[i].kind == TP_TIFF_LEVEL;
    if (has_levels && !is_slide)
        tp_warn(container->state->settings.observer, "%s: its overviews are not read",
                container->state->settings.name);
    return true;
}

void tp_tiff_close_pages(void *priv)
{
    tp_tiff_pages *pages = priv;
    tp_description_free(&pages->description);
    free(pages->ranks);
    free(pages);
}

bool tp_tiff_find_page(const tp_decoder *decoder, uint64_t *page, uint64_t *shift, tp_error *error)
{
    const tp_tiff_pages *pages = decoder->container->state->priv;
    uint64_t index = (uint64_t)decoder->index, bytes = pages->plane_bytes;
    if (bytes && index >= (decoder->input->size - pages->pixels) / bytes)
        return tp_fail(error, "the file ends before the end of plane %" PRIu64 " of %" PRId64,
                       index + 1, decoder->container->frames);
    *page = pages->at[bytes ? 0 : index];
    *shift = index * bytes;
    return true;
}

bool tp_tiff_open_pages(tp_container *container, tp_error *error)
{
    tp_input *input = container->state->input;
    if (!tp_input_make_seekable(input, error))
        return false;
    walk w = {.source = {.input = input, .size = input->size}};
    uint64_t first;
    bool loops = false;
    bool ok = (tp_ifd_read_header(&w.source, &first, error) || tp_fail_in(error, "damaged TIFF")) &&
              walk_directories(&w, first, &loops, error) && list_pages(container, &w, error);
    if (ok && loops)
        tp_warn(container->state->settings.observer,
                "%s: its list of pages runs in a circle; each is read once",
                container->state->settings.name);
    free(w.links);
    return ok;
}
