/* Finds a TIFF's pages in its linked list of directories. */
#include "formats/tiff/tiff.h"

#include <stdlib.h>
#include <string.h>

typedef struct walk {
    tp_ifd_source source;
    struct link {
        uint64_t at;
        bool is_page; /* and not an overview or a mask */
    } * links;
    size_t count;
    uint64_t spent; /* bytes of directories */
} walk;

/* Returns where the next directory is, or 0. One that is damaged ends the list as a page, so that
 * opening it fails. */
static uint64_t follow(walk *w, struct link *link)
{
    const tp_input *input = w->source.input;
    bool order = w->source.little_endian;
    size_t word = w->source.big ? 8 : 4, head = w->source.big ? 8 : 2, entry = 4 + 2 * word;
    uint8_t bytes[64] = {0}; /* a count and two fields; the kind of subfile has the lowest tags */
    tp_input_read_at(input, link->at, bytes, sizeof bytes);
    uint64_t fields = tp_get(bytes, (int)head, order);
    link->is_page = true;
    if (fields == 0 || fields > TP_MAX_FIELDS)
        return 0;
    for (size_t i = 0; i < TP_MIN(fields, 2); i++) {
        const uint8_t *field = bytes + head + i * entry;
        size_t size = tp_field_type_bytes((int)tp_get(field + 2, 2, order));
        uint64_t tag = tp_get(field, 2, order);
        uint64_t value = tp_get(field + 4 + word, (int)TP_MIN(size, word), order);
        if ((tag == TIFFTAG_SUBFILETYPE && value & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) ||
            (tag == TIFFTAG_OSUBFILETYPE && value == OFILETYPE_REDUCEDIMAGE))
            link->is_page = false;
    }
    uint64_t size = head + fields * entry;
    w->spent += size;
    if (tp_input_read_at(input, link->at + size, bytes, word) == word)
        return tp_get(bytes, (int)word, order);
    link->is_page |= link->at + size > input->size;
    return 0;
}

/* Finds a loop as Brent does, by comparing with the directory at the last power of two. That takes
 * at most three times the list's length. */
static bool walk_directories(walk *w, uint64_t at, bool *loops, tp_error *error)
{
    for (size_t mark = 0; at || w->count == 0;) {
        struct link *links = tp_grow(w->links, w->count, sizeof *links, error);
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

static bool list_pages(tp_container *container, const walk *w, tp_error *error)
{
    tp_tiff_pages *pages = tp_alloc(1, sizeof *pages + w->count * sizeof *pages->at, error);
    container->state->priv = pages;
    if (!pages)
        return false;
    size_t count = 0;
    pages->at[0] = w->links[0].at; /* where there are only overviews */
    for (size_t i = 0; i < w->count; i++) {
        if (w->links[i].is_page) {
            pages->renumbered |= count < i;
            pages->at[count++] = w->links[i].at;
        }
    }
    container->frames = (int64_t)TP_MAX(count, 1);
    if ((size_t)container->frames < w->count)
        tp_warn(container->state->settings.observer, "%s: its overviews or masks are not read",
                container->state->settings.name);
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
