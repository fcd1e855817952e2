/* A line that names the library, a line of sizes, and then "|KEY = VALUE" for each property. */
#include "formats/microscopy/description.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static bool recognise(const char *text)
{
    return strncmp(text, "Aperio ", 7) == 0;
}

/* `property` follows a bar. */
static bool has_key(const char *property, const char *key)
{
    size_t length = strlen(key);
    return strncmp(property, key, length) == 0 && strncmp(property + length, " =", 2) == 0;
}

/* 0 unless it has a number. */
static double value_of(const char *property)
{
    char word[64] = "";
    double value;
    sscanf(property, "%*[^=]= %63[^| \r\n]", word);
    return tp_parse_number(word, &value) ? value : 0;
}

static bool read_text(tp_description *description, const tp_described_file *file, bool *is_damaged,
                      tp_error *error)
{
    (void)file, (void)is_damaged, (void)error;
    for (const char *at = description->text; (at = strchr(at, '|'));) {
        if (has_key(++at, "MPP"))
            description->pixel_size[0] = description->pixel_size[1] = value_of(at);
    }
    return true;
}

static bool write_text(const tp_rewrite *rewrite, tp_error *error)
{
    const tp_change *change = &rewrite->parts->change;
    tp_pixel_map map = tp_pixel_map_of(change);
    double scale[2] = {1, 1};
    bool is_square = tp_resolution_follow(scale, &change->transform);
    const char *old = rewrite->description->text;
    int width = change->to.width, height = change->to.height;
    /* There is one size for both sides, which may differ by their rounding to whole pixels. */
    is_square = is_square && fabs(scale[0] / scale[1] - 1) <= 0.5 / width + 0.5 / height;
    tp_text text = {0};
    tp_text_append(&text, old, strcspn(old, "\r\n|"));
    tp_text_printf(&text, "\r\n%dx%d", width, height);
    for (const char *at = old; (at = strchr(at, '|'));) {
        bool is_size = has_key(++at, "MPP"), is_scale = is_size || has_key(at, "AppMag");
        bool is_place = has_key(at, "Left") || has_key(at, "Top");
        bool is_extent = has_key(at, "OriginalWidth") || has_key(at, "OriginalHeight") ||
                         has_key(at, "Originalheight");
        if ((change->strip && !is_scale) || (is_extent && tp_part_moves_pixels(rewrite->parts)))
            continue;
        if (is_place && (map.start[0] != 0 || map.start[1] != 0 || tp_pixel_map_turns(&map)))
            tp_list_name(rewrite->lost, "the place on the slide");
        else if (!is_scale || (scale[0] == 1 && scale[1] == 1))
            tp_text_append(&text, at - 1, strcspn(at, "|") + 1);
        else if (!is_square || value_of(at) <= 0)
            tp_list_name(rewrite->lost, "the slide's MPP and magnification");
        else
            tp_text_printf(
                &text, "|%s = %s", is_size ? "MPP" : "AppMag",
                tp_measure_text(value_of(at) * (is_size ? 1 / scale[0] : scale[0])).text);
    }
    return tp_rewrite_finish(rewrite, &text, error);
}

const tp_dialect tp_aperio_dialect = {"Aperio's description", recognise, read_text,
                                      .write = write_text};
