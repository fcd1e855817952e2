#include "pipeline/blocks/needs.h"

#include <stdlib.h>

static void divide_into_slabs(tp_needs *needs, const tp_zarr_image *image)
{
    int samples = needs->container->volume.samples;
    tp_zarr_point frames = image->size;
    frames.at[TP_ZARR_C] /= samples;
    needs->slab = image->file;
    int *channels = &needs->slab.at[TP_ZARR_C];
    for (*channels = 1;
         *channels < frames.at[TP_ZARR_C] && *channels * samples % image->file.at[TP_ZARR_C] != 0;)
        ++*channels;
    for (int axis = 0; axis < TP_ZARR_AXES; axis++)
        needs->slabs.at[axis] =
            axis < TP_ZARR_Y ? TP_DIV_UP(frames.at[axis], needs->slab.at[axis]) : 1;
    needs->slab_count = tp_zarr_product(needs->slabs);
}

int64_t tp_slab_of(const tp_needs *needs, int64_t frame)
{
    tp_plane plane = tp_volume_plane(&needs->container->volume, frame);
    const int at[] = {plane.at[TP_PLANE_T], plane.at[TP_PLANE_C], plane.at[TP_PLANE_Z]};
    int64_t slab = 0;
    for (int axis = 0; axis < TP_ZARR_Y; axis++)
        slab = slab * needs->slabs.at[axis] + at[axis] / needs->slab.at[axis];
    return slab;
}

/* The rows of files of all slabs are dealt out in runs. Where there are more shards than rows,
 * several share one. No budget has a part in this, so processes agree whatever memory they have. */
static bool is_own(const tp_needs *needs, tp_zarr_point files, int64_t slab, int x, int y)
{
    __extension__ typedef unsigned __int128 wide;
    if (needs->shard_count == 0)
        return true;
    wide shards = (wide)needs->shard_count,
         rows = (wide)needs->slab_count * (wide)files.at[TP_ZARR_Y];
    wide row = (wide)slab * (wide)files.at[TP_ZARR_Y] + (wide)y;
    int64_t first = (int64_t)(row * shards / rows), end = (int64_t)((row + 1) * shards / rows);
    return needs->shard == first + x * (end - first) / files.at[TP_ZARR_X];
}

/* A slab has several files at one place if its frames have more samples than a file. */
static bool is_kept(const tp_needs *needs, const tp_zarr_writer *writer, tp_zarr_point file)
{
    const tp_zarr_image *image = &writer->image;
    int64_t channels = (int64_t)needs->slab.at[TP_ZARR_C] * needs->container->volume.samples;
    int64_t first = file.at[TP_ZARR_C] * channels;
    int64_t end = TP_MIN(first + channels, image->size.at[TP_ZARR_C]);
    bool found = writer->sink.keeps;
    for (int64_t c = first; found && c < end; c += image->file.at[TP_ZARR_C]) {
        file.at[TP_ZARR_C] = (int)(c / image->file.at[TP_ZARR_C]);
        found = tp_partial_has(&writer->partial,
                               tp_zarr_name_of(image, 0, tp_zarr_first_chunk(image, file)).text);
    }
    return found;
}

static tp_rect enclose(tp_rect a, tp_rect b)
{
    int x = TP_MIN(a.x, b.x), right = TP_MAX(a.x + a.width, b.x + b.width);
    int y = TP_MIN(a.y, b.y), bottom = TP_MAX(a.y + a.height, b.y + b.height);
    return a.width ? (tp_rect){x, y, right - x, bottom - y} : b;
}

static int64_t count_frames(const tp_needs *needs, const tp_zarr_image *image, tp_zarr_point slab)
{
    int64_t frames = 1;
    for (int axis = 0; axis < TP_ZARR_Y; axis++) {
        int size =
            image->size.at[axis] / (axis == TP_ZARR_C ? needs->container->volume.samples : 1);
        frames *= TP_MIN(needs->slab.at[axis], size - slab.at[axis] * needs->slab.at[axis]);
    }
    return frames;
}

static void survey_slab(tp_needs *needs, const tp_zarr_writer *writer, int64_t slab)
{
    const tp_zarr_image *image = &writer->image;
    const tp_zarr_point files = tp_zarr_grid(image, 0, image->file);
    const int width = image->file.at[TP_ZARR_X], height = image->file.at[TP_ZARR_Y];
    const int64_t across = TP_DIV_UP(files.at[TP_ZARR_X], needs->column[0]);
    tp_zarr_point file = tp_zarr_point_in(needs->slabs, slab);
    bool has_any = false;
    for (int y = 0; y < files.at[TP_ZARR_Y]; y++) {
        for (int x = 0; x < files.at[TP_ZARR_X]; x++) {
            file.at[TP_ZARR_Y] = y;
            file.at[TP_ZARR_X] = x;
            if (!is_own(needs, files, slab, x, y))
                continue;
            has_any = true;
            int64_t column = y / needs->column[1] * across + x / needs->column[0];
            tp_rect *rect = &needs->rects[column * needs->slab_count + slab];
            if (!is_kept(needs, writer, file))
                *rect = enclose(*rect, tp_overlap((tp_rect){x * width, y * height, width, height},
                                                  tp_whole_rect(&writer->layout)));
        }
    }
    uint64_t pixels = 0;
    for (int64_t column = 0; column < needs->column_count; column++)
        pixels += tp_rect_pixels(needs->rects[column * needs->slab_count + slab]);
    int64_t frames = count_frames(needs, image, file);
    needs->pixels += pixels * (uint64_t)frames;
    *(pixels ? &needs->made : &needs->skipped) += has_any ? frames : 0;
}

bool tp_needs_find(tp_needs *needs, tp_error *error)
{
    const tp_zarr_writer *writer = tp_zarr_writer_of(needs->container);
    tp_zarr_point files = tp_zarr_grid(&writer->image, 0, writer->image.file);
    divide_into_slabs(needs, &writer->image);
    needs->column_count = (int64_t)TP_DIV_UP(files.at[TP_ZARR_X], needs->column[0]) *
                          TP_DIV_UP(files.at[TP_ZARR_Y], needs->column[1]);
    needs->rects = tp_alloc((size_t)needs->column_count,
                            (size_t)needs->slab_count * sizeof *needs->rects, error);
    for (int64_t slab = 0; needs->rects && slab < needs->slab_count; slab++) {
        if (!tp_not_cancelled(&needs->container->pending->abandoned, error))
            return false;
        survey_slab(needs, writer, slab);
    }
    return needs->rects != NULL;
}

void tp_needs_free(tp_needs *needs)
{
    free(needs->rects);
    *needs = (tp_needs){0};
}
