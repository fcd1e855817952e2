#include "pipeline/files/input.h"

#include "formats/common/series.h"
#include "formats/select/set.h"
#include "formats/select/view.h"

static bool open_again(tp_container *container, const tp_input *piped, const tp_decoder *settings,
                       tp_error *error)
{
    tp_input *input = tp_input_again(piped, error);
    const tp_format *format = input ? tp_format_of_input(input, error) : NULL;
    if (format)
        return tp_container_open(container, format, input, "-", settings, error);
    tp_input_close(input);
    return false;
}

bool tp_job_input_select(const tp_job_input *input, const tp_options *options, int64_t *first,
                         int64_t *end, tp_error *error)
{
    tp_options narrowed = *options;
    if (input->range[1]) {
        narrowed.has_frames = true;
        narrowed.first_frame = (int)input->range[0] + 1;
        narrowed.last_frame = (int)TP_MIN(input->range[1], INT_MAX);
    }
    return tp_select_frames(&narrowed, input->container.frames, first, end, error);
}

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
    /* A batch takes each file of a set alone. A run without a context only looks at its input. */
    settings.reads_set = selects || !run->context;
    if (!(run->piped ? open_again(container, run->piped, &settings, error)
                     : tp_open_file(container, path, &settings, error)))
        return tp_fail_in(error, "%s", input->name);
    if (container->cache_bytes && tp_budget_reserve_images(&run->budget, container->cache_bytes))
        input->reserved = container->cache_bytes;
    if (selects && !options->shard_count)
        tp_series_allow_more(container);
    int64_t *range = options->has_frames || !run->context ? NULL : input->range;
    if (!tp_join_set(container, path, error) ||
        !tp_select(container, run->piped ? NULL : path, range, error) ||
        (selects && options->shard_count && !tp_container_count(container, error)) ||
        ((selects || input->range[1]) &&
         !tp_job_input_select(input, selects ? options : &(tp_options){0}, &input->first,
                              &input->end, error)))
        return tp_fail_in(error, "%s", input->name);
    int64_t end = container->frames ? TP_MIN(input->end, container->frames) : input->end;
    input->count = end == INT64_MAX ? -1 : TP_MAX(end - input->first, 0);
    return true;
}

void tp_job_input_close(tp_job_input *input)
{
    tp_container_close(&input->container);
    if (input->reserved)
        tp_budget_release_images(&input->run->budget, TP_IN_MEMORY, input->reserved);
    input->reserved = 0;
}

void tp_job_input_pick(tp_job_input *input, const tp_container *model, const int64_t *picks,
                       int64_t count)
{
    tp_lock(&input->monitor);
    input->model = model;
    input->picks = picks;
    input->pick_count = count;
    input->count = count * (int64_t)input->listing->count;
    input->taken = 0;
    tp_unlock(&input->monitor);
}

const tp_entry *tp_job_input_entry(const tp_job_input *input, int64_t sequence)
{
    return &input->listing->entries[input->picks ? sequence / input->pick_count : sequence];
}

bool tp_open_page(tp_container *container, int64_t index, tp_decoder *decoder, tp_error *error)
{
    int64_t position = container->state->position;
    container->state->position = index;
    bool ok = tp_container_next(container, decoder, &(bool){false}, error);
    container->state->position = position;
    return ok;
}

static bool open_picked(const tp_job_input *input, tp_input_frame *frame, int64_t sequence,
                        tp_error *error)
{
    tp_container *container = &frame->container;
    const tp_container *model = input->model;
    if (container->format != model->format || container->frames != model->frames ||
        !tp_same_axes(&container->axes, &model->axes, model->frames))
        return tp_fail(error, "its channels, depths or times differ from those of the first file");
    return tp_open_page(container, input->picks[sequence % input->pick_count], &frame->decoder,
                        error);
}

bool tp_input_frame_open(const tp_job_input *input, tp_input_frame *frame, int64_t sequence,
                         tp_error *error)
{
    const tp_entry *entry = frame->entry = tp_job_input_entry(input, sequence);
    tp_decoder *decoder = &frame->decoder;
    bool ended = false;
    frame->number = entry->number;
    return (tp_open_file(&frame->container, entry->input, decoder, error) &&
            tp_select(&frame->container, entry->input, NULL, error) &&
            (input->picks ? open_picked(input, frame, sequence, error)
                          : tp_container_next(&frame->container, decoder, &ended, error)) &&
            (!ended || tp_fail(error, "it has no frames"))) ||
           tp_fail_in(error, "%s", entry->input);
}

/* The caller has the container to itself. */
static bool open_frame(tp_job_input *input, tp_input_frame *frame, int threads, int sharers,
                       bool *ended, tp_error *error)
{
    tp_decoder *decoder = &frame->decoder;
    if (input->picks) {
        frame->number = (int)input->picks[frame->sequence] + 1;
        *decoder = tp_run_decoder(input->run, input->listing->entries->input, threads, sharers);
        return tp_open_page(&input->container, frame->number - 1, decoder, error) ||
               tp_fail_in(error, "%s", input->name);
    }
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
    while (is_batch && input->is_done && input->taken + input->skipped < input->count &&
           input->is_done(input->user,
                          tp_job_input_entry(input, input->taken + input->skipped)->number))
        input->skipped++;
    const int64_t place = input->taken + input->skipped;
    *ended =
        input->ended || input->count == 0 || ((is_batch || input->picks) && place == input->count);
    frame->sequence = input->taken;
    input->taken += is_batch && !*ended;
    input->busy |= !is_batch && !*ended;
    tp_unlock(&input->monitor);
    if (*ended)
        return true;
    if (is_batch) {
        const tp_entry *entry = tp_job_input_entry(input, place);
        frame->decoder = tp_run_decoder(input->run, entry->input, threads, sharers);
        return tp_input_frame_open(input, frame, place, error);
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

void tp_input_frame_warn_of_the_rest(const tp_job_input *input, const tp_input_frame *frame)
{
    if (frame->entry && !input->picks && frame->container.frames != 1)
        tp_warn(frame->decoder.observer, "%s: only the first of its frames is used",
                frame->entry->input);
}
