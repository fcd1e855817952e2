/* Keeping a caller's reports off a job's files. The job is routed, but not run. */
#include "formats/select/set.h"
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

/* Only a TIFF names other files. One that cannot be opened is left for the job to report. */
static bool check_set(tp_run *run, const tp_listing *listing, const char *const *reports, int count,
                      tp_error *error)
{
    const char *path = listing->is_batch || !listing->count ? "-" : listing->entries->input;
    tp_input *file = tp_is_stream(path) ? NULL : tp_input_open(path, NULL);
    const tp_format *format =
        file && S_ISREG(file->status.st_mode) ? tp_format_of_input(file, &(tp_error){0}) : NULL;
    if (!format || !(format->holds & 1U << TP_ITEM_TIFF_TAG)) {
        tp_input_close(file);
        return true;
    }
    tp_container container;
    tp_decoder settings = tp_run_decoder(run, path, 1, 1);
    settings.reads_set = true;
    bool ok = true, is_open = tp_container_open(&container, format, file, path, &settings, error) &&
                              tp_join_set(&container, path, error);
    for (int i = 0; is_open && ok && i < count; i++)
        ok = !tp_is_in_set(&container, reports[i]) ||
             tp_misuse(error,
                       "%s: a report needs a place of its own, and this is a file of the set of %s",
                       reports[i], path);
    tp_container_close(&container);
    return ok;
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
        !route_with_reports(run, &listing, output, reports, count, &cause) ||
        !check_set(run, &listing, reports, count, &cause))
        tp_first_error_set(&run->error, &cause);
    tp_listing_free(&listing);
    ok = tp_run_end(run, NULL, error);
    free(run);
    return ok;
}
