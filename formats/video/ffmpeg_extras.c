/* What a source has beside its frames, named for the warning that an output lacks it. */
#include "formats/video/ffmpeg.h"

#include <string.h>
#include <unistd.h>

bool tp_movie_may_have_captions(const tp_movie *movie)
{
    return tp_is_among(tp_stream_entry(movie, movie->stream, "codec_name"),
                       " h264 hevc mpeg2video av1 ");
}

static bool first_frame_has(const tp_movie *movie, const char *kind)
{
    const char *frame = strstr(tp_text_string(&movie->entries), "\nframes.frame.");
    return frame && strstr(frame, kind);
}

/* The stream's own `closed_captions` is 0 even where it has them. */
static bool starts_with_captions(const tp_movie *movie)
{
    return first_frame_has(movie, "Closed Captions");
}

bool tp_movie_found_later_captions(const tp_video *video)
{
    const tp_movie *movie = (const tp_movie *)video;
    char log[1024] = "";
    /* Lines that start with # are its header, and a frame's starts with its stream. */
    return movie->caption_log >= 0 && !starts_with_captions(movie) &&
           pread(movie->caption_log, log, sizeof log - 1, 0) > 0 && strstr(log, "\n0,");
}

void tp_movie_list_side_data(const tp_movie *movie, tp_text *names)
{
    static const char *const kinds[][2] = {{"Mastering display", "Mastering display metadata"},
                                           {"Content light", "Content light level metadata"},
                                           {"HDR Dynamic", "dynamic HDR metadata"},
                                           {"Dolby Vision", "dynamic HDR metadata"}};
    for (int i = 0;; i++) {
        tp_short_text kind =
            tp_probe_entry(movie, "streams.stream.%d.side_data_list.side_data.%d.side_data_type",
                           movie->stream, i);
        if (!*kind.text)
            break;
        if (!tp_is(kind, "Display Matrix") && !tp_is(kind, "CPB properties") &&
            !tp_is(kind, "Frame Cropping"))
            tp_list_name(names, kind.text);
    }
    if (starts_with_captions(movie))
        tp_list_name(names, "closed captions");
    for (int i = 0; i < TP_COUNT(kinds); i++) {
        if (first_frame_has(movie, kinds[i][0]))
            tp_list_name(names, kinds[i][1]);
    }
}

const char *tp_stream_name(const tp_movie *movie, int stream)
{
    tp_short_text type = tp_stream_entry(movie, stream, "codec_type");
    tp_short_text tag = tp_stream_entry(movie, stream, "codec_tag_string");
    bool is_chapters = tp_is(type, "data") && tp_is(tag, "text") && tp_movie_has_chapters(movie);
    return stream == movie->stream || is_chapters || tp_is(tag, "tmcd") ? NULL
           : tp_is(type, "audio")                                       ? "the sound"
           : tp_is(type, "subtitle")                                    ? "subtitles"
           : tp_is(type, "video")      ? "a cover or a second video stream"
           : tp_is(type, "attachment") ? "attachments"
                                       : "a data stream";
}

bool tp_movie_list_extras(tp_movie *movie, const tp_options *options, tp_error *error)
{
    tp_text *names = &movie->video.extras;
    for (int i = 0; i < movie->streams; i++) {
        if (tp_stream_name(movie, i))
            tp_list_name(names, tp_stream_name(movie, i));
    }
    tp_movie_list_side_data(movie, names);
    if (!options->strip)
        tp_movie_list_tags(movie, names);
    return !names->failed || tp_no_memory(error);
}

bool tp_video_loses_sound(const tp_container *input, const tp_container_writer *writer)
{
    const tp_video *video = input->is_video ? input->state->priv : NULL;
    if (!video || !strstr(tp_text_string(&video->extras), "the sound"))
        return false;
    /* Only FFmpeg reads sound, so a writer with other hooks than the input's is not FFmpeg's. */
    if (writer->source != input || writer->format->container != input->format->container)
        return true;
    const char *codecs = tp_ffmpeg_format_for(writer->format)->sound_codecs;
    const int *fps = writer->observer->options->fps;
    return (codecs && !*codecs) || (fps[0] > 0 && (int64_t)fps[0] * input->fps[1] !=
                                                      (int64_t)TP_MAX(fps[1], 1) * input->fps[0]);
}
