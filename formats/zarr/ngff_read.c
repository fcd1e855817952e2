#include "formats/zarr/ngff.h"

#include "formats/zarr/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct reader {
    tp_ngff *ngff;
    const char *name;
    tp_observer *observer;
    int rank;
    double units[TP_MEASURES]; /* in micrometres or seconds; 0 where there is none */
} reader;

static int measure_of(char letter)
{
    static const char letters[] = "xyzt";
    const char *found = letter ? strchr(letters, letter) : NULL;
    return found ? (int)(found - letters) : -1;
}

/* Before version 0.4 an axis was only its name, and before 0.3 there were always five. */
static bool read_axes(reader *r, const json_t *axes, tp_error *error)
{
    tp_ngff *ngff = r->ngff;
    if (!axes) {
        strcpy(ngff->dimensions, "tczyx");
        r->rank = TP_NGFF_MOST_DIMENSIONS;
        return true;
    }
    if (json_array_size(axes) < 2 || json_array_size(axes) > TP_NGFF_MOST_DIMENSIONS)
        return tp_fail(error, "it must have from 2 to %d axes", TP_NGFF_MOST_DIMENSIONS);
    r->rank = (int)json_array_size(axes);
    const char *names[TP_NGFF_MOST_DIMENSIONS];
    for (int i = 0; i < r->rank; i++) {
        const json_t *axis = json_array_get(axes, (size_t)i);
        const char *type = tp_json_text(axis, "type");
        names[i] = json_is_string(axis) ? json_string_value(axis)
                   : *type              ? type
                                        : tp_json_text(axis, "name");
    }
    if (!tp_ngff_name_dimensions(r->rank, names, ngff->dimensions, error))
        return false;
    for (int i = 0; i < r->rank; i++) {
        const char *unit = tp_json_text(json_array_get(axes, (size_t)i), "unit");
        int measure = measure_of(ngff->dimensions[i]);
        if (measure < 0 || !*unit)
            continue;
        r->units[measure] = measure == TP_MEASURE_T ? tp_seconds_in(unit) : tp_micrometres_in(unit);
        if (r->units[measure] == 0)
            tp_warn(r->observer, "%s: the unit '%.40s' of its %c axis is not known, and is dropped",
                    r->name, unit, ngff->dimensions[i]);
    }
    return true;
}

/* Applies a list of scales and translations. False if it has anything else. */
static bool transform(const reader *r, const json_t *list, double *steps, double *origins)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *type = tp_json_text(json_array_get(list, i), "type");
        const json_t *values = json_object_get(json_array_get(list, i), type);
        bool scales = strcmp(type, "scale") == 0;
        if (strcmp(type, "identity") == 0)
            continue;
        if ((!scales && strcmp(type, "translation") != 0) ||
            json_array_size(values) != (size_t)r->rank)
            return false;
        for (int j = 0; j < r->rank; j++) {
            int axis = measure_of(r->ngff->dimensions[j]);
            const json_t *number = json_array_get(values, (size_t)j);
            double value = json_number_value(number);
            if (axis < 0)
                continue;
            steps[axis] *= scales ? value : 1;
            origins[axis] = scales ? origins[axis] * value : origins[axis] + value;
            if (!json_is_number(number) || !(steps[axis] > 1e-100 && steps[axis] < 1e100) ||
                !(fabs(origins[axis]) < 1e100))
                return false;
        }
    }
    return true;
}

static bool stays_inside(const char *path)
{
    for (const char *part = path; *part; part += *part == '/') {
        size_t length = strcspn(part, "/");
        if (length == 2 && strncmp(part, "..", 2) == 0)
            return false;
        part += length;
    }
    return *path != '/';
}

static bool read_levels(reader *r, const json_t *image, tp_error *error)
{
    static const char key[] = "coordinateTransformations";
    tp_ngff *ngff = r->ngff;
    const json_t *datasets = json_object_get(image, "datasets");
    bool is_placed = true;
    ngff->level_count = (int)TP_MIN(json_array_size(datasets), TP_NGFF_MOST_LEVELS);
    for (int level = 0; level < ngff->level_count; level++) {
        const json_t *dataset = json_array_get(datasets, (size_t)level);
        const char *path = tp_json_text(dataset, "path");
        if (!*path || strlen(path) >= sizeof ngff->paths[level])
            return tp_fail(error, "the path of level %d is missing or too long", level);
        if (!stays_inside(path))
            return tp_fail(error, "the path '%s' of level %d leads outside the store", path, level);
        memcpy(ngff->paths[level], path, strlen(path) + 1);
        double *steps = ngff->steps[level], *origins = ngff->origins[level];
        for (int axis = 0; axis < TP_MEASURES; axis++)
            steps[axis] = 1;
        is_placed = is_placed && transform(r, json_object_get(dataset, key), steps, origins) &&
                    transform(r, json_object_get(image, key), steps, origins);
    }
    if (is_placed) {
        memcpy(ngff->units, r->units, sizeof r->units);
    } else {
        tp_warn(r->observer, "%s: its scale or translation cannot be read, and both are dropped",
                r->name);
        memset(ngff->steps, 0, sizeof ngff->steps);
        memset(ngff->origins, 0, sizeof ngff->origins);
    }
    return ngff->level_count > 0 || tp_fail(error, "it lists no datasets");
}

static void read_channel(const json_t *stated, tp_volume_channel *channel)
{
    const char *colour = tp_json_text(stated, "color");
    const json_t *window = json_object_get(stated, "window");
    tp_copy_name(channel->name, tp_json_text(stated, "label"));
    colour += *colour == '#';
    channel->has_colour = strlen(colour) == 6 && strspn(colour, "0123456789abcdefABCDEF") == 6;
    for (int i = 0; channel->has_colour && i < 3; i++)
        channel->colour[i] = (uint8_t)(strtoul(colour, NULL, 16) >> (16 - 8 * i));
    const json_t *start = json_object_get(window, "start"), *end = json_object_get(window, "end");
    bool is_all = json_equal(start, json_object_get(window, "min")) &&
                  json_equal(end, json_object_get(window, "max"));
    if (json_is_number(start) && json_is_number(end) && !is_all) {
        channel->shown[0] = json_number_value(start);
        channel->shown[1] = json_number_value(end);
    }
}

/* The names and colours that every RGB store gets say nothing of their own. */
static bool read_channels(tp_volume *volume, const json_t *channels, tp_error *error)
{
    for (size_t i = 0; i < TP_MIN(json_array_size(channels), TP_MOST_CHANNELS); i++) {
        tp_volume_channel *channel = tp_volume_add_channel(volume, error);
        if (!channel)
            return false;
        read_channel(json_array_get(channels, i), channel);
        const char *usual = tp_sample_name(volume->pixel_channels, (int)i % volume->samples);
        if (usual && strcmp(channel->name, usual) == 0)
            *channel->name = '\0';
        channel->has_colour &= volume->samples == 1;
    }
    return true;
}

static void read_samples(tp_volume *volume, const json_t *own)
{
    json_int_t samples = json_integer_value(json_object_get(own, "samples"));
    json_int_t channels = json_integer_value(json_object_get(own, "channels"));
    bool is_valid =
        channels >= 1 && channels <= 4 && samples >= channels && samples - channels <= TP_MAX_BANDS;
    volume->samples = is_valid ? (int)samples : 1;
    volume->pixel_channels = is_valid ? (int)channels : 1;
}

static bool read_group(reader *r, const json_t *root, tp_error *error)
{
    tp_ngff *ngff = r->ngff;
    const json_t *attributes =
        json_object_get(root, "zarr_format") ? json_object_get(root, "attributes") : root;
    const json_t *ome = json_object_get(attributes, "ome");
    ome = json_is_object(ome) ? ome : attributes;
    const json_t *images = json_object_get(ome, "multiscales"), *image = json_array_get(images, 0);
    if (!image) {
        ngff->is_collection =
            json_object_get(ome, "bioformats2raw.layout") && !json_object_get(ome, "plate");
        return true;
    }
    if (json_array_size(images) > 1)
        tp_warn(r->observer, "%s: only the first of its multiscale images is read", r->name);
    tp_copy_name(ngff->volume.name, tp_json_text(image, "name"));
    if (strcmp(ngff->volume.name, TP_NGFF_NO_NAME) == 0)
        *ngff->volume.name = '\0';
    read_samples(&ngff->volume, json_object_get(attributes, TP_NGFF_OWN_KEY));
    return ((read_axes(r, json_object_get(image, "axes"), error) && read_levels(r, image, error)) ||
            tp_fail_in(error, "wrong OME-Zarr metadata")) &&
           read_channels(&ngff->volume, json_object_get(json_object_get(ome, "omero"), "channels"),
                         error);
}

bool tp_ngff_read(tp_ngff *ngff, const char *text, size_t size, const char *name,
                  tp_observer *observer, tp_error *error)
{
    *ngff = (tp_ngff){0};
    json_t *root = tp_json_parse(text, size, error);
    reader r = {.ngff = ngff, .name = name, .observer = observer};
    bool ok = root && read_group(&r, root, error);
    json_decref(root);
    return ok;
}

void tp_ngff_free(tp_ngff *ngff)
{
    tp_volume_free(&ngff->volume);
}
