/* A page that is being written: the directories and the chunks of its levels and their masks. */
#ifndef TP_FORMATS_TIFF_TIFF_PAGE_H
#define TP_FORMATS_TIFF_TIFF_PAGE_H

#include "formats/tiff/tiff_pack.h"

/* Tiles have sides of at least 16, and images of at most 2^24. */
#define TP_TIFF_MOST_LEVELS 21

/* The bytes before each chunk of a COG, and likewise after it. */
#define TP_COG_MARGIN 4

typedef struct tp_tiff_level {
    tp_ifd ifds[TP_TIFF_PARTS];
    uint64_t *offsets[TP_TIFF_PARTS], *sizes[TP_TIFF_PARTS];
    size_t count, appended; /* chunks */
} tp_tiff_level;

/* Gathers small chunks into large writes. */
typedef struct tp_tiff_sink {
    tp_output *output;
    tp_text gathered;
} tp_tiff_sink;

/* A zeroed one is closed. */
typedef struct tp_tiff_page {
    tp_tiff_chunks chunks;
    int parts;
    tp_tiff_level levels[TP_TIFF_MOST_LEVELS];
    tp_tiff_sink file;
    /* If it has an output, the chunks of the reduced levels go there, and their offsets count in
     * that. The page closes it. */
    tp_tiff_sink overviews;
    size_t gather_bytes;
} tp_tiff_page;

/* With `chunks` set, fills in every directory but for its lists. Close it even if this fails. */
bool tp_tiff_page_open(tp_tiff_page *page, tp_encoder *encoder, const tp_metadata *metadata,
                       tp_error *error);
void tp_tiff_page_close(tp_tiff_page *page);

/* Each level's chunks come by rows. Flush after the last of all. */
bool tp_tiff_page_append(tp_tiff_page *page, int level, const tp_tiff_packed *chunk,
                         tp_error *error);
bool tp_tiff_page_flush(tp_tiff_page *page, tp_error *error);

/* Adds a list of offsets or sizes to a directory, and spoils the array. */
bool tp_tiff_add_list(tp_ifd *ifd, int tag, uint64_t *list, size_t count, bool big,
                      tp_error *error);

/* Writes the directories. The levels of a file's only page follow it as reduced pages, and
 * otherwise they are the page's SubIFDs. */
bool tp_tiff_page_end(tp_tiff_page *page, tp_tiff_writer *writer, bool is_alone, tp_error *error);

#endif
