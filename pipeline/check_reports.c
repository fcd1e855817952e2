/* Keeping a caller's reports off a job's files. The job is routed, but not run. */
#include "pipeline/core/run.h"
#include "pipeline/paths/clashes.h"
#include "pipeline/paths/find.h"
#include "pipeline/paths/routing.h"

#include <stdlib.h>

static bool route_with_reports(tp_run *run, tp_listing *listing, const char *output,
                               const char *const *reports, int count, tp_error *error)
{
    tp_routing *routing = &listing->routing;
    routing->reports = tp_alloc((size_t)count, sizeof *routing->reports, error);
    bool ok = routing->reports != NULL;
    for (int i = 0; ok && i < count; i++)
        ok = tp_add_report(routing, reports[i], error);
    return ok && tp_listing_route(listing, output, run->chain, &run->observer, error) &&
           tp_check_later_names(listing, error);
}

bool tp_check_reports(const tp_chain *chain, const char *input, const char *output,
                      const tp_options *options, const char *const *reports, int count,
                      tp_error *error)
{
    if (count <= 0)
        return true;
    tp_run *run = tp_alloc(1, sizeof *run, error);
    if (!run)
        return false;
    tp_listing listing = {0};
    tp_error cause;
    bool ok = tp_run_begin(run, NULL, chain, options, &cause);
    run->options.on_warning = NULL; /* the job itself will give them */
    if (!ok || !tp_listing_find(&listing, input, output, &run->observer, &cause) ||
        !route_with_reports(run, &listing, output, reports, count, &cause))
        tp_first_error_set(&run->error, &cause);
    tp_listing_free(&listing);
    ok = tp_run_end(run, NULL, error);
    free(run);
    return ok;
}
