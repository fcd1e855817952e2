#include "pipeline/files/input.h"

#include "formats/common/series.h"

bool tp_job_input_open(tp_job_input *input, tp_run *run, const tp_listing *listing, bool selects,
                       tp_error *error)
{
    const tp_options *options = &run->options;
    *input = (tp_job_input){.run = run, .listing = listing, .monitor = TP_MONITOR};
    if (listing->is_batch || listing->count == 0) {
        input->end = input->count = (int64_t)listing->count;
        return true;
    }
    const char *path = listing->entries->input;
    tp_decoder settings = tp_run_decoder(run, path, options->threads, 1);
    tp_container *container = &input->container;
    input->name = settings.name;
    input->end = INT64_MAX;
    if (!tp_open_file(container, path, &settings, error))
        return tp_fail_in(error, "%s", input->name);
    if (selects && !options->shard_count)
        tp_series_allow_more(container);
    if ((selects && options->shard_count && !tp_container_count(container, error)) ||
        (selects &&
         !tp_select_frames(options, container->frames, &input->first, &input->end, error)))
        return tp_fail_in(error, "%s", input->name);
    int64_t end = container->frames ? TP_MIN(input->end, container->frames) : input->end;
    input->count = end == INT64_MAX ? -1 : TP_MAX(end - input->first, 0);
    return true;
}

void tp_job_input_close(tp_job_input *input)
{
    tp_container_close(&input->container);
}

bool tp_input_frame_open(tp_input_frame *frame, const tp_entry *entry, tp_error *error)
{
    tp_decoder *decoder = &frame->decoder;
    bool ended = false;
    frame->entry = entry;
    frame->number = entry->number;

    return (tp_open_file(&frame->container, entry->input, decoder, error) &&
            tp_container_next(&frame->container, decoder, &ended, error) &&
            (!ended || tp_fail(error, "it has no frames"))) ||
           tp_fail_in(error, "%s", entry->input);
}

/* The caller has the container to itself. */
static bool open_frame(tp_job_input *input, tp_input_frame *frame, int threads, int sharers,
                       bool *ended, tp_error *error)
{
    tp_decoder *decoder = &frame->decoder;
    for (;;) {
        *ended = input->position >= TP_MIN(input->end, INT32_MAX);
        if (*ended)
            return true;
        frame->number = (int)++input->position;
        bool selected = input->position > input->first;
        bool wanted = selected && !(input->is_done && input->is_done(input->user, frame->number));
        if (wanted)
            *decoder = tp_run_decoder(input->run, input->listing->entries->input, threads, sharers);
        if (!tp_container_next(&input->container, wanted ? decoder : NULL, ended, error)) {
            *ended = false;
            return tp_fail_in(error, "%s", input->name);
        }
        if (*ended && input->taken + input->skipped == 0) {
            *ended = false;
            if (input->container.open_ended && /* it is counted now, as a file would have been */
                !tp_select_frames(&input->run->options, frame->number - 1, &(int64_t){0},
                                  &(int64_t){0}, error))
                return tp_fail_in(error, "%s", input->name);
            return frame->number == 1
                       ? tp_fail(error, "%s: it has no frames", input->name)
                       : tp_fail(error,
                                 "%s: it ends after frame %d, before those that are selected",
                                 input->name, frame->number - 1);
        }
        if (wanted || *ended)
            return true;
        input->skipped += selected;
    }
}

bool tp_job_input_take(tp_job_input *input, tp_input_frame *frame, int threads, int sharers,
                       bool *ended, tp_error *error)
{
    bool is_batch = input->listing->is_batch;
    tp_lock(&input->monitor);
    while (input->busy && !input->ended)
        tp_wait(&input->monitor);
    *ended = input->ended || input->count == 0 || (is_batch && input->taken == input->count);
    frame->sequence = input->taken;
    input->taken += is_batch && !*ended;
    input->busy |= !is_batch && !*ended;
    tp_unlock(&input->monitor);
    if (*ended)
        return true;
    if (is_batch) {
        const tp_entry *entry = &input->listing->entries[frame->sequence];
        frame->decoder = tp_run_decoder(input->run, entry->input, threads, sharers);
        return tp_input_frame_open(frame, entry, error);
    }

    bool ok = open_frame(input, frame, threads, sharers, ended, error);
    tp_lock(&input->monitor);
    input->taken += !*ended;
    input->ended |= *ended || !ok;
    input->busy = frame->holds_container = input->container.serial;
    tp_wake_and_unlock(&input->monitor);
    return ok;
}

void tp_input_frame_close(tp_job_input *input, tp_input_frame *frame)
{
    tp_decoder_close(&frame->decoder);
    tp_container_close(&frame->container);
    if (!frame->holds_container)
        return;
    frame->holds_container = false;
    tp_lock(&input->monitor);
    input->busy = false;
    tp_wake_and_unlock(&input->monitor);
}

void tp_job_input_stop(tp_job_input *input)
{
    tp_container_stop(&input->container);
    tp_lock(&input->monitor);
    input->ended = true;
    tp_wake_and_unlock(&input->monitor);
}

void tp_input_frame_warn_of_the_rest(const tp_input_frame *frame)
{
    if (frame->entry && frame->container.frames != 1)
        tp_warn(frame->decoder.observer, "%s: only the first of its frames is used",
                frame->entry->input);
}
