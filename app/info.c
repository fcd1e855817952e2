#include "app/info.h"

#include "app/escape.h"
#include "base/samples.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>

/* ---- For programs ---- */

/* NaN and the infinities have no form in JSON. Sizes use 0 for what is not stated. */
static void put_number(const char *before, double value, bool is_stated)
{
    printf("%s%s", before, is_stated && isfinite(value) ? tp_number_text(value).text : "null");
}

static void put_count(const char *before, int64_t count)
{
    printf(count ? "%s%" PRId64 : "%snull", before, count);
}

static void put_text(const char *before, const char *text)
{
    printf(text ? "%s" : "%snull", before);
    if (text)
        app_put_json(stdout, text);
}

static void put_json_lists(const tp_file_info *file)
{
    for (int i = 0; i < file->levels; i++)
        printf("%s[%d, %d]", i ? ", " : ", \"level_sizes\": [", file->level_sides[i][0],
               file->level_sides[i][1]);
    printf("], \"series\": %d, \"channel_names\": [", file->series_count);
    for (int i = 0; i < file->channel_count; i++)
        put_text(i ? ", " : "", file->channels[i].name);
    fputs("], \"channel_colours\": [", stdout);
    for (int i = 0; i < file->channel_count; i++)
        printf(file->channels[i].colour < 0 ? "%snull" : "%s\"#%06x\"", i ? ", " : "",
               (unsigned)file->channels[i].colour);
    putchar(']');
}

static void print_json(void *user, const tp_file_info *file)
{
    (void)user;
    const tp_layout *layout = &file->layout;
    put_text("{\"path\": ", file->path);
    printf(", \"format\": \"%s\", \"width\": %d, \"height\": %d, \"channels\": %d, \"bands\": %d, "
           "\"depth\": \"%s\"",
           file->format, layout->width, layout->height, layout->channels, layout->bands,
           tp_depth_name(layout->depth));
    put_count(", \"frames\": ", file->frames);
    printf(", \"frames_estimated\": %s", file->frames_estimated ? "true" : "false");
    printf(file->fps[0] ? ", \"fps\": [%d, %d]" : ", \"fps\": null", file->fps[0], file->fps[1]);
    put_count(", \"axes\": {\"t\": ", file->axis_t);
    put_count(", \"z\": ", file->axis_z);
    put_count(", \"c\": ", file->axis_c);
    put_count("}, \"levels\": ", file->levels);
    put_json_lists(file);
    put_text(", \"colour\": {\"profile\": ", file->profile);
    put_count(", \"primaries\": ", file->primaries);
    put_count(", \"transfer\": ", file->transfer);
    put_count(", \"matrix\": ", file->matrix);
    for (int axis = 0; axis < 3; axis++)
        put_number(axis ? ", " : "}, \"pixel_size_um\": [", file->pixel_size[axis],
                   file->pixel_size[axis] > 0);
    put_number("], \"interval_s\": ", file->interval, file->interval > 0);
    fputs(", \"geotransform\": ", stdout);
    for (int i = 0; file->has_geotransform && i < TP_COUNT(file->geotransform); i++)
        put_number(i ? ", " : "[", file->geotransform[i], true);
    printf("%s, \"has_nodata\": %s", file->has_geotransform ? "]" : "null",
           file->has_nodata ? "true" : "false");
    put_number(", \"nodata\": ", file->nodata, file->has_nodata);
    printf(", \"has_mask\": %s, \"metadata\": [", file->has_mask ? "true" : "false");
    for (int i = 0; i < file->item_count; i++) {
        put_text(i ? ", {\"name\": " : "{\"name\": ", file->items[i].name);
        printf(", \"bytes\": %zu", file->items[i].bytes);
        put_text(", \"text\": ", file->items[i].text);
        putchar('}');
    }
    put_text("], \"extras\": ", file->extras);
    puts("}");
}

/* ---- For people ---- */

/* A text from a file stays on its line, so that it cannot pass for another fact. */
static void put_shortened(const char *text, int most)
{
    char line[4096];
    int length = snprintf(line, sizeof line, "%.*s", most, text);
    for (char *at = line; (at = strchr(at, '\n'));)
        *at = ' ';
    app_put_plain(stdout, line);
    fputs(text[length] ? "..." : "", stdout);
}

static void put_label(const char *label)
{
    printf("\n  %-12s", label);
}

static void put_colour(const tp_file_info *file)
{
    /* By their numbers in ITU-T H.273. */
    static const char *const primaries[] = {
        [1] = "BT.709", [5] = "BT.601 (625)", [6] = "BT.601 (525)", [9] = "BT.2020", [12] = "P3"};
    static const char *const curves[] = {
        [1] = "BT.709", [6] = "BT.601", [8] = "linear", [13] = "sRGB", [16] = "PQ", [18] = "HLG"};
    put_label("colour");
    if (file->profile) {
        fputs("profile ", stdout);
        put_shortened(file->profile, 200);
    } else if (file->primaries || file->transfer) {
        const char *gamut =
            file->primaries < TP_COUNT(primaries) ? primaries[file->primaries] : NULL;
        const char *curve = file->transfer < TP_COUNT(curves) ? curves[file->transfer] : NULL;
        printf("primaries %s, transfer %s", gamut ? gamut : tp_number_text(file->primaries).text,
               curve ? curve : tp_number_text(file->transfer).text);
    } else {
        fputs("not stated", stdout);
    }
    if (file->matrix)
        printf(", YUV matrix %d", file->matrix);
}

static void put_frames(const tp_file_info *file)
{
    put_label("frames");
    printf(file->frames ? "%s%" PRId64 : "%sunknown", file->frames_estimated ? "about " : "",
           file->frames);
    if (file->fps[0])
        printf(", %g a second", (double)file->fps[0] / file->fps[1]);
    if (file->interval > 0)
        printf(", %g s apart", file->interval);
    if (file->axis_z > 1 || file->axis_c > 1) {
        put_label("axes");
        printf("t %" PRId64 ", z %" PRId64 ", c %" PRId64, file->axis_t, file->axis_z,
               file->axis_c);
    }
    if (file->levels > 1) {
        put_label("levels");
        printf("%d", file->levels);
        for (int i = 0; i < file->levels; i++)
            printf("%s %dx%d", i ? "," : ":", file->level_sides[i][0], file->level_sides[i][1]);
    }
    if (file->series_count > 1) {
        put_label("series");
        printf("%d", file->series_count);
    }
}

static void put_channels(const tp_file_info *file)
{
    for (int i = 0; i < file->channel_count; i++) {
        const struct tp_channel_info *channel = &file->channels[i];
        put_label(i ? "" : "channels");
        printf(channel->name ? "%d: " : "%d", i + 1);
        put_shortened(channel->name ? channel->name : "", 200);
        if (channel->colour >= 0)
            printf(" (#%06x)", (unsigned)channel->colour);
    }
}

static void put_sizes(const tp_file_info *file)
{
    const double *size = file->pixel_size, *map = file->geotransform;
    if (size[0] > 0) {
        put_label("pixel size");
        printf(size[2] > 0 ? "%g x %g x %g um" : "%g x %g um", size[0], size[1], size[2]);
    }
    if (file->has_geotransform) {
        put_label("on the map");
        printf("corner at %.12g, %.12g; a pixel is %.12g x %.12g", map[0], map[3],
               hypot(map[1], map[4]), hypot(map[2], map[5]));
    }
}

static void print_plain(void *user, const tp_file_info *file)
{
    static const char *const channels[] = {"", "grey", "greya", "rgb", "rgba"};
    (void)user;
    const tp_layout *layout = &file->layout;
    put_shortened(file->path, 4000);
    put_label("format");
    fputs(file->format, stdout);
    put_label("size");
    printf("%dx%d", layout->width, layout->height);
    put_label("samples");
    printf("%s, depth %s", channels[layout->channels], tp_depth_name(layout->depth));
    if (layout->bands)
        printf(", further bands: %d", layout->bands);
    if (file->has_nodata)
        printf(", nodata %.12g", file->nodata);
    fputs(file->has_mask ? ", a mask" : "", stdout);
    put_frames(file);
    put_channels(file);
    put_colour(file);
    put_sizes(file);
    for (int i = 0; i < file->item_count; i++) {
        put_label(i ? "" : "metadata");
        put_shortened(file->items[i].name, 200);
        printf(file->items[i].text ? ": " : " (%zu bytes)", file->items[i].bytes);
        put_shortened(file->items[i].text ? file->items[i].text : "", 70);
    }
    if (*file->extras) {
        put_label("also");
        put_shortened(file->extras, 4000);
    }
    putchar('\n');
}

static void on_failure(void *console, const char *message)
{
    app_console_say(console, message);
}

static void on_warning(void *console, const char *message)
{
    char line[sizeof(tp_error)];
    snprintf(line, sizeof line, "warning: %s", message);
    app_console_say(console, line);
}

bool app_print_info(const app_command *command, app_console *console, tp_error *error)
{
    tp_options options = command->options;
    options.user = console;
    options.on_warning = on_warning;
    options.on_failure = on_failure;
    return tp_inspect(command->input, &options, command->json ? print_json : print_plain, NULL,
                      error);
}
