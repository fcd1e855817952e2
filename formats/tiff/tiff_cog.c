#include "formats/tiff/tiff_cog.h"

#include "base/temporary.h"

bool tp_cog_begin(tp_tiff_page *page, const tp_container_writer *container, tp_error *error)
{
    if (container->state->frames > 0)
        return tp_misuse(error, "a COG holds only one image");
    if (!tp_output_make_seekable(page->file.output, error))
        return false;
    if (page->chunks.levels == 1)
        return true;
    /* It is never committed, so it vanishes as an unfinished output does. */
    int fd;
    if (page->file.output->target)
        page->overviews.output = tp_output_open(container->path, container->pending, error);
    else if ((fd = tp_open_temporary(error)) >= 0)
        page->overviews.output = tp_output_adopt(fd, container->pending, error);
    return page->overviews.output != NULL;
}

/* ---- What comes before the tiles ---- */

typedef struct head {
    tp_text text;
    bool big;
    size_t link;                                       /* where the next directory's offset goes */
    size_t starts[TP_TIFF_MOST_LEVELS][TP_TIFF_PARTS]; /* of the directories */
} head;

static int word_bytes(const head *h)
{
    return h->big ? 8 : 4;
}

static void set_word(head *h, size_t at, uint64_t value)
{
    if (!h->text.failed)
        tp_put((uint8_t *)h->text.data + at, word_bytes(h), TP_LITTLE_ENDIAN, value);
}

/* The space after "NO" is room for GDAL to write "YES". */
static void add_note(head *h, bool has_mask)
{
    const char *note = "LAYOUT=IFDS_BEFORE_DATA\n"
                       "BLOCK_ORDER=ROW_MAJOR\n"
                       "BLOCK_LEADER=SIZE_AS_UINT4\n"
                       "BLOCK_TRAILER=LAST_4_BYTES_REPEATED\n"
                       "KNOWN_INCOMPATIBLE_EDITION=NO\n ";
    const char *mask = has_mask ? "MASK_INTERLEAVED_WITH_IMAGERY=YES\n" : "";
    tp_text_printf(&h->text, "GDAL_STRUCTURAL_METADATA_SIZE=%06zu bytes\n%s%s",
                   strlen(note) + strlen(mask), note, mask);
    tp_text_append(&h->text, "", h->text.length % 2);
}

/* Where a directory's entry starts, or after the last one its link to the next. */
static size_t entry_at(const head *h, size_t start, size_t index)
{
    return start + (h->big ? 8 : 2) + index * (4 + 2 * (size_t)word_bytes(h));
}

static void add_directory(head *h, const tp_tiff_page *page, int level, int part)
{
    const tp_ifd *ifd = &page->levels[level].ifds[part];
    size_t start = h->starts[level][part] = h->text.length;
    set_word(h, h->link, start);
    tp_ifd_write(&h->text, 0, h->big, ifd);
    h->link = entry_at(h, start, ifd->count);
}

/* Gives a directory's empty field its values. */
static void add_list(head *h, const tp_tiff_level *level, int part, size_t start, int tag,
                     const uint64_t *values)
{
    const tp_ifd *ifd = &level->ifds[part];
    size_t entry = entry_at(h, start, (size_t)(tp_ifd_find(ifd, tag) - ifd->fields));
    size_t word = (size_t)word_bytes(h);
    if (!h->text.failed)
        tp_put((uint8_t *)h->text.data + entry + 2, 2, TP_LITTLE_ENDIAN,
               h->big ? TIFF_LONG8 : TIFF_LONG);
    set_word(h, entry + 4, level->count);
    set_word(h, entry + 4 + word, level->count == 1 ? *values : h->text.length);
    for (size_t i = 0; level->count > 1 && i < level->count; i++) {
        uint8_t bytes[8];
        tp_put(bytes, (int)word, TP_LITTLE_ENDIAN, values[i]);
        tp_text_append(&h->text, (const char *)bytes, word);
    }
}

/* Its length does not depend on the offsets. */
static bool make_head(head *h, const tp_tiff_page *page, tp_error *error)
{
    int levels = page->chunks.levels;
    h->text.length = 0;
    tp_ifd_write_header(&h->text, h->big, 0);
    h->link = h->text.length / 2;
    add_note(h, page->chunks.has_mask);
    for (int part = 0; part < page->parts; part++)
        add_directory(h, page, 0, part);
    for (int part = 0; part < page->parts; part++) {
        for (int i = 1; i < levels; i++)
            add_directory(h, page, i, part);
    }
    for (int i = levels - 1; i >= 0; i--) {
        const tp_tiff_level *level = &page->levels[i];
        for (int part = 0; part < page->parts; part++) {
            size_t start = h->starts[i][part];
            add_list(h, level, part, start, TIFFTAG_TILEOFFSETS, level->offsets[part]);
            add_list(h, level, part, start, TIFFTAG_TILEBYTECOUNTS, level->sizes[part]);
        }
    }
    return !h->text.failed || tp_no_memory(error);
}

static bool add_empty_lists(tp_tiff_page *page, tp_error *error)
{
    for (int i = 0; i < page->chunks.levels; i++) {
        for (int part = 0; part < page->parts; part++) {
            tp_ifd *ifd = &page->levels[i].ifds[part];
            if (!tp_ifd_add(ifd, TIFFTAG_TILEOFFSETS, TIFF_LONG, "", 0, error) ||
                !tp_ifd_add(ifd, TIFFTAG_TILEBYTECOUNTS, TIFF_LONG, "", 0, error))
                return false;
        }
    }
    return true;
}

/* ---- The tiles ---- */

static uint64_t tile_start(const tp_tiff_level *level, size_t index)
{
    return level->offsets[TP_PART_PIXELS][index] - TP_COG_MARGIN;
}

/* Copies a level's tiles to *at, and advances that. Those that lie together go in one call. */
static bool place_level(tp_tiff_page *page, tp_tiff_level *level, const tp_output *source,
                        uint64_t *at, tp_error *error)
{
    int last = page->parts - 1;
    for (size_t i = 0; i < level->count;) {
        uint64_t from = tile_start(level, i), end = from;
        for (; i < level->count && tile_start(level, i) == end; i++) {
            end = level->offsets[last][i] + level->sizes[last][i] + TP_COG_MARGIN;
            for (int part = 0; part <= last; part++)
                level->offsets[part][i] = level->offsets[part][i] - from + *at;
        }
        if (!tp_output_copy(page->file.output, *at, source, from, end - from, error))
            return false;
        *at += end - from;
    }
    return true;
}

bool tp_cog_end(tp_tiff_page *page, tp_error *error)
{
    tp_output *file = page->file.output, *overviews = page->overviews.output;
    uint64_t reduced = overviews ? overviews->written : 0;
    head h = {0};
    bool ok = add_empty_lists(page, error) && make_head(&h, page, error);
    h.big = h.text.length + reduced + file->written > UINT32_MAX;
    ok = ok && (!h.big || make_head(&h, page, error));
    uint64_t at = h.text.length;
    ok = ok && place_level(page, page->levels, file, &(uint64_t){at + reduced}, error);
    for (int i = page->chunks.levels - 1; ok && i > 0; i--)
        ok = place_level(page, &page->levels[i], overviews, &at, error);
    ok = ok && make_head(&h, page, error) &&
         tp_output_write_at(file, 0, h.text.data, h.text.length, error);
    tp_text_free(&h.text);
    return ok;
}
