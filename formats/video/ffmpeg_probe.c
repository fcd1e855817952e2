#include "formats/video/ffmpeg.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

tp_short_text tp_probe_entry(const tp_movie *movie, const char *format, ...)
{
    char key[160], pattern[sizeof key + 2];
    va_list args;
    va_start(args, format);
    vsnprintf(key, sizeof key, format, args);
    va_end(args);
    snprintf(pattern, sizeof pattern, "\n%s=", key); /* a value's own line ends are escaped */
    const char *at = strstr(tp_text_string(&movie->entries), pattern);
    at = at ? at + strlen(pattern) : "";
    at += *at == '"';
    tp_short_text entry;
    size_t length =
        strspn(at, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./ ");
    snprintf(entry.text, sizeof entry.text, "%.*s", (int)TP_MIN(length, sizeof entry.text - 1), at);
    bool unknown = tp_is(entry, "N/A") || tp_is(entry, "unknown") || tp_is(entry, "unspecified") ||
                   tp_is(entry, "reserved");
    return unknown ? (tp_short_text){""} : entry;
}

tp_short_text tp_stream_entry(const tp_movie *movie, int stream, const char *key)
{
    return tp_probe_entry(movie, "streams.stream.%d.%s", stream, key);
}

double tp_entry_number(tp_short_text entry)
{
    double value;
    return tp_parse_number(entry.text, &value) ? value : 0;
}

bool tp_is_among(tp_short_text name, const char *list)
{
    char word[sizeof name.text + 2];
    snprintf(word, sizeof word, " %s ", name.text);
    return strstr(list, word) != NULL;
}

static tp_short_text video_entry(const tp_movie *movie, const char *key)
{
    return tp_stream_entry(movie, movie->stream, key);
}

/* Returns its value; 0, with the fraction unchanged, if it is none. */
static double read_fraction(tp_short_text entry, int fraction[2])
{
    char *end;
    long over = strtol(entry.text, &end, 10), under = *end == '/' ? strtol(end + 1, NULL, 10) : 0;
    if (TP_MIN(over, under) < 1 || TP_MAX(over, under) > INT32_MAX)
        return 0;
    fraction[0] = (int)over;
    fraction[1] = (int)under;
    return (double)over / (double)under;
}

void tp_keep_line(void *text, const char *line)
{
    if (((tp_text *)text)->length < 4 * TP_MIB)
        tp_text_printf(text, "\n%s", line);
}

static bool run_ffprobe(const tp_movie *movie, const char *arguments, tp_line_handler handler,
                        tp_error *error)
{
    tp_text command = {0};
    tp_child child = {.missing = TP_FFMPEG_MISSING};
    tp_add_words(&command, "ffprobe -v error %s", arguments);
    tp_movie_add_input(movie, &command);
    bool ok = tp_child_run(&child, &command, movie->file->fd, handler, error);
    tp_child_close(&child);
    tp_text_free(&command);
    return ok;
}

static bool is_hdr(const tp_movie *movie)
{
    return tp_is_among(video_entry(movie, "color_transfer"), " smpte2084 arib-std-b67 ");
}

/* The first that is not a cover or a thumbnail. Lists what a Y4M would lose. */
static bool find_video_stream(tp_movie *movie, tp_error *error)
{
    bool sound = false, subtitles = false;
    movie->stream = -1;
    for (int i = 0; *tp_stream_entry(movie, i, "index").text; i++) {
        tp_short_text type = tp_stream_entry(movie, i, "codec_type");
        sound |= tp_is(type, "audio");
        subtitles |= tp_is(type, "subtitle");
        if (movie->stream < 0 && tp_is(type, "video") &&
            !tp_is(tp_stream_entry(movie, i, "disposition.attached_pic"), "1"))
            movie->stream = i;
    }
    const char **extras = movie->video.extras;
    extras[0] = sound ? "the sound" : NULL;
    extras[1] = subtitles ? "the subtitles" : NULL;
    extras[2] = is_hdr(movie) ? "the HDR tags" : NULL;
    return movie->stream >= 0 || tp_fail(error, "it has no video stream");
}

static void read_rate(tp_container *container, const tp_movie *movie)
{
    int fraction[2] = {0};
    double mean = read_fraction(video_entry(movie, "avg_frame_rate"), fraction);
    double base = read_fraction(video_entry(movie, "r_frame_rate"), container->fps);
    /* The two differ where the rate varies, or fields are counted. */
    double rate = mean > 0 && fabs(base / mean - 1) > 0.01 ? mean : base;
    if (rate > 0 && (rate != base || container->fps[1] > 1001))
        tp_nearest_fraction(rate, container->fps);
    if (!read_fraction(video_entry(movie, "time_base"), container->state->timing.base))
        memcpy(container->state->timing.base, (int[]){1, 90000},
               sizeof container->state->timing.base);
    double stated = tp_entry_number(video_entry(movie, "nb_frames"));
    double guess =
        stated > 0 ? stated : rate * tp_entry_number(tp_probe_entry(movie, "format.duration"));
    container->estimate = (int64_t)fmin(fmax(round(guess), 0), INT32_MAX);
}

static void read_colour(const tp_container *container, tp_movie *movie)
{
    static const struct {
        const char *name;
        int matrix;
    } spaces[] = {{"bt709", 709}, {"bt470bg", 601},   {"smpte170m", 601},
                  {"fcc", 601},   {"smpte240m", 709}, {"bt2020nc", 2020}};
    const tp_decoder *settings = &container->state->settings;
    tp_yuv *yuv = &movie->video.yuv;
    tp_short_text space = video_entry(movie, "color_space");
    yuv->matrix = settings->observer->options->matrix;
    for (int i = 0; i < TP_COUNT(spaces) && !yuv->matrix; i++)
        yuv->matrix = tp_is(space, spaces[i].name) ? spaces[i].matrix : 0;
    if (!yuv->matrix && *space.text && !tp_is(space, "gbr"))
        tp_warn(settings->observer, "%s: its matrix is %s, so filters will see other colours",
                settings->name, space.text);
    if (!yuv->matrix) /* by the height before any turning */
        yuv->matrix = tp_usual_matrix((int)tp_entry_number(video_entry(movie, "height")));

    tp_short_text range = video_entry(movie, "color_range");
    tp_short_text place = video_entry(movie, "chroma_location");
    yuv->full_range = tp_is(range, "pc") || (yuv->mono && !tp_is(range, "tv")) ||
                      strncmp(video_entry(movie, "pix_fmt").text, "yuvj", 4) == 0;
    yuv->siting[0] = yuv->shift[0] && *place.text && !strstr(place.text, "left");
    if (yuv->shift[1])
        yuv->siting[1] = strstr(place.text, "top") ? 0 : strstr(place.text, "bottom") ? 2 : 1;
}

static int pixel_entry(const tp_movie *movie, int index, const char *key)
{
    return (int)tp_entry_number(
        tp_probe_entry(movie, "pixel_formats.pixel_format.%d.%s", index, key));
}

/* YUV and grey are taken as planes. RGB, and whatever has alpha, is taken as RGB. */
static bool read_pixels(const tp_container *container, tp_movie *movie, tp_error *error)
{
    tp_short_text source_pixels = video_entry(movie, "pix_fmt"), name;
    int index = -1;
    do
        name = tp_probe_entry(movie, "pixel_formats.pixel_format.%d.name", ++index);
    while (*name.text && !tp_is(name, source_pixels.text));
    if (!*name.text)
        return tp_fail(error, "FFmpeg cannot decode its video (%s)",
                       *video_entry(movie, "codec_name").text
                           ? video_entry(movie, "codec_name").text
                           : "of an unknown codec");
    int bits = pixel_entry(movie, index, "components.component.0.bit_depth");
    bool palette = pixel_entry(movie, index, "flags.palette");
    bool alpha = (pixel_entry(movie, index, "flags.alpha") && !palette) ||
                 tp_is(video_entry(movie, "tags.alpha_mode"), "1") ||
                 tp_is(video_entry(movie, "tags.ALPHA_MODE"), "1");
    bool rgb =
        palette || pixel_entry(movie, index, "flags.rgb") || strstr(source_pixels.text, "xyz");
    if (bits > 8 && !TP_LITTLE_ENDIAN)
        return tp_fail(error, "video of over 8 bits needs a little-endian machine");
    tp_video *video = &movie->video;
    tp_yuv *yuv = &video->yuv;
    int across = pixel_entry(movie, index, "log2_chroma_w");
    yuv->mono = pixel_entry(movie, index, "nb_components") <= 2 && !rgb;
    yuv->shift[0] = across > 0;
    yuv->shift[1] = across > 0 && pixel_entry(movie, index, "log2_chroma_h") > 0;
    yuv->bits = TP_CLAMP(bits + (bits > 10 && bits % 2), 8, 16);
    read_colour(container, movie);
    movie->stored = *yuv;
    if (rgb)
        movie->stored.bits = 0;
    if (rgb || alpha)
        *yuv = (tp_yuv){0};
    video->layout = (tp_layout){.channels = yuv->bits ? 1 : 3 + alpha,
                                .depth = bits > 8 ? TP_DEPTH_U16 : TP_DEPTH_U8};
    return true;
}

bool tp_movie_probe(tp_container *container, tp_error *error)
{
    tp_movie *movie = container->state->priv;
    if (!run_ffprobe(
            movie, "-of flat -show_streams -show_format -show_pixel_formats -show_library_versions",
            (tp_line_handler){tp_keep_line, &movie->entries, &movie->file->stopped}, error))
        return false;
    if (movie->entries.failed)
        return tp_no_memory(error);
    const char *ident = strstr(tp_text_string(&movie->entries), ".ident=\"Lavf");
    movie->version = tp_ffmpeg_version(ident ? strchr(ident, '"') : "");
    if (!find_video_stream(movie, error) || !read_pixels(container, movie, error))
        return false;
    read_rate(container, movie);
    tp_short_text order = video_entry(movie, "field_order");
    movie->video.interlace = strlen(order.text) == 2 ? *order.text : (char)'p';
    return true;
}

static void name_side_data(void *names, const char *line)
{
    static const char *const kinds[][2] = {{"Closed Captions", "closed captions"},
                                           {"Mastering display", "Mastering display metadata"},
                                           {"Content light", "Content light level metadata"},
                                           {"HDR Dynamic", "dynamic HDR metadata"},
                                           {"Dolby Vision", "dynamic HDR metadata"}};
    for (int i = 0; i < TP_COUNT(kinds); i++) {
        if (strstr(line, kinds[i][0]))
            tp_list_name(names, kinds[i][1]);
    }
}

/* It takes a process and a frame's decoding, so it is asked only where there may be some. The
 * stream's own `closed_captions` is 0 even where it has them. */
bool tp_movie_list_side_data(const tp_movie *movie, const tp_container_writer *container,
                             tp_text *names, tp_error *error)
{
    tp_short_text codec = video_entry(movie, "codec_name");
    if (!tp_is_among(codec, " h264 hevc mpeg2video ") && !is_hdr(movie))
        return true;
    char arguments[160];
    snprintf(arguments, sizeof arguments,
             "-of flat -select_streams %d -show_frames -read_intervals %%+#1", movie->stream);
    return run_ffprobe(movie, arguments,
                       (tp_line_handler){name_side_data, names, &container->pending->abandoned},
                       error);
}

int tp_ffmpeg_version(const char *text)
{
    char *end;
    long major = strtol(text + strcspn(text, "0123456789"), &end, 10);
    return major > 0 && major < 1000 && *end == '.'
               ? (int)(1000 * major + strtol(end + 1, NULL, 10) % 1000)
               : INT32_MAX;
}

/* The times of packets from `start` on. */
typedef struct packets {
    double start, *times;
    size_t count;
    bool failed;
} packets;

static void keep_time(void *user, const char *line)
{
    packets *p = user;
    tp_short_text word;
    double time;
    snprintf(word.text, sizeof word.text, "%.*s", (int)TP_MIN(strcspn(line, ","), 31), line);
    if (p->failed || !tp_parse_number(word.text, &time) || time < p->start)
        return;
    double *times = tp_grow(p->times, p->count, sizeof *times, NULL);
    p->failed = !times;
    if (times)
        (p->times = times)[p->count++] = time;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Listing packets needs no decoding. Older containers have only their times of decoding, which
 * run as those of showing do, but earlier. */
bool tp_movie_find_end(const tp_movie *movie, const tp_container_writer *container, double start,
                       double *end, tp_error *error)
{
    bool older = tp_ffmpeg_format_for(container->source->format)->codec >= TP_CODEC_MPEG4;
    const int64_t spare = 1000; /* packets that are out of order, or before the first frame */
    char arguments[160];
    snprintf(arguments, sizeof arguments,
             "-of csv=p=0 -select_streams %d -show_entries packet=%s_time -read_intervals "
             "%%+#%" PRId64,
             movie->stream, older ? "dts" : "pts",
             TP_MIN(container->first + TP_MIN(container->count, INT32_MAX) + spare, INT32_MAX));
    packets p = {.start = older ? -INFINITY : start - 2e-6};
    bool ok =
        run_ffprobe(movie, arguments,
                    (tp_line_handler){keep_time, &p, &container->pending->abandoned}, error) &&
        (!p.failed || tp_no_memory(error));
    uint64_t first = older ? (uint64_t)container->first : 0,
             next = first + (uint64_t)container->count;
    *end = INFINITY;
    if (p.times && next < p.count) {
        qsort(p.times, p.count, sizeof *p.times, compare_times);
        *end = p.times[next] + (older ? start - p.times[first] : 0);
    }
    free(p.times);
    return ok;
}
