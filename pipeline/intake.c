#include "pipeline/intake.h"

bool tp_intake_open(tp_intake *intake, const tp_listing *listing, bool selects,
                    tp_observer *observer, tp_error *error)
{
    const tp_options *options = observer->options;
    *intake = (tp_intake){.listing = listing, .observer = observer, .monitor = TP_MONITOR};
    if (listing->is_batch || listing->count == 0) {
        intake->end = intake->count = (int64_t)listing->count;
        return true;
    }
    const char *path = listing->entries->input;
    tp_decoder settings = tp_decoder_settings(path, observer, options->threads, 1);
    tp_container *container = &intake->container;
    intake->name = settings.name;
    intake->end = INT64_MAX;
    if (!tp_open_file(container, path, &settings, error) ||
        (selects && options->shard_count && !tp_container_count(container, error)) ||
        (selects &&
         !tp_select_frames(options, container->frames, &intake->first, &intake->end, error)))
        return tp_fail_in(error, "%s", intake->name);
    int64_t end = container->frames ? TP_MIN(intake->end, container->frames) : intake->end;
    intake->count = end == INT64_MAX ? -1 : TP_MAX(end - intake->first, 0);
    return true;
}

void tp_intake_close(tp_intake *intake)
{
    tp_container_close(&intake->container);
}

static bool open_entry(tp_intake *intake, tp_shot *shot, const tp_entry *entry, int threads,
                       int sharers, tp_error *error)
{
    tp_decoder *decoder = &shot->source.decoder;
    bool ended = false;
    shot->entry = entry;
    shot->number = entry->number;
    *decoder = tp_decoder_settings(entry->input, intake->observer, threads, sharers);
    return (tp_open_file(&shot->own, entry->input, decoder, error) &&
            tp_container_next(&shot->own, decoder, &ended, error) &&
            (!ended || tp_fail(error, "it has no frames"))) ||
           tp_fail_in(error, "%s", entry->input);
}

/* The caller has the container to itself. */
static bool open_frame(tp_intake *intake, tp_shot *shot, int threads, int sharers, bool *ended,
                       tp_error *error)
{
    tp_decoder *decoder = &shot->source.decoder;
    for (;;) {
        *ended = intake->place >= TP_MIN(intake->end, INT32_MAX);
        if (*ended)
            return true;
        shot->number = (int)++intake->place;
        bool selected = intake->place > intake->first;
        bool wanted = selected && !(intake->is_done && intake->is_done(intake->job, shot->number));
        if (wanted)
            *decoder = tp_decoder_settings(intake->listing->entries->input, intake->observer,
                                           threads, sharers);
        if (!tp_container_next(&intake->container, wanted ? decoder : NULL, ended, error)) {
            *ended = false;
            return tp_fail_in(error, "%s", intake->name);
        }
        if (*ended && intake->tickets + intake->skipped == 0) {
            *ended = false;
            return shot->number == 1
                       ? tp_fail(error, "%s: it has no frames", intake->name)
                       : tp_fail(error,
                                 "%s: it ends after frame %d, before those that are selected",
                                 intake->name, shot->number - 1);
        }
        if (wanted || *ended)
            return true;
        intake->skipped += selected;
    }
}

bool tp_intake_take(tp_intake *intake, tp_shot *shot, int threads, int sharers, bool *ended,
                    tp_error *error)
{
    bool is_batch = intake->listing->is_batch;
    tp_lock(&intake->monitor);
    while (intake->busy && !intake->ended)
        tp_wait(&intake->monitor);
    *ended = intake->ended || intake->count == 0 || (is_batch && intake->tickets == intake->count);
    shot->ticket = intake->tickets;
    intake->tickets += is_batch && !*ended;
    intake->busy |= !is_batch && !*ended;
    tp_unlock(&intake->monitor);
    if (*ended)
        return true;
    if (is_batch)
        return open_entry(intake, shot, &intake->listing->entries[shot->ticket], threads, sharers,
                          error);

    bool ok = open_frame(intake, shot, threads, sharers, ended, error);
    tp_lock(&intake->monitor);
    intake->tickets += !*ended;
    intake->ended |= *ended || !ok;
    intake->busy = shot->holds_container = intake->container.serial;
    tp_wake_and_unlock(&intake->monitor);
    return ok;
}

void tp_shot_close(tp_intake *intake, tp_shot *shot)
{
    tp_source_close(&shot->source);
    tp_container_close(&shot->own);
    if (!shot->holds_container)
        return;
    shot->holds_container = false;
    tp_lock(&intake->monitor);
    intake->busy = false;
    tp_wake_and_unlock(&intake->monitor);
}

void tp_intake_stop(tp_intake *intake)
{
    tp_container_stop(&intake->container);
    tp_lock(&intake->monitor);
    intake->ended = true;
    tp_wake_and_unlock(&intake->monitor);
}

void tp_shot_warn_of_the_rest(const tp_shot *shot)
{
    if (shot->entry && shot->own.frames != 1)
        tp_warn(shot->source.decoder.observer, "%s: only the first of its frames is used",
                shot->entry->input);
}
