#include "app/options.h"

#include "app/values.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Where an option's value goes, and how it is read. */
typedef enum kind {
    HEADING,
    ACTION, /* `first` is the app_action */
    FLAG,
    TEXT,
    CHOICE, /* of the words in `value`; the first is stored as `first` */
    COUNT,
    SIZE,
    STAGE,
    LISTED, /* it may be repeated, into an app_list */
    OTHER   /* `read` reads it */
} kind;

typedef struct option {
    kind kind;
    const char *name, *value, *help;
    size_t field;
    int first;
    char letter;
    bool (*read)(const char *text, tp_options *to, tp_error *error);
} option;

#define IN(name) .field = offsetof(app_command, name)

static const option options[] = {
    {HEADING, .help = "The work"},
    {STAGE, "--filter", "NAME[:ARG,...]",
     "Append a stage. ARG is VALUE or KEY=VALUE; \\ escapes a character.\n"
     "A NAME that ends in .cl is your own kernel. Default: blur, then sobel.",
     .letter = 'f'},
    {CHOICE, "--border", "clamp|mirror|zero",
     "What a stage sees outside its input. Default: clamp.", IN(options.border)},
    {FLAG, "--linear", NULL, "Filter in linear light; integer samples count as sRGB.",
     IN(options.linear)},
    {FLAG, "--raw", NULL, "Give stages the stored counts, not 0..1.", IN(options.raw)},
    {TEXT, "--profile", "srgb|p3|adobergb|rec2020|FILE.icc",
     "Convert to that colour space before the first stage, and tag OUT.", IN(options.profile)},
    {CHOICE, "--encode", "srgb|none",
     "The curve between EXR's linear light and integers. Default: srgb, or none with a lut.",
     IN(options.encode), .first = TP_ENCODE_SRGB},
    {FLAG, "--draft", NULL, "Let the decoder do part of a first stage that shrinks by 2 or more.",
     IN(options.draft)},
    {COUNT, "--iterate", "N", "Apply the chain N times to one image.", IN(options.iterate)},
    {COUNT, "--every", "K", "Emit a frame after each K-th pass and the last.", IN(options.every)},
    {CHOICE, "--stack", "mean|median|min|max|sum|stddev|sigma",
     "Combine all frames into one image; the chain (default: copy) runs on that.\n"
     "sigma is the mean without outliers.",
     IN(options.stack), TP_STACK_MEAN},
    {OTHER, "--kappa", "K",
     "For sigma: an outlier lies over K standard deviations from the median. Default: 3.",
     .read = app_read_kappa},
    {LISTED, "--before", "STAGE",
     "Append a stage that runs on each frame before --stack combines them.", IN(before)},
    {CHOICE, "--along", "z|t",
     "The axis that --stack, smooth and arguments such as sigma_z follow.", IN(options.along),
     TP_ALONG_Z},
    {FLAG, "--view", NULL, "Open the preview window. Without OUT it only previews.", IN(view)},

    {HEADING, .help = "Frames"},
    {OTHER, "--frames", "A-B|N",
     "Only these, by the numbers in a pattern's names or else counted from 1.",
     .read = app_read_frames},
    {LISTED, "--select", "AXIS=LIST",
     "Only these planes, from 1: c=4,3,2, c=DAPI, z=10-20, t=1 or series=2. Repeatable.",
     IN(select)},
    {OTHER, "--level", "N", "Read that level of a pyramid; 0 is the full size.",
     .read = app_read_level},
    {FLAG, "--recursive", NULL, "Take a folder's subfolders too, and mirror them under OUT.",
     IN(options.recursive)},
    {FLAG, "--resume", NULL, "Skip frames whose output exists; finish a Zarr store.",
     IN(options.resume)},
    {OTHER, "--shard", "I/N|auto",
     "Do the I-th (from 0) of N runs of frames or chunks; auto asks Slurm or MPI.",
     .read = app_read_shard},
    {OTHER, "--fps", "RATE", "Of video. Default: the input's, or 25.", .read = app_read_fps},
    {OTHER, "--matrix", "601|709|2020",
     "Of YUV. Default: the stream's tag, else 709 from 720 rows up and 601 below.",
     .read = app_read_matrix},

    {HEADING, .help = "The output"},
    {CHOICE, "--depth", "8|16|s16|f32|s8|32|s32|f16|f64|64|s64", "Default: the input's.",
     IN(options.depth), TP_DEPTH_U8},
    {CHOICE, "--channels", "grey|greya|rgb|rgba", "Default: the input's.", IN(options.channels), 1},
    {TEXT, "--format", "NAME", "The format, where OUT's name does not tell.", IN(options.format)},
    {TEXT, "--codec", "NAME",
     "The compression inside OUT. TIFF: none, lzw, deflate, zstd, jpeg.\n"
     "Zarr: none, gzip, zstd, blosc. EXR: none, zip, zips, piz, rle.\n"
     "Video: h264, hevc, av1, vp9, prores, dnxhr, ffv1, or an FFmpeg encoder's name.",
     IN(options.codec)},
    {LISTED, "--set", "KEY=VALUE",
     "A setting of OUT's format; repeatable. JPEG: chroma, progressive.\n"
     "TIFF: tile, predictor. Zarr: chunk, shard, version.\n"
     "WebP, AVIF, JPEG XL: lossless, effort. DPX: bits.\n"
     "Video: the encoder's options, such as crf=18.",
     IN(settings)},
    {CHOICE, "--pyramid", "mean|nearest|none",
     "Write halved levels. Default: mean for COG, Zarr, and .ome.tif if IN has levels.",
     IN(options.pyramid), TP_PYRAMID_MEAN},
    {CHOICE, "--compression", "0|1|2|3|4|5|6|7|8|9", "Lossless effort. Default: the fast path.",
     IN(options.compression), TP_COMPRESSION(0)},
    {COUNT, "--quality", "1..100",
     "Of a lossy format; 100 is lossless where it can be. Default: 90.", IN(options.quality)},
    {OTHER, "--nodata", "V", "The stored value that marks no data. Default: the input's.",
     .read = app_read_nodata},
    {FLAG, "--strip", NULL, "Drop metadata, except what gives the samples their meaning.",
     IN(options.strip)},
    {FLAG, "--in-place", NULL, "Let OUT replace an input.", IN(options.in_place)},

    {HEADING, .help = "How it runs (on one device, none of these changes a pixel)"},
    {TEXT, "--device", "auto|gpu|cpu|all|INDEX[,INDEX]|TEXT",
     "Default: $TILEPIPE_DEVICE, or auto: a discrete GPU, an integrated one, the CPU.\n"
     "With all (every GPU) or a list, each frame goes to one of them.",
     IN(device)},
    {CHOICE, "--offload", "auto|all|none",
     "Whether the device also decodes and encodes. Default: auto, where that is faster.",
     IN(options.offload)},
    {OTHER, "--tiles", "N|CxR", "N strips, or a grid. Default: chosen for the device.",
     .read = app_read_tiles},
    {COUNT, "--gather", "N", "The most small frames in one launch. Default: a tile's worth.",
     IN(options.gather)},
    {CHOICE, "--queues", "3|1|ooo",
     "Write, compute and read queues (default), one queue, or one out of order.",
     IN(options.queues)},
    {CHOICE, "--transfer", "auto|pinned|mapped|pageable",
     "Default: auto, which is no copy where memory is shared and pinned elsewhere.",
     IN(options.transfer)},
    {CHOICE, "--notify", "auto|event|mailbox",
     "Wait on a tile's event (as auto does), or sleep and poll a word sent after it.",
     IN(options.notify)},
    {COUNT, "--threads", "N", "Host threads. Default: the cores that this process may use.",
     IN(options.threads)},
    {SIZE, "--memory", "SIZE",
     "Host budget, such as 512M or 2G. Default: half the RAM that this process may use.",
     IN(options.memory)},
    {SIZE, "--device-memory", "SIZE", "Device budget. Default: half the device's memory.",
     IN(options.device_memory)},

    {HEADING, .help = "Reports"},
    {FLAG, "--stats", NULL, "Print where the time went.", IN(stats)},
    {TEXT, "--stats-json", "FILE", "Write the same as JSON.", IN(stats_json)},
    {TEXT, "--trace", "FILE", "Write the timeline: .json for Perfetto, .svg for a picture.",
     IN(trace)},
    {FLAG, "--quiet", NULL, "Print only warnings and errors.", IN(quiet), .letter = 'q'},
    {ACTION, "--info", NULL, "Describe each file of IN. It takes no OUT, and needs no device.",
     .first = APP_INFO},
    {FLAG, "--measure", NULL,
     "Print statistics of each channel of the result. OUT is optional, and the\ndefault chain is "
     "copy.",
     IN(measure)},
    {FLAG, "--json", NULL, "Print --info, --measure, --list-devices or --list-filters as JSON.",
     IN(json)},
    {ACTION, "--list-devices", .first = APP_LIST_DEVICES},
    {ACTION, "--list-filters", .first = APP_LIST_FILTERS},
    {ACTION, "--help", .first = APP_HELP, .letter = 'h'},
    {ACTION, "--version", .first = APP_VERSION},
};

void app_print_help(FILE *file)
{
    fputs("Usage: tilepipe IN OUT [-f FILTER]... [OPTION]...\n\n"
          "Streams images and video through a chain of filters on an OpenCL device, tile by tile.\n"
          "IN and OUT are files, folders, patterns such as f%04d.png, or - for standard input and\n"
          "output. IN may be a quoted glob.\n"
          "Formats: PNG, APNG, JPEG, TIFF, WebP, AVIF, HEIC, JPEG XL, OpenEXR, DPX, FITS, Zarr, "
          "PNM,\n"
          "PFM, BMP, TGA, HDR, Y4M, GIF as input, and video by FFmpeg.\n\n"
          "  tilepipe in.png out.png --tiles 8\n"
          "  tilepipe photos/ small/ -f resize:width=1600\n"
          "  tilepipe clip.mp4 clean.mp4 -f nlmeans\n"
          "  tilepipe in.png -f emboss.cl --view\n",
          file);
    for (const option *o = options; o < options + TP_COUNT(options); o++) {
        if (o->kind == HEADING) {
            fprintf(file, "\n%s\n", o->help);
            continue;
        }
        fprintf(file, o->letter ? "  -%c, " : "  ", o->letter);
        fprintf(file, "%s%s%s\n", o->name, o->value ? " " : "", o->value ? o->value : "");
        for (const char *line = o->help; line && *line; line += *line == '\n') {
            int length = (int)strcspn(line, "\n");
            fprintf(file, "        %.*s\n", length, line);
            line += length;
        }
    }
    fputs("\nExit status: 0 done; 1 a file, kernel or device failed; 2 wrong usage.\n", file);
}

static bool read_choice(const option *o, const char *text, int *value, tp_error *error)
{
    char words[64], *rest = words;
    snprintf(words, sizeof words, "%s", o->value);
    tp_hint hint = {.typed = text};
    for (*value = o->first; rest; ++*value) {
        const char *word = strsep(&rest, "|");
        if (strcasecmp(word, text) == 0)
            return true;
        tp_hint_add(&hint, word);
    }
    tp_hint_fail(&hint, "value", error);
    return tp_fail_in(error, "%s", o->name);
}

static bool add_word(const char ***words, size_t *count, const char *word, tp_error *error)
{
    const char **grown = tp_grow(*words, *count, sizeof *grown, error);
    if (!grown)
        return false;
    *words = grown;
    grown[(*count)++] = word;
    return true;
}

static bool add_listed(app_list *list, const char *word, tp_error *error)
{
    list->count -= list->count > 0;
    return add_word(&list->words, &list->count, word, error) &&
           add_word(&list->words, &list->count, NULL, error);
}

static bool add_stage(app_command *command, const char *text, tp_error *error)
{
    return add_word(&command->stages, &command->stage_count, text, error);
}

/* Notes an option for the command that the window prints, unless it is about this run alone. */
static bool note_flag(app_command *command, const option *o, const char *value, tp_error *error)
{
    size_t options_at = offsetof(app_command, options);
    bool lasts = o->kind == OTHER || o->kind == LISTED ||
                 o->field == offsetof(app_command, device) ||
                 (o->field >= options_at && o->field < options_at + sizeof command->options);
    return !lasts || (add_word(&command->flags, &command->flag_count, o->name, error) &&
                      (!value || add_word(&command->flags, &command->flag_count, value, error)));
}

static bool set_value(app_command *command, const option *o, const char *text, tp_error *error)
{
    void *field = (char *)command + o->field;
    switch (o->kind) {
    case CHOICE:
        return read_choice(o, text, field, error);
    case COUNT:
        return app_read_count(o->name, text, field, error);
    case SIZE:
        return app_read_size(o->name, text, field, error);
    case STAGE:
        return add_stage(command, text, error);
    case LISTED:
        return add_listed(field, text, error);
    case OTHER:
        return o->read(text, &command->options, error);
    default:
        *(const char **)field = text;
        return true;
    }
}

/* *value becomes what the word holds beyond the name, or NULL. */
static const option *find_option(const char *word, const char **value, tp_error *error)
{
    char name[64];
    size_t length = strcspn(word, "=");
    snprintf(name, sizeof name, "%.*s", (int)length, word);
    *value = word[length] ? word + length + 1 : NULL;
    tp_hint hint = {.typed = name};
    for (const option *o = options; o < options + TP_COUNT(options); o++) {
        if (o->kind == HEADING)
            continue;
        if (strcmp(o->name, name) == 0)
            return o;
        if (word[1] == o->letter && (o->value || !word[2]) && strcmp(o->name + 1, name) != 0) {
            *value = word[2] ? word + 2 + (word[2] == '=') : NULL;
            return o;
        }
        tp_hint_add(&hint, o->name);
    }
    tp_hint_fail(&hint, "option", error);
    return NULL;
}

/* Takes the option at (*words)[0], and its value. */
static bool read_option(app_command *command, char ***words, tp_error *error)
{
    const char *value;
    const option *o = find_option(**words, &value, error);
    if (!o)
        return false;
    if (o->value) {
        if (!value && (*words)[1])
            value = *++*words;
        return value && *value
                   ? set_value(command, o, value, error) && note_flag(command, o, value, error)
                   : tp_misuse(error, "%s needs a value: %s", o->name, o->value);
    }
    if (o->kind == ACTION)
        command->action = (app_action)o->first;
    else
        *(bool *)((char *)command + o->field) = true;
    return value ? tp_misuse(error, "%s takes no value", o->name)
                 : note_flag(command, o, NULL, error);
}

static bool add_path(app_command *command, const char *path, tp_error *error)
{
    if (command->output)
        return tp_misuse(error, "'%s' is a third path; give one IN and one OUT", path);
    *(command->input ? &command->output : &command->input) = path;
    return *path || tp_misuse(error, "a path is empty");
}

bool app_parse(app_command *command, int argc, char **argv, tp_error *error)
{
    *command = (app_command){.program = argv[0],
                             .device = getenv("TILEPIPE_DEVICE"),
                             .options.size = sizeof(tp_options)};
    bool only_paths = false;
    for (char **word = argv + 1; word < argv + argc; word++) {
        if (!only_paths && strcmp(*word, "--") == 0)
            only_paths = true;
        else if (only_paths || **word != '-' || !(*word)[1] ? !add_path(command, *word, error)
                                                            : !read_option(command, &word, error))
            return false;
    }
    command->options.settings = command->settings.words;
    command->options.before = command->before.words;
    command->options.select = command->select.words;
    for (const char *const *word = command->options.select; word && *word; word++) {
        if (command->options.has_frames && **word && strchr("ztZT", **word) && (*word)[1] == '=')
            return tp_misuse(error, "--frames counts pages, so it does not go with --select %s",
                             *word);
    }
    if (command->action == APP_INFO && (!command->input || command->output))
        return tp_misuse(error, "--info takes one IN and no OUT; quote a glob, or name its folder");
    if (command->action != APP_RUN)
        return true;
    if (command->measure &&
        (command->view || (command->output && strcmp(command->output, "-") == 0)))
        return tp_misuse(error, command->view
                                    ? "--measure does not go with --view"
                                    : "--measure prints on standard output, so OUT cannot be -");
    if (command->json && !command->measure)
        return tp_misuse(
            error, "--json goes with --info, --measure, --list-devices or --list-filters; a job "
                   "reports by --stats-json");
    if (!command->output && !(command->input && (command->view || command->measure)))
        return tp_misuse(error, "give IN and OUT, as in: tilepipe in.png out.png (see --help)");
    if (command->stage_count > 0)
        return true;
    command->has_default_chain = true;
    return command->options.stack || command->measure
               ? add_stage(command, "copy", error)
               : add_stage(command, "blur", error) && add_stage(command, "sobel", error);
}

void app_command_free(app_command *command)
{
    free(command->stages);
    free(command->settings.words);
    free(command->before.words);
    free(command->select.words);
    free(command->flags);
}
