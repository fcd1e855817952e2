/* A page's strips or tiles come in order, and then its directories.
 *
 * A tile of a reduced level is made and compressed by whichever thread completes it. It follows the
 * last tile of the full size that it covers, so the file does not depend on the threads. */
#include "formats/pyramid/cascade.h"
#include "formats/tiff/tiff_cog.h"

#include <stdlib.h>
#include <string.h>

typedef struct tiff_encoder {
    tp_tiff_writer *writer; /* the container's */
    tp_tiff_page page;
    tp_cascade *cascade; /* NULL without levels */
    /* For each tile of each reduced level: a copy of its bytes, until its turn comes. */
    tp_tiff_packed **waiting[TP_TIFF_MOST_LEVELS];
} tiff_encoder;

typedef struct tiff_scratch {
    tp_tiff_packer *packer;
    tp_tiff_packed block;
    uint8_t for_cascade[];
} tiff_scratch;

static bool begin_page(tp_encoder *encoder, const tp_metadata *metadata, uint64_t bytes,
                       tp_error *error)
{
    tiff_encoder *state = encoder->state;
    state->writer = encoder->container->state->priv;
    /* Programs that read such a description assume that uncompressed pages are contiguous. */
    const tp_item *description = tp_metadata_find(metadata, TP_ITEM_TEXT, "Description");
    state->writer->defers |=
        !state->page.chunks.compressed && description && description->traits & TP_DEPENDS_ON_PAGES;
    /* ImageJ reads compressed RGB of 16 bits without seeking from one page to the next. */
    state->writer->defers |=
        state->page.chunks.compressed && tp_is_deep_colour_in_strips(&state->page.chunks);
    const tp_container *source = encoder->container->source; /* a pipe may bring more pages */
    return tp_tiff_writer_begin_page(state->writer, encoder->output, bytes,
                                     encoder->container->planned + (source && source->open_ended),
                                     error);
}

static bool begin_levels(tp_encoder *encoder, const tp_metadata *metadata, tp_error *error)
{
    tiff_encoder *state = encoder->state;
    const tp_tiff_chunks *chunks = &state->page.chunks;
    for (int i = 1; i < chunks->levels; i++) {
        state->waiting[i] = tp_alloc(state->page.levels[i].count, sizeof(tp_tiff_packed *), error);
        if (!state->waiting[i])
            return false;
    }
    tp_cascade_spec spec = {.halver = tp_halver_for(&encoder->layout, metadata, chunks->halving),
                            .width = encoder->layout.width,
                            .height = encoder->layout.height,
                            .tile_width = chunks->width,
                            .tile_rows = chunks->rows,
                            .levels = chunks->levels,
                            .memory = encoder->whole_limit / 32};
    state->cascade = tp_cascade_create(&spec, error);
    return state->cascade != NULL;
}

static bool open_encoder(tp_encoder *encoder, const tp_metadata *metadata, tp_error *error)
{
    tiff_encoder *state = encoder->state = tp_alloc(1, sizeof *state, error);
    if (!state)
        return false;
    tp_tiff_page *page = &state->page;
    const tp_tiff_chunks *chunks = &page->chunks;
    page->chunks = tp_tiff_choose_chunks(encoder, metadata);
    if (!tp_tiff_check_chunks(chunks, metadata, error))
        return false;
    if (chunks->quality && metadata->has_nodata && !metadata->has_mask)
        tp_warn(
            encoder->container->observer,
            "%s: JPEG changes values, so some pixels will turn into nodata and others out of it",
            encoder->container->path);
    encoder->block_width = chunks->width;
    encoder->block_rows = chunks->rows;
    size_t plain =
        tp_tiff_plain_bytes(chunks, TP_PART_PIXELS) + tp_tiff_plain_bytes(chunks, TP_PART_MASK);
    if (plain > INT32_MAX)
        return tp_fail(error, "a strip or tile of %s is too large to write",
                       tp_size_text(plain).text);
    if (!tp_tiff_page_open(page, encoder, metadata, error) ||
        (chunks->levels > 1 && !begin_levels(encoder, metadata, error)))
        return false;
    if (chunks->is_cog)
        return tp_cog_begin(page, encoder->container, error);
    if (!chunks->compressed && chunks->levels == 1)
        encoder->threads = TP_MIN(encoder->threads, TP_TIFF_COPYING_THREADS);
    encoder->sure_bytes = chunks->compressed ? 0 : tp_image_bytes(&chunks->layout);
    uint64_t bytes = 0, directory = 2 * metadata->bytes + 1024 + 6 * (size_t)encoder->layout.bands;
    for (int i = 0; i < chunks->levels; i++)
        bytes += page->levels[i].count * tp_tiff_packed_bound(chunks) + directory;
    return begin_page(encoder, metadata, bytes, error);
}

static void destroy_scratch(void *scratch)
{
    tp_tiff_packer_destroy(((tiff_scratch *)scratch)->packer);
    free(scratch);
}

static void *create_scratch(const tp_encoder *encoder, tp_error *error)
{
    const tiff_encoder *state = encoder->state;
    size_t extra = state->cascade ? tp_cascade_scratch_bytes(state->cascade) : 0;
    tiff_scratch *scratch = tp_alloc(1, sizeof *scratch + extra, error);
    if (!scratch || (scratch->packer = tp_tiff_packer_create(encoder, &state->page.chunks, error)))
        return scratch;
    free(scratch);
    return NULL;
}

static tp_tiff_packed *copy_packed(const tp_tiff_packed *packed, tp_error *error)
{
    tp_tiff_packed *copy =
        malloc(sizeof *copy + packed->sizes[TP_PART_PIXELS] + packed->sizes[TP_PART_MASK]);
    if (!copy) {
        tp_no_memory(error);
        return NULL;
    }
    uint8_t *next = (uint8_t *)(copy + 1);
    for (int i = 0; i < TP_TIFF_PARTS; next += packed->sizes[i++]) {
        copy->bytes[i] = memcpy(next, packed->bytes[i], packed->sizes[i]);
        copy->sizes[i] = packed->sizes[i];
    }
    return copy;
}

/* Halves a block, and compresses each tile of a level that this completes. `halved` may be NULL. */
static bool feed_levels(const tiff_encoder *state, tiff_scratch *scratch, tp_region tile,
                        const uint8_t *halved, tp_error *error)
{
    const tp_tiff_chunks *chunks = &state->page.chunks;
    for (int level = 1; level < chunks->levels; level++, halved = NULL) {
        if (!tp_cascade_add(state->cascade, level - 1, &tile, halved, scratch->for_cascade, error))
            return false;
        if (!tile.pixels)
            break;
        int64_t across = TP_DIV_UP(tp_level_side(chunks->layout.width, level), chunks->width);
        int64_t index = tile.rect.y / chunks->rows * across + tile.rect.x / chunks->width;
        tp_tiff_packed packed;
        if (!tp_tiff_pack(scratch->packer, &tile, &packed, error) ||
            !(state->waiting[level][index] = copy_packed(&packed, error)))
            return false;
    }
    return true;
}

static bool encode(const tp_encoder *encoder, void *opaque, const tp_region *region,
                   tp_error *error)
{
    tiff_scratch *scratch = opaque;
    return feed_levels(encoder->state, scratch, *region, NULL, error) &&
           tp_tiff_pack(scratch->packer, region, &scratch->block, error);
}

static bool adopt(const tp_encoder *encoder, void *opaque, const tp_region *region,
                  const tp_packed *packed, tp_error *error)
{
    tiff_scratch *scratch = opaque;
    return feed_levels(encoder->state, scratch, *region, packed->halved, error) &&
           tp_tiff_adopt(scratch->packer, region, packed, &scratch->block, error);
}

/* Whether a block is the last that its tile at that level covers. */
static bool ends_tile(const tp_tiff_chunks *chunks, tp_rect block, int level)
{
    int right = block.x + block.width, bottom = block.y + block.height;
    return (right == chunks->layout.width || right % ((int64_t)chunks->width << level) == 0) &&
           (bottom == chunks->layout.height || bottom % ((int64_t)chunks->rows << level) == 0);
}

/* All blocks up to this one have been encoded, so a tile that it ends is waiting. */
static bool append(tp_encoder *encoder, void *opaque, const tp_region *region, tp_error *error)
{
    tiff_encoder *state = encoder->state;
    tp_tiff_page *page = &state->page;
    bool ok = tp_tiff_page_append(page, 0, &((const tiff_scratch *)opaque)->block, error);
    for (int i = 1; ok && i < page->chunks.levels && ends_tile(&page->chunks, region->rect, i);
         i++) {
        tp_tiff_packed **tile = &state->waiting[i][page->levels[i].appended];
        ok = tp_tiff_page_append(page, i, *tile, error);
        free(*tile);
        *tile = NULL;
    }
    return ok;
}

static bool finish(tp_encoder *encoder, const tp_metadata *trailer, tp_error *error)
{
    (void)trailer;
    tiff_encoder *state = encoder->state;
    const tp_container_writer *file = encoder->container;
    bool is_alone = file->planned == 1 && file->state->frames == 0;
    return tp_tiff_page_flush(&state->page, error) &&
           (state->page.chunks.is_cog
                ? tp_cog_end(&state->page, error)
                : tp_tiff_page_end(&state->page, state->writer, is_alone, error));
}

static void close_encoder(tp_encoder *encoder)
{
    tiff_encoder *state = encoder->state;
    for (int i = 1; i < state->page.chunks.levels && state->waiting[i]; i++) {
        for (size_t tile = 0; tile < state->page.levels[i].count; tile++)
            free(state->waiting[i][tile]);
        free((void *)state->waiting[i]);
    }
    tp_cascade_destroy(state->cascade);
    tp_tiff_page_close(&state->page);
    free(state);
}

static bool recognise(const uint8_t *start, size_t size)
{
    uint64_t version =
        size >= 4 && start[0] == start[1] ? tp_get(start + 2, 2, start[0] == 'I') : 0;
    return (version == TIFF_VERSION_CLASSIC || version == TIFF_VERSION_BIG) &&
           (start[0] == 'I' || start[0] == 'M');
}

enum {
    HOLDS = TP_HOLDS_COMMON | 1 << TP_ITEM_PHOTOSHOP | 1 << TP_ITEM_TIFF_TAG | TP_HOLDS_NODATA |
            TP_HOLDS_BANDS | TP_HOLDS_MASK | TP_HOLDS_FORM
};

/* The fields that both formats write by. */
#define WRITING                                                                                    \
    .depths = TP_ALL_DEPTHS, .channels = TP_ANY_CHANNELS, .codecs = TP_TIFF_CODECS,                \
    .settings = tp_tiff_settings, .narrow = tp_tiff_narrow, .open_encoder = open_encoder,          \
    .create_scratch = create_scratch, .encode = encode, .append = append,                          \
    .destroy_scratch = destroy_scratch, .finish = finish, .close_encoder = close_encoder,          \
    .describe_packing = tp_tiff_describe_packing, .adopt = adopt

const tp_format tp_tiff_format = {
    .name = "tiff",
    .extensions = {"tiff", "tif", "btf", "svs"},
    .holds = HOLDS | 1 << TP_ITEM_PICTURE,
    .holds_frames = true,
    .writes_levels = TP_LEVELS_ON_REQUEST,
    .container = &(const tp_container_format){.open = tp_tiff_open_pages,
                                              .close = tp_tiff_close_pages,
                                              .reads_levels = true,
                                              .end = tp_tiff_writer_end,
                                              .close_writer = tp_tiff_writer_free,
                                              .writer_bytes = sizeof(tp_tiff_writer)},
    .recognise = recognise,
    .open_decoder = tp_tiff_open_decoder,
    .decode = tp_tiff_decode,
    .close_decoder = tp_tiff_close_decoder,
    WRITING,
};

/* It is read as any TIFF is. */
const tp_format tp_cog_format = {
    .name = "cog",
    .extensions = {"tif", "cog"},
    .variant_of = &tp_tiff_format,
    .holds = HOLDS,
    .writes_levels = TP_LEVELS_BY_DEFAULT,
    .container = &(const tp_container_format){.writer_bytes = sizeof(tp_tiff_writer)},
    WRITING,
};
