#include "viewer/chain/command.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

static bool is_among(const char *word, const char *const *words, int count)
{
    while (count > 0 && strcasecmp(word, words[count - 1]) != 0)
        count--;
    return count > 0;
}

static bool ends_in(const char *text, size_t length, const char *ending)
{
    return length > strlen(ending) &&
           strncasecmp(text + length - strlen(ending), ending, strlen(ending)) == 0;
}

/* IN's extension, if files of that kind can be written; else one that holds what IN may. */
static const char *choose_extension(const viewer_args *args, const char *own, bool many)
{
    static const char *const stills[] = {"png",  "jpg", "jpeg", "tif", "tiff", "pnm", "ppm",
                                         "pgm",  "pam", "pfm",  "bmp", "tga",  "hdr", "webp",
                                         "avif", "jxl", "exr",  "dpx", "apng", "fits"};
    static const char *const containers[] = {"tif",  "tiff", "y4m",  "mp4",  "mkv", "mov",
                                             "webm", "avi",  "webp", "apng", "fits"};
    if (args->options.format)
        return args->options.format;
    if (many ? is_among(own, containers, TP_COUNT(containers))
             : is_among(own, stills, TP_COUNT(stills)))
        return own;
    if (many && strcasecmp(own, "png") == 0)
        return "apng";
    if (strcasecmp(own, "svs") == 0) /* which keeps the levels */
        return "ome.tif";
    return many && strcasecmp(own, "gif") != 0 ? "mkv" : "tif";
}

/* Appends one file's or store's name without its extension, of which ".ome" is a part. */
static const char *add_file_stem(const char *input, bool is_store, tp_text *stem)
{
    size_t length = strlen(input);
    while (is_store && length > 1 && input[length - 1] == '/')
        length--;
    size_t dot = length;
    while (dot > 0 && !strchr("./", input[dot - 1]))
        dot--;
    bool has_extension = dot > 1 && input[dot - 1] == '.' && input[dot - 2] != '/';
    length = has_extension ? dot - 1 : length;
    bool is_ome = ends_in(input, length, ".ome");
    tp_text_append(stem, input, is_ome ? length - strlen(".ome") : length);
    return is_store        ? (is_ome ? "ome.zarr" : "zarr")
           : is_ome        ? "ome.tif"
           : has_extension ? input + dot
                           : "";
}

/* Appends the folder of many files. Returns their extension, if IN names it. */
static const char *add_folder_stem(const char *input, tp_text *stem)
{
    const char *dot = strrchr(input, '.');
    struct stat status;
    bool is_folder = stat(input, &status) == 0;
    size_t length = is_folder ? strlen(input) : strcspn(input, "*?[%#");
    while (!is_folder && length > 0 && input[length - 1] != '/')
        length--;
    while (length > 0 && input[length - 1] == '/')
        length--;
    tp_text_append(stem, input, length);
    if (length == 0 || input[length - 1] == '.') /* it has no name of its own */
        tp_text_add(stem, length || input[0] == '/' ? "/frames" : "frames");
    return dot && !is_folder && !strchr(dot, '/') ? dot + 1 : "";
}

bool view_is_pipe(const char *path)
{
    struct stat status;
    return strcmp(path, "-") == 0 ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

bool view_writes_light(const viewer_args *args)
{
    const char *dot = args->output ? strrchr(args->output, '.') : NULL;
    const char *format = args->options.format ? args->options.format : dot ? dot + 1 : "";
    return args->output && strcasecmp(format, "exr") == 0;
}

void view_choose_target(const viewer_args *args, bool is_sequence, bool is_store, tp_text *target)
{
    if (args->output && !view_is_pipe(args->output)) {
        tp_text_add(target, args->output);
        return;
    }
    struct stat status;
    bool is_standard = strcmp(args->input, "-") == 0;
    bool is_listing =
        !is_standard && !is_store && (stat(args->input, &status) != 0 || S_ISDIR(status.st_mode));
    bool numbered = args->options.iterate && args->options.every;
    bool to_folder = numbered || (is_listing && !args->options.stack && !args->options.iterate);
    tp_text stem = {0};
    const char *own = is_listing
                          ? add_folder_stem(args->input, &stem)
                          : add_file_stem(is_standard ? "input" : args->input, is_store, &stem);
    bool keeps_own = (is_store || strchr(own, '.')) && !args->options.format && !numbered;
    const char *extension =
        keeps_own ? own : choose_extension(args, own, is_sequence && !to_folder);
    for (size_t i = stem.length; i > 0 && stem.data[i - 1] != '/'; i--) {
        if (strchr("%#", stem.data[i - 1])) /* which would make it a pattern */
            stem.data[i - 1] = '_';
    }
    int copy = 1;
    do {
        tp_text_free(target);
        tp_text_printf(target, copy > 1 ? "%s-tuned-%d" : "%s-tuned", tp_text_string(&stem), copy);
        if (!to_folder)
            tp_text_printf(target, ".%s", extension);
    } while (copy++ < INT_MAX - 1 && lstat(tp_text_string(target), &status) == 0);
    if (to_folder)
        tp_text_printf(target, numbered ? "/%%04d.%s" : "/", extension);
    target->failed |= stem.failed;
    tp_text_free(&stem);
}

static void add_word(tp_text *command, const char *prefix, const char *word)
{
    bool plain = *word != '\0' && *word != '=', has_control = false;
    for (const unsigned char *at = (const unsigned char *)word; *at; at++) {
        plain &= *at < 0x80 && (isalnum(*at) || strchr("%+,-./:=@_", *at));
        has_control |= *at < ' ' || *at == 0x7f;
    }
    tp_text_printf(command, "%s%s%s", command->length ? " " : "",
                   plain         ? ""
                   : has_control ? "$'"
                                 : "'",
                   prefix);
    for (const unsigned char *at = (const unsigned char *)word; *at; at++) {
        if (has_control && (*at < ' ' || strchr("\x7f'\\", *at)))
            tp_text_printf(command, "\\%03o", *at);
        else if (*at == '\'')
            tp_text_add(command, "'\\''");
        else
            tp_text_append(command, (const char *)at, 1);
    }
    tp_text_add(command, plain ? "" : "'");
}

static void add_path(tp_text *command, const char *path)
{
    add_word(command, path[0] == '-' && path[1] ? "./" : "", path);
}

void view_write_command(const viewer_args *args, const tp_text *stages, const char *target,
                        tp_text *command)
{
    add_word(command, "", args->program);
    add_path(command, args->input);
    add_path(command, target);
    if (stages->length == 0) /* without a stage the command would take its default chain */
        tp_text_add(command, " -f copy");
    for (const char *stage = NULL; (stage = view_next_stage(stages, stage));) {
        add_word(command, "", "-f");
        add_word(command, "", stage);
    }
    for (size_t i = 0; i < args->flag_count; i++) {
        if (strcmp(args->flags[i], "--resume") != 0) /* it would keep the untuned files */
            add_word(command, "", args->flags[i]);
    }
    command->failed |= stages->failed;
}
