/* The arrays that an image is written as: its levels, chunks and shards, and their metadata.
 *
 * Places and sizes have all five axes here, whichever of them the arrays have. Every level has the
 * same chunks, so one of them is made from two by two of the level before. */
#ifndef TP_FORMATS_ZARR_WRITE_IMAGE_H
#define TP_FORMATS_ZARR_WRITE_IMAGE_H

#include "formats/pyramid/halve.h"
#include "formats/zarr/level.h"
#include "formats/zarr/write/partial.h"

enum {
    TP_ZARR_OPEN_END = 1 << 30 /* the size of t, until it is known */
};

typedef struct tp_zarr_point {
    int at[TP_ZARR_AXES];
} tp_zarr_point;

typedef struct tp_zarr_image {
    tp_zarr_array array;             /* without its shape */
    int axis_of[TP_ZARR_MAX_RANK];   /* each dimension of the arrays */
    tp_zarr_point size, chunk, file; /* in samples; a file is a shard, or else a chunk */
    size_t sample_bytes, chunk_bytes;
    int level_count;
    tp_halver halver; /* for one channel */
    bool has_nodata;  /* which is then the fill value */
    double nodata;
} tp_zarr_image;

/* Chooses it by the container's volume, settings and options alone, and never by a budget. */
bool tp_zarr_image_init(tp_zarr_image *image, const tp_container_writer *container,
                        const tp_layout *layout, const tp_metadata *metadata, tp_error *error);

tp_zarr_point tp_zarr_level_size(const tp_zarr_image *image, int level);
tp_zarr_array tp_zarr_level_array(const tp_zarr_image *image, int level);

/* How many chunks or files of that size a level has along each axis. */
tp_zarr_point tp_zarr_grid(const tp_zarr_image *image, int level, tp_zarr_point unit);

/* How many of a chunk's samples along each axis lie within its level. */
tp_zarr_point tp_zarr_extent(const tp_zarr_image *image, int level, tp_zarr_point chunk);

/* The file that a chunk is in, and a file's first chunk. */
tp_zarr_point tp_zarr_file_of(const tp_zarr_image *image, tp_zarr_point chunk);
tp_zarr_point tp_zarr_first_chunk(const tp_zarr_image *image, tp_zarr_point file);

/* A chunk's place by the dimensions of the arrays. */
void tp_zarr_array_place(const tp_zarr_image *image, tp_zarr_point chunk, int64_t *at);

typedef struct tp_zarr_name {
    char text[sizeof(tp_zarr_key) + 12];
} tp_zarr_name;

/* Of the file that holds a chunk, from the store's folder. */
tp_zarr_name tp_zarr_name_of(const tp_zarr_image *image, int level, tp_zarr_point chunk);

static inline int64_t tp_zarr_product(tp_zarr_point sides)
{
    int64_t product = 1;
    for (int axis = 0; axis < TP_ZARR_AXES; axis++)
        product *= sides.at[axis];
    return product;
}

/* The place with that index in a grid, where x changes fastest. */
tp_zarr_point tp_zarr_point_in(tp_zarr_point grid, int64_t index);

/* For the planes of a chunk, which count from 0: whether that one is within the extent. */
bool tp_zarr_has_plane(const tp_zarr_image *image, tp_zarr_point extent, int plane);

static inline int tp_zarr_chunk_planes(const tp_zarr_image *image)
{
    return image->chunk.at[TP_ZARR_T] * image->chunk.at[TP_ZARR_C] * image->chunk.at[TP_ZARR_Z];
}

/* Puts the fill value where a chunk's samples lie beyond its extent. */
void tp_zarr_pad(const tp_zarr_image *image, tp_zarr_point extent, uint8_t *samples);

/* ---- documents.c ---- */

/* Appends the whole zarr.json or .zarray of a level. */
void tp_zarr_array_document(const tp_zarr_image *image, int level, tp_text *text);

/* Writes those of all levels, and then the group's. */
bool tp_zarr_write_documents(const tp_zarr_image *image, const tp_volume *volume,
                             tp_partial *partial, tp_error *error);

#endif
