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
    tp_reader settings = tp_reader_settings(path, observer, options->threads, 1);
    tp_reel *reel = &intake->reel;
    intake->name = settings.name;
    intake->end = INT64_MAX;
    if (!tp_reel_open(reel, path, &settings, error) ||
        (selects && options->shard_count && !tp_reel_count(reel, error)) ||
        (selects && !tp_select_frames(options, reel->frames, &intake->first, &intake->end, error)))
        return tp_fail_in(error, "%s", intake->name);
    int64_t end = reel->frames ? TP_MIN(intake->end, reel->frames) : intake->end;
    intake->count = end == INT64_MAX ? -1 : TP_MAX(end - intake->first, 0);
    return true;
}

void tp_intake_close(tp_intake *intake)
{
    tp_reel_close(&intake->reel);
}

static bool open_entry(tp_intake *intake, tp_shot *shot, const tp_entry *entry, int threads,
                       int sharers, tp_error *error)
{
    tp_reader *reader = &shot->source.reader;
    bool ended = false;
    shot->entry = entry;
    shot->number = entry->number;
    *reader = tp_reader_settings(entry->input, intake->observer, threads, sharers);
    return (tp_reel_open(&shot->own, entry->input, reader, error) &&
            tp_reel_next(&shot->own, reader, &ended, error) &&
            (!ended || tp_fail(error, "it has no frames"))) ||
           tp_fail_in(error, "%s", entry->input);
}

/* The caller has the reel to itself. */
static bool open_frame(tp_intake *intake, tp_shot *shot, int threads, int sharers, bool *ended,
                       tp_error *error)
{
    tp_reader *reader = &shot->source.reader;
    for (;;) {
        *ended = intake->place >= TP_MIN(intake->end, INT32_MAX);
        if (*ended)
            return true;
        shot->number = (int)++intake->place;
        bool selected = intake->place > intake->first;
        bool wanted = selected && !(intake->is_done && intake->is_done(intake->job, shot->number));
        if (wanted)
            *reader = tp_reader_settings(intake->listing->entries->input, intake->observer, threads,
                                         sharers);
        if (!tp_reel_next(&intake->reel, wanted ? reader : NULL, ended, error)) {
            *ended = false;
            return tp_fail_in(error, "%s", intake->name);
        }
        if (*ended && intake->tickets + intake->skipped == 0) {
            *ended = false;
            return shot->number == 1
                       ? tp_fail(error, "%s: it has no frames", intake->name)
                       : tp_fail(error, "%s: it ends after frame %d, before those of --frames",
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
    intake->busy = shot->holds_reel = intake->reel.serial;
    tp_wake_and_unlock(&intake->monitor);
    return ok;
}

void tp_shot_close(tp_intake *intake, tp_shot *shot)
{
    tp_source_close(&shot->source);
    tp_reel_close(&shot->own);
    if (!shot->holds_reel)
        return;
    shot->holds_reel = false;
    tp_lock(&intake->monitor);
    intake->busy = false;
    tp_wake_and_unlock(&intake->monitor);
}

void tp_intake_stop(tp_intake *intake)
{
    tp_reel_stop(&intake->reel);
    tp_lock(&intake->monitor);
    intake->ended = true;
    tp_wake_and_unlock(&intake->monitor);
}

void tp_shot_warn_of_the_rest(const tp_shot *shot)
{
    if (shot->entry && shot->own.frames != 1)
        tp_warn(shot->source.reader.observer, "%s: only the first of its frames is used",
                shot->entry->input);
}
