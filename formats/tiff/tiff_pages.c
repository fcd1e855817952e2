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
        const tp_tiff_outline outline = tp_tiff_outline_of(&w->source, at);
        links[w->count++] = outline.link;
        w->spent += outline.bytes;
        at = outline.next;
        if (w->spent > 4 * w->source.size + 64 * TP_KIB)
            return tp_fail(error, "damaged TIFF: its directories overlap");
    }
    return true;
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
    if ((tp_tiff_outline_of(&w->source, pages->at[0]).may_describe_file &&
         !tp_tiff_read_series(container, w->source, w->links, w->count, error)) ||
        !tp_tiff_companions_find(&pages->companions, w->source.input, w->links, w->count, error))
        return false;
    tp_tiff_pyramid first;
    tp_tiff_find_levels(&first, &pages->companions, w->source.input, pages->at[0]);
    container->unread = first.has_other_subs ? "its SubIFDs" : container->unread;
    if (!pages->plane_bytes)
        container->levels = first.levels;
    return true;
}

/* Pages that look like levels are frames, unless a level is asked for and there is no other. */
static bool list_frames(tp_container *container, walk *w, tp_error *error)
{
    if (!list_pages(container, w, error))
        return false;
    const tp_tiff_pages *pages = container->state->priv;
    if (container->state->settings.level == 0 || container->levels.count > 1 ||
        pages->description.dialect == &tp_ome_dialect || !tp_tiff_mark_levels(w->links, w->count))
        return true;
    tp_tiff_close_pages(container->state->priv);
    container->axes = (tp_axes){0};
    container->description = NULL;
    return list_pages(container, w, error);
}

void tp_tiff_close_pages(void *priv)
{
    tp_tiff_pages *pages = priv;
    tp_description_free(&pages->description);
    tp_tiff_companions_free(&pages->companions);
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
              walk_directories(&w, first, &loops, error) && list_frames(container, &w, error);
    if (ok && loops)
        tp_warn(container->state->settings.observer,
                "%s: its list of pages runs in a circle; each is read once",
                container->state->settings.name);
    free(w.links);
    return ok;
}
