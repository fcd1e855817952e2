/* The encoder reads frames from a pipe and writes straight into the draft, which has no name. */
#include "formats/video/ffmpeg.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const harmless[] = {"Last message repeated", NULL};

static bool ask_version(tp_encoding *encoding, const tp_container_writer *container,
                        tp_error *error)
{
    tp_text command = {0};
    tp_child child = {.missing = TP_FFMPEG_MISSING};
    tp_add_words(&command, "ffmpeg -version");
    bool ok = tp_child_run(
                  &child, &command, -1,
                  (tp_line_taker){tp_keep_line, &encoding->about, &container->pending->abandoned},
                  error) &&
              (!encoding->about.failed || tp_no_memory(error));
    const char *line = strstr(tp_text_string(&encoding->about), "\nlibavformat");
    encoding->version = tp_ffmpeg_version(line ? line : "");
    tp_child_close(&child);
    tp_text_free(&command);
    return ok;
}

/* The source's ticks if they are fine, else ones that make a whole number a frame. */
static void choose_ticks(tp_encoding *encoding, const tp_container_writer *container)
{
    const int fine = 10000;
    const int *fps = encoding->filming.fps;
    const int *own = encoding->filming.base;
    encoding->even = tp_ffmpeg_format_for(container->format)->codec >= TP_CODEC_MPEG4;
    encoding->base[0] = encoding->even ? fps[1] : 1;
    encoding->base[1] = encoding->even                  ? fps[0]
                        : own[0] == 1 && own[1] >= fine ? own[1]
                        : fps[0] < fine                 ? fps[0] * TP_DIV_UP(fine, fps[0])
                                                        : fps[0];
    encoding->tick = -1;
}

static void set_author(tp_output *output, pid_t author)
{
    tp_lock(&output->pending->monitor);
    output->author = author;
    tp_unlock(&output->pending->monitor);
}

static bool compose_command(tp_encoding *encoding, const tp_container_writer *container,
                            tp_text *command, tp_error *error)
{
    tp_add_words(command,
                 "ffmpeg -nostdin -v error -copyts -protocol_whitelist pipe -f nut -i pipe:0");
    if (!tp_encoding_add_sound(encoding, container, command, error))
        return false;
    tp_encoding_add_picture(encoding, container, command);
    tp_add_words(command,
                 "%s -enc_time_base:v %d/%d -max_muxing_queue_size 100000 -y file:/dev/fd/4",
                 tp_passthrough_words(encoding->version), encoding->base[0], encoding->base[1]);
    return true;
}

static bool start_encoder(tp_encoding *encoding, const tp_container_writer *container,
                          tp_error *error)
{
    tp_output *output = container->state->output;
    const tp_container *source = container->source;
    encoding->source = source && source->format->container == container->format->container
                           ? source->state->own
                           : NULL;
    encoding->output = output;
    encoding->limit = INFINITY;
    encoding->encoder = (tp_child){.harmless = harmless, .missing = TP_FFMPEG_MISSING};
    choose_ticks(encoding, container);
    tp_text command = {0};
    int ends[2];
    bool ok = tp_output_make_seekable(output, error) && ask_version(encoding, container, error) &&
              compose_command(encoding, container, &command, error) && tp_open_pipe(ends, error);
    if (ok) {
        tp_child_files files = {ends[0], -1, encoding->source ? encoding->source->file->fd : -1,
                                output->fd};
        encoding->pipe = tp_output_adopt(ends[1], container->pending, error);
        ok = encoding->pipe && tp_child_start(&encoding->encoder, &command, files, error);
        close(ends[0]);
        set_author(output, encoding->encoder.pid);
    }
    tp_text_free(&command);
    return ok;
}

/* Lets the encoder see the end of its input, and waits for it. */
static bool finish(tp_encoding *encoding, tp_error *error)
{
    tp_child *encoder = &encoding->encoder;
    tp_output_close(encoding->pipe);
    encoding->pipe = NULL;
    if (!encoding->output->pending->abandoned)
        tp_child_await(encoder);
    set_author(encoding->output, 0);
    if (!tp_not_cancelled(&encoding->output->pending->abandoned, error) ||
        !tp_child_finish(encoder, error))
        return false;
    /* Before version 6, these leave its status at 0. */
    static const char *const failures[] = {"Error writing trailer", "Error closing file"};
    for (int i = 0; i < TP_COUNT(failures) && tp_child_listen(encoder); i++) {
        if (strstr(encoder->first, failures[i]) || strstr(encoder->last, failures[i]))
            return tp_child_blame(encoder, "failed", error);
    }
    return true;
}

static bool send(tp_encoding *encoding, const tp_scatter *scatter, tp_error *error)
{
    if (!encoding->pipe)
        return tp_fail(error, "ffmpeg has stopped");
    tp_error cause;
    if (tp_output_gather(encoding->pipe, scatter, &cause))
        return true;
    if (tp_is_closed_pipe(&cause))
        return finish(encoding, error) &&
               tp_child_blame(&encoding->encoder, "stopped early", error);
    tp_error_set(error, cause.status, "%s", cause.message);
    return false;
}

/* Every frame is kept, even where times repeat or run backwards. */
static uint64_t next_tick(tp_encoding *encoding, const tp_container_writer *container)
{
    tp_filming *filming = &encoding->filming;
    double period = (double)filming->fps[1] / filming->fps[0];
    double time = tp_filming_time(filming, container, encoding->even);
    double ticks = (double)encoding->base[1] / encoding->base[0];
    if (filming->timed) { /* Matroska rounds an even rate's times to milliseconds */
        const int *own = filming->base;
        double even = round(time / period) * period;
        time = fabs(time - even) < fmin((double)own[0] / own[1], 0.001) ? even : time;
    }
    int64_t tick = llround(fmin(fmax((encoding->lead + time) * ticks, 0), 1e18));
    int64_t step = encoding->pushed ? TP_MAX(llround(period * ticks), 1) : 1;
    encoding->pushed = tick <= encoding->tick;
    encoding->tick = encoding->pushed ? encoding->tick + step : tick;
    return (uint64_t)encoding->tick;
}

bool tp_encoding_open_encoder(tp_encoder *encoder, const tp_metadata *metadata, tp_error *error)
{
    const tp_container_writer *container = encoder->container;
    if (!encoder->yuv.bits && tp_is_grey(&encoder->layout))
        return tp_fail(error, "%s holds only frames of YUV or RGB", encoder->format->name);
    if (!container->state->own)
        container->state->own = tp_alloc(1, sizeof(tp_encoding), error);
    tp_encoding *encoding = container->state->own;
    bool first = container->state->frames == 0;
    if (!encoding || !tp_filming_begin(&encoding->filming, encoder, metadata, error) ||
        (first && !start_encoder(encoding, container, error)))
        return false;
    uint64_t tick = next_tick(encoding, container);
    if ((double)tick * encoding->base[0] / encoding->base[1] >= encoding->limit)
        return tp_fail(error, "the input's times are too uneven to cut its sound with this ffmpeg; "
                              "use FFmpeg 7 or later, or take all the rest of the frames");
    tp_text start = {0};
    if (first)
        tp_nut_add_header(&start, &encoding->filming.video, encoding->base, encoding->filming.fps);
    tp_nut_add_frame(&start, tick, tp_video_frame_bytes(&encoder->yuv, &encoder->layout));
    bool ok = start.failed
                  ? tp_no_memory(error)
                  : send(encoding, &(tp_scatter){{tp_one_run(start.data, start.length)}}, error);
    tp_text_free(&start);
    return ok;
}

bool tp_encoding_append(tp_encoder *encoder, void *scratch, const tp_region *region,
                        tp_error *error)
{
    (void)scratch;
    size_t size = tp_row_bytes(&encoder->layout) * (size_t)region->rect.height;
    tp_scatter scatter = encoder->yuv.bits ? tp_video_planes(&encoder->yuv, region->pixels)
                                           : (tp_scatter){{tp_one_run(region->pixels, size)}};
    return send(encoder->container->state->own, &scatter, error);
}

bool tp_encoding_end(tp_container_writer *container, tp_error *error)
{
    tp_encoding *encoding = container->state->own;
    struct stat status;
    if (!finish(encoding, error))
        return false;
    if (fstat(encoding->output->fd, &status) != 0)
        return tp_fail(error, "cannot write: %s", strerror(errno));
    encoding->output->written = (uint64_t)status.st_size;
    if (status.st_size == 0)
        return tp_child_blame(&encoding->encoder, "wrote nothing", error);
    if (tp_child_listen(&encoding->encoder))
        tp_warn(container->observer, "%s: ffmpeg says: %s", tp_filming_name(container),
                encoding->encoder.first);
    return true;
}

void tp_encoding_close(void *own)
{
    tp_encoding *encoding = own;
    if (encoding->output)
        set_author(encoding->output, 0);
    tp_child_close(&encoding->encoder);
    tp_output_close(encoding->pipe);
    tp_text_free(&encoding->about);
    free(encoding);
}
