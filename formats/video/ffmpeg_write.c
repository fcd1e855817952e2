/* ffmpeg reads frames from a pipe, and writes to the output's descriptor: it may have no name. */
#include "formats/video/ffmpeg.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *const tp_harmless_encoder_lines[] = {"Last message repeated", "Svt[info]", "Svt[warn]",
                                                 NULL};

static bool ask_version(tp_movie_writer *writer, const tp_container_writer *container,
                        tp_error *error)
{
    tp_text command = {0};
    tp_child child = {.missing = TP_FFMPEG_MISSING};
    tp_add_words(&command, "ffmpeg -version");
    bool ok = tp_child_run(&child, &command, -1,
                           (tp_line_handler){tp_keep_line, &writer->version_text,
                                             &container->pending->abandoned},
                           error) &&
              (!writer->version_text.failed || tp_no_memory(error));
    const char *line = strstr(tp_text_string(&writer->version_text), "\nlibavformat");
    writer->version = tp_ffmpeg_version(line ? line : "");
    tp_child_close(&child);
    tp_text_free(&command);
    return ok;
}

/* The source's ticks if they are fine, else ones that make a whole number a frame. */
static void choose_ticks(tp_movie_writer *writer, const tp_container_writer *container)
{
    const int fine = 10000;
    const int *fps = writer->track.fps;
    const int *source_base = writer->track.base;
    writer->even = tp_ffmpeg_format_for(container->format)->codec >= TP_CODEC_MPEG4 ||
                   tp_request_of(container->settings.codec).codec >= TP_CODEC_MPEG4;
    writer->base[0] = writer->even ? fps[1] : 1;
    writer->base[1] = writer->even                                    ? fps[0]
                      : source_base[0] == 1 && source_base[1] >= fine ? source_base[1]
                      : fps[0] < fine ? fps[0] * TP_DIV_UP(fine, fps[0])
                                      : fps[0];
    writer->tick = -1;
}

static void set_process_group(tp_output *output, pid_t process_group)
{
    tp_lock(&output->pending->monitor);
    output->process_group = process_group;
    tp_unlock(&output->pending->monitor);
}

static bool holds_last_duration(const tp_movie_writer *writer, const tp_container_writer *container)
{
    bool is_fast = writer->track.fps[0] / writer->track.fps[1] > 500; /* for milliseconds */
    return writer->version >= TP_FFMPEG_5_1 && !is_fast && !writer->even &&
           tp_ffmpeg_format_for(container->format)->traits & TP_LAST_DURATION;
}

/* FFmpeg gives the last frame the mean duration. This filter keeps the latest time in its variable
 * 0, and lets the last packet reach to the end if that is not one period later anyway. */
static void add_last_duration(tp_movie_writer *writer, const tp_container_writer *container,
                              tp_text *command)
{
    /* Depending on the version, the filter gets the encoder's ticks or the container's. So the two
     * must be equal, and all of these containers but QuickTime's count milliseconds. */
    if (!(tp_ffmpeg_format_for(container->format)->traits & TP_QUICKTIME))
        writer->base[1] = 1000;
    double ticks = (double)writer->base[1] / writer->base[0];
    int64_t end = llround(fmin(fmax(writer->end * ticks, 0), 1e15));
    int64_t period = llround(ticks * writer->track.fps[1] / writer->track.fps[0]);
    int64_t slack = llround(ticks * 0.002); /* Matroska rounds to milliseconds */
    tp_add_words(command,
                 "-bsf:v setts=pts=PTS:dts=DTS:duration=st(0\\,max(ld(0)\\,PTS));"
                 "if(eq(NEXT_PTS\\,NOPTS)*lt(ld(0)\\,%" PRId64 ")*gt(abs(%" PRId64
                 "-ld(0))\\,%" PRId64 ")\\,%" PRId64 "-PTS\\,DURATION)",
                 end, end - period, slack, end);
    /* MP4 states durations in the order of decoding, so they add up only without reordering. */
    if (!writer->source || writer->source->pace == TP_PACE_VARIABLE)
        tp_add_words(command, "-bf 0");
}

static void warn_of_last_duration(const tp_movie_writer *writer,
                                  const tp_container_writer *container)
{
    double period = (double)writer->track.fps[1] / writer->track.fps[0];
    double duration = writer->end - (double)writer->tick * writer->base[0] / writer->base[1];
    if (isfinite(duration) && duration > 1.5 * period && !writer->track.warned_of_rate &&
        !holds_last_duration(writer, container))
        tp_warn(container->observer, "%s: dropped: how long the last frame is shown",
                tp_writer_name(container));
}

static bool compose_command(tp_movie_writer *writer, const tp_container_writer *container,
                            tp_text *command, tp_error *error)
{
    tp_add_words(command,
                 "ffmpeg -nostdin -v error -copyts -protocol_whitelist pipe -f nut -i pipe:0");
    if (!tp_movie_writer_add_streams(writer, container, command, error) ||
        !tp_movie_writer_add_picture(writer, container, command, error))
        return false;
    if (isfinite(writer->end) && holds_last_duration(writer, container))
        add_last_duration(writer, container, command);
    tp_add_words(command,
                 "%s -enc_time_base:v %d/%d -max_muxing_queue_size 100000 -y file:/dev/fd/4",
                 tp_passthrough_words(writer->version), writer->base[0], writer->base[1]);
    return true;
}

static bool start_encoder(tp_movie_writer *writer, const tp_container_writer *container,
                          tp_error *error)
{
    tp_output *output = container->state->output;
    writer->source = tp_source_movie(container);
    writer->output = output;
    writer->limit = writer->end = INFINITY;
    writer->encoder =
        (tp_child){.harmless = tp_harmless_encoder_lines, .missing = TP_FFMPEG_MISSING};
    choose_ticks(writer, container);
    tp_text command = {0};
    int ends[2];
    bool ok = tp_output_make_seekable(output, error) && ask_version(writer, container, error) &&
              compose_command(writer, container, &command, error) && tp_open_pipe(ends, error);
    if (ok) {
        tp_child_files files = {ends[0], -1, writer->source ? writer->source->file->fd : -1,
                                output->fd};
        writer->pipe = tp_output_adopt(ends[1], container->pending, error);
        ok = writer->pipe && tp_child_start(&writer->encoder, &command, files, error);
        close(ends[0]);
        set_process_group(output, writer->encoder.pid);
    }
    tp_text_free(&command);
    return ok;
}

/* Lets the encoder see the end of its input, and waits for it. */
static bool finish(tp_movie_writer *writer, tp_error *error)
{
    tp_child *encoder = &writer->encoder;
    tp_output_close(writer->pipe);
    writer->pipe = NULL;
    if (!writer->output->pending->abandoned)
        tp_child_await(encoder);
    set_process_group(writer->output, 0);
    if (!tp_not_cancelled(&writer->output->pending->abandoned, error) ||
        !tp_child_finish(encoder, error))
        return false;
    /* Before version 6, these leave its status at 0. */
    static const char *const failures[] = {"Error writing trailer", "Error closing file"};
    for (int i = 0; i < TP_COUNT(failures) && tp_child_complained(encoder); i++) {
        if (strstr(encoder->first, failures[i]) || strstr(encoder->last, failures[i]))
            return tp_child_fail(encoder, "failed", error);
    }
    return true;
}

static bool send(tp_movie_writer *writer, const tp_scatter *scatter, tp_error *error)
{
    if (!writer->pipe)
        return tp_fail(error, "ffmpeg has stopped");
    tp_error cause;
    if (tp_output_gather(writer->pipe, scatter, &cause))
        return true;
    if (tp_is_closed_pipe(&cause))
        return finish(writer, error) && tp_child_fail(&writer->encoder, "stopped early", error);
    tp_error_set(error, cause.status, "%s", cause.message);
    return false;
}

/* Every frame is kept, even where times repeat or run backwards. */
static uint64_t next_tick(tp_movie_writer *writer, const tp_container_writer *container)
{
    tp_video_track *track = &writer->track;
    double period = (double)track->fps[1] / track->fps[0];
    double time = tp_video_track_time(track, container, writer->even);
    double ticks = (double)writer->base[1] / writer->base[0];
    if (track->timed) { /* Matroska rounds an even rate's times to milliseconds */
        const int *source_base = track->base;
        double even = round(time / period) * period;
        time =
            fabs(time - even) < fmin((double)source_base[0] / source_base[1], 0.001) ? even : time;
    }
    int64_t tick = llround(fmin(fmax((writer->lead + time) * ticks, 0), 1e18));
    int64_t step = writer->delayed ? TP_MAX(llround(period * ticks), 1) : 1;
    writer->delayed = tick <= writer->tick;
    writer->tick = writer->delayed ? writer->tick + step : tick;
    return (uint64_t)writer->tick;
}

bool tp_movie_writer_begin_frame(tp_encoder *encoder, const tp_metadata *metadata, tp_error *error)
{
    const tp_container_writer *container = encoder->container;
    if (!encoder->yuv.bits && tp_is_grey(&encoder->layout))
        return tp_fail(error, "%s holds only frames of YUV or RGB", encoder->format->name);
    tp_movie_writer *writer = container->state->priv;
    bool first = container->state->frames == 0;
    if (!tp_video_track_begin(&writer->track, encoder, metadata, error) ||
        (first && !start_encoder(writer, container, error)))
        return false;
    uint64_t tick = next_tick(writer, container);
    if ((double)tick * writer->base[0] / writer->base[1] >= writer->limit)
        return tp_fail(error, "the input's times are too uneven to cut its sound with this ffmpeg; "
                              "use FFmpeg 7 or later, or take all the rest of the frames");
    tp_text start = {0};
    if (first)
        tp_nut_add_header(&start, &writer->track.video, writer->base, writer->track.fps);
    tp_nut_add_frame(&start, tick, tp_video_frame_bytes(&encoder->yuv, &encoder->layout));
    bool ok = start.failed
                  ? tp_no_memory(error)
                  : send(writer, &(tp_scatter){{tp_one_run(start.data, start.length)}}, error);
    tp_text_free(&start);
    return ok;
}

bool tp_movie_writer_append(tp_encoder *encoder, void *scratch, const tp_region *region,
                            tp_error *error)
{
    (void)scratch;
    size_t size = tp_row_bytes(&encoder->layout) * (size_t)region->rect.height;
    tp_scatter scatter = encoder->yuv.bits ? tp_video_planes(&encoder->yuv, region->pixels)
                                           : (tp_scatter){{tp_one_run(region->pixels, size)}};
    return send(encoder->container->state->priv, &scatter, error);
}

bool tp_movie_writer_end(tp_container_writer *container, tp_error *error)
{
    tp_movie_writer *writer = container->state->priv;
    struct stat status;
    if (!finish(writer, error))
        return false;
    if (fstat(writer->output->fd, &status) != 0)
        return tp_fail(error, "cannot write: %s", strerror(errno));
    writer->output->written = (uint64_t)status.st_size;
    if (status.st_size == 0)
        return tp_child_fail(&writer->encoder, "wrote nothing", error);
    if (tp_child_complained(&writer->encoder))
        tp_warn(container->observer, "%s: ffmpeg says: %s", tp_writer_name(container),
                writer->encoder.first);
    warn_of_last_duration(writer, container);
    return true;
}

void tp_movie_writer_close(void *priv)
{
    tp_movie_writer *writer = priv;
    if (writer->output)
        set_process_group(writer->output, 0);
    tp_child_close(&writer->encoder);
    tp_output_close(writer->pipe);
    tp_text_free(&writer->version_text);
    free(writer);
}
