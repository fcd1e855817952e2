/* An OpenEXR header is a list of attributes: a name, a type, a size and a value. */
#include "formats/exr/exr.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define VALUE_LIMIT (16 * TP_MIB)

enum {
    MOST_ATTRIBUTES = 4096,
    CHANNEL_FIELDS = 16,          /* bytes after a channel's name */
    MOST_COORDINATE = 0x3fffffff, /* OpenEXR refuses a window that reaches this far */
    SHORT_NAME = 31
};

typedef struct attribute {
    char name[TP_EXR_NAME_BYTES], type[TP_EXR_NAME_BYTES];
    size_t size;
    const uint8_t *value;
} attribute;

static int32_t get_int(const uint8_t *at)
{
    return (int32_t)tp_get(at, 4, true);
}

static float get_float(const uint8_t *at)
{
    float value;
    memcpy(&value, &(int32_t){get_int(at)}, sizeof value);
    return value;
}

/* ---- Reading ---- */

static bool read_name(tp_input *input, char name[TP_EXR_NAME_BYTES])
{
    for (int i = 0; i < TP_EXR_NAME_BYTES && tp_input_read(input, name + i, 1); i++) {
        if (!name[i])
            return true;
    }
    return false;
}

/* All but the value. An empty name ends the header. */
static bool read_start(tp_input *input, attribute *a)
{
    uint8_t size[4] = {0};
    bool ok = read_name(input, a->name) &&
              (!*a->name || (read_name(input, a->type) && tp_input_read(input, size, 4) == 4));
    a->size = tp_get(size, 4, true);
    return ok;
}

static bool damaged(const char *what, tp_error *error)
{
    return tp_fail(error, "the header is damaged: its %s is missing or not valid", what);
}

static bool read_channels(tp_exr_image *image, const attribute *a, tp_error *error)
{
    const uint8_t *at = a->value, *end = at + a->size;
    while (at < end && *at) {
        size_t length = strnlen((const char *)at, (size_t)(end - at));
        const uint8_t *fields = at + length + 1;
        if (length >= TP_EXR_NAME_BYTES || end - fields < CHANNEL_FIELDS ||
            tp_get(fields, 4, true) > TP_EXR_FLOAT ||
            (image->count && strcmp(image->channels[image->count - 1].name, (const char *)at) >= 0))
            return damaged("list of channels", error);
        if (image->count == TP_EXR_MOST_CHANNELS)
            return tp_fail(error, "it is over the limit of %d channels", TP_EXR_MOST_CHANNELS);
        tp_exr_channel *all = tp_grow(image->channels, (size_t)image->count, sizeof *all, error);
        if (!all)
            return false;
        image->channels = all;
        tp_exr_channel *channel = &all[image->count++];
        *channel = (tp_exr_channel){.type = *fields, .is_perceptually_linear = fields[4]};
        memcpy(channel->name, at, length);
        image->is_subsampled |= get_int(fields + 8) != 1 || get_int(fields + 12) != 1;
        at = fields + CHANNEL_FIELDS;
    }
    return true;
}

/* A box holds its first and its last pixel. */
static bool read_box(const attribute *a, tp_rect *rect, tp_error *error)
{
    int32_t box[4];
    for (size_t i = 0; i < 4; i++) {
        box[i] = get_int(a->value + 4 * i);
        if (llabs(box[i]) >= MOST_COORDINATE || (i >= 2 && box[i] < box[i - 2]))
            return damaged(a->name, error);
    }
    *rect = (tp_rect){box[0], box[1], box[2] - box[0] + 1, box[3] - box[1] + 1};
    return true;
}

static bool is(const attribute *a, const char *name, size_t size)
{
    return strcmp(a->name, name) == 0 && a->size == size;
}

static bool is_among(const attribute *a, const char *names)
{
    for (; *names; names += strlen(names) + 1) {
        if (strcmp(a->name, names) == 0)
            return true;
    }
    return false;
}

/* Whether writing makes it anew, or has no use for it. */
static bool is_made_again(const attribute *a)
{
    static const uint8_t zeros[8];
    return is_among(a, "channels\0compression\0dataWindow\0displayWindow\0lineOrder\0tiles\0type\0"
                       "pixelAspectRatio\0chunkCount\0version\0dwaCompressionLevel\0") ||
           (is(a, "screenWindowCenter", 8) && memcmp(a->value, zeros, 8) == 0) ||
           (is(a, "screenWindowWidth", 4) && get_float(a->value) == 1);
}

/* OpenImageIO writes it with a capital. */
static bool is_rate(const attribute *a)
{
    return is(a, "framesPerSecond", 8) || is(a, "FramesPerSecond", 8);
}

static unsigned traits_of(const attribute *a)
{
    if (is_among(a, "preview\0oiio:SHA-1\0oiio:ConstantColor\0oiio:AverageColor\0"))
        return TP_DEPENDS_ON_SAMPLES;
    if (is_among(a, "originalDataWindow\0envmap\0"))
        return TP_DEPENDS_ON_SIZE;
    if (is_among(a, "worldToNDC\0screenWindowCenter\0screenWindowWidth\0"))
        return TP_DEPENDS_ON_VIEW;
    if (is_rate(a) || is(a, "timeCode", 8))
        return TP_TIMING;
    return is_among(a, "chromaticities\0whiteLuminance\0adoptedNeutral\0") ? TP_ESSENTIAL : 0;
}

static bool interpret(tp_exr_image *image, tp_metadata *metadata, const attribute *a,
                      tp_error *error)
{
    if (strcmp(a->name, "channels") == 0)
        return read_channels(image, a, error);
    if (is(a, "displayWindow", 16))
        return read_box(a, &metadata->film.display, error);
    if (is(a, "dataWindow", 16)) {
        tp_rect data;
        if (!read_box(a, &data, error) || !tp_size_check(data.width, data.height, error))
            return false;
        image->layout = (tp_layout){.width = data.width, .height = data.height};
        image->origin[0] = metadata->film.origin[0] = data.x;
        image->origin[1] = metadata->film.origin[1] = data.y;
    } else if (is(a, "compression", 1)) {
        if (*a->value > TP_EXR_DWAB)
            return tp_fail(error, "OpenEXR's compression number %d cannot be read", *a->value);
        image->compression = *a->value;
    } else if (is(a, "tiles", 9)) {
        image->chunk[0] = get_int(a->value);
        image->chunk[1] = get_int(a->value + 4);
        image->has_levels = a->value[8] & 15;
    } else if (strcmp(a->name, "type") == 0) {
        image->flags |= tp_starts_with(a->value, a->size, "deep")    ? TP_EXR_DEEP
                        : tp_starts_with(a->value, a->size, "tiled") ? TP_EXR_TILED
                                                                     : 0;
    } else if (is(a, "pixelAspectRatio", 4)) {
        float aspect = get_float(a->value);
        metadata->resolution[0] = aspect > 0 && aspect != 1 && isfinite(aspect);
        metadata->resolution[1] = metadata->resolution[0] ? aspect : 0;
    } else if (is_rate(a) && get_int(a->value) > 0 && get_int(a->value + 4) > 0) {
        metadata->film.fps[0] = get_int(a->value);
        metadata->film.fps[1] = get_int(a->value + 4);
    } else if (is(a, "timeCode", 8)) {
        metadata->film.has_timecode = true;
        metadata->film.timecode = (uint32_t)get_int(a->value);
    } else if (is(a, "chromaticities", 32)) {
        for (size_t i = 0; i < 8; i++) { /* the file has white last */
            float point = get_float(a->value + 4 * i);
            metadata->film.points[(i + 2) % 8] = isfinite(point) ? point : 0;
        }
    }
    return true;
}

/* An item holds the whole attribute, as the file has it. */
static bool read_attribute(tp_exr_image *image, tp_decoder *decoder, attribute *a, tp_error *error)
{
    size_t name = strlen(a->name) + 1, type = strlen(a->type) + 1, start = name + type + 4;
    if (a->size > VALUE_LIMIT)
        return tp_fail(error, "the header is damaged, or an attribute is over the limit of %zu MiB",
                       VALUE_LIMIT / TP_MIB);
    tp_item item = {TP_ITEM_EXR_ATTRIBUTE, .size = start + a->size};
    item.data = tp_alloc(item.size, 1, error);
    if (!item.data)
        return false;
    memcpy(item.data, a->name, name);
    memcpy(item.data + name, a->type, type);
    tp_put(item.data + name + type, 4, true, a->size);
    a->value = item.data + start;
    item.traits = traits_of(a);
    snprintf(item.name, sizeof item.name, "%.100s", a->name);
    bool ok = (tp_input_read(decoder->input, item.data + start, a->size) == a->size ||
               tp_decoder_fail_short(decoder, 0, error)) &&
              interpret(image, &decoder->metadata, a, error) &&
              (is_made_again(a) || tp_metadata_add(&decoder->metadata, item, error));
    free(item.data);
    return ok;
}

static bool check_header(tp_exr_image *image, tp_film *film, tp_error *error)
{
    if (!image->count || !image->layout.width || !film->display.width)
        return damaged(image->count ? "window" : "list of channels", error);
    const tp_rect data = {film->origin[0], film->origin[1], image->layout.width,
                          image->layout.height};
    film->sides[0] = data.width;
    film->sides[1] = data.height;
    film->has_windows = memcmp(&data, &film->display, sizeof data) != 0;
    if (!(image->flags & TP_EXR_TILED)) {
        image->chunk[0] = image->layout.width;
        image->chunk[1] = tp_exr_chunk_rows(image->compression);
        image->has_levels = false;
    }
    if (image->chunk[0] < 1 || image->chunk[1] < 1)
        return damaged("size of tiles", error);
    image->chunk[0] = TP_MIN(image->chunk[0], image->layout.width);
    image->chunk[1] = TP_MIN(image->chunk[1], image->layout.height);
    return !(image->flags & TP_EXR_DEEP) ||
           tp_fail(error, "deep OpenEXR cannot be read; flatten it first");
}

bool tp_exr_read_header(tp_exr_image *image, tp_decoder *decoder, tp_error *error)
{
    tp_input *input = decoder->input;
    uint8_t start[8];
    if (tp_input_read(input, start, sizeof start) != sizeof start)
        return tp_decoder_fail_short(decoder, 0, error);
    if (start[4] != 2)
        return tp_fail(error, "OpenEXR of version %d cannot be read", start[4]);
    image->flags = (uint32_t)get_int(start + 4);
    if (image->flags & TP_EXR_MULTIPART) /* then the flag may be of another part */
        image->flags &= ~(uint32_t)TP_EXR_DEEP;
    for (int count = 0; count <= MOST_ATTRIBUTES; count++) {
        attribute a;
        if (!read_start(input, &a))
            return input->taken < input->size ? damaged("name of an attribute", error)
                                              : tp_decoder_fail_short(decoder, 0, error);
        if (!*a.name)
            return check_header(image, &decoder->metadata.film, error);
        if (!read_attribute(image, decoder, &a, error))
            return false;
    }
    return tp_fail(error, "it is over the limit of %d attributes", MOST_ATTRIBUTES);
}

/* The table of chunks ends where the first of them starts, and the file ends with the last. */
uint64_t tp_exr_find_end(tp_input *input)
{
    uint64_t start = input->taken, first = UINT64_MAX, last = 0;
    uint8_t bytes[8] = {0};
    tp_input_read(input, bytes, sizeof bytes);
    uint32_t flags = (uint32_t)get_int(bytes + 4);
    bool ok = !(flags & TP_EXR_DEEP), tiled = flags & TP_EXR_TILED;
    uint32_t tiled_parts = 0, parts = 0;
    for (bool in_part = false; ok;) {
        attribute a;
        ok = read_start(input, &a) && tp_input_read(input, NULL, a.size) == a.size;
        tiled_parts |= ok && strcmp(a.name, "tiles") == 0 ? 1U << parts % 32 : 0;
        if (ok && !*a.name && !(in_part && flags & TP_EXR_MULTIPART))
            break;
        in_part = ok && *a.name;
        parts += !in_part;
    }
    while (ok && input->taken - start < first) {
        ok = tp_input_read(input, bytes, 8) == 8;
        first = TP_MIN(first, tp_get(bytes, 8, true));
        last = TP_MAX(last, tp_get(bytes, 8, true));
    }
    if (!ok || last >= input->size || last < input->taken - start)
        return input->size;
    last += start;
    if (flags & TP_EXR_MULTIPART) {
        last += tp_input_read_at(input, last, bytes, 4);
        tiled = tiled_parts >> *bytes % 32 & 1;
    }
    last += tiled ? 16 : 4;
    return tp_input_read_at(input, last, bytes, 4) == 4 ? last + 4 + tp_get(bytes, 4, true)
                                                        : input->size;
}

/* ---- Writing ---- */

static void add_int(tp_text *header, uint32_t value)
{
    uint8_t bytes[4];
    tp_put(bytes, 4, true, value);
    tp_text_append(header, (const char *)bytes, 4);
}

static void add_name(tp_text *header, const char *name)
{
    tp_text_append(header, name, strlen(name) + 1);
}

static void add_start(tp_text *header, const char *name, const char *type, size_t size)
{
    add_name(header, name);
    add_name(header, type);
    add_int(header, (uint32_t)size);
}

static void add_floats(tp_text *header, const char *name, const char *type, const double *values,
                       size_t count)
{
    add_start(header, name, type, 4 * count);
    for (size_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, &(float){(float)values[i]}, sizeof bits);
        add_int(header, bits);
    }
}

/* Returns whether a name is long. */
static bool add_channels(tp_text *header, const tp_exr_image *image)
{
    size_t size = 1, longest = 0;
    for (int i = 0; i < image->count; i++) {
        size += strlen(image->channels[i].name) + 1 + CHANNEL_FIELDS;
        longest = TP_MAX(longest, strlen(image->channels[i].name));
    }
    add_start(header, "channels", "chlist", size);
    for (size_t offset = 0; offset < image->pixel_bytes;) {
        const tp_exr_channel *channel = tp_exr_channel_at(image, offset);
        const uint32_t fields[] = {channel->type, channel->is_perceptually_linear, 1, 1};
        add_name(header, channel->name);
        for (int i = 0; i < TP_COUNT(fields); i++)
            add_int(header, fields[i]);
        offset += tp_exr_sample_bytes(channel);
    }
    add_name(header, "");
    return longest > SHORT_NAME;
}

/* The box around the input's display window, in the output's pixels. Each axis has its start and
 * its end. */
static void move_display(const tp_film *film, const tp_transform *transform, double box[2][2])
{
    const tp_rect *display = &film->display;
    for (int corner = 0; corner < 4; corner++) {
        double point[2] = {(double)display->x + corner % 2 * display->width - film->origin[0],
                           (double)display->y + (corner >= 2) * display->height - film->origin[1]};
        tp_transform_point(transform, point);
        for (int axis = 0; axis < 2; axis++) {
            box[axis][0] = corner ? fmin(box[axis][0], point[axis]) : point[axis];
            box[axis][1] = corner ? fmax(box[axis][1], point[axis]) : point[axis];
        }
    }
}

static bool has_overscan(const tp_film *film)
{
    const tp_rect *display = &film->display;
    return film->origin[0] < display->x || film->origin[1] < display->y ||
           film->origin[0] + film->sides[0] > display->x + display->width ||
           film->origin[1] + film->sides[1] > display->y + display->height;
}

/* The display window scales and turns with the image, which keeps its place in it. So a crop moves
 * only the data window. The display window grows to show a pad, unless it hid part of the image
 * before. Each window is its two least coordinates, and then its two greatest. */
static void place_windows(const tp_layout *layout, const tp_film *film, double data[4],
                          double display[4])
{
    const int sides[] = {layout->width, layout->height};
    const int starts[] = {film->display.x, film->display.y};
    const tp_transform t = film->moved ? film->transform : TP_IDENTITY;
    bool is_whole = !film->display.width || (tp_transform_is_oblique(&t) && !film->has_windows);
    double box[2][2];
    move_display(film, &t, box);
    for (int axis = 0; axis < 2; axis++) {
        double start = round(box[axis][0]);
        double end = start + fmax(round(box[axis][1] - box[axis][0]), 1);
        if (is_whole || !has_overscan(film)) {
            start = is_whole ? 0 : fmin(start, 0);
            end = is_whole ? sides[axis] : fmax(end, sides[axis]);
        }
        display[axis] =
            round(starts[axis] * fabs(t.scale[axis]) + starts[!axis] * fabs(t.skew[axis]));
        display[axis + 2] = display[axis] + end - start - 1;
        data[axis] = display[axis] - start;
        data[axis + 2] = data[axis] + sides[axis] - 1;
    }
}

static bool add_box(tp_text *header, const char *name, const double box[4])
{
    add_start(header, name, "box2i", 16);
    for (int i = 0; i < 4; i++) {
        if (!(fabs(box[i]) < MOST_COORDINATE))
            return false;
        add_int(header, (uint32_t)(int32_t)box[i]);
    }
    return true;
}

static bool lacks(const tp_metadata *metadata, const char *name)
{
    return !tp_metadata_find(metadata, TP_ITEM_EXR_ATTRIBUTE, name);
}

bool tp_exr_write_header(tp_exr_image *image, const tp_metadata *metadata, tp_output *output,
                         tp_error *error)
{
    const double *p = metadata->film.points;
    double data[4], display[4];
    tp_text header = {0};
    place_windows(&image->layout, &metadata->film, data, display);
    if (!add_box(&header, "dataWindow", data) || !add_box(&header, "displayWindow", display)) {
        tp_text_free(&header);
        return tp_fail(error, "its windows reach further than OpenEXR allows");
    }
    image->origin[0] = (int)data[0];
    image->origin[1] = (int)data[1];
    bool has_long_names = add_channels(&header, image);
    add_start(&header, "compression", "compression", 1);
    tp_text_append(&header, &(char){(char)image->compression}, 1);
    add_start(&header, "lineOrder", "lineOrder", 1);
    add_name(&header, ""); /* 0 is from the top */
    add_floats(&header, "pixelAspectRatio", "float", &(double){tp_pixel_aspect(metadata)}, 1);
    if (lacks(metadata, "screenWindowCenter"))
        add_floats(&header, "screenWindowCenter", "v2f", (double[]){0, 0}, 2);
    if (lacks(metadata, "screenWindowWidth"))
        add_floats(&header, "screenWindowWidth", "float", &(double){1}, 1);
    if (lacks(metadata, "chromaticities") && p[0])
        add_floats(&header, "chromaticities", "chromaticities",
                   (double[]){p[2], p[3], p[4], p[5], p[6], p[7], p[0], p[1]}, 8);
    for (size_t i = 0; i < metadata->count; i++) {
        const tp_item *item = &metadata->items[i];
        const char *name = (const char *)item->data;
        if (item->kind != TP_ITEM_EXR_ATTRIBUTE || item->code)
            continue;
        has_long_names |= strlen(name) > SHORT_NAME || strlen(name + strlen(name) + 1) > SHORT_NAME;
        tp_text_append(&header, name, item->size);
    }
    add_name(&header, "");
    uint8_t start[8] = TP_EXR_MAGIC;
    tp_put(start + 4, 4, true, 2 | (has_long_names ? TP_EXR_LONG_NAMES : 0));
    bool ok = tp_output_write(output, start, sizeof start, error) &&
              tp_output_write_text(output, &header, error);
    tp_text_free(&header);
    return ok;
}
