/* The encoding ffmpeg opens the source too. Both inputs keep their own times, less one origin. */
#include "formats/video/ffmpeg.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Seconds by which sound may be out of step unnoticed: about one of its packets. */
#define SLACK 0.03

/* `codec` is NULL for the container's usual one. */
static void map_stream(tp_stream_map *c, int stream, const char *codec)
{
    tp_add_words(&c->words, "-map 1:%d", stream);
    if (codec)
        tp_add_words(&c->words, "-c:%d %s", c->streams, codec);
    tp_map_stream_tags(c, stream, c->streams++);
}

static void map_sound(tp_stream_map *c, int stream, tp_short_text codec)
{
    const tp_format *format = c->container->format;
    const char *sound_codecs = tp_ffmpeg_format_for(format)->sound_codecs;
    if (sound_codecs && !*sound_codecs) {
        tp_list_name(&c->dropped, "the sound");
        return;
    }
    bool fits = format == c->container->source->format ||
                (sound_codecs ? tp_is_among(codec, sound_codecs)
                              : !tp_is_among(codec, " pcm_bluray pcm_dvd "));
    unsigned traits = tp_ffmpeg_format_for(format)->traits;
    double delay = tp_entry_number(tp_stream_entry(c->movie, stream, "start_time")) - c->origin;
    bool pads = traits & TP_NO_LATE_SOUND && delay > SLACK;
    if (pads)
        tp_add_words(&c->words, "-filter:%d aresample=async=1:min_hard_comp=0.02:first_pts=0",
                     c->streams);
    map_stream(c, stream, fits && !pads ? "copy" : sound_codecs ? NULL : "flac");
    c->has_sound = true;
    if (traits & TP_NO_LATE_PICTURE && c->container->first == 0 && delay < -2 * SLACK)
        tp_list_name(&c->dropped, "the sound before the first frame");
    if (!fits)
        tp_warn(c->container->observer, "%s: %s cannot hold %s sound, so that is encoded again",
                tp_writer_name(c->container), format->name, codec.text);
    else if (pads)
        tp_warn(c->container->observer,
                "%s: %s cannot start sound late, so that is encoded again after silence",
                tp_writer_name(c->container), format->name);
}

static void map_subtitles(tp_stream_map *c, int stream, tp_short_text codec)
{
    const tp_format *format = c->container->format;
    bool is_text = tp_is_among(codec, " subrip ass ssa webvtt mov_text text ");
    bool mkv = strcmp(format->name, "mkv") == 0;
    if ((format == c->container->source->format && !tp_is(codec, "eia_608")) ||
        (mkv &&
         tp_is_among(codec, " subrip ass webvtt dvd_subtitle dvb_subtitle hdmv_pgs_subtitle ")))
        map_stream(c, stream, "copy");
    else if (is_text && (mkv || strcmp(format->name, "webm") == 0))
        map_stream(c, stream, mkv ? "subrip" : "webvtt");
    else if (is_text && (strcmp(format->name, "mp4") == 0 || strcmp(format->name, "mov") == 0))
        map_stream(c, stream, "mov_text");
    else
        tp_list_name(&c->dropped, "subtitles");
}

static void map_or_drop(tp_stream_map *c, int stream)
{
    tp_short_text type = tp_stream_entry(c->movie, stream, "codec_type");
    tp_short_text codec = tp_stream_entry(c->movie, stream, "codec_name");
    bool sound = tp_is(type, "audio"), subtitles = tp_is(type, "subtitle");
    if ((sound || subtitles) && !c->timed)
        tp_list_name(&c->dropped,
                     sound ? "the sound (it would be out of step at another rate)" : "subtitles");
    else if (sound &&
             (!*codec.text || !tp_entry_number(tp_stream_entry(c->movie, stream, "channels"))))
        tp_list_name(&c->dropped, "a sound track that FFmpeg cannot read");
    else if (sound)
        map_sound(c, stream, codec);
    else if (subtitles)
        map_subtitles(c, stream, codec);
    else if (tp_is(type, "attachment") && strcmp(c->container->format->name, "mkv") == 0)
        map_stream(c, stream, "copy");
    else if (tp_stream_name(c->movie, stream))
        tp_list_name(&c->dropped, tp_stream_name(c->movie, stream));
}

static int64_t microseconds(double seconds)
{
    return llround(fmin(fmax(seconds, -1e12), 1e12) * 1e6);
}

/* Keeps the packets from 0 to `end`. The option for that cuts the picture too, but in older
 * versions the filter that does without it is told the wrong unit of time. */
static void add_cut(tp_movie_writer *writer, tp_text *command, bool cuts_start, double end)
{
    if (writer->version >= TP_FFMPEG_7_0) {
        for (const char *type = "as"; *type; type++)
            tp_add_words(command,
                         "-bsf:%c noise=drop=%d*lt(pts\\,0)+gte(pts*tb*1000000\\,%" PRId64 ")",
                         *type, cuts_start, microseconds(end));
        return;
    }
    writer->limit = end;
    if (cuts_start)
        tp_add_words(command, "-ss 0 -copypriorss 0");
    if (isfinite(end))
        tp_add_words(command, "-t %" PRId64 "us", microseconds(end));
}

/* Sound may begin before the picture. */
static double choose_origin(const tp_movie_writer *writer, const tp_container_writer *container)
{
    double start = writer->track.start;
    if (container->first > 0 ||
        tp_ffmpeg_format_for(container->format)->traits & TP_NO_LATE_PICTURE)
        return start;
    return fmin(start,
                fmax(tp_entry_number(tp_probe_entry(writer->source, "format.start_time")), 0));
}

/* Copied packets that an edit list hides stay hidden only in a container with edit lists. */
static bool must_cut_start(const tp_stream_map *c, bool *cuts, tp_error *error)
{
    unsigned from = tp_ffmpeg_format_for(c->container->source->format)->traits;
    unsigned to = tp_ffmpeg_format_for(c->container->format)->traits;
    *cuts = c->container->first > 0 || to & TP_NO_LATE_PICTURE;
    return *cuts || !c->has_sound || !(from & TP_QUICKTIME) || to & TP_QUICKTIME ||
           tp_movie_find_hidden_sound(c->movie, c->container, cuts, error);
}

static bool add_source(tp_movie_writer *writer, tp_stream_map *c, tp_text *command, tp_error *error)
{
    const tp_container_writer *container = c->container;
    bool carries = c->streams > 1, cuts_start = false;
    bool needs_end = c->timed && c->movie->pace != TP_PACE_EVEN;
    double start = writer->track.start, origin = carries ? c->origin : start, end = INFINITY;
    bool finds_end =
        container->count > 0 && (carries || needs_end || tp_movie_has_chapters(c->movie));
    if ((finds_end && !tp_movie_find_end(c->movie, container, start, &end, error)) ||
        (carries && !must_cut_start(c, &cuts_start, error)))
        return false;
    writer->lead = start - origin;
    if (needs_end)
        writer->end = (isfinite(end) ? end : tp_movie_stated_end(c->movie)) - origin;
    tp_add_words(command, "-itsoffset %" PRId64 "us", microseconds(-origin));
    tp_movie_add_input(c->movie, command);
    tp_add_words(command, "-map 0:0");
    tp_map_file_tags(c, &writer->track, container->first == 0 && !isfinite(end));
    if (carries && (cuts_start || isfinite(end)))
        add_cut(writer, command, cuts_start, end - origin);
    return true;
}

/* An animation has one time more than it has frames, which is its end. */
static void find_animation_end(tp_movie_writer *writer, const tp_container_writer *container)
{
    if (!writer->track.timed)
        return;
    int64_t left = container->source->frames - container->first;
    int64_t count = container->count > 0 ? TP_MIN(container->count, left) : left;
    double end;
    if (count > 0 && tp_container_time(container->source, container->first + count, &end))
        writer->end = end - writer->track.start;
}

/* With its index first, a file plays while it downloads. To move the index, FFmpeg opens the output
 * again, and only on Linux does a descriptor's name give that a position of its own. */
static void add_muxer(const tp_stream_map *c, tp_text *command)
{
#ifdef __linux__
    const char *order = "+faststart";
#else
    const char *order = "-faststart";
#endif
    const tp_ffmpeg_format *format = tp_ffmpeg_format_for(c->container->format);
    tp_add_words(command, "-f %s", format->muxer);
    /* Unasked, FFmpeg states the colour only if all its tags are known, and these codecs may have
     * no place of their own for the matrix. */
    const char *asked = c->container->settings.codec;
    tp_codec_family codec = tp_request_of(asked).codec;
    bool states_colour = asked && (codec == TP_CODEC_FFV1 || codec == TP_CODEC_OTHER);
    if (format->traits & TP_QUICKTIME)
        tp_add_words(command, "-movflags %s%s%s", order, c->needs_keys ? "+use_metadata_tags" : "",
                     states_colour ? "+write_colr" : "");
}

bool tp_movie_writer_add_streams(tp_movie_writer *writer, const tp_container_writer *container,
                                 tp_text *command, tp_error *error)
{
    tp_stream_map c = {.movie = writer->source,
                       .container = container,
                       .timed = writer->track.timed,
                       .streams = 1};
    bool ok = true;
    if (c.movie) {
        c.origin = choose_origin(writer, container);
        tp_map_stream_tags(&c, c.movie->stream, 0);
        for (int i = 0; i < c.movie->streams; i++) {
            if (i != c.movie->stream)
                map_or_drop(&c, i);
        }
        tp_movie_list_side_data(c.movie, &c.dropped);
        ok = add_source(writer, &c, command, error);
    } else {
        find_animation_end(writer, container);
        tp_map_timecode(&c, &writer->track, writer->track.timecode, 0);
    }
    if (ok && c.dropped.length)
        tp_warn(container->observer, "%s: dropped: %s", tp_writer_name(container), c.dropped.data);
    add_muxer(&c, command);
    tp_text_append(command, tp_text_string(&c.words), c.words.length);
    command->failed |= c.words.failed || c.dropped.failed;
    tp_text_free(&c.words);
    tp_text_free(&c.dropped);
    return ok;
}
