#include "formats/microscopy/description.h"

#include "formats/metadata/effects.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const tp_dialect *const dialects[] = {&tp_imagej_dialect, &tp_aperio_dialect,
                                             &tp_shaped_dialect, &tp_ome_dialect};

bool tp_description_read(tp_description *description, const tp_described_file *file,
                         bool *is_recognised, tp_error *error)
{
    const tp_field *field = tp_ifd_find(file->first, TIFFTAG_IMAGEDESCRIPTION);
    const char *text = field && field->data ? (const char *)field->data : "";
    *description = (tp_description){
        .is_turned = tp_ifd_number(file->first, TIFFTAG_ORIENTATION, 1) >= ORIENTATION_LEFTTOP};
    for (int i = 0; i < TP_COUNT(dialects) && !description->dialect; i++)
        description->dialect = dialects[i]->recognise(text) ? dialects[i] : NULL;
    *is_recognised = description->dialect != NULL;
    if (!*is_recognised)
        return true;
    description->text = strdup(text);
    bool is_damaged = false;
    tp_error cause;
    if (!description->text)
        return tp_no_memory(error);
    if (description->dialect->read(description, file, &is_damaged, &cause))
        return true;
    if (!is_damaged)
        return description->is_set ? tp_fail(error, "%s", cause.message) : tp_no_memory(error);
    tp_warn(file->observer, "%s: %s is not used, so its pages are plain frames: %s", file->name,
            description->dialect->name, cause.message);
    tp_description_free(description);
    return true;
}

void tp_description_free(tp_description *description)
{
    if (description->priv)
        description->dialect->free(description->priv);
    free(description->text);
    free(description->directories);
    *description = (tp_description){0};
}

bool tp_part_moves_pixels(const tp_part *part)
{
    const tp_change *change = &part->change;
    return tp_change_effects(change, change->orientation) & TP_MOVES_PIXELS;
}

bool tp_part_is_whole(const tp_part *part, const tp_description *description)
{
    bool is_whole = part->frame == 0 && part->count == description->planes;
    for (int64_t page = 0; is_whole && part->frames && page < part->count; page++)
        is_whole = part->frames[page] == page;
    return is_whole;
}

bool tp_states_axes(const tp_item *item)
{
    const char *text = (const char *)item->data;
    return item->traits & TP_DEPENDS_ON_LAYOUT && (*text != '{' || strstr(text, "], \""));
}

bool tp_is_ome_name(const char *path)
{
    static const char *const endings[] = {".ome.tif", ".ome.tiff", ".ome.btf"};
    size_t length = strlen(path);
    for (int i = 0; i < TP_COUNT(endings); i++) {
        size_t own = strlen(endings[i]);
        if (length >= own && strcasecmp(path + length - own, endings[i]) == 0)
            return true;
    }
    return false;
}

const char *tp_ome_type(tp_depth depth)
{
    /* OME has no halves and no integers of 64 bits. */
    static const char *const types[] = {
        [TP_DEPTH_U8] = "uint8",  [TP_DEPTH_U16] = "uint16", [TP_DEPTH_S16] = "int16",
        [TP_DEPTH_F32] = "float", [TP_DEPTH_S8] = "int8",    [TP_DEPTH_U32] = "uint32",
        [TP_DEPTH_S32] = "int32", [TP_DEPTH_F64] = "double",
    };
    return (int)depth < TP_COUNT(types) ? types[depth] : NULL;
}

bool tp_rewrite_finish(const tp_rewrite *rewrite, tp_text *text, tp_error *error)
{
    /* TIFF has one tag for both of these keywords. */
    static const char *const keywords[] = {"Description", "Comment"};
    tp_metadata *metadata = rewrite->metadata;
    for (int i = 0; i < TP_COUNT(keywords); i++) {
        for (tp_item *old; (old = tp_metadata_find(metadata, TP_ITEM_TEXT, keywords[i]));)
            tp_metadata_remove(metadata, old);
    }
    tp_item item = {.kind = TP_ITEM_TEXT,
                    .traits = rewrite->parts->count != 1 ? TP_DEPENDS_ON_PAGES : 0,
                    .name = "Description",
                    .data = (uint8_t *)text->data,
                    .size = text->length};
    bool ok = text->failed ? tp_no_memory(error) : tp_metadata_add(metadata, item, error);
    tp_text_free(text);
    return ok;
}

typedef struct unit {
    const char *name;
    double size;
} unit;

static double look_up(const unit *units, int count, const char *name)
{
    for (int i = 0; name && i < count; i++) {
        if (strcmp(units[i].name, name) == 0)
            return units[i].size;
    }
    return 0;
}

double tp_micrometres_in(const char *name)
{
    /* ImageJ escapes the micro sign, and some programs write it in Latin-1 or as a Greek mu. */
    static const unit units[] = {
        {"\u00b5m", 1},      {"\u03bcm", 1},      {"\\u00B5m", 1},     {"\xb5m", 1},
        {"um", 1},           {"micron", 1},       {"microns", 1},      {"micrometer", 1},
        {"nm", 1e-3},        {"pm", 1e-6},        {"\u00c5", 1e-4},    {"\\u00C5", 1e-4},
        {"mm", 1e3},         {"cm", 1e4},         {"m", 1e6},          {"meter", 1e6},
        {"in", 25400},       {"inch", 25400},     {"angstrom", 1e-4},  {"picometer", 1e-6},
        {"nanometer", 1e-3}, {"millimeter", 1e3}, {"centimeter", 1e4}, {"decimeter", 1e5},
        {"kilometer", 1e9},  {"foot", 304800},
    };
    return look_up(units, TP_COUNT(units), name);
}

double tp_seconds_in(const char *name)
{
    static const unit units[] = {
        {"s", 1},       {"sec", 1},           {"second", 1},         {"ms", 1e-3},
        {"msec", 1e-3}, {"min", 60},          {"h", 3600},           {"hr", 3600},
        {"hour", 3600}, {"nanosecond", 1e-9}, {"microsecond", 1e-6}, {"millisecond", 1e-3},
        {"minute", 60}, {"day", 86400}};
    return look_up(units, TP_COUNT(units), name);
}

tp_short_text tp_measure_text(double value)
{
    double digits = value != 0 ? 11 - floor(log10(fabs(value))) : 0;
    double by = digits >= 0 && digits <= 22 ? pow(10, digits) : 0; /* those powers are exact */
    return tp_number_text(by > 0 ? round(value * by) / by : value);
}
