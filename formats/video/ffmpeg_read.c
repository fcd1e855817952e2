/* ffmpeg writes each frame twice to one pipe: as a line with its time, then as samples. */
#include "formats/video/ffmpeg.h"

#include "base/temporary.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What FFmpeg says of good files that were cut between key frames. */
static const char *const harmless[] = {
    "Last message repeated",        "mmco: unref short failure",
    "co located POCs unavailable",  "reference picture missing during reorder",
    "Missing reference picture",    "Could not find ref with POC",
    "monotonically increasing dts", NULL};

static void add_decoder(const tp_movie *movie, const tp_container *container, tp_text *command)
{
    tp_add_words(command, "ffmpeg -nostdin -v error -copyts");
    tp_short_text codec = tp_stream_entry(movie, movie->stream, "codec_name");
    if (tp_has_alpha(&movie->video.layout) && (tp_is(codec, "vp8") || tp_is(codec, "vp9")))
        tp_add_words(command, "-c:%d libvpx%s", movie->stream, /* FFmpeg's own leave alpha out */
                     tp_is(codec, "vp9") ? "-vp9" : "");
    tp_movie_add_input(movie, command);
    const int *base = container->state->timing.base;
    tp_add_words(command, "-map 0:%d %s -enc_time_base %d/%d", movie->stream,
                 tp_passthrough_words(movie->version), base[0], base[1]);
}

/* Left to itself, the scaler would change the range and assume a matrix. */
static void add_conversion(const tp_movie *movie, tp_text *command)
{
    const tp_yuv *stored = &movie->stored;
    tp_short_text source_pixels = tp_stream_entry(movie, movie->stream, "pix_fmt");
    tp_short_text wanted = tp_pixel_format(&movie->video.yuv, &movie->video.layout);
    const char *range = stored->full_range ? "pc" : "tv";
    if (strncmp(source_pixels.text, "yuvj", 4) == 0 &&
        strcmp(source_pixels.text + 4, wanted.text + 3) == 0)
        wanted = source_pixels;
    if (stored->bits && !tp_is(source_pixels, wanted.text))
        tp_add_words(command,
                     "-vf scale=in_color_matrix=bt%d:in_range=%s:out_range=%s"
                     ":flags=bilinear+accurate_rnd+full_chroma_int",
                     stored->matrix, range, movie->video.yuv.bits ? range : "pc");
    tp_add_words(command, "-pix_fmt %s", wanted.text);
}

static bool start_decoder(tp_container *container, tp_movie *movie, tp_error *error)
{
    int ends[2];
    if ((tp_movie_may_have_captions(movie) &&
         (movie->caption_log = tp_open_temporary(error)) < 0) ||
        !tp_open_pipe(ends, error))
        return false;
    tp_text command = {0};
    add_decoder(movie, container, &command);
    add_conversion(movie, &command);
    tp_add_words(&command, "-c:v rawvideo -f tee "
                           "[f=framecrc:flush_packets=1]pipe:1|[f=rawvideo:flush_packets=1]pipe:1");
    if (movie->caption_log >= 0)
        tp_add_words(&command,
                     "-map 0:%d %s -vf sidedata=mode=select:type=A53_CC -frames:v 1 "
                     "-c:v wrapped_avframe -f framecrc -flush_packets 1 pipe:4",
                     movie->stream, tp_passthrough_words(movie->version));
    movie->decoder = (tp_child){.harmless = harmless, .missing = TP_FFMPEG_MISSING};
    container->state->input = tp_input_adopt(ends[0], error);
    bool ok =
        container->state->input &&
        tp_child_start(&movie->decoder, &command,
                       (tp_child_files){-1, ends[1], movie->file->fd, movie->caption_log}, error);
    close(ends[1]);
    tp_text_free(&command);
    return ok;
}

bool tp_movie_open(tp_container *container, tp_error *error)
{
    tp_container_state *state = container->state;
    tp_movie *movie = state->priv = tp_alloc(1, sizeof *movie, error);
    if (!movie)
        return false;
    movie->file = state->input;
    movie->caption_log = -1;
    movie->video.found_later_captions = tp_movie_found_later_captions;
    state->input = NULL;
    container->serial = true;
    /* Such a name would mean something else in another process. */
    bool is_descriptor = !S_ISREG(container->status.st_mode) || strcmp(state->path, "-") == 0 ||
                         strncmp(state->path, "/dev/", 5) == 0 ||
                         strncmp(state->path, "/proc/", 6) == 0;
    tp_text_printf(&movie->name, "file:%s", is_descriptor ? "/dev/fd/3" : state->path);
    /* The first frame is probed while the decoder starts. */
    return (!movie->name.failed || tp_no_memory(error)) &&
           tp_input_make_seekable(movie->file, error) && tp_movie_probe(container, error) &&
           start_decoder(container, movie, error) && tp_movie_probe_frame(container, error) &&
           tp_movie_list_extras(movie, state->settings.observer->options, error);
}

void tp_movie_close(void *priv)
{
    tp_movie *movie = priv;
    tp_child_close(&movie->decoder);
    tp_input_close(movie->file);
    if (movie->caption_log >= 0)
        close(movie->caption_log);
    tp_text_free(&movie->video.extras);
    tp_text_free(&movie->name);
    tp_text_free(&movie->entries);
    free(movie);
}

/* FFmpeg hides damage as well as it can, and ends with status 0. */
static bool check_damage(const tp_container *container, tp_child *child, tp_error *error)
{
    return tp_ffmpeg_format_for(container->format)->traits & TP_BROADCAST ||
           !tp_child_complained(child) || tp_child_fail(child, "finds it damaged", error);
}

static void count_line(void *count, const char *line)
{
    *(int64_t *)count += *line != '#';
}

bool tp_movie_count(tp_container *container, tp_error *error)
{
    if (container->frames > 0)
        return true;
    const tp_movie *movie = container->state->priv;
    tp_text command = {0};
    add_decoder(movie, container, &command);
    tp_add_words(&command, "-c:v wrapped_avframe -f framecrc -flush_packets 1 pipe:1");
    tp_child child = {.harmless = harmless, .missing = TP_FFMPEG_MISSING};
    int64_t count = 0;
    bool ok = tp_child_run(&child, &command, movie->file->fd,
                           (tp_line_handler){count_line, &count, &container->state->input->stopped},
                           error) &&
              check_damage(container, &child, error) &&
              (count > 0 || tp_child_fail(&child, "finds no frame in it", error));
    container->frames = ok ? count : 0;
    tp_child_close(&child);
    tp_text_free(&command);
    return ok;
}

/* ffmpeg has closed its pipe, or the container has been stopped. */
static bool finish(tp_container *container, tp_error *error)
{
    tp_movie *movie = container->state->priv;
    return tp_input_check(container->state->input, true, error) &&
           (!movie->decoder.pid || tp_child_finish(&movie->decoder, error)) &&
           check_damage(container, &movie->decoder, error) &&
           (container->state->position > 0 ||
            tp_child_fail(&movie->decoder, "finds no frame in it", error));
}

/* A frame was cut short, and ffmpeg's messages may say why. Returns false. */
static bool fail_with_child_error(tp_container *container, tp_error *error)
{
    tp_movie *movie = container->state->priv;
    if (!container->state->input->failure && movie->decoder.pid)
        tp_child_finish(&movie->decoder, error);
    return false;
}

static bool read_pair(const char *line, const char *start, int64_t pair[2])
{
    if (strncmp(line, start, strlen(start)) != 0)
        return false;
    char *end;
    pair[0] = strtoll(line + strlen(start), &end, 10);
    pair[1] = *end ? strtoll(end + 1, NULL, 10) : 0;
    return true;
}

/* The size in these lines is that of the upright picture. */
static bool read_header_line(tp_container *container, const char *line, tp_error *error)
{
    tp_video *video = container->state->priv;
    int64_t pair[2];
    bool is_base = read_pair(line, "#tb 0:", pair);
    if ((is_base || read_pair(line, "#sar 0:", pair)) && pair[0] > 0 && pair[1] > 0) {
        for (int i = 0; i < 2; i++)
            (is_base ? container->state->timing.base : video->aspect)[i] =
                (int)TP_MIN(pair[i], INT32_MAX);
    }
    if (!read_pair(line, "#dimensions 0:", pair))
        return true;
    if (!tp_size_check(pair[0], pair[1], error))
        return false;
    video->layout.width = (int)pair[0];
    video->layout.height = (int)pair[1];
    if (video->yuv.bits) {
        video->yuv.width = (int)pair[0];
        video->yuv.height = (int)pair[1];
        video->layout = tp_yuv_storage(&video->yuv);
    }
    return true;
}

/* Its stream, the times of decoding and showing, its duration and its size. */
static bool read_frame_line(tp_container *container, char *line, tp_error *error)
{
    tp_movie *movie = container->state->priv;
    tp_video *video = &movie->video;
    int64_t fields[5] = {0};
    char *at = line;
    for (int i = 0; i < TP_COUNT(fields) && *at; i++)
        fields[i] = strtoll(at + (i > 0), &at, 10);
    size_t size = tp_video_frame_bytes(&video->yuv, &video->layout);
    if (size == 0 || (uint64_t)fields[4] != size)
        return tp_fail(error, "ffmpeg gives %" PRId64 " bytes for frame %" PRId64 ", and not %zu",
                       fields[4], container->state->position + 1, size);
    video->unread = size;
    if (!movie->warned &&
        tp_child_complained(&movie->decoder)) { /* the end may be far, or not come */
        const tp_decoder *settings = &container->state->settings;
        tp_warn(settings->observer, "%s: ffmpeg says: %s", settings->name, movie->decoder.first);
        movie->warned = true;
    }
    const int *base = container->state->timing.base;
    return tp_container_add_time(container, (double)fields[2] * base[0] / base[1], error);
}

bool tp_movie_advance(tp_container *container, bool *ended, tp_error *error)
{
    if (!tp_video_skip_rest(container, error))
        return fail_with_child_error(container, error);
    for (;;) {
        char line[1024];
        if (!tp_video_read_line(container->state->input, line, sizeof line)) {
            *ended = strlen(line) + 1 < sizeof line;
            return *ended ? finish(container, error)
                          : tp_fail(error, "ffmpeg's output makes no sense");
        }
        if (*line != '#')
            return read_frame_line(container, line, error);
        if (container->state->position == 0 && !read_header_line(container, line, error))
            return false;
    }
}

bool tp_movie_decode(tp_decoder *decoder, const tp_region *region, tp_error *error)
{
    return tp_video_decode(decoder, region, error) ||
           fail_with_child_error(decoder->container, error);
}
