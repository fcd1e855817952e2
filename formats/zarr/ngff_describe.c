/* An array's dimensions as the axes of a hyperstack, and the dialect that describes them. */
#include "formats/zarr/ngff.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* 's' is any axis of space. */
static char letter_of(const char *name)
{
    static const struct {
        const char *name;
        char letter;
    } known[] = {{"t", 't'},     {"time", 't'}, {"c", 'c'}, {"channel", 'c'}, {"band", 'c'},
                 {"space", 's'}, {"z", 's'},    {"y", 's'}, {"x", 's'}};
    for (int i = 0; name && i < TP_COUNT(known); i++) {
        if (strcasecmp(name, known[i].name) == 0)
            return known[i].letter;
    }
    return 0;
}

bool tp_ngff_name_dimensions(int rank, const char *const *names, char *dimensions, tp_error *error)
{
    if (rank < 2 || rank > TP_NGFF_MOST_DIMENSIONS)
        return tp_fail(error, "an image has from 2 to %d dimensions, but it has %d",
                       TP_NGFF_MOST_DIMENSIONS, rank);
    memset(dimensions, 0, TP_NGFF_MOST_DIMENSIONS + 1);
    for (int i = rank; i-- > 0;) {
        char letter = letter_of(names ? names[i] : NULL);
        if (names && i >= rank - 2 && letter && letter != 's')
            return tp_fail(error, "its last two dimensions must be y and x, but one is '%s'",
                           names[i]);
        letter = (char)(i >= rank - 2 ? "xy"[rank - 1 - i] : letter == 's' ? 'z' : letter);
        if (!memchr(dimensions, letter, (size_t)rank))
            dimensions[i] = letter;
    }
    /* The others take what is free, from the last on. */
    for (int i = rank; i-- > 0;) {
        for (const char *letter = "zct"; !dimensions[i] && *letter; letter++) {
            if (!memchr(dimensions, *letter, (size_t)rank))
                dimensions[i] = *letter;
        }
    }
    return true;
}

static bool describe(const tp_description *description, int series, tp_volume *volume,
                     tp_error *error)
{
    (void)series;
    return tp_volume_copy(volume, description->priv, error);
}

static void free_volume(void *priv)
{
    tp_volume_free(priv);
    free(priv);
}

static const tp_dialect dialect = {"OME-Zarr's metadata", .free = free_volume,
                                   .describe = describe};

static bool find_axes(tp_ngff *ngff, int rank, const int64_t *shape, tp_error *error)
{
    static const char letters[] = "czt";
    tp_volume *volume = &ngff->volume;
    int64_t sizes[TP_AXES] = {1, 1, 1};
    double planes = 1;
    volume->named = 0;
    for (int i = 0; i < rank - 2; i++) {
        int axis = (int)(strchr(letters, ngff->dimensions[i]) - letters);
        planes *= (double)(sizes[axis] = shape[i]);
        volume->named |= 1U << axis;
    }
    if (planes < 1 || planes > TP_MAX_PLANES)
        return tp_fail(error, "it must have from 1 to %d planes, but has %.0f", TP_MAX_PLANES,
                       planes);
    if (volume->samples < 1 || sizes[TP_PLANE_C] % volume->samples != 0)
        volume->samples = volume->pixel_channels = 1;
    sizes[TP_PLANE_C] /= volume->samples;
    if (volume->samples > 1)
        volume->named &= ~(1U << TP_PLANE_C);
    volume->axes = (tp_axes){.order = {TP_PLANE_Z, TP_PLANE_C, TP_PLANE_T}};
    for (int axis = 0; axis < TP_AXES; axis++)
        volume->axes.size[axis] = (int)sizes[axis];
    return true;
}

/* Whether a picture and its resolution say it all. */
static bool is_trivial(const tp_volume *volume)
{
    bool says_more = tp_is_hyperstack(&volume->axes) || volume->step[TP_MEASURE_Z] > 0;
    for (int i = 0; i < volume->channel_count; i++)
        says_more |= *volume->channels[i].name || volume->channels[i].has_colour;
    return !says_more;
}

bool tp_ngff_describe(tp_ngff *ngff, int level, int rank, const int64_t *shape,
                      const char *const *names, tp_description *description, tp_error *error)
{
    tp_volume *volume = &ngff->volume;
    *description = (tp_description){.dialect = &dialect, .is_only_volume = true};
    if (!*ngff->dimensions && !tp_ngff_name_dimensions(rank, names, ngff->dimensions, error))
        return false;
    if (strlen(ngff->dimensions) != (size_t)rank)
        return tp_fail(error, "its array has %d dimensions, but its OME-Zarr metadata has %zu axes",
                       rank, strlen(ngff->dimensions));
    if (!find_axes(ngff, rank, shape, error))
        return false;
    for (int axis = 0; axis < TP_MEASURES && level < ngff->level_count; axis++) {
        double unit = ngff->units[axis];
        volume->step[axis] = ngff->steps[level][axis] * unit;
        volume->spacing[axis] = unit > 0 ? 0 : ngff->steps[level][axis];
        volume->origin[axis] = ngff->origins[level][axis] * (unit > 0 ? unit : 1);
    }
    const int *size = volume->axes.size;
    description->axes = volume->axes;
    description->planes = (int64_t)size[0] * size[1] * size[2];
    description->is_trivial = is_trivial(volume);
    memcpy(description->pixel_size, volume->step, sizeof description->pixel_size);
    description->interval = volume->step[TP_MEASURE_T];
    description->priv = tp_alloc(1, sizeof *volume, error);
    return description->priv && tp_volume_copy(description->priv, volume, error);
}
