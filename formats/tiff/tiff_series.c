/* Files whose first directory speaks for all of them: hyperstacks, stacks with no further
 * directories, and slides. */
#include "formats/tiff/tiff_pages.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct reader {
    tp_container *container;
    tp_tiff_pages *pages;
    tp_description *description;
    const tp_decoder *settings;
    tp_ifd_source source;
    tp_ifd first;
} reader;

/* Sets where the first page's pixels are, if they are plain bytes in one piece. */
static bool is_contiguous(const tp_ifd *ifd, uint64_t *start, uint64_t *bytes)
{
    const tp_field *offsets = tp_ifd_find(ifd, TIFFTAG_STRIPOFFSETS);
    double samples = tp_ifd_number(ifd, TIFFTAG_SAMPLESPERPIXEL, 1);
    double planes =
        tp_ifd_number(ifd, TIFFTAG_PLANARCONFIG, 1) == PLANARCONFIG_SEPARATE ? samples : 1;
    double width = tp_ifd_number(ifd, TIFFTAG_IMAGEWIDTH, 0);
    double height = tp_ifd_number(ifd, TIFFTAG_IMAGELENGTH, 0);
    double bits = tp_ifd_number(ifd, TIFFTAG_BITSPERSAMPLE, 1);
    double strip_rows = TP_MIN(tp_ifd_number(ifd, TIFFTAG_ROWSPERSTRIP, height), height);
    if (!offsets || !offsets->data || offsets->size == 0 ||
        tp_ifd_number(ifd, TIFFTAG_COMPRESSION, COMPRESSION_NONE) != COMPRESSION_NONE ||
        tp_ifd_number(ifd, TIFFTAG_PHOTOMETRIC, 0) > PHOTOMETRIC_PALETTE || width < 1 ||
        width > TP_MAX_WIDTH || strip_rows < 1 || height > TP_MAX_HEIGHT || samples < 1 ||
        samples > TP_MAX_BANDS || bits < 1 || bits > 64)
        return false;
    uint64_t line = TP_DIV_UP((uint64_t)(width * bits * (samples / planes)), 8);
    uint64_t rows = (uint64_t)height, strips = TP_DIV_UP(rows, (uint64_t)strip_rows);
    size_t each = tp_field_type_bytes(offsets->type);
    *start = tp_get(offsets->data, (int)each, TP_LITTLE_ENDIAN);
    *bytes = line * rows * (uint64_t)planes;
    for (size_t i = 0; i < offsets->size / each; i++) {
        uint64_t row = i / strips * rows + i % strips * (uint64_t)strip_rows;
        if (tp_get(offsets->data + i * each, (int)each, TP_LITTLE_ENDIAN) != *start + row * line)
            return false;
    }
    return offsets->size / each == strips * (uint64_t)planes;
}

/* ImageJ and tifffile write the first directory, all the pixels, and then the other directories or
 * none. A program that copies one page with its description leaves none of that pattern. */
static bool follow_first_plane(reader *r, int64_t planes)
{
    tp_tiff_pages *pages = r->pages;
    uint64_t start, bytes, size = r->source.size;
    if (!is_contiguous(&r->first, &start, &bytes) || start > size || bytes > size - start ||
        size - start - bytes <= 1)
        return false;
    for (int64_t i = 0; i < r->container->frames; i++) {
        bool is_before = pages->at[i] < start;
        if (is_before ? i > 0 : (pages->at[i] - start) / bytes < (uint64_t)planes)
            return false;
    }
    pages->pixels = start;
    pages->plane_bytes = bytes;
    r->container->frames = planes;
    return true;
}

/* For a description that counts its planes, in the order of the pages. */
static void count_planes(reader *r, int64_t planes, const char *who)
{
    tp_container *container = r->container;
    if (planes == container->frames ||
        (planes > container->frames && follow_first_plane(r, planes)))
        return;
    tp_warn(r->settings->observer,
            "%s: %s states %" PRId64 " images, but %" PRId64 " can be read; its axes are dropped",
            r->settings->name, who, planes, container->frames);
    if (planes > container->frames)
        container->unread = "planes that cannot be read";
    container->axes = r->description->axes = (tp_axes){0};
    r->description->planes = container->frames;
}

/* Each series has a description on its first page. Those of several stay with their pages. */
static void arrange_shaped(reader *r)
{
    tp_container *container = r->container;
    int64_t planes = r->description->planes, pages = container->frames;
    bool is_truncated = strstr(r->description->text, "\"truncated\": true");
    if (is_truncated ? pages == 1 : planes >= pages) {
        count_planes(r, planes, r->description->dialect->name);
        return;
    }
    /* Series with channels are taken to be alike, so that those are kept apart. */
    if (is_truncated || pages % planes != 0 || container->axes.size[TP_PLANE_C] <= 1)
        container->axes = (tp_axes){0};
    if (is_truncated)
        container->unread = "planes that cannot be read";
    tp_description_free(r->description);
    r->pages->is_described = false;
}

/* Ranks the pages under the axes' order, and returns whether they are sorted so. A page that the
 * description leaves out is a series of its own. */
static bool rank_pages(const reader *r, const tp_tiff_link *links, size_t count, tp_ranked *ranked)
{
    int further = r->description->series_count;
    bool is_sorted = true;
    for (size_t i = 0, page = 0; i < count; i++) {
        if (links[i].kind != TP_TIFF_PAGE)
            continue;
        tp_plane plane = r->description->directories[i];
        if (plane.series < 0)
            plane = (tp_plane){.series = further++};
        ranked[page] = (tp_ranked){tp_rank_of_plane(&r->container->axes, plane), (int64_t)i};
        is_sorted &= page == 0 || ranked[page - 1].rank <= ranked[page].rank;
        page++;
    }
    return is_sorted;
}

/* The pages keep their order if it is that of any DimensionOrder, and else get the stated one. */
static bool arrange_ome(reader *r, const tp_tiff_link *links, size_t count, tp_error *error)
{
    tp_container *container = r->container;
    tp_description *description = r->description;
    int64_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += links[i].kind == TP_TIFF_PAGE && description->directories[i].series >= 0;
    if (found < description->planes && !description->is_set) {
        container->unread = "its place in a set of files";
        tp_warn(r->settings->observer,
                "%s: only %" PRId64 " of the %" PRId64
                " planes in its OME-XML are in this file; other files are not read",
                r->settings->name, found, description->planes);
    }
    if (found == 0 && !description->is_set) {
        container->axes = (tp_axes){0};
        tp_description_free(description);
        return true;
    }
    size_t frames = (size_t)container->frames;
    tp_ranked *ranked = tp_alloc(frames, sizeof *ranked, error);
    int64_t *ranks = r->pages->ranks = ranked ? tp_alloc(frames, sizeof *ranks, error) : NULL;
    for (int next = 1; ranks && !rank_pages(r, links, count, ranked) && next <= 6; next++) {
        const tp_plane_axis *stated = description->axes.order;
        int start = next % 6 / 2, step = 1 + next % 2; /* the sixth is the stated order again */
        for (int i = 0; i < TP_AXES; i++)
            container->axes.order[i] = stated[(start + i * step) % TP_AXES];
    }
    if (ranks) {
        tp_sort_ranked(ranked, frames);
        for (size_t i = 0; i < frames; i++) {
            ranks[i] = ranked[i].rank;
            r->pages->at[i] = links[ranked[i].index].at;
        }
        description->axes = container->axes;
        container->axes.ranks = ranks;
    }
    free(ranked);
    return ranks != NULL;
}

static bool arrange(reader *r, tp_tiff_link *links, size_t count, tp_error *error)
{
    const tp_dialect *dialect = r->description->dialect;
    const tp_field *metamorph = tp_ifd_find(&r->first, TP_TAG_METAMORPH_PLANES);
    r->container->axes = r->description->axes;
    if (dialect == &tp_ome_dialect)
        return tp_tiff_arrange_slide(r->container, r->source, links, count, error) &&
               arrange_ome(r, links, count, error);
    if (dialect == &tp_aperio_dialect)
        return tp_tiff_arrange_slide(r->container, r->source, links, count, error);
    if (dialect == &tp_shaped_dialect)
        arrange_shaped(r);
    else if (dialect)
        count_planes(r, r->description->planes, dialect->name);
    else if (metamorph && metamorph->type == TIFF_RATIONAL && r->container->frames == 1)
        count_planes(r, (int64_t)TP_CLAMP(metamorph->size / 8, 1, TP_MAX_PLANES),
                     "MetaMorph's tag");
    return true;
}

bool tp_tiff_read_series(tp_container *container, tp_ifd_source source, tp_tiff_link *links,
                         size_t count, tp_error *error)
{
    tp_tiff_pages *pages = container->state->priv;
    reader r = {container, pages, &pages->description, &container->state->settings, source, {0}};
    if (r.settings->is_member)
        return true;
    /* A directory that is damaged fails when its page is opened. */
    bool is_read = tp_ifd_read(&r.source, pages->at[0], &r.first, NULL), ok = true;
    if (is_read) {
        const char *path = container->state->path;
        bool is_named = S_ISREG(container->status.st_mode) && strcmp(path, "-") != 0 &&
                        strncmp(path, "/dev/fd/", 8) != 0 && strcmp(path, "/dev/stdin") != 0;
        const tp_described_file file = {&r.first,
                                        source.little_endian,
                                        (int64_t)count,
                                        r.settings->name,
                                        r.settings->observer,
                                        is_named ? path : NULL,
                                        r.settings->reads_set};
        ok = tp_description_read(r.description, &file, &pages->is_described, error);
    }
    if (is_read && ok &&
        (r.description->planes > container->frames ||
         tp_ifd_find(&r.first, TP_TAG_METAMORPH_PLANES)) &&
        r.source.spent < TP_METADATA_LIMIT / 4 && r.first.chunks <= TP_MAX_HEIGHT) {
        tp_ifd_free(&r.first);
        r.source.keeps_lists = true;
        is_read = tp_ifd_read(&r.source, pages->at[0], &r.first, NULL);
    }
    ok = ok && (!r.source.out_of_memory || tp_no_memory(error)) &&
         (!is_read || arrange(&r, links, count, error));
    container->description = r.description->dialect ? r.description : NULL;
    tp_ifd_free(&r.first);
    return ok;
}
