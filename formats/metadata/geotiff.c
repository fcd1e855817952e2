/* Keeps georeferencing true through a crop or a resize. */
#include "formats/metadata/ifd.h"
#include "formats/metadata/metadata.h"

#include <string.h>

static tp_item *find_tag(const tp_metadata *metadata, int tag)
{
    for (size_t i = 0; i < metadata->count; i++) {
        if (metadata->items[i].kind == TP_ITEM_TIFF_TAG && metadata->items[i].code == tag)
            return &metadata->items[i];
    }
    return NULL;
}

/* NULL unless the tag has at least `least` doubles. */
static double *doubles(const tp_metadata *metadata, int tag, size_t least, size_t *count)
{
    const tp_item *item = find_tag(metadata, tag);
    *count = item && item->type == TIFF_DOUBLE ? item->size / sizeof(double) : 0;
    return item && *count >= least ? (double *)item->data : NULL;
}

/* Raster coordinates count from the first pixel's corner, or from its centre. */
static bool counts_from_centre(const tp_metadata *metadata)
{
    const int raster_type = 1025, pixel_is_point = 2;
    const tp_item *item = find_tag(metadata, TP_TAG_GEO_KEYS);
    for (size_t i = 4; item && 2 * (i + 4) <= item->size; i += 4) {
        const uint16_t *key = (const uint16_t *)item->data + i;
        if (key[0] == raster_type)
            return key[3] == pixel_is_point;
    }
    return false;
}

/* The output's coordinate u is the input's start + u * step. */
typedef struct mapping {
    double start, step;
} mapping;

static mapping map_axis(const tp_change *change, int axis, bool from_centre)
{
    double step = 1 / change->transform.scale[axis];
    return (mapping){change->transform.origin[axis] + (from_centre ? 0.5 * (step - 1) : 0), step};
}

static void move_axis(const tp_metadata *metadata, const tp_change *change, int axis)
{
    mapping m = map_axis(change, axis, counts_from_centre(metadata));
    size_t count, tie_count;
    double *size = doubles(metadata, TP_TAG_PIXEL_SCALE, 2, &count);
    double *ties = doubles(metadata, TP_TAG_TIE_POINTS, 6, &tie_count);
    for (size_t i = 0; ties && i + 6 <= tie_count; i += 6) {
        double *raster = &ties[i + axis], *model = &ties[i + 3 + axis];
        if (size) /* the model's y runs up; and many programs expect the tie point at 0, 0 */
            *model += (m.start - *raster) * (axis ? -size[1] : size[0]);
        *raster = size ? 0 : (*raster - m.start) / m.step;
    }
    if (size)
        size[axis] *= m.step;
    double *matrix = doubles(metadata, TP_TAG_TRANSFORMATION, 16, &count);
    for (int row = 0; matrix && row < 3; row++) {
        matrix[4 * row + 3] += m.start * matrix[4 * row + axis];
        matrix[4 * row + axis] *= m.step;
    }
    /* A rational camera model has the line's and the sample's offset, then their scales. */
    double *camera = doubles(metadata, TP_TAG_RPC, 9, &count);
    if (camera) {
        m = map_axis(change, axis, true);
        camera[3 - axis] = (camera[3 - axis] - m.start) / m.step;
        camera[8 - axis] /= m.step;
    }
}

static void remove_statistics(tp_item *item)
{
    static const char ending[] = "</Item>";
    char *text = (char *)item->data;
    for (char *at = text, *end;
         (at = strstr(at, "<Item name=\"STATISTICS_")) && (end = strstr(at, ending));) {
        end += strlen(ending);
        memmove(at, end, strlen(end) + 1);
    }
    item->size = TP_MIN(item->size, strlen(text) + 1);
}

void tp_geotiff_adapt(tp_metadata *metadata, const tp_change *change)
{
    for (int axis = 0; axis < 2; axis++) {
        if (change->transform.origin[axis] != 0 || change->transform.scale[axis] != 1)
            move_axis(metadata, change, axis);
    }
    tp_item *gdal = find_tag(metadata, TP_TAG_GDAL_METADATA);
    if (gdal && gdal->type == TIFF_ASCII && !change->same_samples)
        remove_statistics(gdal);
}
