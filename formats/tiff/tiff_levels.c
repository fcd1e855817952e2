#include "formats/tiff/tiff_levels.h"

#include <math.h>
#include <stdlib.h>

/* Of a page's SubIFDs, and of its companions. The SubIFDs of a SubIFD are not looked at. */
enum {
    MOST_CANDIDATES = 128
};

typedef struct tp_tiff_companion {
    uint64_t page;
    size_t index; /* in the file's list */
    tp_tiff_link link;
} companion;

bool tp_tiff_is_level_of(const tp_tiff_link *level, const tp_tiff_link *page)
{
    const double own[2] = {level->sides[0], level->sides[1]};
    const double full[2] = {page->sides[0], page->sides[1]};
    const double rounding = 2; /* pixels, on each side */
    return level->samples == page->samples && level->bits == page->bits &&
           level->format == page->format && own[0] >= 1 && own[1] >= 1 && own[0] <= full[0] &&
           own[1] <= full[1] && !tp_tiff_same_sides(level, page) &&
           fmax(full[0], full[1]) <= INT32_MAX &&
           fabs(own[0] * full[1] - own[1] * full[0]) < rounding * (full[0] + full[1]);
}

static bool is_smaller_page(const tp_tiff_link *links, size_t index)
{
    return links[index].kind == TP_TIFF_PAGE && !tp_tiff_same_sides(&links[index], links);
}

bool tp_tiff_mark_levels(tp_tiff_link *links, size_t count)
{
    bool found = false;
    for (size_t i = 1; i < count; i++) {
        if (is_smaller_page(links, i) && !tp_tiff_is_level_of(&links[i], links))
            return false;
        found |= is_smaller_page(links, i);
    }
    for (size_t i = 1; i < count; i++)
        links[i].kind = is_smaller_page(links, i) ? TP_TIFF_LEVEL : links[i].kind;
    return found;
}

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* Levels come before masks, and the larger first. */
static int compare_links(const tp_tiff_link *a, const tp_tiff_link *b)
{
    int order = compare_numbers(a->kind == TP_TIFF_MASK, b->kind == TP_TIFF_MASK);
    for (int axis = 0; axis < 2 && !order; axis++)
        order = compare_numbers(b->sides[axis], a->sides[axis]);
    return order;
}

static int compare_companions(const void *first, const void *second)
{
    const companion *a = first, *b = second;
    int order = compare_numbers(a->page, b->page);
    order = order ? order : compare_links(&a->link, &b->link);
    return order ? order : compare_numbers(a->index, b->index);
}

static bool is_companion(const tp_tiff_link *link)
{
    return link->kind == TP_TIFF_LEVEL ||
           (link->kind == TP_TIFF_MASK && link->flags & FILETYPE_REDUCEDIMAGE);
}

/* Reduced pictures follow a run of pages of one size, which starts at `first`. Of those that are
 * alike, each page gets one in its turn. So a stack's levels may come one after the other, and
 * GDAL's overviews, which it adds behind all pages, go to the first. */
static void deal_out(companion *group, size_t count, const tp_tiff_link *links, size_t first,
                     size_t last)
{
    qsort(group, count, sizeof *group, compare_companions);
    for (size_t i = 0, page = first; i < count; i++) {
        if (i == 0 || compare_links(&group[i - 1].link, &group[i].link) != 0)
            page = first;
        else if (page < last)
            while (links[++page].kind != TP_TIFF_PAGE) {
            }
        group[i].page = links[page].at;
    }
}

bool tp_tiff_companions_find(tp_tiff_companions *companions, const tp_input *input,
                             const tp_tiff_link *links, size_t count, tp_error *error)
{
    size_t total = 0;
    for (size_t i = 1; i < count; i++)
        total += is_companion(&links[i]);
    companion *all = total ? tp_alloc(total, sizeof *all, error) : NULL;
    *companions = (tp_tiff_companions){input, all, all ? total : 0};
    if (!all)
        return total == 0;
    size_t first = 0, last = 0, dealt = 0, taken = 0;
    for (size_t i = 1; i < count; i++) {
        if (is_companion(&links[i]))
            all[taken++] = (companion){0, i, links[i]};
        if (links[i].kind != TP_TIFF_PAGE)
            continue;
        deal_out(all + dealt, taken - dealt, links, first, last);
        first = taken > dealt || !tp_tiff_same_sides(&links[i], &links[first]) ? i : first;
        last = i;
        dealt = taken;
    }
    deal_out(all + dealt, taken - dealt, links, first, last);
    qsort(all, total, sizeof *all, compare_companions);
    return true;
}

void tp_tiff_companions_free(tp_tiff_companions *companions)
{
    free(companions->all);
    *companions = (tp_tiff_companions){0};
}

typedef struct candidates {
    companion all[2 * MOST_CANDIDATES];
    size_t count;
} candidates;

static void add(candidates *found, tp_tiff_link link)
{
    found->all[found->count] = (companion){0, found->count, link};
    found->count++;
}

static bool is_among(const candidates *found, uint64_t at)
{
    for (size_t i = 0; i < found->count; i++) {
        if (found->all[i].link.at == at)
            return true;
    }
    return false;
}

/* The tag lists them, or each points to the next, or both. Meeting one again ends a loop. */
static void add_subs(candidates *found, const tp_ifd_source *source, const tp_tiff_outline *page)
{
    uint8_t list[8 * MOST_CANDIDATES];
    size_t each = (size_t)page->subs.bytes, size = TP_MIN(page->subs.count, MOST_CANDIDATES) * each;
    size = size ? tp_input_read_at(source->input, page->subs.at, list, size) : 0;
    for (size_t i = 0; size && i + each <= size; i += each) {
        uint64_t at = tp_get(list + i, (int)each, source->little_endian);
        while (at && at != page->link.at && found->count < MOST_CANDIDATES &&
               !is_among(found, at)) {
            tp_tiff_outline sub = tp_tiff_outline_of(source, at);
            add(found, sub.link);
            at = sub.next;
        }
    }
}

static void add_companions(candidates *found, const tp_tiff_companions *companions, uint64_t page)
{
    size_t low = 0;
    for (size_t high = companions->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (companions->all[middle].page < page)
            low = middle + 1;
        else
            high = middle;
    }
    size_t end = TP_MIN(companions->count, low + MOST_CANDIDATES);
    for (; low < end && companions->all[low].page == page; low++)
        add(found, companions->all[low].link);
}

static void add_level(tp_tiff_pyramid *pyramid, const tp_tiff_link *link)
{
    int level = pyramid->levels.count++;
    pyramid->at[level] = link->at;
    for (int axis = 0; axis < 2; axis++)
        pyramid->levels.sides[level][axis] = (int)TP_MIN(link->sides[axis], INT32_MAX);
}

static void add_mask(tp_tiff_pyramid *pyramid, const tp_tiff_link *mask)
{
    for (int level = 1; level < pyramid->levels.count; level++) {
        const int *sides = pyramid->levels.sides[level];
        if (mask->sides[0] == (uint32_t)sides[0] && mask->sides[1] == (uint32_t)sides[1] &&
            mask->samples == 1 && (mask->bits == 1 || mask->bits == 8) && !pyramid->mask[level])
            pyramid->mask[level] = mask->at;
    }
}

void tp_tiff_find_levels(tp_tiff_pyramid *pyramid, const tp_tiff_companions *companions,
                         const tp_input *input, uint64_t page)
{
    const tp_ifd_source source = tp_tiff_source(input);
    const tp_tiff_outline full = tp_tiff_outline_of(&source, page);
    candidates found;
    found.count = 0;
    add_subs(&found, &source, &full);
    size_t subs = found.count;
    if (companions->input == input)
        add_companions(&found, companions, page);
    qsort(found.all, found.count, sizeof *found.all, compare_companions);
    *pyramid = (tp_tiff_pyramid){.levels.are_stretched = full.is_map};
    const tp_tiff_link *last = &full.link;
    add_level(pyramid, last);
    for (size_t i = 0; i < found.count; i++) {
        const tp_tiff_link *link = &found.all[i].link;
        if (link->kind == TP_TIFF_MASK)
            add_mask(pyramid, link);
        else if (tp_tiff_is_level_of(link, &full.link) && !tp_tiff_same_sides(link, last) &&
                 pyramid->levels.count < TP_MAX_LEVELS)
            add_level(pyramid, last = link);
        else
            pyramid->has_other_subs |= found.all[i].index < subs && link->kind == TP_TIFF_PAGE;
    }
}
