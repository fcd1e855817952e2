#include "formats/tiff/tiff.h"

#include <inttypes.h>

bool tp_tiff_choose_level(tp_decoder *decoder, uint64_t *page, uint64_t *mask, uint64_t *chunks,
                          tp_error *error)
{
    const tp_tiff_pages *pages = decoder->container->state->priv;
    tp_tiff_pyramid pyramid;
    tp_tiff_find_levels(&pyramid, &pages->companions, decoder->input, *page);
    if (pyramid.has_other_subs)
        tp_warn(decoder->observer, "%s: the images in its SubIFDs that are no levels are not read",
                decoder->name);
    if (pages->plane_bytes)
        pyramid.levels.count = 1;
    decoder->levels = pyramid.levels;
    if (!tp_levels_check(&pyramid.levels, decoder->level, error))
        return decoder->index > 0 && tp_fail_in(error, "frame %" PRId64, decoder->index + 1);
    if (decoder->level == 0)
        return true;
    uint64_t full_mask = 0;
    decoder->layout.width = pyramid.levels.sides[0][0]; /* which its mask must have */
    decoder->layout.height = pyramid.levels.sides[0][1];
    if (!tp_tiff_mask_find(decoder, *page, &full_mask, error))
        return false;
    *page = pyramid.at[decoder->level];
    *mask = pyramid.mask[decoder->level];
    if (full_mask && !*mask)
        tp_warn(decoder->observer, "%s: its level %d has no mask, though the full image has one",
                decoder->name, decoder->level);
    decoder->metadata.level = tp_levels_place(&pyramid.levels, decoder->level);
    tp_ifd_source source = tp_tiff_source(decoder->input);
    tp_ifd ifd;
    bool ok = tp_ifd_read(&source, *page, &ifd, error);
    *chunks = ifd.chunks;
    tp_ifd_free(&ifd);
    return ok;
}
