/* Which directories are the levels of a page, and which are their masks. */
#ifndef TP_FORMATS_TIFF_TIFF_LEVELS_H
#define TP_FORMATS_TIFF_TIFF_LEVELS_H

#include "formats/common/levels.h"
#include "formats/tiff/tiff_outline.h"

/* The reduced pictures and masks in a file's list of directories, by the page that they belong to.
 * A zeroed one is empty. */
typedef struct tp_tiff_companions {
    const tp_input *input;
    struct tp_tiff_companion *all;
    size_t count;
} tp_tiff_companions;

bool tp_tiff_companions_find(tp_tiff_companions *companions, const tp_input *input,
                             const tp_tiff_link *links, size_t count, tp_error *error);
void tp_tiff_companions_free(tp_tiff_companions *companions);

typedef struct tp_tiff_pyramid {
    tp_levels levels;
    /* The directory of each level, and from level 1 on that of its mask or 0. */
    uint64_t at[TP_MAX_LEVELS], mask[TP_MAX_LEVELS];
    bool has_other_subs; /* images in SubIFDs that are not marked as reduced, and are no levels */
} tp_tiff_pyramid;

/* Gathers a page's levels from its SubIFDs, and from the companions if they are of that input. */
void tp_tiff_find_levels(tp_tiff_pyramid *pyramid, const tp_tiff_companions *companions,
                         const tp_input *input, uint64_t page);

/* Whether an image has the samples and the proportions of a page, and is smaller. */
bool tp_tiff_is_level_of(const tp_tiff_link *level, const tp_tiff_link *page);

static inline bool tp_tiff_same_sides(const tp_tiff_link *a, const tp_tiff_link *b)
{
    return a->sides[0] == b->sides[0] && a->sides[1] == b->sides[1];
}

/* Some programs do not mark their levels. If each page that differs from the first in size could be
 * one, this marks them and is true. */
bool tp_tiff_mark_levels(tp_tiff_link *links, size_t count);

#endif
