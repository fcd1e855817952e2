#include "pipeline/passes.h"

#include "kernels/measuring.h"
#include "pipeline/jobs.h"
#include "pipeline/paths/find.h"

typedef struct pass {
    tp_run *run;
    tp_aux_inputs *aux;
    const tp_listing *listing;
    bool *nested, *ends_run;
} pass;

static void stop_piping(void *shared, const tp_error *cause)
{
    (void)cause;
    ((tp_input *)shared)->stopped = true;
}

/* Standard input may be a file too, but then only this descriptor leads to it. */
static bool keep_pipe(tp_run *run, const tp_listing *listing, tp_error *error)
{
    const char *path = listing->entries->input;
    struct stat status;
    if (listing->is_batch ||
        (strcmp(path, "-") != 0 &&
         (stat(path, &status) != 0 || S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))))
        return true;
    bool ok = (run->piped = tp_input_open(path, error)) != NULL;
    if (ok) {
        tp_context_watch(run->context, stop_piping, run->piped);
        tp_input_peek(run->piped, 1);
        ok = tp_input_check(run->piped, tp_input_make_seekable(run->piped, error), error);
        tp_context_watch(run->context, NULL, NULL);
    }
    return ok || tp_fail_in(error, "%s", tp_input_name(path));
}

/* False too for a file that cannot be opened, whose job will say why. */
static bool has_several_frames(tp_run *run, const tp_listing *listing, bool selects)
{
    if (listing->is_batch || tp_is_image_job(&run->options))
        return !tp_is_image_job(&run->options);
    tp_job_input input;
    bool several = tp_job_input_open(&input, run, listing, selects, NULL) && input.count != 1;
    tp_job_input_close(&input);
    return several;
}

static void forget_history(tp_run *run)
{
    tp_budget_release_images(&run->budget, run->history.location, run->history.reserved_bytes);
    tp_history_clear(&run->history);
}

/* The damaged files of a batch are left out, and the pass that makes the output tells of them. */
static bool count_listing(void *shared, tp_error *error)
{
    const pass *p = shared;
    bool ends_run, ok = tp_run_listing(p->run, p->aux, p->listing, tp_run_job, &ends_run, error);
    forget_history(p->run);
    return ok || (p->listing->is_batch && !ends_run);
}

static bool count_file(void *shared, tp_error *error)
{
    const pass *p = shared;
    bool ok = tp_run_job(p->run, p->aux, p->listing, p->nested, p->ends_run, error);
    forget_history(p->run);
    return ok;
}

/* A still is measured in one go, like the others of its batch. The frames of one file are pooled.
 */
static bool measure_job(tp_run *run, tp_aux_inputs *aux, const tp_listing *listing, bool *nested,
                        bool *ends_run, tp_error *error)
{
    pass p = {run, aux, listing, nested, ends_run};
    bool pools = !listing->is_batch && has_several_frames(run, listing, nested != NULL);
    run->measures = pools ? TP_MEASURES_ALL : TP_MEASURES_FRAME;
    bool ok =
        !pools ? count_file(&p, error)
               : tp_run_rounds(run, TP_RESULT_ASKER, count_file, &p, error) &&
                     tp_measurements_add(&run->measurements, &run->statistics,
                                         listing->entries->input, listing->entries->number, error);
    tp_statistics_forget(&run->statistics, TP_RESULT_ASKER);
    run->measures = TP_MEASURES_NOTHING;
    return ok;
}

/* Lists the same files as `like` afresh, for the options as they are now and for no output. */
static bool list_again(tp_run *run, const tp_listing *like, const char *input, tp_listing *listing,
                       tp_error *error)
{
    return tp_listing_find(listing, input, like->output, &run->observer, error) &&
           tp_listing_route(listing, NULL, run->chain, &run->observer, error);
}

/* They see every frame that is selected, whatever the output's pass will skip. */
static bool count_for_stages(tp_run *run, tp_aux_inputs *aux, const tp_listing *like,
                             const char *input, tp_error *error)
{
    tp_listing listing = {0};
    run->options.shard = run->options.shard_count = 0;
    run->nests = like->target == TP_TO_FOLDER || (!like->output && run->options.on_measure);
    bool ok = list_again(run, like, input, &listing, error) &&
              (!has_several_frames(run, &listing, true) ||
               tp_run_share_statistics(run, count_listing, &(pass){run, aux, .listing = &listing},
                                       error));
    tp_listing_free(&listing);
    return ok;
}

/* Those of a batch that are sound are told even if others fail. */
static bool measure_results(tp_run *run, tp_aux_inputs *aux, const tp_listing *like,
                            const char *input, tp_error *error)
{
    tp_listing listing = {0};
    bool ends_run = true;
    run->nests = true;
    bool ok =
        (!like->output || list_again(run, like, input, &listing, error)) &&
        tp_run_listing(run, aux, like->output ? &listing : like, measure_job, &ends_run, error);
    tp_measurements_tell(&run->measurements, &run->observer);
    tp_listing_free(&listing);
    return ok || (like->output && like->is_batch && !ends_run);
}

/* Takes the options for a pass that the output's will follow, which tells all that there is to
 * tell.
 */
static void go_quiet(tp_run *run, const tp_options *given)
{
    run->options = *given;
    run->options.resume = false;
    run->options.on_warning = run->options.on_failure = NULL;
    run->options.on_progress = NULL;
}

static void start_afresh(tp_run *run, const tp_options *given, const tp_stats *before)
{
    run->options = *given;
    run->nests = false;
    run->observer.done = run->observer.total = 0;
    run->observer.known = (tp_workload){0};
    run->stats.frames = before->frames;
    run->stats.failed = before->failed;
    run->stats.skipped = before->skipped;
    run->stats.decoded_on_device = before->decoded_on_device;
}

bool tp_measure_first(tp_run *run, tp_aux_inputs *aux, const tp_listing *listing, const char *input,
                      tp_error *error)
{
    const tp_options given = run->options;
    const tp_stats before = run->stats;
    bool shares =
        tp_next_measuring_all(run->chain, 0) && !tp_is_image_job(&given) && listing->count > 0;
    if (!shares && !given.on_measure)
        return true;
    /* A device that opened in a quiet pass would keep its advice to itself. */
    if ((listing->count > 0 && !keep_pipe(run, listing, error)) ||
        !tp_aux_inputs_load(aux, run, error) ||
        ((shares || listing->output) && !tp_run_device(run, error)))
        return false;
    go_quiet(run, &given);
    bool ok = !shares || count_for_stages(run, aux, listing, input, error);
    start_afresh(run, &given, &before);
    if (!ok || !given.on_measure)
        return ok;
    run->options.on_progress = NULL;
    if (listing->output)
        go_quiet(run, &given);
    ok = measure_results(run, aux, listing, input, error);
    if (listing->output)
        start_afresh(run, &given, &before);
    return ok;
}
