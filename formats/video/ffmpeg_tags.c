/* What a video says of itself: its tags, languages, dispositions, chapters and timecode. FFmpeg
 * copies the values itself, so no tag's text passes through a command. */
#include "formats/video/ffmpeg.h"
#include "formats/video/timecode.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* These describe how the source was stored, and would be false of the output. */
static const char storage_tags[] =
    " major_brand minor_version compatible_brands vendor_id software duration bps number_of_frames "
    "number_of_bytes _statistics_writing_app _statistics_writing_date_utc _statistics_tags rotate "
    "alpha_mode stereo_mode timecode uid generation_uid operational_pattern_ul company_name "
    "product_name product_version product_version_num product_uid toolkit_version_num "
    "application_platform modification_date material_package_umid file_package_umid ";

/* Programs write these unasked, so their loss is no news. */
static const char routine_tags[] = " encoder creation_time handler_name filename mimetype ";

static const char *const dispositions[] = {
    "default",  "dub",         "original",         "comment",       "lyrics",
    "karaoke",  "forced",      "hearing_impaired", "clean_effects", "visual_impaired",
    "captions", "descriptions"};

/* Visits the tags of one stream, or of the file. */
typedef struct tag_cursor {
    const char *at;
    char prefix[48];
    char key[96];       /* ffprobe has made all but letters and digits into underscores */
    tp_short_text name; /* the key in lower case, without the ending for English */
    bool english;
    const char *value; /* in quotes */
} tag_cursor;

static tag_cursor tags_of(const tp_movie *movie, int stream)
{
    tag_cursor cursor = {.at = tp_text_string(&movie->entries), .prefix = "\nformat.tags."};
    if (stream != TP_WHOLE_FILE)
        snprintf(cursor.prefix, sizeof cursor.prefix, "\nstreams.stream.%d.tags.", stream);
    return cursor;
}

static bool next_tag(tag_cursor *tag)
{
    const char *line = strstr(tag->at, tag->prefix);
    if (!line)
        return false;
    tag->at = line + strlen(tag->prefix);
    size_t length = strcspn(tag->at, "=\n");
    tag->value = tag->at + length + (tag->at[length] == '=');
    tag->english = length > 4 && strncmp(tag->at + length - 4, "_eng", 4) == 0;
    length -= tag->english ? 4 : 0;
    snprintf(tag->key, sizeof tag->key, "%.*s", (int)TP_MIN(length, sizeof tag->key - 1), tag->at);
    tag->name = (tp_short_text){""};
    for (size_t i = 0; tag->key[i] && i + 1 < sizeof tag->name.text; i++)
        tag->name.text[i] = (char)tolower((unsigned char)tag->key[i]);
    return true;
}

static bool has_value(const tag_cursor *tag, const char *quoted)
{
    return strncmp(tag->value, quoted, strlen(quoted)) == 0;
}

static bool is_notable(const tag_cursor *tag)
{
    return !tp_is_among(tag->name, storage_tags) && !tp_is_among(tag->name, routine_tags) &&
           !has_value(tag, "\"\"") && !(tp_is(tag->name, "language") && has_value(tag, "\"und\""));
}

static tp_short_text timecode_of(const tp_movie *movie, int stream)
{
    tp_short_text timecode = {""};
    for (tag_cursor tag = tags_of(movie, stream); next_tag(&tag);) {
        if (tp_is(tag.name, "timecode") && *tag.value == '"')
            snprintf(timecode.text, sizeof timecode.text, "%.*s",
                     (int)TP_MIN(strcspn(tag.value + 1, "\"\n"), 31), tag.value + 1);
    }
    return timecode;
}

static tp_short_text find_timecode(const tp_movie *movie)
{
    tp_short_text timecode = timecode_of(movie, movie->stream);
    for (int i = TP_WHOLE_FILE; i < movie->streams && !*timecode.text; i++)
        timecode = timecode_of(movie, i);
    return timecode;
}

/* DV and MXF always have one, which is zero unless it was set. */
static bool is_set(tp_short_text timecode)
{
    return timecode.text[strspn(timecode.text, "0:;.")] != '\0';
}

bool tp_movie_has_chapters(const tp_movie *movie)
{
    return *tp_probe_entry(movie, "chapters.chapter.0.id").text;
}

void tp_movie_list_tags(const tp_movie *movie, tp_text *names)
{
    if (is_set(find_timecode(movie)))
        tp_list_name(names, "the timecode");
    if (tp_movie_has_chapters(movie))
        tp_list_name(names, "the chapters");
    for (tag_cursor tag = tags_of(movie, TP_WHOLE_FILE); next_tag(&tag);) {
        if (is_notable(&tag))
            tp_list_name(names, "the tags");
    }
}

static void name_lost(tp_text *dropped, const char *what, const char *key)
{
    char name[160];
    snprintf(name, sizeof name, "%s '%s'", what, key);
    tp_list_name(dropped, name);
}

/* `place` is FFmpeg's specifier for the output or one of its streams. */
static void clear_storage_tags(const tp_movie *movie, int stream, const char *place, tp_text *words)
{
    for (tag_cursor tag = tags_of(movie, stream); next_tag(&tag);) {
        if (tp_is_among(tag.name, storage_tags))
            tp_add_words(words, "-metadata:%s %s%s=", place, tag.name.text,
                         tag.english ? "-eng" : "");
    }
}

static bool is_first_of_its_type(const tp_movie *movie, int stream)
{
    tp_short_text type = tp_stream_entry(movie, stream, "codec_type");
    int first = 0;
    while (!tp_is(tp_stream_entry(movie, first, "codec_type"), type.text))
        first++;
    return first == stream;
}

/* FFmpeg copies those of the streams that it takes from the source, which the picture is not. */
static void keep_dispositions(tp_stream_map *map, int stream)
{
    const char *held = tp_ffmpeg_format_for(map->container->format)->holds.dispositions;
    tp_text flags = {0};
    for (int i = 0; i < TP_COUNT(dispositions); i++) {
        tp_short_text name;
        snprintf(name.text, sizeof name.text, "%s", dispositions[i]);
        if (!tp_is(
                tp_probe_entry(map->movie, "streams.stream.%d.disposition.%s", stream, name.text),
                "1"))
            continue;
        tp_text_printf(&flags, "%s%s", flags.length ? "+" : "", name.text);
        bool implied = tp_is(name, "default") && is_first_of_its_type(map->movie, stream);
        if (!implied && !(held && tp_is_among(name, held)))
            name_lost(&map->dropped, "a stream's disposition", name.text);
    }
    if (stream == map->movie->stream && flags.length)
        tp_add_words(&map->words, "-disposition:0 %s", flags.data);
    map->words.failed |= flags.failed;
    tp_text_free(&flags);
}

static bool holds_tag(const char *held, const tag_cursor *tag)
{
    return held && (strcmp(held, TP_ANY_TAG) == 0 || tp_is_among(tag->name, held));
}

void tp_map_stream_tags(tp_stream_map *map, int stream, int place)
{
    const tp_format *format = map->container->format;
    if (map->container->observer->options->strip) {
        /* An attachment cannot be written without its name and type. */
        if (tp_is(tp_stream_entry(map->movie, stream, "codec_type"), "attachment"))
            tp_add_words(&map->words, "-map_metadata:s:%d 1:s:%d", place, stream);
        return;
    }
    tp_short_text specifier;
    snprintf(specifier.text, sizeof specifier.text, "s:%d", place);
    tp_add_words(&map->words, "-map_metadata:%s 1:s:%d", specifier.text, stream);
    clear_storage_tags(map->movie, stream, specifier.text, &map->words);
    for (tag_cursor tag = tags_of(map->movie, stream); next_tag(&tag);) {
        /* Many programs call every picture English. */
        bool is_idle = place == 0 && tp_is(tag.name, "language");
        if (is_notable(&tag) && !is_idle &&
            !holds_tag(tp_ffmpeg_format_for(format)->holds.stream_tags, &tag))
            name_lost(&map->dropped, "a stream's tag", tag.key);
    }
    keep_dispositions(map, stream);
}

void tp_map_timecode(tp_stream_map *map, const tp_video_track *track, tp_short_text timecode,
                     double seconds)
{
    tp_short_text moved = {""};
    double rate = (double)track->fps[0] / track->fps[1];
    if (!isnan(seconds) && holds_tag(tp_ffmpeg_format_for(map->container->format)->holds.file_tags,
                                     &(tag_cursor){.name = {"timecode"}}))
        moved = tp_timecode_after(timecode.text, (int)lround(fmin(rate, 1e6)),
                                  llround(fmin(seconds * rate, 1e15)));
    if (*moved.text)
        tp_add_words(&map->words, "-metadata:g timecode=%s", moved.text);
    else if (is_set(timecode))
        tp_list_name(&map->dropped, "the timecode");
}

static void keep_timecode(tp_stream_map *map, const tp_video_track *track)
{
    double zero = 0;
    bool is_known = track->timed && tp_container_time(map->container->source, 0, &zero);
    tp_map_timecode(map, track, find_timecode(map->movie), is_known ? track->start - zero : NAN);
    /* The timecode's track is made anew, without the old one's tags. */
    for (int i = 0; i < map->movie->streams; i++) {
        if (tp_is(tp_stream_entry(map->movie, i, "codec_tag_string"), "tmcd") &&
            *tp_stream_entry(map->movie, i, "tags.reel_name").text)
            tp_list_name(&map->dropped, "the reel's name");
    }
}

void tp_map_file_tags(tp_stream_map *map, const tp_video_track *track, bool whole)
{
    const tp_ffmpeg_format *format = tp_ffmpeg_format_for(map->container->format);
    if (map->container->observer->options->strip) {
        tp_add_words(&map->words, "-map_metadata -1 -map_chapters -1");
        return;
    }
    bool chapters = whole && track->timed && format->traits & TP_CHAPTERS;
    tp_add_words(&map->words, "-map_metadata:g 1:g -map_chapters %d", chapters ? 1 : -1);
    if (!chapters && tp_movie_has_chapters(map->movie))
        tp_list_name(&map->dropped, "the chapters");
    clear_storage_tags(map->movie, TP_WHOLE_FILE, "g", &map->words);
    for (tag_cursor tag = tags_of(map->movie, TP_WHOLE_FILE); next_tag(&tag);) {
        if (!is_notable(&tag) || holds_tag(format->holds.file_tags, &tag))
            continue;
        if (format->traits & TP_QUICKTIME)
            map->needs_keys = true;
        else
            name_lost(&map->dropped, "the tag", tag.key);
    }
    keep_timecode(map, track);
}
