/* Which images of a TIFF are its frames, and where they are. */
#ifndef TP_FORMATS_TIFF_TIFF_PAGES_H
#define TP_FORMATS_TIFF_TIFF_PAGES_H

#include "formats/common/container.h"
#include "formats/metadata/pictures.h"
#include "formats/microscopy/description.h"
#include "formats/tiff/tiff_levels.h"

/* The `priv` of a TIFF that is read. */
typedef struct tp_tiff_pages {
    bool renumbered; /* not all directories before the last page are pages */
    tp_description description;
    bool is_described; /* the pages' own descriptions of dimensions are not to be carried */
    int64_t *ranks;    /* of the container's axes */
    tp_tiff_companions companions;
    uint64_t pictures[TP_PICTURE_KINDS]; /* the directories of a slide's, or 0 */

    /* A stack with one directory has its planes one after the other, from `pixels` on. */
    uint64_t pixels, plane_bytes;
    uint64_t at[]; /* the directory of each frame, or that one */
} tp_tiff_pages;

bool tp_tiff_open_pages(tp_container *container, tp_error *error);
void tp_tiff_close_pages(void *priv);

/* Finds the directory of the decoder's frame, and how far its pixels lie behind those that the
 * directory lists. Fails if the file ends before such a plane does. */
bool tp_tiff_find_page(const tp_decoder *decoder, uint64_t *page, uint64_t *shift, tp_error *error);

/* Once the pages are listed: reads what the first directory says of the whole file, and corrects
 * the container's frames and axes. For a slide it corrects the kinds of the links too. */
bool tp_tiff_read_series(tp_container *container, tp_ifd_source source, tp_tiff_link *links,
                         size_t count, tp_error *error);

/* For Aperio's description or OME's: finds a slide's levels and pictures among the links, and
 * leaves the container only the pages that remain. */
bool tp_tiff_arrange_slide(tp_container *container, tp_ifd_source source, tp_tiff_link *links,
                           size_t count, tp_error *error);

/* Adds the label and the macro to the decoder's metadata. */
bool tp_tiff_read_pictures(tp_decoder *decoder, tp_error *error);

#endif
