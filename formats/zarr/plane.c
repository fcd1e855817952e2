/* The decoder of one plane of a store, which copies from the container's cache. */
#include "base/bytes.h"
#include "formats/zarr/node.h"
#include "formats/zarr/reader.h"
#include "formats/zarr/widen.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct tp_zarr_plane {
    struct tp_zarr_plane *next; /* among the open ones */
    int64_t frame;
    tp_zarr_reader *reader; /* set once it is among those */
    const tp_zarr_level *level;
    tp_zarr_cache *cache;
    bool widens;
    tp_widening widening;
    uint8_t fill[8]; /* as it is given */
} tp_zarr_plane;

/* ---- Opening ---- */

/* Under the reader's monitor. */
static void note_progress(tp_zarr_reader *reader)
{
    int64_t lowest = reader->latest_frame;
    int open = 0;
    for (const tp_zarr_plane *plane = reader->open_planes; plane; plane = plane->next, open++)
        lowest = TP_MIN(lowest, plane->frame);
    reader->progress.lowest = lowest;
    reader->progress.most_open = TP_MAX(reader->progress.most_open, open);
}

static bool join_reader(tp_zarr_plane *plane, tp_zarr_reader *reader, const tp_decoder *decoder,
                        tp_error *error)
{
    tp_zarr_cache **cache = &reader->caches[decoder->level];
    tp_lock(&reader->monitor);
    int folder = *cache ? -1 : tp_zarr_open_inside(decoder->input->fd, plane->level->path, error);
    if (folder >= 0) {
        tp_zarr_cache_settings settings = reader->cache_settings;
        settings.level = plane->level;
        *cache = tp_zarr_cache_create(&settings, folder, error);
    }
    plane->cache = *cache;
    plane->reader = reader;
    plane->next = reader->open_planes;
    reader->open_planes = plane;
    if (plane->frame < reader->progress.lowest)
        reader->progress.goes_back = true;
    reader->latest_frame = plane->frame;
    note_progress(reader);
    tp_unlock(&reader->monitor);
    return plane->cache != NULL;
}

static void describe_nodata(const tp_zarr_plane *plane, tp_metadata *metadata)
{
    tp_depth depth = plane->level->array.depth;
    uint64_t bits = tp_get(plane->level->nodata, (int)tp_sample_bytes(depth), TP_LITTLE_ENDIAN);
    metadata->has_nodata = true;
    metadata->stored_nodata = plane->widening.nodata;
    metadata->nodata = plane->widens ? tp_widened(&plane->widening, metadata->stored_nodata)
                                     : metadata->stored_nodata;
    if (depth == TP_DEPTH_U64)
        snprintf(metadata->nodata_text.text, sizeof metadata->nodata_text, "%" PRIu64, bits);
    if (depth == TP_DEPTH_S64)
        snprintf(metadata->nodata_text.text, sizeof metadata->nodata_text, "%" PRId64,
                 (int64_t)bits);
}

static void choose_depth(tp_zarr_plane *plane, tp_decoder *decoder)
{
    const tp_zarr_level *level = plane->level;
    tp_depth stored = level->array.depth;
    tp_depth depth = decoder->kept_depths & 1U << stored ? stored : tp_basic_depth(stored);
    plane->widens = depth != stored || level->array.is_bool;
    plane->widening =
        (tp_widening){stored, 1, level->has_nodata, tp_sample_at(level->nodata, 0, stored)};
    if (plane->widens && !decoder->raw)
        plane->widening.gain =
            tp_full_scale(depth) / (level->array.is_bool ? 1 : tp_full_scale(stored));
    if (plane->widens)
        tp_widen(&plane->widening, level->array.fill, 1, plane->fill, 1);
    else
        memcpy(plane->fill, level->array.fill, sizeof plane->fill);
    if (plane->widens && tp_sample_bytes(stored) >= 4)
        tp_warn(decoder->observer, "%s: its %zu-bit samples are rounded to 32-bit floats",
                decoder->name, 8 * tp_sample_bytes(stored));
    decoder->layout.depth = depth;
    decoder->metadata.decoded_gain = plane->widening.gain;
    decoder->metadata.stored_depth = level->array.is_bool ? TP_DEPTH_SAME : stored;
    if (level->has_nodata)
        describe_nodata(plane, &decoder->metadata);
}

/* A block is a chunk's part of the plane. It has more rows if that is small, and fewer if a row of
 * such blocks would take much memory. */
static void choose_blocks(tp_decoder *decoder, const tp_zarr_level *level)
{
    const tp_layout *layout = &decoder->layout;
    int rows = (int)TP_MIN(level->chunk[TP_ZARR_Y], layout->height);
    int least = tp_rows_in(decoder->strip_bytes, layout);
    decoder->order = TP_ORDER_ANY;
    decoder->row_step = 1;
    decoder->block_width = (int)TP_MIN(level->chunk[TP_ZARR_X], layout->width);
    decoder->block_rows = rows < least ? least / rows * rows
                                       : TP_MIN(rows, tp_rows_in(8 * decoder->strip_bytes, layout));
}

/* A draft can use the levels that have the same planes as the one that is read. */
static void list_levels(tp_decoder *decoder, const tp_zarr_reader *reader)
{
    const tp_levels *all = &decoder->container->levels;
    int end = decoder->level + 1;
    while (end < all->count &&
           memcmp(reader->levels[end].shape, reader->levels[decoder->level].shape,
                  TP_ZARR_Y * sizeof(int64_t)) == 0)
        end++;
    decoder->levels = *all;
    decoder->levels.count = end;
}

bool tp_zarr_open_decoder(tp_decoder *decoder, tp_error *error)
{
    tp_zarr_reader *reader = decoder->container->state->priv;
    tp_zarr_plane *plane = decoder->state = tp_alloc(1, sizeof *plane, error);
    if (!plane)
        return false;
    const tp_volume *volume = &reader->ngff.volume;
    const tp_zarr_level *level = plane->level = &reader->levels[decoder->level];
    plane->frame = decoder->index;
    decoder->layout = (tp_layout){.width = (int)level->shape[TP_ZARR_X],
                                  .height = (int)level->shape[TP_ZARR_Y],
                                  .channels = volume->pixel_channels,
                                  .bands = volume->samples - volume->pixel_channels};
    choose_depth(plane, decoder);
    if (!tp_layout_check(&decoder->layout, error))
        return false;
    choose_blocks(decoder, level);
    list_levels(decoder, reader);
    decoder->metadata.per_metre = volume->step[TP_MEASURE_X] > 0 && volume->step[TP_MEASURE_Y] > 0;
    for (int axis = 0; axis < 2 && decoder->metadata.per_metre; axis++)
        decoder->metadata.resolution[axis] = 1e6 / volume->step[TP_MEASURE_X + axis];
    uint64_t least = tp_zarr_cache_least_bytes(level);
    if (least > decoder->whole_limit)
        return tp_fail(error, "decoding one of its chunks needs %s; the memory limit is %s",
                       tp_size_text(least).text, tp_size_text(decoder->whole_limit).text);
    return join_reader(plane, reader, decoder, error);
}

void tp_zarr_close_decoder(tp_decoder *decoder)
{
    tp_zarr_plane *plane = decoder->state;
    tp_zarr_reader *reader = plane->reader;
    if (reader) {
        tp_lock(&reader->monitor);
        tp_zarr_plane **link = &reader->open_planes;
        while (*link != plane)
            link = &(*link)->next;
        *link = plane->next;
        note_progress(reader);
        tp_unlock(&reader->monitor);
    }
    free(plane);
}

/* ---- Decoding ---- */

/* One sample of each pixel of a region. */
typedef struct target {
    const tp_decoder *decoder;
    const tp_region *region;
    int sample;
} target;

static void take_rows(void *user, tp_rect part, const uint8_t *rows, size_t stride)
{
    const target *own = user;
    const tp_zarr_plane *plane = own->decoder->state;
    const tp_layout *layout = &own->decoder->layout;
    const tp_region *region = own->region;
    size_t bytes = tp_sample_bytes(layout->depth), step = tp_pixel_bytes(layout) / bytes;
    uint8_t *to = region->pixels + (size_t)(part.y - region->rect.y) * region->stride +
                  ((size_t)(part.x - region->rect.x) * step + (size_t)own->sample) * bytes;
    for (size_t y = 0; y < (size_t)part.height; y++) {
        uint8_t *row = to + y * region->stride;
        if (rows && plane->widens)
            tp_widen(&plane->widening, rows + y * stride, (size_t)part.width, row, step);
        else if (rows)
            tp_zarr_copy_samples(row, step, rows + y * stride, 1, (size_t)part.width, bytes);
        else /* the first row is filled, and the others copy it */
            tp_zarr_copy_samples(row, step, y ? to : plane->fill, y ? step : 0, (size_t)part.width,
                                 bytes);
    }
}

bool tp_zarr_decode_region(tp_decoder *decoder, const tp_region *region, tp_error *error)
{
    const tp_zarr_plane *plane = decoder->state;
    const tp_plane place = tp_plane_of_rank(&plane->reader->description.axes, plane->frame);
    const int *at = place.at;
    int samples = plane->reader->ngff.volume.samples;
    bool ok = true;
    for (target own = {decoder, region, 0}; ok && own.sample < samples; own.sample++) {
        tp_zarr_request request = {
            .plane = {at[TP_PLANE_T], (int64_t)at[TP_PLANE_C] * samples + own.sample,
                      at[TP_PLANE_Z]},
            .rect = region->rect,
            .wanted = region->wanted.width ? region->wanted : tp_whole_rect(&decoder->layout),
            .take = take_rows,
            .user = &own,
        };
        ok = tp_zarr_cache_read(plane->cache, &request, error);
    }
    return ok;
}
