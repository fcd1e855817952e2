#include "formats/common/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define CODEC_BIT ((uint64_t)1 << TP_MOST_SETTINGS)

/* ---- Values ---- */

/* The place of `word` in "a|b|c", or -1. */
static int place_among(const char *word, const char *words)
{
    for (int place = 0; word && words && *words; place++) {
        size_t length = strcspn(words, "|");
        if (strlen(word) == length && strncasecmp(word, words, length) == 0)
            return place;
        words += length + (words[length] == '|');
    }
    return -1;
}

/* Moves *text past the number. */
static bool read_number(const tp_setting *setting, const char **text, int *value)
{
    const char *digits = *text + (**text == '-');
    char *end;
    long number = strtol(*text, &end, 10);
    *text = end;
    *value = (int)TP_CLAMP(number, setting->low, setting->high);
    return *digits >= '0' && *digits <= '9' && *value == number &&
           number % TP_MAX(setting->step, 1) == 0;
}

/* Returns how many numbers it has, or 0 if it is none. */
static int read_shape(const tp_setting *setting, const char *text, int sides[TP_MOST_SETTING_SIDES])
{
    for (int count = 0; count < TP_MOST_SETTING_SIDES; text++) {
        if (!read_number(setting, &text, &sides[count++]) || !sides[count - 1] != !sides[0] ||
            (*text && *text != 'x'))
            return 0;
        if (!*text)
            return count;
    }
    return 0;
}

static bool read_value(const tp_setting *setting, const char *text, int value[2])
{
    if (setting->kind == TP_SETTING_SHAPE)
        return read_shape(setting, text, (int[TP_MOST_SETTING_SIDES]){0}) > 0;
    if (setting->kind == TP_SETTING_CHOICE)
        return (*value = place_among(text, setting->choices)) >= 0;
    if (setting->kind == TP_SETTING_FLAG)
        return (*value = place_among(text, "0|1|no|yes|false|true") % 2) >= 0;
    if (!read_number(setting, &text, &value[0]))
        return false;
    value[1] = value[0];
    if (setting->kind == TP_SETTING_SIDES && *text == 'x') {
        text++;
        if (!read_number(setting, &text, &value[1]) || !value[0] != !value[1])
            return false;
    }
    return !*text;
}

static bool has_key(const char *pair, const char *key)
{
    size_t length = strcspn(pair, "=");
    return strlen(key) == length && strncmp(pair, key, length) == 0;
}

/* `pair` may be a key alone. */
static const tp_setting *find_setting(const tp_format *format, const char *pair)
{
    for (const tp_setting *setting = format->settings; setting && setting->key; setting++) {
        if (has_key(pair, setting->key))
            return setting;
    }
    return NULL;
}

/* ---- Asking ---- */

const char *tp_next_setting(const tp_settings *settings, int *at)
{
    while (settings->pairs && settings->pairs[*at]) {
        if (!(settings->skipped >> (*at)++ & 1))
            return settings->pairs[*at - 1];
    }
    return NULL;
}

const char *tp_setting_text(const tp_settings *settings, const char *key)
{
    const char *text = NULL, *pair;
    for (int at = 0; (pair = tp_next_setting(settings, &at));)
        text = has_key(pair, key) ? pair + strlen(key) + 1 : text;
    return text;
}

int tp_codec_or(const tp_encoder *encoder, int otherwise)
{
    int place = place_among(encoder->settings.codec, encoder->format->codecs);
    return place < 0 ? otherwise : place;
}

bool tp_setting_sides(const tp_encoder *encoder, const char *key, int sides[2])
{
    const char *text = tp_setting_text(&encoder->settings, key);
    const tp_setting *setting = text ? find_setting(encoder->format, key) : NULL;
    int value[2] = {0};
    if (!setting || !read_value(setting, text, value))
        return false;
    memcpy(sides, value, sizeof value);
    return true;
}

int tp_setting_shape(const tp_encoder *encoder, const char *key, int sides[TP_MOST_SETTING_SIDES])
{
    const char *text = tp_setting_text(&encoder->settings, key);
    const tp_setting *setting = text ? find_setting(encoder->format, key) : NULL;
    return setting ? read_shape(setting, text, sides) : 0;
}

int tp_setting_or(const tp_encoder *encoder, const char *key, int otherwise)
{
    int value[2];
    return tp_setting_sides(encoder, key, value) ? *value : otherwise;
}

tp_settings tp_settings_for(const tp_options *options, const tp_format *format, uint64_t claimed)
{
    uint64_t skipped = format->check_settings ? claimed : 0;
    return (tp_settings){.codec = skipped & CODEC_BIT ? NULL : options->codec,
                         .pairs = options->settings,
                         .skipped = skipped};
}

tp_format tp_format_with_codec(const tp_format *format, const char *codec)
{
    tp_format copy = *format;
    if (codec && format->narrow)
        format->narrow(codec, &copy);
    return copy;
}

/* ---- Checking ---- */

static bool fail_value(const tp_format *format, const tp_setting *setting, const char *text,
                       tp_error *error)
{
    char valid[128];
    tp_short_text step = {""};
    if (setting->step > 1)
        snprintf(step.text, sizeof step.text, ", in multiples of %d", setting->step);
    if (setting->kind == TP_SETTING_CHOICE || setting->kind == TP_SETTING_FLAG)
        snprintf(valid, sizeof valid, "%s", setting->choices ? setting->choices : "0|1");
    else
        snprintf(valid, sizeof valid, "%s from %d to %d%s",
                 setting->kind == TP_SETTING_SIDES   ? "N or WxH"
                 : setting->kind == TP_SETTING_SHAPE ? "up to five sides, as in 32x256x256, each"
                                                     : "a whole number",
                 setting->low, setting->high, step.text);
    return tp_misuse(error, "the setting %s of %s takes %s, not '%s'", setting->key, format->name,
                     valid, text);
}

/* For a key, or with NULL for the codec, that none of the formats has. */
static bool fail_unknown(const tp_options *options, const char *pair,
                         const tp_format *const *formats, int count, tp_error *error)
{
    char key[64], codecs[256] = "", *rest = codecs;
    snprintf(key, sizeof key, "%.*s", pair ? (int)strcspn(pair, "=") : 0, pair ? pair : "");
    tp_hint hint = {.typed = pair ? key : options->codec}, names = {.typed = ""};
    for (int i = 0; i < count; i++) {
        const tp_format *format = formats[i];
        size_t used = strlen(codecs);
        tp_hint_add(&names, format->name);
        for (const tp_setting *setting = format->settings; pair && setting && setting->key;)
            tp_hint_add(&hint, setting++->key);
        if (!pair && format->codecs)
            snprintf(codecs + used, sizeof codecs - used, "%s|", format->codecs);
    }
    while (rest && *rest)
        tp_hint_add(&hint, strsep(&rest, "|"));
    tp_hint_fail(&hint, pair ? "setting" : "codec", error);
    return tp_fail_in(error, "%s", names.valid);
}

static bool claim(const tp_options *options, const tp_format *format, uint64_t *claimed,
                  tp_error *error)
{
    if (place_among(options->codec, format->codecs) >= 0)
        *claimed |= CODEC_BIT;
    for (int i = 0; options->settings && options->settings[i]; i++) {
        const tp_setting *setting = find_setting(format, options->settings[i]);
        if (!setting)
            continue;
        const char *text = options->settings[i] + strlen(setting->key) + 1;
        if (!read_value(setting, text, (int[2]){0}))
            return fail_value(format, setting, text, error);
        *claimed |= (uint64_t)1 << i;
    }
    return true;
}

bool tp_check_settings(const tp_options *options, const tp_format *const *formats, int count,
                       uint64_t *claimed, tp_error *error)
{
    *claimed = 0;
    bool holds_levels = count == 0;
    for (int i = 0; i < count; i++) {
        if (!claim(options, formats[i], claimed, error))
            return false;
        holds_levels |= formats[i]->writes_levels != TP_LEVELS_NEVER;
    }
    if (!holds_levels && options->pyramid != TP_PYRAMID_AUTO && options->pyramid != TP_PYRAMID_NONE)
        return tp_misuse(error, "%s holds no pyramid; write TIFF, OME-TIFF, COG or Zarr",
                         formats[0]->name);
    bool is_open = false;
    for (int i = 0; i < count; i++) {
        tp_settings rest = tp_settings_for(options, formats[i], *claimed);
        is_open |= formats[i]->check_settings != NULL;
        if (formats[i]->check_settings && !formats[i]->check_settings(formats[i], &rest, error))
            return tp_fail_in(error, "%s", formats[i]->name);
    }
    tp_settings rest = {.pairs = options->settings, .skipped = *claimed};
    const char *pair = tp_next_setting(&rest, &(int){0});
    return is_open || (!pair && (!options->codec || *claimed & CODEC_BIT)) ||
           fail_unknown(options, pair, formats, count, error);
}
