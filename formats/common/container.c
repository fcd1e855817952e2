/* What all containers share. A format without a tp_container_format is a container of one. */
#include "formats/common/container_format.h"

#include <stdlib.h>

static const tp_container_format *ways_of(const tp_format *format)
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
    container->format = format;
    container->status = state->input->status;
    container->is_video = container->format->is_video;
    container->frames = !container->is_video;
    bool ok =
        !ways_of(container->format)->open || ways_of(container->format)->open(container, error);
    return tp_input_check(state->input, ok, error);
}

void tp_container_close(tp_container *container)
{
    tp_container_state *state = container->state;
    if (state) {
        if (state->own)
            (ways_of(container->format)->close ? ways_of(container->format)->close
                                               : free)(state->own);
        tp_input_close(state->input);
        free(state->timing.times);
        free(state);
    }
    *container = (tp_container){0};
}

bool tp_container_count(tp_container *container, tp_error *error)
{
    const tp_container_format *ways = ways_of(container->format);
    return tp_input_check(container->state->input, !ways->count || ways->count(container, error),
                          error);
}

bool tp_container_next(tp_container *container, tp_decoder *decoder, bool *ended, tp_error *error)
{
    const tp_container_format *ways = ways_of(container->format);
    *ended = !container->is_video && container->state->passed == container->frames;
    bool ok = *ended || !ways->advance || ways->advance(container, ended, error);
    if (!tp_input_check(container->state->input, ok, error))
        return false;
    if (*ended)
        return true;
    ok = !decoder || tp_decoder_open_frame(decoder, container, error);
    container->state->passed++;
    return tp_input_check(container->state->input, ok, error);
}

void tp_container_stop(tp_container *container)
{
    if (container->state && container->state->input)
        container->state->input->stopped = true;
}

bool tp_container_choose_yuv(const tp_format *format, const char *path, const tp_layout *seen,
                             const tp_yuv *input, const tp_options *options, tp_yuv *output,
                             tp_error *error)
{
    *output = (tp_yuv){0};
    return !ways_of(format)->choose_yuv ||
           ways_of(format)->choose_yuv(format, path, seen, input, options, output, error);
}

/* A description of a file's dimensions is true only in a file of the same pages. */
static void drop_false_descriptions(const tp_container_writer *container, tp_metadata *metadata)
{
    const tp_container *source = container->source;
    bool alone = !container->format->holds_frames || container->planned == 1;
    bool all = source && source->format == container->format && container->first == 0 &&
               (container->count == 0 || container->count >= source->frames) &&
               (container->planned == 0 || container->planned == (uint64_t)source->frames);
    for (size_t i = metadata->count; i-- > 0;) {
        tp_item *item = &metadata->items[i];
        if (item->kind == TP_ITEM_TEXT && item->traits & TP_DEPENDS_ON_LAYOUT && !all &&
            (!alone || item->traits & TP_DEPENDS_ON_PAGES))
            tp_metadata_remove(metadata, item);
    }
}

bool tp_container_begin_frame(tp_container_writer *container, tp_encoder *encoder,
                              tp_metadata *metadata, tp_error *error)
{
    encoder->container = container;
    if (!container->state)
        container->state = tp_alloc(1, sizeof *container->state, error);
    tp_container_writer_state *state = container->state;
    if (!state)
        return false;
    if (state->frames > 0 && !container->format->holds_frames)
        return tp_misuse(error, "%s holds only one image", container->format->name);
    if (!state->output)
        state->output = tp_output_open(container->path, container->pending, error);
    encoder->output = state->output;
    drop_false_descriptions(container, metadata);
    return encoder->output && tp_encoder_open(encoder, metadata, error);
}

bool tp_container_end_frame(tp_container_writer *container, tp_encoder *encoder,
                            tp_metadata *trailer, tp_error *error)
{
    bool ok = tp_encoder_finish(encoder, trailer ? trailer : &(tp_metadata){0}, error);
    container->state->frames += ok;
    return ok;
}

bool tp_container_commit(tp_container_writer *container, tp_error *error)
{
    const tp_container_format *ways = ways_of(container->format);
    bool only_copy = container->observer->options->in_place; /* it may replace an input */
    if ((ways->end && !ways->end(container, error)) ||
        (only_copy && !tp_output_sync(container->state->output, error)) ||
        !tp_output_commit(container->state->output, error))
        return false;
    container->bytes = container->state->output->written;
    return true;
}

void tp_container_writer_close(tp_container_writer *container)
{
    tp_container_writer_state *state = container->state;
    if (!state)
        return;
    const tp_container_format *ways = ways_of(container->format);
    if (state->own)
        (ways->close_encoder ? ways->close_encoder : free)(state->own);
    tp_output_close(state->output);
    free(state);
    container->state = NULL;
}
