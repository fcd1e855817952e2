/* The job that combines all its frames into one. */
#include "pipeline/pile.h"

static void run_pile(tp_job *job, tp_pile *pile)
{
    tp_run *run = job->run;
    tp_work *work = tp_work_create(job, run->seconds.count + pile->count, pile->number);
    if (!work)
        return;
    tp_graph_spec spec;
    tp_error error;
    tp_run_spec(run, &pile->origin.picture, &spec);
    spec.layers = pile->count;
    job->worth = (uint64_t)pile->count;
    if (!tp_work_settle(work, &pile->origin, run->chain, &spec, &error)) {
        tp_job_stop(job, &error);
        tp_work_destroy(work);
        return;
    }
    tp_work_size(work, false);
    tp_layout made = tp_seen(&work->frame.setup->graph.made);
    tp_expect(&run->observer, run->observer.done + job->worth * tp_image_pixels(&made));
    tp_pile_run(pile, work, 0, run->seconds.sources, run->seconds.count);
}

void tp_run_stack(tp_job *job)
{
    tp_run *run = job->run;
    tp_pile pile = {0};
    tp_error error;
    run->frames = 1;
    if (!tp_outlet_open(job, 1, &error) || !tp_pile_open(&pile, job, &error) ||
        !tp_run_start(run, &error) || !tp_line_open(job, 1, 0, &error))
        tp_job_stop(job, &error);
    else if (tp_pile_fill(&pile))
        run_pile(job, &pile);
    tp_line_close(job);
    tp_pile_close(&pile);
}
