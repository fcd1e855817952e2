#include "formats/zarr/level.h"

#include <strings.h>

/* The dimension that has one of those names, or -1. */
static int find_named(const tp_zarr_array *array, const char *const names[4])
{
    for (int d = 0; d < array->rank; d++) {
        for (int i = 0; i < 4; i++) {
            if (strcasecmp(array->names[d], names[i]) == 0)
                return d;
        }
    }
    return -1;
}

void tp_zarr_sort_dimensions(const tp_zarr_array *array, int sorted[TP_ZARR_MAX_RANK])
{
    int y = find_named(array, (const char *[]){"y", "row", "lat", "latitude"});
    int x = find_named(array, (const char *[]){"x", "column", "lon", "longitude"});
    if (y < 0 || x < 0) {
        y = array->rank - 2;
        x = array->rank - 1;
    }
    int count = 0;
    for (int d = 0; d < array->rank; d++) {
        if (d != y && d != x)
            sorted[count++] = d;
    }
    sorted[count] = y;
    sorted[count + 1] = x;
}

void tp_zarr_level_set_axes(tp_zarr_level *level, const int *sorted, const char *letters)
{
    const tp_zarr_array *array = &level->array;
    for (int axis = 0; axis < TP_ZARR_AXES; axis++) {
        const char *found = strchr(letters, "tczyx"[axis]);
        int d = level->dimension[axis] = found ? sorted[found - letters] : -1;
        level->shape[axis] = found ? array->shape[d] : 1;
        level->chunk[axis] = found ? array->chunk[d] : 1;
        level->shard[axis] = found ? array->shard[d] : 1;
    }
}

/* In a stored chunk: the samples from one place to the next along an axis. */
static size_t stored_step(const tp_zarr_level *level, int axis)
{
    const tp_zarr_array *array = &level->array;
    size_t step = 1;
    for (int i = array->rank - 1; i >= 0 && array->order[i] != level->dimension[axis]; i--)
        step *= (size_t)array->chunk[array->order[i]];
    return step;
}

bool tp_zarr_level_is_in_order(const tp_zarr_level *level)
{
    size_t step = 1;
    for (int axis = TP_ZARR_AXES - 1; axis >= 0; axis--) {
        if (level->chunk[axis] > 1 && stored_step(level, axis) != step)
            return false;
        step *= (size_t)level->chunk[axis];
    }
    return true;
}

void tp_zarr_copy_samples(uint8_t *to, size_t to_step, const uint8_t *from, size_t from_step,
                          size_t count, size_t bytes)
{
#define COPY_EACH(size)                                                                            \
    for (size_t i = 0; i < count; i++)                                                             \
    memcpy(to + i * to_step * (size), from + i * from_step * (size), size)
    if (to_step == 1 && from_step == 1)
        memcpy(to, from, count * bytes);
    else if (bytes == 1)
        COPY_EACH(1);
    else if (bytes == 2)
        COPY_EACH(2);
    else if (bytes == 4)
        COPY_EACH(4);
    else
        COPY_EACH(8);
}

/* Copies a few columns of one plane. */
static void copy_columns(const uint8_t *from, const size_t *steps, uint8_t *to, size_t width,
                         size_t rows, size_t columns, size_t bytes)
{
    for (size_t y = 0; y < rows; y++)
        tp_zarr_copy_samples(to + y * width * bytes, 1, from + y * steps[TP_ZARR_Y] * bytes,
                             steps[TP_ZARR_X], columns, bytes);
}

/* Where x changes slowly, it goes by small squares, whose reads stay in the processor's cache from
 * row to row and from plane to plane. */
void tp_zarr_level_transpose(const tp_zarr_level *level, const uint8_t *stored, uint8_t *ordered)
{
    const size_t side = 16, bytes = tp_sample_bytes(level->array.depth);
    size_t steps[TP_ZARR_AXES], size[TP_ZARR_AXES];
    for (int axis = 0; axis < TP_ZARR_AXES; axis++) {
        steps[axis] = stored_step(level, axis);
        size[axis] = (size_t)level->chunk[axis];
    }
    const size_t width = size[TP_ZARR_X], height = size[TP_ZARR_Y], depth = size[TP_ZARR_Z];
    const size_t planes = size[TP_ZARR_T] * size[TP_ZARR_C] * depth;
    const size_t columns = steps[TP_ZARR_X] < steps[TP_ZARR_Y] ? width : side;
    for (size_t x = 0; x < width; x += columns) {
        for (size_t y = 0; y < height; y += side) {
            for (size_t plane = 0; plane < planes; plane++) {
                size_t from = plane / depth / size[TP_ZARR_C] * steps[TP_ZARR_T] +
                              plane / depth % size[TP_ZARR_C] * steps[TP_ZARR_C] +
                              plane % depth * steps[TP_ZARR_Z] + y * steps[TP_ZARR_Y] +
                              x * steps[TP_ZARR_X];
                copy_columns(stored + from * bytes, steps,
                             ordered + ((plane * height + y) * width + x) * bytes, width,
                             TP_MIN(side, height - y), TP_MIN(columns, width - x), bytes);
            }
        }
    }
}
