#include "pipeline/core/colours.h"

#include "formats/colour/tags.h"

#include <stdlib.h>
#include <unistd.h>

#define PROFILE_LIMIT (32 * TP_MIB)

typedef struct tp_known_conversion {
    struct tp_known_conversion *next;
    tp_colour_space from, to;
    bool grey;
    tp_conversion own;
    const tp_conversion *conversion; /* its own, an earlier one with the same numbers, or NULL */
    size_t joined_at;                /* where the stack that is being joined has its numbers */
    uint8_t profile[];               /* that `from` points to */
} known;

typedef struct tp_odd_layer {
    int64_t index;
    const tp_conversion *conversion;
} odd_layer;

/* A profile starts with its size, so a large file of another kind is not read. */
static bool read_profile(tp_colours *colours, tp_input *file, tp_error *error)
{
    const size_t header = 128, signature_at = 36;
    if (tp_input_peek(file, header) < header || memcmp(file->buffer + signature_at, "acsp", 4) != 0)
        return tp_fail(error, "it is not an ICC profile");
    size_t size = TP_MAX(tp_get_be32(file->buffer), header);
    if (size > PROFILE_LIMIT)
        return tp_fail(error, "the profile is over the limit of %zu MiB", PROFILE_LIMIT / TP_MIB);
    colours->target_file = tp_alloc(size, 1, error);
    colours->target = (tp_colour_space){.profile = colours->target_file, .profile_size = size};
    return colours->target_file && (tp_input_read(file, colours->target_file, size) == size ||
                                    tp_fail(error, "the profile is cut short"));
}

bool tp_colours_open(tp_colours *colours, const char *profile, tp_error *error)
{
    *colours = (tp_colours){.has_target = profile != NULL, .monitor = TP_MONITOR};
    if (!profile || tp_space_named(profile, &colours->target))
        return true;
    if (strcmp(profile, "-") == 0 || (!strpbrk(profile, "./") && access(profile, F_OK) != 0))
        return tp_misuse(error,
                         "the profile must be srgb, p3, adobergb, rec2020 or an ICC file, not '%s'",
                         profile);
    tp_input *file = tp_input_open(profile, error);
    bool ok = file && tp_input_check(file, read_profile(colours, file, error), error) &&
              tp_check_target(&colours->target, &colours->target_is_grey, error);
    tp_input_close(file);
    return ok || tp_fail_in(error, "%s", profile);
}

void tp_colours_close(tp_colours *colours)
{
    while (colours->known) {
        known *first = colours->known;
        colours->known = first->next;
        free(first->own.numbers);
        free(first);
    }
    free(colours->odd_layers);
    free(colours->target_file);
}

/* Profiles often differ only in their dates and texts. */
static void share_numbers(const tp_colours *colours, known *entry)
{
    tp_conversion *own = &entry->own;
    entry->conversion = own->count ? own : NULL;
    for (const known *other = colours->known; other && own->count; other = other->next) {
        if (other->own.count == own->count && other->own.makes_grey == own->makes_grey &&
            memcmp((const void *)other->own.numbers, (const void *)own->numbers,
                   own->count * sizeof *own->numbers) == 0) {
            entry->conversion = &other->own;
            free(own->numbers);
            *own = (tp_conversion){0};
        }
    }
}

static known *add(tp_colours *colours, const tp_colour_space *from, const tp_colour_space *to,
                  bool grey, tp_error *error)
{
    known *entry = tp_alloc(1, sizeof *entry + from->profile_size, error);
    if (!entry)
        return NULL;
    *entry = (known){.next = colours->known, .from = *from, .to = *to, .grey = grey};
    if (from->profile)
        entry->from.profile = memcpy(entry->profile, from->profile, from->profile_size);
    if (!tp_conversion_make(&entry->own, from, to, grey, error)) {
        free(entry->own.numbers);
        free(entry);
        return NULL;
    }
    share_numbers(colours, entry);
    return colours->known = entry;
}

bool tp_colours_find(tp_colours *colours, const tp_colour_space *from, const tp_colour_space *to,
                     bool grey, const tp_conversion **conversion, tp_error *error)
{
    tp_lock(&colours->monitor);
    const known *entry = colours->known;
    while (entry && !(!entry->own.by_layer && entry->grey == grey &&
                      tp_same_space(&entry->from, from) && tp_same_space(&entry->to, to)))
        entry = entry->next;
    if (!entry)
        entry = add(colours, from, to, grey, error);
    tp_unlock(&colours->monitor);
    *conversion = entry ? entry->conversion : NULL;
    return entry != NULL;
}

bool tp_convert_input(tp_colours *colours, const tp_decoder *decoder, tp_image_desc *image,
                      tp_error *error)
{
    if (!colours->has_target)
        return true;
    tp_layout seen = tp_seen(image);
    tp_colour_space from = {0};
    if (decoder)
        tp_space_of(&decoder->metadata, &seen, &from);
    if (decoder && decoder->metadata.film.is_linear) {
        from.cicp = (tp_cicp){TP_PRIMARIES_BT709, TP_TRANSFER_LINEAR};
        memcpy(from.points, decoder->metadata.film.points, sizeof from.points);
    }
    if (decoder && !tp_space_fits(&from, tp_is_grey(&seen))) {
        tp_warn(decoder->observer, "%s: its colour %s, so it is taken for sRGB", decoder->name,
                from.profile ? "profile is damaged or for other channels"
                             : "tags are of an unknown kind");
        from = (tp_colour_space){0};
    }
    return tp_colours_find(colours, &from, &colours->target, tp_is_grey(&seen), &image->conversion,
                           error) ||
           (decoder && tp_fail_in(error, "%s", decoder->name));
}

bool tp_convert_layer(tp_colours *colours, const tp_decoder *decoder, const tp_image_desc *first,
                      int64_t index, tp_error *error)
{
    tp_image_desc image = *first;
    if (!tp_convert_input(colours, decoder, &image, error))
        return false;
    if (image.conversion == first->conversion)
        return true;
    if (first->yuv.bits)
        return tp_fail(error, "%s: its colour tags differ from those of the stack's first frame",
                       decoder->name);
    tp_lock(&colours->monitor);
    odd_layer *layers = tp_grow(colours->odd_layers, colours->odd_count, sizeof *layers, error);
    if (layers) {
        layers[colours->odd_count++] = (odd_layer){index, image.conversion};
        colours->odd_layers = layers;
    }
    tp_unlock(&colours->monitor);
    return layers != NULL;
}

/* Reserves a place for the conversion's numbers, unless it has one, and returns it. */
static size_t place_in(tp_conversion *joined, known *list, const tp_conversion *conversion)
{
    while (list && &list->own != conversion)
        list = list->next;
    if (!list) /* the layer needs no conversion */
        return 0;
    if (!list->joined_at) {
        list->joined_at = joined->count;
        joined->count += conversion->count;
        joined->makes_grey |= conversion->makes_grey;
    }
    return list->joined_at;
}

bool tp_join_layer_conversions(tp_colours *colours, int layers, tp_image_desc *first,
                               tp_error *error)
{
    const size_t most_numbers = 1 << 24; /* a float holds every index below this */
    const odd_layer *odd = colours->odd_layers;
    size_t odd_count = colours->odd_count;
    colours->odd_count = 0;
    if (odd_count == 0)
        return true;
    tp_conversion joined = {.count = (size_t)layers, .by_layer = true};
    for (known *each = colours->known; each; each = each->next)
        each->joined_at = 0;
    size_t usual = place_in(&joined, colours->known, first->conversion);
    for (size_t i = 0; i < odd_count; i++)
        place_in(&joined, colours->known, odd[i].conversion);
    if (joined.count > most_numbers)
        return tp_fail(error, "the tables for the stack's profiles are over the limit of 64 MiB");
    known *entry = tp_alloc(1, sizeof *entry, error);
    joined.numbers = entry ? tp_alloc(joined.count, sizeof *joined.numbers, error) : NULL;
    if (!joined.numbers) {
        free(entry);
        return false;
    }
    for (int i = 0; i < layers; i++)
        joined.numbers[i] = (float)usual;
    for (size_t i = 0; i < odd_count; i++)
        joined.numbers[odd[i].index] = (float)place_in(&joined, colours->known, odd[i].conversion);
    for (const known *each = colours->known; each; each = each->next) {
        if (each->joined_at)
            memcpy(joined.numbers + each->joined_at, each->own.numbers,
                   each->own.count * sizeof *joined.numbers);
    }
    *entry = (known){.next = colours->known, .own = joined};
    colours->known = entry;
    first->conversion = &entry->own;
    return true;
}
