#include "pipeline/paths/clashes.h"

#include "formats/zarr/write/partial.h"
#include "kernels/chain.h"
#include "pipeline/paths/non_images.h"
#include "pipeline/paths/store_outputs.h"
#include "pipeline/paths/stores.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* False for what cannot be replaced: nothing, a pipe, a device. A folder may be a store. */
static bool identify(const char *path, int standard, tp_identity *identity)
{
    struct stat status;
    int result = strcmp(path, "-") == 0 ? fstat(standard, &status) : stat(path, &status);
    if (result != 0 || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
        return false;
    *identity = (tp_identity){status.st_dev, status.st_ino, .is_folder = S_ISDIR(status.st_mode)};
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

static bool add_input(tp_routing *routing, tp_identity file, tp_input_role role, tp_error *error)
{
    tp_identity *inputs = tp_grow(routing->inputs, routing->input_count, sizeof file, error);
    if (!inputs)
        return false;
    file.role = role;
    routing->inputs = inputs;
    inputs[routing->input_count++] = file;
    return true;
}

/* Leaves the folder that `place` is in. False at the root. */
static bool go_to_folder(char *place)
{
    char *slash = strrchr(place, '/');
    if (!slash || slash == place)
        return false;
    *slash = '\0';
    return true;
}

static bool is_within(const char *place, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(place, folder, length) == 0 && place[length] == '/';
}

/* Replacing a store removes all that is in it, so the folders of the inputs are noted too. Those
 * that the last one was in are known. */
static bool note_folders(tp_routing *routing, const char *path, tp_error *error)
{
    char place[PATH_MAX], own[PATH_MAX];
    if (!routing->last_place || strcmp(path, "-") == 0 || !tp_find_place(own, path, NULL))
        return true;
    bool ok = true;
    tp_identity folder;
    memcpy(place, own, sizeof place);
    while (ok && go_to_folder(place) && !is_within(routing->last_place, place))
        ok = !identify(place, -1, &folder) || add_input(routing, folder, TP_ROLE_HOLDER, error);
    memcpy(routing->last_place, own, sizeof own);
    return ok;
}

/* Refuses a report that is within that folder. */
static bool check_reports_in(const tp_routing *routing, const char *folder, const char *why,
                             const char *name, tp_error *error)
{
    for (int i = 0; i < routing->report_count; i++) {
        if (is_within(routing->reports[i].place, folder))
            return refuse_report(&routing->reports[i], why, name, error);
    }
    return true;
}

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
    char place[PATH_MAX];
    routing->reads_store |= file.is_folder;
    return (!routing->report_count || !file.is_folder || !tp_find_place(place, path, NULL) ||
            check_reports_in(routing, place, "the job reads", path, error)) &&
           add_input(routing, file, role, error) && note_folders(routing, path, error);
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
    char last_place[PATH_MAX] = "";
    bool ok = true,
         may_write_store = routing->store || (routing->format && routing->format->is_folder);
    for (size_t i = 0; i < listing->count && listing->target == TP_TO_FOLDER && !routing->format;
         i++)
        may_write_store |= tp_store_by_name(listing->entries[i].input) || listing->count == 1;
    routing->last_place = may_write_store ? last_place : NULL;
    for (size_t i = 0; ok && i < listing->count; i++)
        ok = note(routing, listing->entries[i].input, TP_ROLE_FRAME, error);
    for (int i = 0; ok && i < chain->all_count; i++)
        ok = note_stage(routing, chain->all[i], error);
    ok = ok && note(routing, routing->options->profile, TP_ROLE_SETTING, error);
    routing->last_place = NULL;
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

/* For a store, which takes the place of a whole folder and of those beside it that it is built
 * in. */
static bool check_store(const tp_routing *routing, const char *output, const char *place,
                        tp_error *error)
{
    static const char *const suffixes[] = {"", TP_PARTIAL_SUFFIX, TP_REPLACED_SUFFIX};
    char path[PATH_MAX];
    tp_identity folder;
    for (int i = 0; i < TP_COUNT(suffixes); i++) {
        snprintf(path, sizeof path, "%s%s", place, suffixes[i]);
        if (!check_reports_in(routing, path, "the job writes", output, error))
            return false;
        if (identify(path, -1, &folder) &&
            (is_read_as(routing, folder, TP_ROLE_HOLDER) || (i > 0 && is_read(routing, folder))))
            return tp_misuse(error,
                             "%s%s: the job reads from this folder, which would be removed; write "
                             "to another name",
                             output, suffixes[i]);
    }
    return true;
}

static bool check_outside_stores(const tp_routing *routing, const char *output, const char *place,
                                 tp_error *error)
{
    char path[PATH_MAX];
    tp_identity folder;
    for (snprintf(path, sizeof path, "%s", place); routing->reads_store && go_to_folder(path);) {
        if (identify(path, -1, &folder) && is_read(routing, folder))
            return tp_misuse(error,
                             "%s: it lies within a store that the job reads; write to "
                             "another place",
                             output);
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
    if (!check_reports(routing, output, place, exists ? &file : NULL, error) ||
        !check_outside_stores(routing, output, place, error) ||
        (*place == '/' && tp_is_store_output(listing, output) &&
         !check_store(routing, output, place, error)))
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
    /* Only reports and stores are compared by name, as they may not exist yet. */
    const tp_routing *routing = &listing->routing;
    if (!(routing->report_count || routing->store || routing->reads_store) || tp_is_stream(output))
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
