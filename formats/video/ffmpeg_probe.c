#include "formats/video/ffmpeg.h"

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
    if (strstr(key, ".profile")) /* as "High 4:2:2 Intra", which never enters a command */
        length = strcspn(at, "\"\n");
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

bool tp_movie_ask(const tp_movie *movie, const char *arguments, tp_line_handler handler,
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

/* The first that is not a cover or a thumbnail. */
static bool find_video_stream(tp_movie *movie, tp_error *error)
{
    movie->stream = -1;
    for (int i = 0; *tp_stream_entry(movie, i, "index").text; i = ++movie->streams) {
        if (movie->stream < 0 && tp_is(tp_stream_entry(movie, i, "codec_type"), "video") &&
            !tp_is(tp_stream_entry(movie, i, "disposition.attached_pic"), "1"))
            movie->stream = i;
    }
    return movie->stream >= 0 || tp_fail(error, "it has no video stream");
}

/* A stream without a container has an even rate, but FFmpeg may give a default as its mean: 25, or
 * for DV its ticks. It then counts H.264 in fields. */
static double correct_mean(const tp_movie *movie, double mean, double base)
{
    tp_short_text format = tp_probe_entry(movie, "format.format_name");
    bool is_default = mean == 25 && base != 25 && base > 0 && base < 500;
    if (is_default && tp_is(format, "h264"))
        return base / 2;
    return tp_is(format, "dv") ||
                   (is_default && tp_is_among(format, " mpegvideo hevc m4v vc1 obu "))
               ? base
               : mean;
}

static void read_rate(tp_container *container, tp_movie *movie)
{
    int fraction[2] = {0};
    double mean = read_fraction(video_entry(movie, "avg_frame_rate"), fraction);
    double base = read_fraction(video_entry(movie, "r_frame_rate"), container->fps);
    mean = correct_mean(movie, mean, base);
    /* The two differ where the rate varies, or fields are counted. */
    double rate = mean > 0 && fabs(base / mean - 1) > 0.01 ? mean : base;
    if (rate > 0 && (rate != base || container->fps[1] > 1001))
        tp_nearest_fraction(rate, container->fps);
    if (!read_fraction(video_entry(movie, "time_base"), container->state->timing.base))
        memcpy(container->state->timing.base, (int[]){1, 90000},
               sizeof container->state->timing.base);
    double stated = tp_entry_number(video_entry(movie, "nb_frames"));
    double duration = tp_entry_number(video_entry(movie, "duration"));
    movie->pace = stated > 0 && duration > 0 && fabs(duration * base - stated) < 0.25 ? TP_PACE_EVEN
                  : rate != base ? TP_PACE_VARIABLE
                                 : TP_PACE_UNKNOWN;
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

static int number_of(tp_short_text name, const char *const *names, int count)
{
    for (int i = 0; i < count; i++) {
        if (names[i] && tp_is(name, names[i]))
            return i;
    }
    return 0;
}

/* FFmpeg's names, at their numbers in ITU-T H.273. */
static const char *const primaries[] = {[1] = "bt709", [4] = "bt470m", "bt470bg",       "smpte170m",
                                        "smpte240m",   "film",         "bt2020",        "smpte428",
                                        "smpte431",    "smpte432",     [22] = "ebu3213"};
static const char *const transfers[] = {
    [1] = "bt709", [4] = "bt470m", "bt470bg",      "smpte170m",   "smpte240m",    "linear",
    "log100",      "log316",       "iec61966-2-4", "bt1361e",     "iec61966-2-1", "bt2020-10",
    "bt2020-12",   "smpte2084",    "smpte428",     "arib-std-b67"};

tp_cicp tp_ffmpeg_known_cicp(tp_cicp cicp)
{
    if (cicp.primaries < 0 || cicp.primaries >= TP_COUNT(primaries) || !primaries[cicp.primaries])
        cicp.primaries = 0;
    if (cicp.transfer < 0 || cicp.transfer >= TP_COUNT(transfers) || !transfers[cicp.transfer])
        cicp.transfer = 0;
    return cicp;
}

static tp_cicp read_cicp(const tp_movie *movie)
{
    return (tp_cicp){
        number_of(video_entry(movie, "color_primaries"), primaries, TP_COUNT(primaries)),
        number_of(video_entry(movie, "color_transfer"), transfers, TP_COUNT(transfers))};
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

static bool add_entries(tp_movie *movie, const char *arguments, tp_error *error)
{
    return tp_movie_ask(movie, arguments,
                        (tp_line_handler){tp_keep_line, &movie->entries, &movie->file->stopped},
                        error) &&
           (!movie->entries.failed || tp_no_memory(error));
}

bool tp_movie_probe(tp_container *container, tp_error *error)
{
    tp_movie *movie = container->state->priv;
    if (!add_entries(movie,
                     "-of flat -show_streams -show_format -show_chapters -show_pixel_formats "
                     "-show_library_versions",
                     error))
        return false;
    const char *ident = strstr(tp_text_string(&movie->entries), ".ident=\"Lavf");
    movie->version = tp_ffmpeg_version(ident ? strchr(ident, '"') : "");
    if (!find_video_stream(movie, error) || !read_pixels(container, movie, error))
        return false;
    read_rate(container, movie);
    movie->video.cicp = read_cicp(movie);
    return true;
}

/* Some codecs, such as DV, state their field order only in their frames. */
static char read_field_order(const tp_movie *movie)
{
    tp_short_text order = video_entry(movie, "field_order");
    if (tp_is(tp_probe_entry(movie, "frames.frame.0.interlaced_frame"), "1"))
        return tp_is(tp_probe_entry(movie, "frames.frame.0.top_field_first"), "1") ? 't' : 'b';
    return tp_is_among(order, " tt tb bb bt ") ? *order.text : (char)'p';
}

/* The picture is read upright, which may put its other field on top, or make fields of columns. */
static void turn_fields(const tp_container *container, tp_movie *movie)
{
    const tp_decoder *settings = &container->state->settings;
    char *order = &movie->video.interlace;
    for (int i = 0; i < 8 && *order != 'p'; i++) {
        double degrees = tp_entry_number(tp_probe_entry(
            movie, "streams.stream.%d.side_data_list.side_data.%d.rotation", movie->stream, i));
        if (fabs(degrees) == 180) {
            *order = *order == 't' ? 'b' : 't';
        } else if (degrees != 0) {
            tp_warn(settings->observer,
                    "%s: it is interlaced, and turning it upright mixes its fields; deinterlace it "
                    "first",
                    settings->name);
            *order = 'p';
        }
    }
}

/* It takes a process and a frame's decoding, so it is asked only where the frame may say more. */
bool tp_movie_probe_frame(tp_container *container, tp_error *error)
{
    tp_movie *movie = container->state->priv;
    bool may_hide_fields =
        !*video_entry(movie, "field_order").text &&
        !tp_is_among(video_entry(movie, "codec_name"), " vp8 vp9 theora rawvideo png ");
    char arguments[160];
    snprintf(arguments, sizeof arguments,
             "-of flat -select_streams %d -show_frames -read_intervals %%+#1", movie->stream);
    if ((may_hide_fields || tp_movie_may_have_captions(movie) || tp_video_is_hdr(&movie->video)) &&
        !add_entries(movie, arguments, error))
        return false;
    movie->video.interlace = read_field_order(movie);
    turn_fields(container, movie);
    return true;
}

int tp_ffmpeg_version(const char *text)
{
    char *end;
    long major = strtol(text + strcspn(text, "0123456789"), &end, 10);
    return major > 0 && major < 1000 && *end == '.'
               ? (int)(1000 * major + strtol(end + 1, NULL, 10) % 1000)
               : INT32_MAX;
}
