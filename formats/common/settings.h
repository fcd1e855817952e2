/* The codec and the KEY=VALUE settings that a user asks of an output's format.
 *
 * A format declares them in its tp_format:
 *
 *     .codecs = "none|zip|piz",
 *     .settings = (const tp_setting[]){{"effort", TP_SETTING_NUMBER, .low = 1, .high = 9},
 *                                      {"lossless", .kind = TP_SETTING_FLAG}, {0}},
 *
 * A job checks them before any work, so the encoder only asks, with its default:
 *
 *     int effort = tp_setting_or(encoder, "effort", 7);
 */
#ifndef TP_FORMATS_COMMON_SETTINGS_H
#define TP_FORMATS_COMMON_SETTINGS_H

#include "formats/common/format.h"

/* The place of the asked codec among the format's, from 0, or else `otherwise`. */
int tp_codec_or(const tp_encoder *encoder, int otherwise);

/* A number, a flag as 0 or 1, or a choice's place from 0. Of a repeated key the last one counts. */
int tp_setting_or(const tp_encoder *encoder, const char *key, int otherwise);

/* Sets the width and the height only if they were given, and returns whether they were. */
bool tp_setting_sides(const tp_encoder *encoder, const char *key, int sides[2]);

/* Returns how many sides were given. */
int tp_setting_shape(const tp_encoder *encoder, const char *key, int sides[TP_MOST_SETTING_SIDES]);

/* Walks the pairs that are not skipped: `*at` starts at 0, and the result is NULL at the end. */
const char *tp_next_setting(const tp_settings *settings, int *at);

static inline bool tp_has_settings(const tp_settings *settings)
{
    return tp_next_setting(settings, &(int){0}) != NULL;
}

/* The value that was last given for a key, or NULL. */
const char *tp_setting_text(const tp_settings *settings, const char *key);

/* Checks the options against the formats that a job writes. The codec and each key must belong to
 * at least one of them, and a value must suit every format that has its key. Sets *claimed to the
 * bits of those that formats have declared; the rest go to formats with `check_settings`. */
bool tp_check_settings(const tp_options *options, const tp_format *const *formats, int count,
                       uint64_t *claimed, tp_error *error);

/* What a format is given of the options. `claimed` is tp_check_settings's. */
tp_settings tp_settings_for(const tp_options *options, const tp_format *format, uint64_t claimed);

/* A copy of the format that says what it holds with that codec, which may be NULL. */
tp_format tp_format_with_codec(const tp_format *format, const char *codec);

#endif
