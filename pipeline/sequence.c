/* The job that makes one frame of each: a still, a batch, pages or a video. */
#include "pipeline/job.h"

typedef struct sequence {
    tp_job *job;
    bool *nested;
    tp_thread_group others;
    atomic_uint_fast64_t pixels; /* of the frames so far */
} sequence;

/* From folder to folder, a file keeps its own frames. */
static bool is_nested(const tp_job *job, const tp_shot *shot)
{
    if (!shot->entry || shot->own.frames == 1 || job->listing->target != TP_TO_FOLDER)
        return false;
    const tp_format *format = tp_outlet_format(job, shot->own.format, NULL);
    return format && format->holds_frames;
}

static void expect(sequence *s, const tp_work *work, const tp_shot *shot)
{
    const tp_intake *intake = &s->job->intake;
    tp_layout made = tp_seen(&work->frame.setup->graph.made);
    uint64_t each = tp_image_pixels(&made);
    uint64_t so_far = atomic_fetch_add(&s->pixels, each) + each;
    int64_t before = shot->entry ? shot->ticket : shot->number - 1 - intake->first;
    int64_t count = tp_intake_estimate(intake);
    uint64_t rest = (uint64_t)TP_MAX(count - before - 1, 0) * each;
    tp_expect(&s->job->run->observer, count > 0 ? so_far + rest : 0);
}

static bool settle(sequence *s, tp_work *work, const tp_shot *shot, tp_error *error)
{
    tp_job *job = s->job;
    tp_run *run = job->run;
    if (s->nested && is_nested(job, shot)) {
        s->nested[shot->ticket] = true;
        return true;
    }
    tp_shot_warn_of_the_rest(shot);
    tp_origin origin = tp_origin_of(shot);
    tp_graph_spec spec;
    tp_run_spec(run, &origin.picture, &spec);
    if (!tp_work_settle(work, &origin, run->chain, &spec, error))
        return false;
    tp_work_size(work, run->frames != 1);
    expect(s, work, shot);
    for (int i = 0; i < run->seconds.count && run->frames != 1; i++) {
        if (!tp_store_borrow(&work->windows[1 + i], &run->seconds.images[i], false, error))
            return false;
    }
    return work->streams || tp_run_start(run, error);
}

static void decode(void *shared, int number);

/* The first frame goes alone: its size tells how to share the threads, and wrong usage shows. */
static void start_others(sequence *s)
{
    tp_job *job = s->job;
    const tp_intake *intake = &job->intake;
    int64_t count = intake->count < 0 ? INT64_MAX : intake->count;
    int others = (int)TP_MIN(job->run->options.threads, intake->container.serial ? 1 : count) - 1;
    if (others > 0 && !job->outcome.failed) /* with fewer threads it is only slower */
        tp_thread_group_start(&s->others, job->run->observer.pool, others, decode, s, NULL);
}

/* False when there are no more. */
static bool take_frame(sequence *s, int decoder)
{
    tp_job *job = s->job;
    tp_run *run = job->run;
    int windows = 1 + run->seconds.count, threads = job->threads_each;
    tp_shot shot = {.source.track = decoder * threads};
    tp_error error;
    bool ended, ok = tp_intake_take(&job->intake, &shot, threads, windows, &ended, &error);
    tp_work *work = ended ? NULL : tp_work_create(job, windows, shot.number);
    if (work) {
        if (!ok || !settle(s, work, &shot, &error))
            tp_work_fail(work, &error);
        if (shot.ticket == 0)
            start_others(s);
        tp_source *sources[TP_MAX_SOURCES] = {&shot.source};
        for (int i = 1; i < windows && run->frames == 1; i++)
            sources[i] = &run->seconds.sources[i - 1];
        if (work->streams)
            tp_work_run_streaming(work, shot.ticket, sources);
        else
            tp_work_run_whole(work, shot.ticket, &shot.source);
    }
    tp_shot_close(&job->intake, &shot);
    return work != NULL;
}

static void decode(void *shared, int number)
{
    while (take_frame(shared, number + 1))
        continue;
}

void tp_run_sequence(tp_job *job, bool *nested)
{
    tp_run *run = job->run;
    sequence s = {.job = job, .nested = nested, .pixels = run->observer.done};
    tp_error error;
    job->worth = 1;
    bool ok = tp_outlet_open(job, TP_MAX(job->intake.count, 0), &error);
    /* A batch of one may turn out to be a video, and a nested job finds this settled. */
    if (ok && nested) {
        bool may_nest = job->listing->is_batch && job->listing->target == TP_TO_FOLDER;
        run->frames = may_nest && job->intake.count == 1 ? 2 : TP_MAX(job->intake.count, 0);
    }
    if (ok && (run->frames == 1 || tp_seconds_load(run, &error)) &&
        tp_line_open(job, job->intake.count, tp_run_budget(run) / 2, &error))
        decode(&s, -1);
    else
        tp_job_stop(job, &error);
    tp_thread_group_join(&s.others);
    tp_line_close(job);
}
