/* Where a source's picture and sound begin and end. */
#include "formats/video/ffmpeg.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
        tp_movie_ask(movie, arguments,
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

/* An encoder's own delay is a packet or two before 0, which its decoder needs. */
bool tp_movie_find_hidden_sound(const tp_movie *movie, const tp_container_writer *container,
                                bool *found, tp_error *error)
{
    packets p = {.start = -INFINITY};
    bool ok =
        tp_movie_ask(
            movie,
            "-of csv=p=0 -select_streams a -show_entries packet=pts_time -read_intervals %+#16",
            (tp_line_handler){keep_time, &p, &container->pending->abandoned}, error) &&
        (!p.failed || tp_no_memory(error));
    if (p.times)
        qsort(p.times, p.count, sizeof *p.times, compare_times);
    int hidden = 0; /* different times, as several streams may share them */
    for (size_t i = 0; p.times && i < p.count && p.times[i] < 0; i++)
        hidden += i == 0 || p.times[i] != p.times[i - 1];
    *found = hidden > 3;
    free(p.times);
    return ok;
}

/* Matroska has it as a tag such as 01:02:03.5, or only for the file as a whole. */
static double matroska_end(const tp_movie *movie)
{
    char key[64];
    snprintf(key, sizeof key, "\nstreams.stream.%d.tags.DURATION=\"", movie->stream);
    const char *at = strstr(tp_text_string(&movie->entries), key);
    if (!at)
        return movie->streams == 1 ? tp_entry_number(tp_probe_entry(movie, "format.duration")) : 0;
    at += strlen(key);
    double seconds = 0;
    for (int i = 0; i < 3; i++) {
        tp_short_text field;
        int length = (int)TP_MIN(strspn(at, "0123456789."), sizeof field.text - 1);
        snprintf(field.text, sizeof field.text, "%.*s", length, at);
        seconds = 60 * seconds + tp_entry_number(field);
        at += length + (at[length] == ':');
    }
    return seconds;
}

double tp_movie_stated_end(const tp_movie *movie)
{
    tp_short_text format = tp_probe_entry(movie, "format.format_name");
    double duration = tp_entry_number(tp_stream_entry(movie, movie->stream, "duration"));
    double end = 0;
    if (tp_is(format, "matroska"))
        end = matroska_end(movie);
    else if (tp_is(format, "mov") && duration > 0)
        end = tp_entry_number(tp_stream_entry(movie, movie->stream, "start_time")) + duration;
    return end > 0 ? end : INFINITY;
}
