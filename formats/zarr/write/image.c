#include "formats/zarr/write/image.h"

#include "formats/common/settings.h"
#include "formats/zarr/ngff.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char letters[] = "tczyx";

/* ---- Choosing ---- */

static bool has_axis(const tp_zarr_image *image, int axis)
{
    bool found = false;
    for (int d = 0; d < image->array.rank; d++)
        found |= image->axis_of[d] == axis;
    return found;
}

static void choose_codec(tp_zarr_image *image, const tp_encoder *asker, int compression)
{
    static const tp_zarr_compressor named[] = {TP_ZARR_NONE, TP_ZARR_GZIP, TP_ZARR_ZSTD,
                                               TP_ZARR_BLOSC};
    int level = compression - TP_COMPRESSION(0), otherwise = level == 0 ? 0 : 2;
    tp_zarr_compressor compressor = named[tp_codec_or(asker, otherwise)];
    if (compressor == TP_ZARR_ZSTD || (compressor == TP_ZARR_BLOSC && level < 0))
        level = TP_MAX(level, 1);
    image->array.codec = (tp_zarr_codec){.compressor = compressor,
                                         .level = level,
                                         .sample_bytes = (int)image->sample_bytes,
                                         .has_checksum = compressor == TP_ZARR_ZSTD};
}

/* Sets those sides that the setting names, and returns whether it is given. As many numbers as the
 * arrays have dimensions are theirs. Others count back from x through y, z, c and t, though the
 * first of three is t where there is no z. */
static bool read_sides(const tp_zarr_image *image, const tp_encoder *asker, const char *key,
                       tp_zarr_point *sides)
{
    int numbers[TP_MOST_SETTING_SIDES], count = tp_setting_shape(asker, key, numbers);
    if (count == 1)
        numbers[count++] = numbers[0];
    for (int i = 0; i < count; i++) {
        int axis = count == image->array.rank ? image->axis_of[i] : TP_ZARR_AXES - count + i;
        if (count == 3 && axis == TP_ZARR_Z && !has_axis(image, axis))
            axis = TP_ZARR_T;
        if (has_axis(image, axis))
            sides->at[axis] = numbers[i];
    }
    return count > 0;
}

/* A chunk of 16 bits has 4 MiB in a volume, and 0.5 MiB in a plane, where a viewer fetches many. */
static tp_zarr_point default_chunk(const tp_zarr_image *image, const int input[TP_ZARR_AXES])
{
    bool is_deep = image->size.at[TP_ZARR_Z] > 1;
    tp_zarr_point chunk = {{1, 1, 32, is_deep ? 256 : 512, is_deep ? 256 : 512}};
    for (int axis = 0; axis < TP_ZARR_AXES; axis++)
        chunk.at[axis] = input[axis] && has_axis(image, axis)
                             ? input[axis]
                             : TP_MIN(chunk.at[axis], image->size.at[axis]);
    return chunk;
}

static bool choose_units(tp_zarr_image *image, const tp_folder_request *request,
                         const tp_encoder *asker, tp_error *error)
{
    tp_zarr_point asked = {{1, 1, 1, 1, 1}}, shard = {{0}};
    bool has_chunk = read_sides(image, asker, "chunk", &asked);
    bool has_shard = read_sides(image, asker, "shard", &shard);
    image->chunk = has_chunk ? asked : default_chunk(image, request->input_chunk);
    for (int axis = 0; axis < TP_ZARR_AXES; axis++) {
        int *chunk = &image->chunk.at[axis], file = shard.at[axis];
        if (!has_chunk && !has_shard && image->array.version == 3 && has_axis(image, axis))
            file = request->input_shard[axis];
        if (has_chunk && file % *chunk != 0)
            return tp_misuse(error,
                             "a shard must be a whole number of chunks, but along %c it has %d "
                             "samples and a chunk has %d",
                             letters[axis], file, *chunk);
        while (file % *chunk != 0)
            --*chunk;
        image->file.at[axis] = file ? file : *chunk;
        image->array.is_sharded |= file > 0;
    }
    return !image->array.is_sharded || image->array.version == 3 ||
           tp_misuse(error, "version 0.4 has no shards; write version 0.5");
}

static bool check_units(const tp_zarr_image *image, tp_error *error)
{
    double bytes = (double)image->sample_bytes, chunks = 1;
    for (int axis = 0; axis < TP_ZARR_AXES; axis++) {
        int along = image->file.at[axis] / image->chunk.at[axis];
        bytes *= image->chunk.at[axis];
        chunks *= along;
    }
    if (bytes > TP_ZARR_MAX_CHUNK_BYTES)
        return tp_misuse(error, "a chunk is over the limit of %s; set a smaller one",
                         tp_size_text(TP_ZARR_MAX_CHUNK_BYTES).text);
    return chunks <= TP_ZARR_MAX_SHARD_CHUNKS ||
           tp_misuse(error, "a shard is over the limit of %d chunks; set a smaller one",
                     TP_ZARR_MAX_SHARD_CHUNKS);
}

static void choose_fill(tp_zarr_image *image, const tp_metadata *metadata, tp_pyramid method)
{
    const tp_layout grey = {.channels = 1, .depth = image->array.depth};
    image->halver = tp_halver_for(&grey, metadata, method);
    image->has_nodata = metadata->has_nodata;
    image->nodata = metadata->nodata;
    uint64_t bits = image->halver.has_nodata ? image->halver.nodata
                    : image->has_nodata      ? tp_sample_bits(image->nodata, grey.depth)
                                             : 0;
    memcpy(image->array.fill, &bits, image->sample_bytes);
}

bool tp_zarr_image_init(tp_zarr_image *image, const tp_container_writer *container,
                        const tp_layout *layout, const tp_metadata *metadata, tp_error *error)
{
    const tp_options *options = container->observer->options;
    const tp_volume *volume = &container->volume;
    const tp_encoder asker = {.format = container->format, .settings = container->settings};
    int version = tp_setting_or(&asker, "version", 1) + 2;
    *image = (tp_zarr_image){
        .array = {.version = version,
                  .depth = layout->depth,
                  .index_has_crc32c = true,
                  .has_key_prefix = version == 3,
                  .separator = '/'},
        .size = {{volume->is_open_ended ? TP_ZARR_OPEN_END : volume->axes.size[TP_PLANE_T],
                  tp_volume_depth(volume), volume->axes.size[TP_PLANE_Z], layout->height,
                  layout->width}},
        .sample_bytes = tp_sample_bytes(layout->depth),
    };
    tp_zarr_array *array = &image->array;
    char dimensions[TP_NGFF_MOST_DIMENSIONS + 1];
    tp_ngff_dimensions(volume, dimensions);
    for (; dimensions[array->rank]; array->rank++)
        image->axis_of[array->rank] = (int)(strchr(letters, dimensions[array->rank]) - letters);
    if (!choose_units(image, &container->folder, &asker, error) || !check_units(image, error))
        return false;
    for (int d = 0; d < array->rank; d++) {
        array->names[d][0] = dimensions[d];
        array->order[d] = d;
        array->chunk[d] = image->chunk.at[image->axis_of[d]];
        array->shard[d] = image->file.at[image->axis_of[d]];
    }
    image->chunk_bytes = tp_zarr_chunk_bytes(array);
    choose_codec(image, &asker, options->compression);
    choose_fill(image, metadata,
                options->pyramid == TP_PYRAMID_NEAREST ? TP_PYRAMID_NEAREST : TP_PYRAMID_MEAN);
    image->level_count =
        options->pyramid == TP_PYRAMID_NONE
            ? 1
            : tp_level_count(layout->width, layout->height, image->chunk.at[TP_ZARR_X],
                             image->chunk.at[TP_ZARR_Y]);
    return tp_zarr_codec_check(&array->codec, error);
}

/* ---- Places ---- */

tp_zarr_point tp_zarr_level_size(const tp_zarr_image *image, int level)
{
    tp_zarr_point size = image->size;
    for (int axis = TP_ZARR_Y; axis < TP_ZARR_AXES; axis++)
        size.at[axis] = tp_level_side(size.at[axis], level);
    return size;
}

tp_zarr_array tp_zarr_level_array(const tp_zarr_image *image, int level)
{
    tp_zarr_array array = image->array;
    tp_zarr_array_place(image, tp_zarr_level_size(image, level), array.shape);
    return array;
}

tp_zarr_point tp_zarr_grid(const tp_zarr_image *image, int level, tp_zarr_point unit)
{
    tp_zarr_point grid = tp_zarr_level_size(image, level);
    for (int axis = 0; axis < TP_ZARR_AXES; axis++)
        grid.at[axis] = (grid.at[axis] - 1) / unit.at[axis] + 1;
    return grid;
}

tp_zarr_point tp_zarr_extent(const tp_zarr_image *image, int level, tp_zarr_point chunk)
{
    tp_zarr_point extent = tp_zarr_level_size(image, level);
    for (int axis = 0; axis < TP_ZARR_AXES; axis++) {
        int side = image->chunk.at[axis];
        extent.at[axis] = TP_CLAMP(extent.at[axis] - chunk.at[axis] * side, 0, side);
    }
    return extent;
}

tp_zarr_point tp_zarr_file_of(const tp_zarr_image *image, tp_zarr_point chunk)
{
    for (int axis = 0; axis < TP_ZARR_AXES; axis++)
        chunk.at[axis] /= image->file.at[axis] / image->chunk.at[axis];
    return chunk;
}

tp_zarr_point tp_zarr_first_chunk(const tp_zarr_image *image, tp_zarr_point file)
{
    for (int axis = 0; axis < TP_ZARR_AXES; axis++)
        file.at[axis] *= image->file.at[axis] / image->chunk.at[axis];
    return file;
}

void tp_zarr_array_place(const tp_zarr_image *image, tp_zarr_point chunk, int64_t *at)
{
    for (int d = 0; d < image->array.rank; d++)
        at[d] = chunk.at[image->axis_of[d]];
}

tp_zarr_name tp_zarr_name_of(const tp_zarr_image *image, int level, tp_zarr_point chunk)
{
    int64_t at[TP_ZARR_MAX_RANK];
    tp_zarr_array_place(image, chunk, at);
    tp_zarr_name name;
    snprintf(name.text, sizeof name.text, "%d/%s", level, tp_zarr_key_of(&image->array, at).text);
    return name;
}

tp_zarr_point tp_zarr_point_in(tp_zarr_point grid, int64_t index)
{
    tp_zarr_point point;
    for (int axis = TP_ZARR_AXES; axis-- > 0; index /= grid.at[axis])
        point.at[axis] = (int)(index % grid.at[axis]);
    return point;
}

/* ---- Samples ---- */

bool tp_zarr_has_plane(const tp_zarr_image *image, tp_zarr_point extent, int plane)
{
    bool within = true;
    for (int axis = TP_ZARR_Y; axis-- > 0; plane /= image->chunk.at[axis])
        within &= plane % image->chunk.at[axis] < extent.at[axis];
    return within;
}

static void fill(const tp_zarr_image *image, uint8_t *to, size_t bytes)
{
    if (bytes)
        memcpy(to, image->array.fill, image->sample_bytes);
    for (size_t done = image->sample_bytes; done < bytes; done *= 2)
        memcpy(to + done, to, TP_MIN(done, bytes - done));
}

void tp_zarr_pad(const tp_zarr_image *image, tp_zarr_point extent, uint8_t *samples)
{
    size_t stride = image->sample_bytes * (size_t)image->chunk.at[TP_ZARR_X];
    size_t used = image->sample_bytes * (size_t)extent.at[TP_ZARR_X];
    size_t height = (size_t)image->chunk.at[TP_ZARR_Y];
    for (int plane = 0; plane < tp_zarr_chunk_planes(image); plane++, samples += height * stride) {
        size_t rows = tp_zarr_has_plane(image, extent, plane) ? (size_t)extent.at[TP_ZARR_Y] : 0;
        for (size_t y = 0; y < rows && used < stride; y++)
            fill(image, samples + y * stride + used, stride - used);
        fill(image, samples + rows * stride, (height - rows) * stride);
    }
}
