/* What all containers share. A format without a tp_container_format holds one frame. */
#include "formats/common/container.h"

#include "formats/common/series.h"

#include <math.h>
#include <stdlib.h>

static const tp_container_format *hooks_of(const tp_format *format)
{
    static const tp_container_format still = {0};
    return format && format->container ? format->container : &still;
}

bool tp_container_open(tp_container *container, const tp_format *format, tp_input *input,
                       const char *path, const tp_decoder *settings, tp_error *error)
{
    *container = (tp_container){.state = tp_alloc(1, sizeof *container->state, error)};
    tp_container_state *state = container->state;
    if (!state) {
        tp_input_close(input);
        return false;
    }
    *state = (tp_container_state){.settings = *settings, .path = path, .input = input};
    state->timing.monitor = TP_MONITOR;
    state->settings.format = format;
    container->format = format;
    container->status = state->input->status;
    container->is_video = container->format->is_video;
    container->frames = !container->is_video;
    container->levels.count = 1;
    const tp_container_format *hooks = hooks_of(format);
    bool ok =
        (hooks->reads_levels || tp_levels_check(&container->levels, settings->level, error)) &&
        (!hooks->open || hooks->open(container, error)) && tp_series_search_pipe(container, error);
    return tp_input_check(state->input, ok, error);
}

bool tp_container_wrap(tp_container *container, const tp_wrapper *wrapper, void *priv,
                       tp_error *error)
{
    tp_container *wrapped = tp_alloc(1, sizeof *wrapped, error);
    tp_container_state *state = wrapped ? tp_alloc(1, sizeof *state, error) : NULL;
    if (!state) {
        free(wrapped);
        wrapper->close(priv);
        return false;
    }
    *wrapped = *container;
    *state = (tp_container_state){.settings = wrapped->state->settings,
                                  .input = wrapped->state->input,
                                  .timing.monitor = TP_MONITOR,
                                  .priv = wrapped->state->priv,
                                  .wrapper = wrapper,
                                  .wrapper_priv = priv,
                                  .wrapped = wrapped};
    container->state = state;
    return true;
}

void tp_container_close(tp_container *container)
{
    tp_container_state *state = container->state;
    while (state && state->wrapper) {
        tp_container_state *inner = state->wrapped->state;
        state->wrapper->close(state->wrapper_priv);
        free(state->wrapped);
        free(state);
        state = inner;
    }
    if (state) {
        if (state->priv)
            (hooks_of(container->format)->close ? hooks_of(container->format)->close
                                                : free)(state->priv);
        tp_input_close(state->input);
        tp_series_free(state->series);
        free(state->timing.times);
        free(state);
    }
    *container = (tp_container){0};
}

bool tp_container_count(tp_container *container, tp_error *error)
{
    const tp_container_format *hooks = hooks_of(container->format);
    if (container->state->wrapper)
        return true;
    return tp_input_check(container->state->input, !hooks->count || hooks->count(container, error),
                          error);
}

bool tp_container_is_at_last(tp_container *container, bool *last, tp_error *error)
{
    const tp_container_format *hooks = hooks_of(container->format);
    tp_container_state *state = container->state;
    const int64_t slack = 8; /* frames by which an estimate may be too high */
    *last = false;
    if (hooks->is_at_last && container->serial)
        return tp_input_check(state->input, hooks->is_at_last(container, last, error), error);
    if (container->serial && container->estimate > state->position + slack)
        return true; /* counting would decode it all */
    if (!tp_container_count(container, error))
        return false;
    *last = container->frames <= state->position + 1;
    return true;
}

static bool next_wrapped(tp_container *container, tp_decoder *decoder, bool *ended, tp_error *error)
{
    tp_container_state *state = container->state;
    *ended = state->position == container->frames;
    bool ok = *ended || !decoder || state->wrapper->open_frame(container, decoder, error);
    if (ok && !*ended && decoder) { /* the format's own copy of the decoder keeps its container */
        decoder->container = container;
        decoder->index = state->position;
    }
    state->position += !*ended;
    return ok;
}

static bool next_in_file(tp_container *container, tp_decoder *decoder, bool *ended, tp_error *error)
{
    const tp_container_format *hooks = hooks_of(container->format);
    *ended = !container->is_video && container->frames > 0 &&
             container->state->position == container->frames;
    bool ok = *ended ||
              (container->is_series ? tp_series_advance(container, ended, error)
                                    : !hooks->advance || hooks->advance(container, ended, error));
    if (!tp_input_check(container->state->input, ok, error))
        return false;
    if (*ended)
        return true;
    ok = decoder ? tp_decoder_open_frame(decoder, container, error)
                 : !container->open_ended || tp_series_skip(container, error);
    container->state->position++;
    return tp_input_check(container->state->input, ok, error);
}

bool tp_container_next(tp_container *container, tp_decoder *decoder, bool *ended, tp_error *error)
{
    tp_container_state *state = container->state;
    bool picks = decoder && state->pick_samples;
    if (picks)
        decoder->keeps_form = decoder->keeps_premultiplied = decoder->keeps_inks = false;
    return (state->wrapper ? next_wrapped : next_in_file)(container, decoder, ended, error) &&
           (!picks || *ended || state->pick_samples(decoder, error));
}

void tp_container_stop(tp_container *container)
{
    if (container->state && container->state->input)
        container->state->input->stopped = true;
}

void tp_container_choose_yuv(const tp_container_writer *container, const tp_layout *seen,
                             const tp_yuv *input, tp_cicp cicp, tp_yuv *output)
{
    *output = (tp_yuv){0};
    if (hooks_of(container->format)->choose_yuv)
        hooks_of(container->format)->choose_yuv(container, seen, input, cicp, output);
}

bool tp_container_commit(tp_container_writer *container, tp_error *error)
{
    const tp_container_format *hooks = hooks_of(container->format);
    bool only_copy = container->observer->options->in_place; /* it may replace an input */
    if (container->format->is_folder)
        return hooks->end && hooks->end(container, error);
    if ((hooks->end && !hooks->end(container, error)) ||
        (only_copy && !tp_output_sync(container->state->output, error)) ||
        !tp_commit_with_sidecars(container->state->output, &container->sidecars, container->path,
                                 container->observer, error))
        return false;
    container->bytes = container->state->output->written;
    return true;
}

void tp_container_writer_close(tp_container_writer *container)
{
    tp_container_writer_state *state = container->state;
    tp_sidecar_edits_free(&container->sidecars);
    tp_volume_free(&container->volume);
    if (!state)
        return;
    const tp_container_format *hooks = hooks_of(container->format);
    if (state->priv)
        (hooks->close_writer ? hooks->close_writer : free)(state->priv);
    tp_output_close(state->output);
    free(state);
    container->state = NULL;
}

bool tp_container_add_time(tp_container *container, double seconds, tp_error *error)
{
    tp_timing *timing = &container->state->timing;
    tp_lock(&timing->monitor);
    double *times = tp_grow(timing->times, timing->count, sizeof *times, error);
    if (times) {
        times[timing->count++] = seconds;
        timing->times = times;
    }
    tp_unlock(&timing->monitor);
    return times != NULL;
}

bool tp_container_time(const tp_container *container, int64_t index, double *seconds)
{
    tp_timing *timing = &container->state->timing;
    tp_lock(&timing->monitor);
    bool known = (uint64_t)index < timing->count;
    if (known)
        *seconds = timing->times[index];
    tp_unlock(&timing->monitor);
    return known;
}

void tp_nearest_fraction(double value, int fraction[2])
{
    const int most_under = 1001; /* as in 30000/1001 */
    double least = INFINITY;
    for (int under = 1; under <= most_under; under++) {
        double over = fmin(fmax(round(value * under), 1), INT32_MAX);
        if (fabs(over / under - value) < least - 1e-9) {
            least = fabs(over / under - value);
            fraction[0] = (int)over;
            fraction[1] = under;
        }
    }
}
