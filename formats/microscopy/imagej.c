/* ImageJ's description: a "key=value" on each line. The size of a pixel is the inverse of TIFF's
 * resolution, in the description's unit. */
#include "formats/microscopy/imagej_blocks.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const size_keys[TP_AXES] = {"channels", "slices", "frames"};

typedef struct imagej {
    tp_imagej_blocks blocks;
    double resolution[2]; /* as the tags have it */
    uint16_t resolution_unit;
    bool is_signed; /* its samples are 16-bit integers with a sign */
    bool has_table;
    uint16_t table[3 * 256]; /* the LUT of a grey image with one channel */
} imagej;

static bool recognise(const char *text)
{
    return strncmp(text, "ImageJ=", 7) == 0 || strncmp(text, "SCIFIO=", 7) == 0;
}

/* What follows the sign of a line, or "" if that is too long to be a number or a unit. */
static tp_short_text value_in(const char *line)
{
    tp_short_text value = {""};
    const char *start = line + strcspn(line, "=\n");
    size_t length = *start == '=' ? strcspn(++start, "\r\n") : 0;
    if (length < sizeof value.text)
        memcpy(value.text, start, length);
    return value;
}

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return line + (*line != '\0');
}

static bool has_key(const char *line, const char *key)
{
    return strncmp(line, key, strlen(key)) == 0 && line[strlen(key)] == '=';
}

/* `keys` has a space before and after each. */
static bool has_any_key(const char *line, const char *keys)
{
    char word[24];
    int length = (int)TP_MIN(strcspn(line, "=\n"), sizeof word);
    return snprintf(word, sizeof word, " %.*s ", length, line) < (int)sizeof word &&
           strstr(keys, word);
}

static tp_short_text find_value(const char *text, const char *key, const char *otherwise)
{
    for (const char *line = text; *line; line = next_line(line)) {
        if (has_key(line, key))
            return value_in(line);
    }
    return value_in(otherwise);
}

static double find_number(const char *text, const char *key, double otherwise)
{
    double value;
    return tp_parse_number(find_value(text, key, "").text, &value) ? value : otherwise;
}

static bool read_axes(tp_description *description, const tp_described_file *file, tp_error *error)
{
    const char *text = description->text;
    double sizes[TP_AXES], product = 1;
    for (int axis = 0; axis < TP_AXES; axis++)
        product *= sizes[axis] = fmax(floor(find_number(text, size_keys[axis], 1)), 1);
    double images = fmax(floor(find_number(text, "images", product)), 1);
    if (fmax(images, product) > TP_MAX_PLANES)
        return tp_fail(error, "it states more than %d planes", TP_MAX_PLANES);
    /* Some programs count the samples of a pixel as channels. */
    double samples = tp_ifd_number(file->first, TIFFTAG_SAMPLESPERPIXEL, 1);
    if (sizes[TP_PLANE_C] == samples && product == samples * (double)file->directories) {
        images = product /= samples;
        sizes[TP_PLANE_C] = 1;
    }
    description->planes = (int64_t)images;
    if (product != images && product > 1)
        tp_warn(file->observer,
                "%s: the axes in ImageJ's description do not fit its %.0f images, and are dropped",
                file->name, images);
    if (product != images)
        return true;
    /* tifffile and Bio-Formats may state another order, by the fastest axis first. */
    static const char names[] = "czt";
    tp_short_text order = find_value(text, "order", "");
    bool is_stated = strlen(order.text) == TP_AXES && strchr(order.text, 'c') &&
                     strchr(order.text, 'z') && strchr(order.text, 't');
    for (int i = 0; i < TP_AXES; i++) {
        description->axes.size[i] = (int)sizes[i];
        description->axes.order[i] = is_stated ? strchr(names, order.text[i]) - names : i;
    }
    return true;
}

static void read_units(tp_description *description, const tp_ifd *first)
{
    static const char *const unit_keys[] = {"unit", "yunit", "zunit"};
    imagej *ij = description->priv;
    const char *text = description->text;
    tp_short_text unit = find_value(text, "unit", "");
    ij->resolution_unit = (uint16_t)fmin(tp_ifd_number(first, TIFFTAG_RESOLUTIONUNIT, 1), 4);
    for (int i = 0; i < 3; i++) {
        tp_short_text own = find_value(text, unit_keys[i], "");
        double length = tp_micrometres_in(*own.text ? own.text : unit.text);
        if (i == 2) {
            description->pixel_size[i] = length * fabs(find_number(text, "spacing", 0));
            break;
        }
        ij->resolution[i] = tp_ifd_number(first, TIFFTAG_XRESOLUTION + i, 0);
        if (ij->resolution_unit == RESUNIT_CENTIMETER && strcmp(unit.text, "um") == 0)
            length = tp_micrometres_in("cm"); /* as ImageJ reads it */
        description->pixel_size[i] = ij->resolution[i] > 0 ? length / ij->resolution[i] : 0;
    }
    description->interval =
        find_number(text, "finterval", 0) * tp_seconds_in(find_value(text, "tunit", "=s").text);
    description->is_only_volume =
        !*find_value(text, "cf", "").text && !tp_imagej_has_notes(&ij->blocks);
    description->is_trivial = !*unit.text && !tp_is_hyperstack(&description->axes) &&
                              !*find_value(text, "cf", "").text && ij->blocks.type_count == 0;
}

static bool read_text(tp_description *description, const tp_described_file *file, bool *is_damaged,
                      tp_error *error)
{
    imagej *ij = description->priv = tp_alloc(1, sizeof *ij, error);
    if (!ij || !tp_imagej_blocks_read(&ij->blocks, file, error))
        return false;
    *is_damaged = !read_axes(description, file, error);
    read_units(description, file->first);
    ij->is_signed = tp_ifd_number(file->first, TIFFTAG_SAMPLEFORMAT, 0) == SAMPLEFORMAT_INT &&
                    tp_ifd_number(file->first, TIFFTAG_BITSPERSAMPLE, 0) == 16;
    const tp_field *table = tp_ifd_find(file->first, TIFFTAG_COLORMAP);
    ij->has_table = table && table->data && table->size == sizeof ij->table &&
                    tp_ifd_number(file->first, TIFFTAG_PHOTOMETRIC, 0) == PHOTOMETRIC_MINISBLACK;
    if (ij->has_table)
        memcpy(ij->table, table->data, sizeof ij->table);
    return !*is_damaged;
}

static void free_imagej(void *priv)
{
    tp_imagej_blocks_free(&((imagej *)priv)->blocks);
    free(priv);
}

/* ImageJ's origin is the place, in pixels and planes, where the coordinates are 0. */
static bool describe(const tp_description *description, int series, tp_volume *volume,
                     tp_error *error)
{
    static const char *const origin_keys[] = {"xorigin", "yorigin", "zorigin"};
    const imagej *ij = description->priv;
    const tp_axes *axes = &description->axes;
    for (int axis = 0; axis < TP_COUNT(origin_keys); axis++) {
        double step = volume->step[axis];
        volume->origin[axis] = 0 - find_number(description->text, origin_keys[axis], 0) * step;
    }
    for (int c = 0; c < TP_CLAMP(axes->size[TP_PLANE_C], 1, TP_MOST_CHANNELS); c++) {
        tp_volume_channel *channel = tp_volume_add_channel(volume, error);
        if (!channel)
            return false;
        tp_plane first = {series, {c}};
        tp_plane last = {series, {c, axes->size[TP_PLANE_Z] - 1, axes->size[TP_PLANE_T] - 1}};
        const int64_t frames[2] = {tp_rank_of_plane(axes, first), tp_rank_of_plane(axes, last)};
        tp_imagej_describe_channel(&ij->blocks, c, frames, channel);
        bool has_range = tp_imagej_range(&ij->blocks, c, channel->shown);
        for (int end = 0; end < 2; end++) {
            if (!has_range && c == 0)
                channel->shown[end] = find_number(description->text, end ? "max" : "min", 0);
            channel->shown[end] -= ij->is_signed ? TP_IMAGEJ_BIAS : 0;
        }
        channel->has_colour |= ij->has_table;
        for (int i = 0; ij->has_table && i < 3; i++)
            channel->colour[i] = (uint8_t)(ij->table[256 * i + 255] >> 8);
    }
    return true;
}

static void add_number(tp_text *text, const char *line, double value)
{
    tp_text_append(text, line, strcspn(line, "="));
    tp_text_printf(text, "=%s\n", tp_measure_text(value).text);
}

/* ImageJ's functions 0 to 3 are polynomials, whose coefficients can follow a gain. It applies no
 * function to floats, and one of its own to signed samples. */
static bool keeps_calibration(const char *text, const tp_part *part)
{
    const tp_change *change = &part->change;
    double function = find_number(text, "cf", -1);
    bool is_unsigned = (change->to.depth == TP_DEPTH_U8 || change->to.depth == TP_DEPTH_U16) &&
                       (change->from.depth == TP_DEPTH_U8 || change->from.depth == TP_DEPTH_U16);
    return (part->gain == 1 && (function < 0 || change->from.depth == change->to.depth)) ||
           (function >= 0 && function <= 3 && is_unsigned);
}

/* Whether the output's rows are not the stored rows. Both axes then count in the unit of x. */
static bool mixes_axes(const tp_rewrite *rewrite)
{
    return tp_pixel_map_of(&rewrite->parts->change).step[0][1] != 0;
}

/* The output's resolution, times `factor`. It fails, with zeros, if there is none to state. */
static bool follow_resolution(const tp_rewrite *rewrite, double factor, double resolution[2])
{
    const tp_description *description = rewrite->description;
    const imagej *ij = description->priv;
    tp_short_text unit = find_value(description->text, "unit", "");
    tp_short_text y_unit = find_value(description->text, "yunit", "");
    double stored[2];
    for (int axis = 0; axis < 2; axis++)
        stored[axis] = (ij->resolution[axis] > 0 ? ij->resolution[axis] : 1) * factor;
    if (mixes_axes(rewrite) && *y_unit.text && strcmp(unit.text, y_unit.text) != 0)
        stored[1] *= tp_micrometres_in(unit.text) / tp_micrometres_in(y_unit.text);
    bool is_known = stored[1] > 0 && isfinite(stored[1]);
    for (int axis = 0; axis < 2; axis++)
        resolution[axis] = is_known ? stored[axis ^ description->is_turned] : 0;
    return is_known && tp_resolution_follow(resolution, &rewrite->parts->change.transform);
}

static void write_unit(const tp_rewrite *rewrite, const char *line, tp_text *text)
{
    if (!follow_resolution(rewrite, 1, (double[2]){0}))
        tp_list_name(rewrite->lost, "the size of the pixels");
    else if (*line != 'y' || !mixes_axes(rewrite))
        tp_text_printf(text, "%.*s\n", (int)strcspn(line, "\n"), line);
}

/* An origin cannot say that the axes run another way. */
static void write_origin(const tp_rewrite *rewrite, const char *line, double value, tp_text *text)
{
    tp_pixel_map map = tp_pixel_map_of(&rewrite->parts->change);
    int axis = *line == 'y';
    if (tp_pixel_map_turns(&map))
        tp_list_name(rewrite->lost, "ImageJ's origin");
    else
        add_number(text, line, (value - map.start[axis]) / map.step[axis][axis]);
}

/* The step along z or t, or the origin along z, where planes are left out between the others. */
static void write_strided(const tp_rewrite *rewrite, const char *line, double value, tp_text *text)
{
    const tp_part *part = rewrite->parts;
    tp_plane_axis axis = has_key(line, "finterval") ? TP_PLANE_T : TP_PLANE_Z;
    int stride = part->stride[axis];
    if (!has_key(line, "zorigin") && stride != 0)
        add_number(text, line, value * abs(stride));
    else if (!has_key(line, "zorigin"))
        tp_list_name(rewrite->lost, tp_uneven_name(axis));
    else if (stride <= 0)
        tp_list_name(rewrite->lost, "ImageJ's origin");
    else if (part->start[axis] >= 0)
        add_number(text, line, (value - part->start[axis]) / stride);
}

static void write_line(const tp_rewrite *rewrite, const char *line, bool is_calibrated,
                       tp_text *text)
{
    const imagej *ij = rewrite->description->priv;
    const tp_part *part = rewrite->parts;
    double value = 0, range[2];
    bool is_number = tp_parse_number(value_in(line).text, &value), keeps = true;
    bool is_coefficient = has_any_key(line, " c0 c1 c2 c3 c4 ");
    if (has_any_key(line, " images channels slices frames hyperstack ")) {
        keeps = false;
    } else if (has_key(line, "mode")) {
        keeps = part->size[TP_PLANE_C] > 1 ? tp_is_grey(&part->change.to)
                                           : rewrite->description->axes.size[TP_PLANE_C] <= 1;
    } else if (is_number && (has_key(line, "zorigin") ||
                             (has_key(line, "spacing") && part->stride[TP_PLANE_Z] != 1) ||
                             (has_key(line, "finterval") && part->stride[TP_PLANE_T] != 1))) {
        write_strided(rewrite, line, value, text);
        return;
    } else if (has_any_key(line, " spacing finterval fps order ")) {
        keeps = part->has_axes;
    } else if (is_number && has_any_key(line, " xorigin yorigin ")) {
        write_origin(rewrite, line, value, text);
        return;
    } else if (has_any_key(line, " unit yunit ")) {
        write_unit(rewrite, line, text);
        return;
    } else if (is_number && has_any_key(line, " min max ")) { /* of the first channel */
        if (part->change.rescales)
            return;
        if (part->start[TP_PLANE_C] <= 0)
            add_number(text, line, tp_imagej_displayed(part, value));
        else if (tp_imagej_range(&ij->blocks, part->start[TP_PLANE_C], range))
            add_number(text, line, tp_imagej_displayed(part, range[has_key(line, "max")]));
        return;
    } else if (is_coefficient || has_any_key(line, " cf vunit zeroclip ")) {
        keeps = is_calibrated;
        if (!keeps)
            tp_list_name(rewrite->lost, "ImageJ's calibration of the values");
        if (keeps && is_number && is_coefficient && part->gain != 1) {
            add_number(text, line, value / pow(part->gain, line[1] - '0'));
            return;
        }
    } else if (part->change.strip) {
        keeps = has_any_key(line, " zunit tunit inverty ");
    }
    if (keeps && *line != '\n') {
        tp_text_append(text, line, strcspn(line, "\n"));
        tp_text_add(text, "\n");
    }
}

/* The resolution counts pixels in the description's unit, so it must not be turned into inches. */
static bool write_resolution(const tp_rewrite *rewrite, tp_error *error)
{
    const imagej *ij = rewrite->description->priv;
    tp_metadata *metadata = rewrite->metadata;
    if (!*find_value(rewrite->description->text, "unit", "").text)
        return true;
    bool is_metric = ij->resolution_unit == RESUNIT_CENTIMETER;
    metadata->per_metre = is_metric || ij->resolution_unit == RESUNIT_INCH;
    double per_unit = is_metric ? 100 : metadata->per_metre ? 1 / TP_METRES_PER_INCH : 1;
    if (!follow_resolution(rewrite, per_unit, metadata->resolution))
        return true;
    return !is_metric || tp_imagej_add_tag(rewrite, TIFFTAG_RESOLUTIONUNIT, TIFF_SHORT,
                                           &ij->resolution_unit, sizeof ij->resolution_unit, error);
}

static bool write_text(const tp_rewrite *rewrite, tp_error *error)
{
    const tp_description *description = rewrite->description;
    const imagej *ij = description->priv;
    const tp_part *part = rewrite->parts;
    const char *old = description->text;
    tp_text text = {0};
    tp_text_append(&text, old, strcspn(old, "\n"));
    tp_text_printf(&text, "\nimages=%lld\n", (long long)part->count);
    int axes = 0;
    for (int axis = 0; axis < TP_AXES && part->has_axes && description->axes.size[0]; axis++) {
        if (part->size[axis] > 1)
            tp_text_printf(&text, "%s=%d\n", size_keys[axis], part->size[axis]);
        axes += part->size[axis] > 1;
    }
    if (axes > 1 || (axes == 1 && strcmp(find_value(old, "hyperstack", "").text, "true") == 0))
        tp_text_add(&text, "hyperstack=true\n");
    bool is_calibrated = keeps_calibration(old, part);
    for (const char *line = next_line(old); *line; line = next_line(line))
        write_line(rewrite, line, is_calibrated, &text);
    rewrite->metadata->tile[0] = rewrite->metadata->tile[1] = 0; /* ImageJ reads only strips */
    bool has_table = ij->has_table && tp_samples_of(&part->change.to) == 1;
    if (ij->has_table && !has_table)
        tp_list_name(rewrite->lost, "ImageJ's LUTs");
    return tp_rewrite_finish(rewrite, &text, error) && write_resolution(rewrite, error) &&
           tp_imagej_blocks_write(&ij->blocks, rewrite, error) &&
           (!has_table || tp_imagej_add_tag(rewrite, TIFFTAG_COLORMAP, TIFF_SHORT, ij->table,
                                            sizeof ij->table, error));
}

const tp_dialect tp_imagej_dialect = {
    "ImageJ's description", recognise, read_text, write_text, free_imagej, describe};
