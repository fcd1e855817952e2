/* The encoding ffmpeg opens the source too. Both inputs keep their own times, less one origin. */
#include "formats/video/ffmpeg.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct stream_map {
    const tp_movie *movie;
    const tp_container_writer *container;
    bool timed;
    int streams; /* in the output so far */
    tp_text words, dropped;
} stream_map;

/* `codec` is NULL for the container's usual one. */
static void map_stream(stream_map *c, int stream, const char *codec)
{
    tp_add_words(&c->words, "-map 1:%d", stream);
    if (codec)
        tp_add_words(&c->words, "-c:%d %s", c->streams, codec);
    c->streams++;
}

static void map_sound(stream_map *c, int stream, tp_short_text codec)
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
    map_stream(c, stream, fits ? "copy" : sound_codecs ? NULL : "flac");
    if (!fits)
        tp_warn(c->container->observer, "%s: %s cannot hold %s sound, so that is encoded again",
                tp_writer_name(c->container), format->name, codec.text);
}

static void map_subtitles(stream_map *c, int stream, tp_short_text codec)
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

static void map_or_drop(stream_map *c, int stream)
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
    else if (tp_is(type, "video"))
        tp_list_name(&c->dropped, "a cover or a second video stream");
    else
        tp_list_name(&c->dropped, tp_is(type, "attachment") ? "attachments" : "a data stream");
}

static void list_side_data(stream_map *c)
{
    for (int i = 0;; i++) {
        tp_short_text kind =
            tp_probe_entry(c->movie, "streams.stream.%d.side_data_list.side_data.%d.side_data_type",
                           c->movie->stream, i);
        if (!*kind.text)
            return;
        if (!tp_is(kind, "Display Matrix") && !tp_is(kind, "CPB properties"))
            tp_list_name(&c->dropped, kind.text);
    }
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

static bool add_source(tp_movie_writer *writer, const stream_map *c, tp_text *command,
                       tp_error *error)
{
    const tp_container_writer *container = c->container;
    double start = writer->track.start, origin = start, end = INFINITY;
    bool carries = c->streams > 1;
    if (carries && container->first == 0) /* sound may begin before the picture */
        origin =
            fmin(start, fmax(tp_entry_number(tp_probe_entry(c->movie, "format.start_time")), 0));
    if (carries && container->count > 0 &&
        !tp_movie_find_end(c->movie, container, start, &end, error))
        return false;
    writer->lead = start - origin;
    tp_add_words(command, "-itsoffset %" PRId64 "us", microseconds(-origin));
    tp_movie_add_input(c->movie, command);
    bool whole = container->first == 0 && (carries ? !isfinite(end) : container->count == 0);
    tp_add_words(command, "-map 0:0 -map_metadata:g %s -map_chapters %d",
                 container->observer->options->strip ? "-1" : "1:g", whole && c->timed ? 1 : -1);
    if (carries && !whole)
        add_cut(writer, command, container->first > 0, end - origin);
    return true;
}

bool tp_movie_writer_add_streams(tp_movie_writer *writer, const tp_container_writer *container,
                                 tp_text *command, tp_error *error)
{
    stream_map c = {.movie = writer->source,
                    .container = container,
                    .timed = writer->track.timed,
                    .streams = 1};
    for (int i = 0; c.movie && *tp_stream_entry(c.movie, i, "index").text; i++) {
        if (i != c.movie->stream)
            map_or_drop(&c, i);
    }
    if (c.movie)
        list_side_data(&c);
    bool ok = !c.movie || tp_movie_list_side_data(c.movie, container, &c.dropped, error);
    if (c.dropped.length)
        tp_warn(container->observer, "%s: dropped: %s", tp_writer_name(container), c.dropped.data);
    ok = ok && (!c.movie || add_source(writer, &c, command, error));
    tp_add_words(command, "-f %s", tp_ffmpeg_format_for(container->format)->muxer);
    tp_text_append(command, tp_text_string(&c.words), c.words.length);
    command->failed |= c.words.failed || c.dropped.failed;
    tp_text_free(&c.words);
    tp_text_free(&c.dropped);
    return ok;
}
