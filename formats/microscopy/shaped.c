/* tifffile's {"shape": [...], "axes": "..."}. The last dimensions are those of a page, and the
 * leading ones count the pages. */
#include "formats/microscopy/description.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_DIMENSIONS = 32
};

typedef struct shaped {
    int count, leading;
    int64_t sizes[MOST_DIMENSIONS];
    char letters[MOST_DIMENSIONS + 1];   /* empty if the axes are not named */
    tp_plane_axis axes[MOST_DIMENSIONS]; /* of the leading ones; TP_AXES for none */
} shaped;

static bool recognise(const char *text)
{
    return *text == '{' && strstr(text, "\"shape\":");
}

/* Channels (C) and wavelengths (E) are one axis. If there are both, the dimensions between them
 * join it, so that it has one stride. */
static bool is_among_channels(const shaped *s, int dimension)
{
    bool before = false, after = false;
    for (int i = 0; i < s->leading; i++) {
        bool is_channel = s->letters[i] == 'C' || s->letters[i] == 'E';
        is_channel &= s->sizes[i] > 1 || i == dimension;
        before |= is_channel && i <= dimension;
        after |= is_channel && i >= dimension;
    }
    return before && after;
}

/* A dimension with another letter, such as a tile's or an angle's, counts as an axis that is free.
 */
static tp_axes find_axes(shaped *s)
{
    static const char names[] = "CZT";
    tp_axes axes = {.size = {1, 1, 1}};
    bool taken[TP_AXES] = {0}, is_named = false;
    for (int i = 0; i < s->leading; i++) {
        const char *name = s->letters[i] ? strchr(names, s->letters[i]) : NULL;
        s->axes[i] = name && !taken[name - names] ? (tp_plane_axis)(name - names) : TP_AXES;
        if (is_among_channels(s, i))
            s->axes[i] = TP_PLANE_C;
        if (s->axes[i] != TP_AXES)
            is_named = taken[s->axes[i]] = true;
    }
    int placed = 0, channels = 1;
    for (int i = 0; i < s->leading; i++)
        channels *= s->axes[i] == TP_PLANE_C ? (int)s->sizes[i] : 1;
    for (int i = s->leading; i-- > 0;) {
        if (s->axes[i] == TP_AXES && s->sizes[i] > 1) {
            s->axes[i] = taken[TP_PLANE_T] ? TP_PLANE_Z : TP_PLANE_T;
            if (!is_named || taken[s->axes[i]])
                return (tp_axes){0};
            taken[s->axes[i]] = true;
        }
        if (s->axes[i] != TP_AXES && s->sizes[i] > 1 && axes.size[s->axes[i]] == 1)
            axes.size[axes.order[placed++] = s->axes[i]] =
                s->axes[i] == TP_PLANE_C ? channels : (int)s->sizes[i];
    }
    for (int axis = 0; axis < TP_AXES; axis++) {
        if (axes.size[axis] == 1)
            axes.order[placed++] = (tp_plane_axis)axis;
    }
    return is_named ? axes : (tp_axes){0};
}

static bool read_shape(tp_description *description, const json_t *root, const tp_ifd *first,
                       tp_error *error)
{
    shaped *s = description->priv;
    const json_t *shape = json_object_get(root, "shape");
    const char *letters = json_string_value(json_object_get(root, "axes"));
    if (json_array_size(shape) > MOST_DIMENSIONS)
        return tp_fail(error, "it has more than %d dimensions", MOST_DIMENSIONS);
    s->count = (int)json_array_size(shape);
    bool are_letters = letters && strspn(letters, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == strlen(letters);
    if (are_letters && strlen(letters) == (size_t)s->count)
        memcpy(s->letters, letters, (size_t)s->count);
    double page = tp_ifd_number(first, TIFFTAG_IMAGEWIDTH, 0) *
                  tp_ifd_number(first, TIFFTAG_IMAGELENGTH, 0) *
                  tp_ifd_number(first, TIFFTAG_SAMPLESPERPIXEL, 1);
    double samples = 1, planes = 1;
    s->leading = s->count;
    for (int i = s->count; i-- > 0;) {
        s->sizes[i] = json_integer_value(json_array_get(shape, (size_t)i));
        if (s->sizes[i] < 1)
            return tp_fail(error, "its shape is not a list of sizes");
        if (samples < page || s->count - i <= 2) {
            samples *= (double)s->sizes[i];
            s->leading = i;
        } else {
            planes *= (double)s->sizes[i];
        }
    }
    if (samples != page)
        return tp_fail(error, "its shape is not that of the first page");
    if (planes > TP_MAX_PLANES)
        return tp_fail(error, "it states more than %d planes", TP_MAX_PLANES);
    const json_t *truncated = json_object_get(root, "truncated");
    description->planes = (int64_t)planes;
    description->axes = find_axes(s);
    description->is_only_volume = json_object_size(root) == 1U + !!letters + !!truncated;
    description->is_trivial = description->is_only_volume && !tp_is_hyperstack(&description->axes);
    return true;
}

static bool read_text(tp_description *description, const tp_described_file *file, bool *is_damaged,
                      tp_error *error)
{
    json_error_t cause;
    description->priv = tp_alloc(1, sizeof(shaped), error);
    if (!description->priv)
        return false;
    json_t *root = json_loads(description->text, 0, &cause);
    /* Python writes NaN, which JSON lacks. tifffile puts the shape first, so that alone is read. */
    char *end = root ? NULL : strchr(description->text, ']');
    if (end && end[1] && json_error_code(&cause) != json_error_out_of_memory) {
        bool has_axes = strncmp(end, "], \"axes\": \"", 12) == 0 && strchr(end + 12, '"');
        end = has_axes ? strchr(end + 12, '"') : end;
        if (end[1]) {
            memcpy(end + 1, "}", 2);
            root = json_loads(description->text, 0, &cause);
        }
        if (root)
            tp_warn(file->observer, "%s: its description is not valid JSON; only the shape is kept",
                    file->name);
    }
    bool ok = root ? read_shape(description, root, file->first, error)
                   : tp_fail(error, "its JSON is damaged: %s", cause.text);
    *is_damaged = !ok && (root || json_error_code(&cause) != json_error_out_of_memory);
    json_decref(root);
    return ok;
}

static void add_dimension(tp_text *shape, tp_text *letters, int64_t size, char letter)
{
    tp_text_printf(shape, "%s%lld", shape->length ? ", " : "", (long long)size);
    tp_text_append(letters, &letter, 1);
}

static void list_dimensions(const tp_rewrite *rewrite, tp_text *shape, tp_text *letters)
{
    const tp_description *description = rewrite->description;
    const tp_part *part = rewrite->parts;
    const tp_layout *to = &part->change.to;
    const shaped *s = description->priv;
    bool is_whole = tp_part_is_whole(part, description);
    bool has_axes = part->has_axes && description->axes.size[0] > 0;
    bool listed[TP_AXES] = {0};
    for (int i = 0; i < s->leading && (is_whole || has_axes); i++) {
        tp_plane_axis axis = s->axes[i];
        int64_t size = s->sizes[i];
        /* Of an axis that several dimensions share, a part counts as the first of them. */
        if (!is_whole && size > 1 && part->size[axis] != description->axes.size[axis]) {
            size = listed[axis] ? 1 : part->size[axis];
            listed[axis] = true;
        }
        if (is_whole || size > 1)
            add_dimension(shape, letters, size, s->letters[i]);
    }
    if (!is_whole && !has_axes && part->count > 1)
        add_dimension(shape, letters, part->count, 'Q'); /* tifffile's letter for "other" */
    add_dimension(shape, letters, to->height, 'Y');
    add_dimension(shape, letters, to->width, 'X');
    /* The samples of a pixel are written together, also where the input has a plane for each. */
    bool keeps_one = s->count - s->leading == 3 && s->sizes[s->count - 1] == 1;
    const char *channels = strpbrk(s->letters + s->leading, "CE");
    if (tp_samples_of(to) > 1 || keeps_one)
        add_dimension(shape, letters, tp_samples_of(to), *(channels ? channels : "S"));
}

/* The user's own keys may be sizes of pixels or names of channels, which nothing here can correct.
 */
static bool add_other_keys(const tp_rewrite *rewrite, tp_text *text)
{
    const tp_change *change = &rewrite->parts->change;
    const tp_transform *t = &change->transform;
    json_t *root = json_loads(rewrite->description->text, 0, NULL);
    json_object_del(root, "shape");
    json_object_del(root, "axes");
    json_object_del(root, "truncated");
    bool ok = root != NULL, has_others = json_object_size(root) > 0 && !change->strip;
    bool is_reordered = rewrite->metadata->picked.count > 0 || rewrite->parts->places[TP_PLANE_C];
    for (int axis = 0; axis < TP_AXES; axis++)
        is_reordered |= rewrite->parts->stride[axis] != 1;
    if (has_others &&
        (is_reordered || t->scale[0] != 1 || t->scale[1] != 1 || tp_transform_turns(t))) {
        tp_list_name(rewrite->lost, "the further keys of tifffile's description");
    } else if (has_others) {
        char *members = json_dumps(root, JSON_EMBED | JSON_ENSURE_ASCII);
        ok = members != NULL;
        tp_text_printf(text, ", %s", ok ? members : "");
        free(members);
    }
    json_decref(root);
    return ok;
}

static bool write_text(const tp_rewrite *rewrite, tp_error *error)
{
    const shaped *s = rewrite->description->priv;
    tp_text text = {0}, shape = {0}, letters = {0};
    list_dimensions(rewrite, &shape, &letters);
    tp_text_printf(&text, "{\"shape\": [%s]", tp_text_string(&shape));
    if (*s->letters)
        tp_text_printf(&text, ", \"axes\": \"%s\"", tp_text_string(&letters));
    bool ok = add_other_keys(rewrite, &text) && !shape.failed && !letters.failed;
    tp_text_add(&text, "}");
    text.failed |= !ok;
    tp_text_free(&shape);
    tp_text_free(&letters);
    return tp_rewrite_finish(rewrite, &text, error);
}

const tp_dialect tp_shaped_dialect = {"tifffile's description", recognise, read_text, write_text,
                                      .free = free};
