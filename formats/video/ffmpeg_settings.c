/* A user's settings as options of an encoder. A key reaches FFmpeg only if the encoder lists it,
 * and a value is always the one argument that follows its key. */
#include "formats/video/ffmpeg_codec.h"

#include <stdio.h>

/* Options of all encoders, which their own help leaves out. Those for colour, size and time are
 * missing on purpose, as they would contradict the frames. */
static const char *const shared_keys[] = {
    "b",       "q",      "g",       "bf",         "maxrate",        "minrate",
    "bufsize", "qmin",   "qmax",    "keyint_min", "global_quality", "compression_level",
    "refs",    "slices", "threads", "profile",    "level"};

/* Frees the command. A `refusal` is the status of an ffmpeg that ends by itself and fails. */
static bool run(tp_text *command, tp_text *output, const atomic_bool *stopped, tp_status refusal,
                tp_error *error)
{
    tp_child child = {.harmless = tp_harmless_encoder_lines, .missing = TP_FFMPEG_MISSING};
    bool ok =
        tp_child_run(&child, command, -1, (tp_line_handler){tp_keep_line, output, stopped}, error);
    if (!ok && child.ended && error)
        error->status = refusal;
    tp_child_close(&child);
    tp_text_free(command);
    return ok && (!output->failed || tp_no_memory(error));
}

bool tp_has_encoder(const char *name, const atomic_bool *stopped, bool *found, tp_error *error)
{
    tp_text command = {0}, listing = {0};
    tp_add_words(&command, "ffmpeg -v error -encoders");
    bool ok = run(&command, &listing, stopped, TP_FAILED, error);
    *found = strlen(name) < sizeof(tp_short_text) && !strpbrk(name, " =") &&
             tp_lists_encoder(&listing, name);
    tp_text_free(&listing);
    return ok;
}

bool tp_ask_encoder_help(const char *name, const atomic_bool *stopped, tp_text *help,
                         tp_error *error)
{
    tp_text command = {0};
    tp_add_words(&command, "ffmpeg -v error -h");
    tp_add_word(&command, "encoder=%s", name);
    return run(&command, help, stopped, TP_FAILED, error);
}

/* Whether a line of the program's help starts with that option. */
static bool is_program_option(const tp_text *help, const char *key)
{
    char start[80];
    int length = snprintf(start, sizeof start, "\n-%s", key);
    for (const char *at = tp_text_string(help); (at = strstr(at, start)); at++) {
        if (strchr(" [", at[length]))
            return true;
    }
    return false;
}

/* Appends the keys, each followed by ", ". The program takes an option of its own first, so x264's
 * `stats` would be its flag, and the value another output. Such keys are left out. */
static void list_keys(const tp_text *help, const tp_text *program_help, tp_text *keys)
{
    for (const char *at = tp_text_string(help); (at = strstr(at, "\n  -")); at++) {
        char key[64];
        snprintf(key, sizeof key, "%.*s", (int)strcspn(at + 4, " \n"), at + 4);
        bool is_shared = false;
        for (int i = 0; i < TP_COUNT(shared_keys); i++)
            is_shared |= strcmp(key, shared_keys[i]) == 0;
        if (!is_shared && !is_program_option(program_help, key))
            tp_text_printf(keys, "%s, ", key);
    }
    for (int i = 0; i < TP_COUNT(shared_keys); i++)
        tp_text_printf(keys, "%s, ", shared_keys[i]);
}

static bool check_key(const char *pair, const tp_text *keys, tp_error *error)
{
    size_t length = strcspn(pair, "=");
    for (const char *at = keys->data; *at; at += strcspn(at, ",") + 2) {
        if (strcspn(at, ",") == length && strncmp(at, pair, length) == 0)
            return true;
    }
    return tp_misuse(error, "unknown setting '%.*s'. Valid: %.*s", (int)length, pair,
                     (int)keys->length - 2, keys->data);
}

bool tp_check_encoder_keys(const char *name, const tp_settings *settings,
                           const atomic_bool *stopped, tp_error *error)
{
    tp_text command = {0}, program_help = {0}, help = {0}, keys = {0};
    tp_add_words(&command, "ffmpeg -v error -h long");
    bool ok = run(&command, &program_help, stopped, TP_FAILED, error) &&
              tp_ask_encoder_help(name, stopped, &help, error);
    list_keys(&help, &program_help, &keys);
    ok = ok && (!keys.failed || tp_no_memory(error));
    bool exists = strstr(tp_text_string(&help), "\nEncoder ");
    const char *pair;
    for (int at = 0; ok && exists && (pair = tp_next_setting(settings, &at));)
        ok = check_key(pair, &keys, error) || tp_fail_in(error, "%s", name);
    tp_text_free(&program_help);
    tp_text_free(&help);
    tp_text_free(&keys);
    return ok;
}

bool tp_try_choice(const tp_codec_choice *c, tp_error *error)
{
    const tp_container_writer *container = c->container;
    const atomic_bool *stopped = &container->pending->abandoned;
    bool has_settings = tp_has_settings(&container->settings);
    if (!has_settings && c->codec != TP_CODEC_OTHER)
        return true;
    if (has_settings &&
        !tp_check_encoder_keys(c->encoder->name, &container->settings, stopped, error))
        return false;
    tp_layout seen = tp_seen_layout(&c->video->layout, &c->video->yuv);
    const int *fps = c->writer->track.fps;
    tp_text command = {0}, output = {0};
    tp_add_words(&command,
                 "ffmpeg -nostdin -v error -f rawvideo -s %dx%d -r %d/%d -pix_fmt %s -i /dev/zero "
                 "-frames:v 1",
                 seen.width, seen.height, fps[0], fps[1],
                 tp_pixel_format(&c->video->yuv, &c->video->layout).text);
    tp_add_encoder_arguments(c, &command);
    tp_add_words(&command, "-f %s -y /dev/null", tp_ffmpeg_format_for(container->format)->muxer);
    bool ok = run(&command, &output, stopped, TP_USAGE, error);
    tp_text_free(&output);
    return ok || tp_fail_in(error, "%s in %s%s", c->encoder->name, container->format->name,
                            has_settings ? ", with these settings" : "");
}
