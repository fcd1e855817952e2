#include "pipeline/paths/clashes.h"

#include "kernels/chain.h"
#include "pipeline/paths/non_images.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* False for what cannot be replaced: nothing, a pipe, a device. */
static bool identify(const char *path, int standard, tp_identity *identity)
{
    struct stat status;
    int result = strcmp(path, "-") == 0 ? fstat(standard, &status) : stat(path, &status);
    if (result != 0 || !S_ISREG(status.st_mode))
        return false;
    *identity = (tp_identity){.device = status.st_dev, .inode = status.st_ino};
    return true;
}

static int by_identity(const void *first, const void *second)
{
    const tp_identity *a = first, *b = second;
    if (a->device != b->device)
        return a->device < b->device ? -1 : 1;
    if (a->inode != b->inode)
        return a->inode < b->inode ? -1 : 1;
    return (int)a->role - (int)b->role;
}

static bool is_read_as(const tp_routing *routing, tp_identity file, tp_input_role role)
{
    file.role = role;
    return routing->input_count &&
           bsearch(&file, routing->inputs, routing->input_count, sizeof file, by_identity);
}

static bool is_read(const tp_routing *routing, tp_identity file)
{
    return is_read_as(routing, file, TP_ROLE_FRAME) ||
           is_read_as(routing, file, TP_ROLE_SECOND_IMAGE) ||
           is_read_as(routing, file, TP_ROLE_SETTING);
}

bool tp_is_input(const tp_listing *listing, const char *path)
{
    tp_identity file;
    return identify(path, STDOUT_FILENO, &file) && is_read(&listing->routing, file);
}

/* ---- Reports ---- */

static bool refuse_report(const tp_report *report, const char *why, const char *other,
                          tp_error *error)
{
    return tp_misuse(error, "%s: a report needs a place of its own, and %s %s", report->path, why,
                     strcmp(other, "-") == 0 ? "it as a standard stream" : other);
}

/* True if the report is the file at `place`, or a folder on the way there. `file` is NULL if that
 * does not exist. */
static bool is_in_the_way(const tp_report *report, const char *place, const tp_identity *file)
{
    size_t length = strlen(report->place);
    return (file && report->exists && by_identity(file, &report->identity) == 0) ||
           (length && strncmp(place, report->place, length) == 0 &&
            (place[length] == '\0' || place[length] == '/'));
}

bool tp_add_report(tp_routing *routing, const char *path, tp_error *error)
{
    tp_report *report = &routing->reports[routing->report_count];
    report->path = path;
    report->exists = identify(path, STDOUT_FILENO, &report->identity);
    if (!report->exists && tp_is_stream(path))
        return true;
    if (strcmp(path, "-") != 0 && !tp_find_place(report->place, path, error))
        return tp_fail_in(error, "%s", path);
    for (const tp_report *other = routing->reports; other < report; other++) {
        if (is_in_the_way(other, report->place, report->exists ? &report->identity : NULL))
            return refuse_report(report, "the other report takes", other->path, error);
    }
    routing->report_count++;
    return true;
}

/* ---- Inputs ---- */

/* `path` may be NULL. */
static bool note(tp_routing *routing, const char *path, tp_input_role role, tp_error *error)
{
    tp_identity file;
    if (!path || !identify(path, STDIN_FILENO, &file))
        return true;
    for (int i = 0; i < routing->report_count; i++) {
        const tp_report *report = &routing->reports[i];
        if (report->exists && by_identity(&file, &report->identity) == 0)
            return refuse_report(report, "the job reads", path, error);
        if (role != TP_ROLE_SETTING && tp_is_sidecar_of(report->place, path))
            return refuse_report(report, "this one is for a sidecar of", path, error);
    }
    tp_identity *inputs = tp_grow(routing->inputs, routing->input_count, sizeof file, error);
    if (!inputs)
        return false;
    file.role = role;
    routing->inputs = inputs;
    inputs[routing->input_count++] = file;
    return true;
}

static bool note_stage(tp_routing *routing, const tp_stage *stage, tp_error *error)
{
    const tp_filter *filter = &stage->filter;
    bool ok = filter->built_in || note(routing, filter->name, TP_ROLE_SETTING, error);
    for (int i = 0; ok && i < filter->includes.count; i++)
        ok = note(routing, filter->includes.paths[i], TP_ROLE_SETTING, error);
    for (int i = 0; ok && i < filter->param_count; i++) {
        const tp_argument *argument = &stage->arguments[i];
        bool is_image = filter->params[i].kind == TP_PARAM_IMAGE;
        if (filter->params[i].names_file && !(is_image && argument->number >= 0))
            ok = note(routing, argument->text, is_image ? TP_ROLE_SECOND_IMAGE : TP_ROLE_SETTING,
                      error);
    }
    return ok;
}

bool tp_note_inputs(tp_listing *listing, const tp_chain *chain, tp_error *error)
{
    tp_routing *routing = &listing->routing;
    bool ok = true;
    for (size_t i = 0; ok && i < listing->count; i++)
        ok = note(routing, listing->entries[i].input, TP_ROLE_FRAME, error);
    for (int i = 0; ok && i < chain->all_count; i++)
        ok = note_stage(routing, chain->all[i], error);
    ok = ok && note(routing, routing->options->profile, TP_ROLE_SETTING, error);
    if (ok && routing->input_count)
        qsort(routing->inputs, routing->input_count, sizeof *routing->inputs, by_identity);
    return ok;
}

/* ---- Outputs ---- */

static bool check_reports(const tp_routing *routing, const char *output, const char *place,
                          const tp_identity *file, tp_error *error)
{
    for (int i = 0; i < routing->report_count; i++) {
        const tp_report *report = &routing->reports[i];
        if (is_in_the_way(report, place, file))
            return refuse_report(report, "the job writes", output, error);
        if (tp_is_sidecar_of(report->place, output))
            return refuse_report(report, "this one is for a sidecar of", output, error);
    }
    return true;
}

/* `place` is where `output` leads. With an `entry`, other frames are read after it is written. */
static bool check(const tp_listing *listing, const char *output, const char *place,
                  const tp_entry *entry, tp_error *error)
{
    const tp_routing *routing = &listing->routing;
    tp_identity file, own;
    bool exists = identify(place, STDOUT_FILENO, &file);
    if (!check_reports(routing, output, place, exists ? &file : NULL, error))
        return false;
    if (!exists || !is_read(routing, file))
        return true;
    if (is_read_as(routing, file, TP_ROLE_SETTING))
        return tp_misuse(error,
                         "%s: it is also an input, as a kernel, a table or a profile, and no "
                         "image may replace it",
                         output);
    if (!routing->options->in_place)
        return tp_misuse(error, "%s: it is also an input; to replace it, allow writing in place",
                         output);
    if (routing->options->resume)
        return tp_misuse(error, "%s: it is also an input, so resuming cannot tell if it is done",
                         output);
    if (!entry || listing->count == 1)
        return true;
    if (is_read_as(routing, file, TP_ROLE_SECOND_IMAGE))
        return tp_misuse(error, "%s: a filter reads it for every frame, so it cannot be replaced",
                         output);
    return (identify(entry->input, STDIN_FILENO, &own) && by_identity(&own, &file) == 0) ||
           tp_misuse(error,
                     "%s: the result of %s would replace another frame's input; write to another "
                     "folder",
                     output, entry->input);
}

static bool locate(const tp_routing *routing, const char *output, char place[PATH_MAX],
                   tp_error *error)
{
    const char *name = output + routing->folder_length;
    snprintf(place, PATH_MAX, "%s", routing->folder);
    return tp_follow_path(place, name + strspn(name, "/"), error) ||
           tp_fail_in(error, "%s", output);
}

bool tp_check_output(const tp_listing *listing, const char *output, tp_error *error)
{
    char place[PATH_MAX];
    if (listing->target != TP_TO_FILE)
        return locate(&listing->routing, output, place, error) &&
               check(listing, output, place, NULL, error);
    /* Only a report is compared by name, as it may not exist yet. */
    if (!listing->routing.report_count || tp_is_stream(output))
        return check(listing, output, output, NULL, error);
    return (tp_find_place(place, output, error) || tp_fail_in(error, "%s", output)) &&
           check(listing, output, place, NULL, error);
}

bool tp_check_against_reports(const tp_listing *listing, const char *output, tp_error *error)
{
    char place[PATH_MAX];
    tp_identity file;
    return locate(&listing->routing, output, place, error) &&
           check_reports(&listing->routing, output, place,
                         identify(place, STDOUT_FILENO, &file) ? &file : NULL, error);
}

typedef struct claim {
    char *place;
    const tp_entry *entry;
} claim;

static int by_place(const void *first, const void *second)
{
    const claim *a = first, *b = second;
    int order = strcmp(a->place, b->place);
    return order ? order : (a->entry > b->entry) - (a->entry < b->entry);
}

bool tp_check_entries(const tp_listing *listing, tp_error *error)
{
    claim *claims = tp_alloc(listing->count, sizeof *claims, error);
    if (!claims)
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < listing->count; i++) {
        const tp_entry *entry = &listing->entries[i];
        char place[PATH_MAX];
        ok = locate(&listing->routing, entry->output, place, error) &&
             check(listing, entry->output, place, entry, error);
        claims[i] = (claim){ok ? strdup(place) : NULL, entry};
        ok = ok && (claims[i].place || tp_no_memory(error));
    }
    if (ok)
        qsort(claims, listing->count, sizeof *claims, by_place);
    for (size_t i = 1; ok && i < listing->count; i++) {
        const claim *a = &claims[i - 1], *b = &claims[i];
        if (strcmp(a->place, b->place) == 0 && !tp_is_stream(a->place))
            ok = tp_misuse(error,
                           "two inputs, one output: %s and %s would both be written to %s; "
                           "rename one, or choose the files with a quoted glob",
                           a->entry->input, b->entry->input, a->entry->output);
    }
    for (size_t i = 0; i < listing->count; i++)
        free(claims[i].place);
    free(claims);
    return ok;
}
