#include "formats/zarr/grid.h"

/* Of the cell of that size which holds the chunk. */
static int64_t cell_number(const tp_zarr_level *level, const int64_t *cell,
                           const tp_zarr_place *place)
{
    int64_t number = 0;
    for (int axis = 0; axis < TP_ZARR_AXES; axis++)
        number = number * TP_DIV_UP(level->shape[axis], cell[axis]) +
                 place->at[axis] * level->chunk[axis] / cell[axis];
    return number;
}

int64_t tp_zarr_chunk_number(const tp_zarr_level *level, const tp_zarr_place *place)
{
    return cell_number(level, level->chunk, place);
}

int64_t tp_zarr_shard_number(const tp_zarr_level *level, const tp_zarr_place *place)
{
    return cell_number(level, level->shard, place);
}

int64_t tp_zarr_chunk_count(const tp_zarr_level *level)
{
    int64_t count = 1;
    for (int axis = 0; axis < TP_ZARR_AXES; axis++)
        count *= TP_DIV_UP(level->shape[axis], level->chunk[axis]);
    return count;
}

tp_rect tp_zarr_chunks_under(const tp_zarr_level *level, tp_rect rect)
{
    int width = (int)level->chunk[TP_ZARR_X], height = (int)level->chunk[TP_ZARR_Y];
    int x = rect.x / width, y = rect.y / height;
    return (tp_rect){x, y, TP_DIV_UP(rect.x + rect.width, width) - x,
                     TP_DIV_UP(rect.y + rect.height, height) - y};
}

static int64_t first_along(const tp_zarr_level *level, const tp_zarr_place *place, int axis)
{
    return place->at[axis] * level->chunk[axis];
}

static int64_t last_along(const tp_zarr_level *level, const tp_zarr_place *place, int axis)
{
    return TP_MIN(first_along(level, place, axis) + level->chunk[axis], level->shape[axis]) - 1;
}

int64_t tp_zarr_samples_inside(const tp_zarr_level *level, const tp_zarr_place *place)
{
    int64_t count = 1;
    for (int axis = 0; axis < TP_ZARR_AXES; axis++)
        count *= last_along(level, place, axis) + 1 - first_along(level, place, axis);
    return count;
}

static int64_t frame_at(const tp_zarr_level *level, int samples, int64_t t, int64_t c, int64_t z)
{
    return (t * level->shape[TP_ZARR_C] + c) / samples * level->shape[TP_ZARR_Z] + z;
}

int64_t tp_zarr_last_frame(const tp_zarr_level *level, int samples, const tp_zarr_place *place)
{
    return frame_at(level, samples, last_along(level, place, TP_ZARR_T),
                    last_along(level, place, TP_ZARR_C), last_along(level, place, TP_ZARR_Z));
}

int64_t tp_zarr_run_end(const tp_zarr_level *level, int samples, const tp_zarr_place *place,
                        const int64_t plane[3])
{
    bool spans_z = level->chunk[TP_ZARR_Z] >= level->shape[TP_ZARR_Z];
    if (spans_z && TP_MAX(level->chunk[TP_ZARR_C], samples) >= level->shape[TP_ZARR_C])
        return tp_zarr_last_frame(level, samples, place);
    return frame_at(level, samples, plane[TP_ZARR_T],
                    spans_z ? last_along(level, place, TP_ZARR_C) : plane[TP_ZARR_C],
                    last_along(level, place, TP_ZARR_Z));
}
