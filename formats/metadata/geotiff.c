/* Keeps georeferencing true wherever a job moves the pixels. */
#include "formats/metadata/geotiff.h"

#include "formats/metadata/ifd.h"

#include <stdio.h>

tp_item *tp_find_tiff_tag(const tp_metadata *metadata, int tag)
{
    for (size_t i = 0; i < metadata->count; i++) {
        if (metadata->items[i].kind == TP_ITEM_TIFF_TAG && metadata->items[i].code == tag)
            return &metadata->items[i];
    }
    return NULL;
}

static void remove_tag(tp_metadata *metadata, int tag)
{
    tp_item *item = tp_find_tiff_tag(metadata, tag);
    if (item)
        tp_metadata_remove(metadata, item);
}

/* NULL unless the tag has at least `least` doubles. */
static double *doubles(const tp_metadata *metadata, int tag, size_t least, size_t *count)
{
    const tp_item *item = tp_find_tiff_tag(metadata, tag);
    *count = item && item->type == TIFF_DOUBLE ? item->size / sizeof(double) : 0;
    return item && *count >= least ? (double *)item->data : NULL;
}

static bool has_key(const tp_metadata *metadata, int code, int value)
{
    const tp_item *item = tp_find_tiff_tag(metadata, TP_TAG_GEO_KEYS);
    for (size_t i = 4; item && 2 * (i + 4) <= item->size; i += 4) {
        const uint16_t *key = (const uint16_t *)item->data + i;
        if (key[0] == code)
            return key[3] == value;
    }
    return false;
}

/* Raster coordinates count from the first pixel's corner, or from its centre. */
static bool counts_from_centre(const tp_metadata *metadata)
{
    const int raster_type = 1025, pixel_is_point = 2;
    return has_key(metadata, raster_type, pixel_is_point);
}

bool tp_geotiff_is_in_degrees(const tp_metadata *metadata)
{
    const int model_type = 1024, geographic = 2;
    return has_key(metadata, model_type, geographic);
}

/* The 4x4 matrix that a pixel scale and the first tie point stand for. The model's y runs up. */
static bool matrix_from_scale(const tp_metadata *metadata, double matrix[16])
{
    size_t size_count, tie_count;
    const double *size = doubles(metadata, TP_TAG_PIXEL_SCALE, 2, &size_count);
    const double *tie = doubles(metadata, TP_TAG_TIE_POINTS, 6, &tie_count);
    if (!size || !tie || size[0] == 0 || size[1] == 0)
        return false;
    memset(matrix, 0, 16 * sizeof *matrix);
    for (size_t axis = 0; axis < TP_MIN(size_count, 3); axis++) {
        matrix[5 * axis] = axis == 1 ? -size[1] : size[axis];
        matrix[4 * axis + 3] = tie[3 + axis] - tie[axis] * matrix[5 * axis];
    }
    matrix[15] = 1;
    return true;
}

bool tp_geotiff_affine(const tp_metadata *metadata, tp_affine *affine)
{
    size_t count;
    double made[16];
    const double *matrix = matrix_from_scale(metadata, made)
                               ? made
                               : doubles(metadata, TP_TAG_TRANSFORMATION, 16, &count);
    if (!matrix)
        return false;
    double shift = counts_from_centre(metadata) ? 0.5 : 0;
    for (size_t row = 0; row < 2; row++) {
        const double *terms = &matrix[4 * row];
        affine->terms[row][0] = terms[3] - shift * (terms[0] + terms[1]);
        affine->terms[row][1] = terms[0];
        affine->terms[row][2] = terms[1];
    }
    return true;
}

static void remove_transform(tp_metadata *metadata)
{
    remove_tag(metadata, TP_TAG_PIXEL_SCALE);
    remove_tag(metadata, TP_TAG_TIE_POINTS);
    remove_tag(metadata, TP_TAG_TRANSFORMATION);
}

void tp_geotiff_remove_affine(tp_metadata *metadata)
{
    remove_transform(metadata);
    for (int tag = TP_TAG_GEO_KEYS; tag <= TP_TAG_GEO_TEXT; tag++) {
        tp_item *item = tp_find_tiff_tag(metadata, tag);
        if (item)
            snprintf(item->name, sizeof item->name, "the georeferencing's coordinate system");
    }
    tp_item *camera = tp_find_tiff_tag(metadata, TP_TAG_RPC);
    if (camera)
        snprintf(camera->name, sizeof camera->name, "the RPC model");
}

/* A pixel scale cannot say that an image is turned or mirrored. */
static void replace_scale_by_matrix(tp_metadata *metadata)
{
    double matrix[16];
    if (!matrix_from_scale(metadata, matrix))
        return;
    tp_item item = *tp_find_tiff_tag(metadata, TP_TAG_PIXEL_SCALE);
    item.code = TP_TAG_TRANSFORMATION;
    item.data = (uint8_t *)matrix;
    item.size = sizeof matrix;
    remove_transform(metadata);
    metadata->out_of_memory |= !tp_metadata_add(metadata, item, NULL);
}

static void swap(double *a, double *b, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        double first = a[i];
        a[i] = b[i];
        b[i] = first;
    }
}

static void move_tie_points(const tp_metadata *metadata, const tp_pixel_map *map)
{
    size_t count, tie_count;
    double *size = doubles(metadata, TP_TAG_PIXEL_SCALE, 2, &count);
    double *ties = doubles(metadata, TP_TAG_TIE_POINTS, 6, &tie_count);
    if (size && (size[0] == 0 || size[1] == 0)) /* the tie points are then control points */
        size = NULL;
    for (size_t i = 0; ties && i + 6 <= tie_count; i += 6) {
        double *raster = &ties[i], *model = &ties[i + 3];
        if (!size)
            tp_pixel_map_point(map, raster);
        /* Many programs expect the tie point at 0, 0. */
        for (int axis = 0; size && axis < 2; axis++) {
            model[axis] += (map->start[axis] - raster[axis]) * (axis ? -size[1] : size[0]);
            raster[axis] = 0;
        }
    }
    for (int axis = 0; size && axis < 2; axis++)
        size[axis] *= map->step[axis][axis];
}

static void move_matrix(const tp_metadata *metadata, const tp_pixel_map *map)
{
    size_t count;
    double *matrix = doubles(metadata, TP_TAG_TRANSFORMATION, 16, &count);
    for (size_t row = 0; matrix && row < 3; row++) {
        double *terms = &matrix[4 * row];
        const double stored[2] = {terms[0], terms[1]};
        for (int axis = 0; axis < 2; axis++) {
            terms[3] += map->start[axis] * stored[axis];
            terms[axis] = stored[0] * map->step[0][axis] + stored[1] * map->step[1][axis];
        }
    }
}

/* A rational camera model has the line's and the sample's offset, later their scales, and then 40
 * coefficients for each. */
static void move_camera(const tp_metadata *metadata, const tp_pixel_map *map)
{
    size_t count;
    bool swaps = map->step[0][0] == 0;
    double *camera = doubles(metadata, TP_TAG_RPC, swaps ? 92 : 9, &count);
    for (int axis = 0; camera && axis < 2; axis++) {
        double step = map->step[axis][axis ^ swaps];
        camera[3 - axis] = (camera[3 - axis] - map->start[axis]) / step;
        camera[8 - axis] /= step;
    }
    if (camera && swaps) {
        swap(&camera[2], &camera[3], 1);
        swap(&camera[7], &camera[8], 1);
        swap(&camera[12], &camera[52], 40);
    }
}

void tp_geotiff_adapt(tp_metadata *metadata, const tp_change *change, tp_text *lost)
{
    if (!tp_moves_pixels(change))
        return;
    tp_pixel_map corners = tp_pixel_map_of(change), centres = tp_pixel_map_from_centre(corners);
    const tp_pixel_map *map = counts_from_centre(metadata) ? &centres : &corners;
    if (tp_pixel_map_turns(map))
        replace_scale_by_matrix(metadata);
    move_tie_points(metadata, map);
    move_matrix(metadata, map);
    /* Lines and samples are ratios with different denominators, so the model cannot mix them. */
    if (tp_transform_is_oblique(&change->transform) && tp_find_tiff_tag(metadata, TP_TAG_RPC)) {
        tp_list_name(lost, "the RPC model");
        remove_tag(metadata, TP_TAG_RPC);
    }
    move_camera(metadata, &centres);
}
