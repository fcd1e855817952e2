/* What all reels share. A format without a tp_reel_format is a reel of one. */
#include "formats/reeling.h"

#include <stdlib.h>

static const tp_reel_format *ways_of(const tp_format *format)
{
    static const tp_reel_format still = {0};
    return format && format->reel ? format->reel : &still;
}

bool tp_reel_open(tp_reel *reel, const char *path, const tp_reader *settings, tp_error *error)
{
    *reel = (tp_reel){.state = tp_alloc(1, sizeof *reel->state, error)};
    tp_reeling *state = reel->state;
    if (!state)
        return false;
    *state = (tp_reeling){.settings = *settings, .path = path, .input = tp_input_open(path, error)};
    state->timing.monitor = TP_MONITOR;
    reel->format = state->input ? tp_format_of_input(state->input, error) : NULL;
    if (!reel->format)
        return false;
    reel->status = state->input->status;
    reel->is_video = reel->format->is_video;
    reel->frames = !reel->is_video;
    bool ok = !ways_of(reel->format)->open || ways_of(reel->format)->open(reel, error);
    return tp_input_check(state->input, ok, error);
}

void tp_reel_close(tp_reel *reel)
{
    tp_reeling *state = reel->state;
    if (state) {
        if (state->own)
            (ways_of(reel->format)->close ? ways_of(reel->format)->close : free)(state->own);
        tp_input_close(state->input);
        free(state->timing.times);
        free(state);
    }
    *reel = (tp_reel){0};
}

bool tp_reel_count(tp_reel *reel, tp_error *error)
{
    const tp_reel_format *ways = ways_of(reel->format);
    return tp_input_check(reel->state->input, !ways->count || ways->count(reel, error), error);
}

bool tp_reel_next(tp_reel *reel, tp_reader *reader, bool *ended, tp_error *error)
{
    const tp_reel_format *ways = ways_of(reel->format);
    *ended = !reel->is_video && reel->state->passed == reel->frames;
    bool ok = *ended || !ways->advance || ways->advance(reel, ended, error);
    if (!tp_input_check(reel->state->input, ok, error))
        return false;
    if (*ended)
        return true;
    ok = !reader || tp_reader_open_frame(reader, reel, error);
    reel->state->passed++;
    return tp_input_check(reel->state->input, ok, error);
}

void tp_reel_stop(tp_reel *reel)
{
    if (reel->state && reel->state->input)
        reel->state->input->stopped = true;
}

bool tp_reel_choose_yuv(const tp_format *format, const char *path, const tp_layout *seen,
                        const tp_yuv *input, const tp_options *options, tp_yuv *output,
                        tp_error *error)
{
    *output = (tp_yuv){0};
    return !ways_of(format)->choose_yuv ||
           ways_of(format)->choose_yuv(format, path, seen, input, options, output, error);
}

/* A description of a file's dimensions is true only in a file of the same pages. */
static void drop_false_descriptions(const tp_reel_writer *reel, tp_metadata *metadata)
{
    const tp_reel *source = reel->source;
    bool alone = !reel->format->holds_frames || reel->planned == 1;
    bool all = source && source->format == reel->format && reel->first == 0 &&
               (reel->count == 0 || reel->count >= source->frames) &&
               (reel->planned == 0 || reel->planned == (uint64_t)source->frames);
    for (size_t i = metadata->count; i-- > 0;) {
        tp_item *item = &metadata->items[i];
        if (item->kind == TP_ITEM_TEXT && item->traits & TP_DEPENDS_ON_LAYOUT && !all &&
            (!alone || item->traits & TP_DEPENDS_ON_PAGES))
            tp_metadata_remove(metadata, item);
    }
}

bool tp_reel_begin_frame(tp_reel_writer *reel, tp_writer *writer, tp_metadata *metadata,
                         tp_error *error)
{
    writer->reel = reel;
    if (!reel->state)
        reel->state = tp_alloc(1, sizeof *reel->state, error);
    tp_reel_writing *state = reel->state;
    if (!state)
        return false;
    if (state->frames > 0 && !reel->format->holds_frames)
        return tp_misuse(error, "%s holds only one image", reel->format->name);
    if (!state->output)
        state->output = tp_output_open(reel->path, reel->drafts, error);
    writer->output = state->output;
    drop_false_descriptions(reel, metadata);
    return writer->output && tp_writer_open(writer, metadata, error);
}

bool tp_reel_end_frame(tp_reel_writer *reel, tp_writer *writer, tp_metadata *trailer,
                       tp_error *error)
{
    bool ok = tp_writer_finish(writer, trailer ? trailer : &(tp_metadata){0}, error);
    reel->state->frames += ok;
    return ok;
}

bool tp_reel_commit(tp_reel_writer *reel, tp_error *error)
{
    const tp_reel_format *ways = ways_of(reel->format);
    if ((ways->end && !ways->end(reel, error)) || !tp_output_commit(reel->state->output, error))
        return false;
    reel->bytes = reel->state->output->written;
    return true;
}

void tp_reel_writer_close(tp_reel_writer *reel)
{
    tp_reel_writing *state = reel->state;
    if (!state)
        return;
    const tp_reel_format *ways = ways_of(reel->format);
    if (state->own)
        (ways->close_writer ? ways->close_writer : free)(state->own);
    tp_output_close(state->output);
    free(state);
    reel->state = NULL;
}
