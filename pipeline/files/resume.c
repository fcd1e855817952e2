#include "pipeline/files/resume.h"

#include "formats/png/png.h"
#include "pipeline/files/output.h"
#include "pipeline/files/survey.h"
#include "pipeline/paths/stores.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static bool exists(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 &&
           (S_ISREG(status.st_mode) || (S_ISDIR(status.st_mode) && tp_store_by_content(path)));
}

/* The output's format, if the input has several frames and they go into a folder as one file. */
static const tp_format *format_for_all_frames(const tp_job *job, const tp_container *input)
{
    const tp_format *format = tp_job_output_format(job, input->format, NULL);
    return input->frames != 1 && format && format->holds_frames ? format : NULL;
}

/* Whether the output is known to hold the input's frames from `first` to before `end`; it warns if
 * not. Only a count can be compared, and that proves nothing of a part. No frame has been read. */
static bool holds_frames(tp_run *run, tp_container *input, int64_t first, int64_t end,
                         const char *output)
{
    tp_error cause;
    int64_t frames;
    if (first == 0 && !input->frames &&
        !(S_ISREG(input->status.st_mode) && tp_container_count(input, &cause)))
        tp_warn(&run->observer, "%s: it is made again, as the input's frames cannot be counted",
                output);
    else if (first > 0 || end < input->frames)
        tp_warn(&run->observer, "%s: it is made again, as it does not tell which frames it holds",
                output);
    else if (!tp_count_frames(run, output, &frames, &cause))
        tp_warn(&run->observer, "%s: it is made again, as it cannot be read: %s", output,
                cause.message);
    else if (frames != input->frames)
        tp_warn(&run->observer,
                "%s: it is made again, as its number of frames is %" PRId64 " and not %" PRId64,
                output, frames, input->frames);
    else
        return true;
    return false;
}

bool tp_check_resumed_file(tp_job *job, tp_error *error)
{
    tp_job_input *input = &job->input;
    tp_options *options = &job->run->options;
    if (!options->resume || job->listing->is_batch || job->listing->target != TP_TO_FOLDER)
        return true;
    const tp_format *format = format_for_all_frames(job, &input->container);
    if (!format)
        return true;
    char *output = tp_listing_name(job->listing, 1, true, format, error);
    if (!output)
        return false;
    options->resume = exists(output) &&
                      holds_frames(job->run, &input->container, input->first, input->end, output);
    free(output);
    return true;
}

/* False where the names alone tell that an entry's output has one frame. A PNG may be animated. */
static bool may_have_frames(const tp_listing *listing, const tp_entry *entry)
{
    const tp_format *from = tp_format_by_extension(tp_extension(entry->input));
    const tp_format *to = tp_format_by_extension(tp_extension(entry->output));
    return listing->target == TP_TO_FOLDER &&
           (!from || from->container || from == &tp_png_format) &&
           (!to || to->holds_frames || to == &tp_png_format);
}

/* A shortcut for the commonest long sequence, which reads one page of the file.
 * An animation has its acTL chunk before any pixels. False proves nothing. */
static bool starts_as_still_png(const char *path)
{
    char start[4 * TP_KIB];
    int fd = strcasecmp(tp_extension(path), "png") == 0 ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    ssize_t size = read(fd, start, sizeof start);
    close(fd);
    const char *pixels = size > 0 ? memmem(start, (size_t)size, "IDAT", 4) : NULL;
    return pixels && !memmem(start, (size_t)(pixels - start), "acTL", 4);
}

static bool is_finished(const tp_job *job, const tp_entry *entry)
{
    if (!exists(entry->output))
        return false;
    if (!may_have_frames(job->listing, entry) || starts_as_still_png(entry->input))
        return true;
    tp_survey input;
    tp_error damage; /* an input that cannot be read would not make a better output */
    bool finished = !tp_survey_open(&input, job->run, entry->input, &damage) ||
                    !format_for_all_frames(job, &input.container) ||
                    holds_frames(job->run, &input.container, 0, INT64_MAX, entry->output);
    tp_survey_close(&input);
    return finished;
}

typedef struct checking {
    tp_job job;
    atomic_size_t next; /* entry */
    bool finished[];
} checking;

static void check_entries(void *shared, int number)
{
    (void)number;
    checking *all = shared;
    const tp_listing *listing = all->job.listing;
    const atomic_bool *cancelled = &all->job.run->context->pending.abandoned;
    for (size_t i = all->next++; i < listing->count && !*cancelled; i = all->next++)
        all->finished[i] = is_finished(&all->job, &listing->entries[i]);
}

bool tp_skip_finished(tp_run *run, tp_listing *listing, tp_error *error)
{
    const size_t entries_a_thread = 64; /* fewer are checked sooner than a thread starts */
    if (!run->options.resume || !listing->is_batch || listing->target == TP_TO_FILE)
        return true;
    checking *all = tp_alloc(1, sizeof *all + listing->count * sizeof *all->finished, error);
    if (!all)
        return false;
    all->job.run = run;
    all->job.listing = listing;
    size_t most = (size_t)tp_budget_codecs(&run->budget, run->options.threads);
    tp_run_parallel(&run->context->threads,
                    (int)TP_CLAMP(listing->count / entries_a_thread, 1, most), check_entries, all);
    tp_listing_skip(listing, all->finished);
    free(all);
    return true;
}
