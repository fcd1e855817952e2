/* An array of a store, seen with five axes in a fixed order, whatever its own dimensions are. */
#ifndef TP_FORMATS_ZARR_LEVEL_H
#define TP_FORMATS_ZARR_LEVEL_H

#include "formats/zarr/zarr.h"

enum {
    TP_ZARR_T,
    TP_ZARR_C,
    TP_ZARR_Z,
    TP_ZARR_Y,
    TP_ZARR_X,
    TP_ZARR_AXES
};

typedef struct tp_zarr_level {
    tp_zarr_array array;
    char path[288]; /* of its folder, from the store's; empty if the store is the array */
    bool has_nodata;
    uint8_t nodata[8];

    /* For each axis. One that the array lacks has a dimension of -1, and sizes of 1. */
    int dimension[TP_ZARR_AXES];
    int64_t shape[TP_ZARR_AXES], chunk[TP_ZARR_AXES], shard[TP_ZARR_AXES];
} tp_zarr_level;

/* For an array that no group describes: lists its dimensions, with those of y and x last. */
void tp_zarr_sort_dimensions(const tp_zarr_array *array, int sorted[TP_ZARR_MAX_RANK]);

/* Sets the axes. Dimension sorted[i] is the axis that letters[i] names, from "tczyx". */
void tp_zarr_level_set_axes(tp_zarr_level *level, const int *sorted, const char *letters);

/* Whether a chunk's samples lie in the order of the axes, so that x changes fastest. */
bool tp_zarr_level_is_in_order(const tp_zarr_level *level);

/* Copies a chunk from its stored order into that one. */
void tp_zarr_level_transpose(const tp_zarr_level *level, const uint8_t *stored, uint8_t *ordered);

/* Copies samples of so many bytes. The steps count samples, and 0 repeats one. */
void tp_zarr_copy_samples(uint8_t *to, size_t to_step, const uint8_t *from, size_t from_step,
                          size_t count, size_t bytes);

#endif
