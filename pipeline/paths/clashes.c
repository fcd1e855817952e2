#include "pipeline/paths/clashes.h"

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
    return a->of_chain - b->of_chain;
}

bool tp_note_inputs(tp_listing *listing, const char *const *files, int file_count, tp_error *error)
{
    tp_routing *routing = &listing->routing;
    size_t total = listing->count + (size_t)file_count;
    routing->inputs = tp_alloc(total, sizeof *routing->inputs, error);
    if (!routing->inputs)
        return false;
    for (size_t i = 0; i < total; i++) {
        bool of_chain = i >= listing->count;
        const char *path = of_chain ? files[i - listing->count] : listing->entries[i].input;
        if (identify(path, STDIN_FILENO, &routing->inputs[routing->input_count]))
            routing->inputs[routing->input_count++].of_chain = of_chain;
    }
    qsort(routing->inputs, routing->input_count, sizeof *routing->inputs, by_identity);
    return true;
}

static bool is_read(const tp_routing *routing, tp_identity file, bool by_chain)
{
    file.of_chain = by_chain;
    return bsearch(&file, routing->inputs, routing->input_count, sizeof file, by_identity) != NULL;
}

/* `place` is where `output` leads. With an `entry`, other frames are read after it is written. */
static bool check(const tp_listing *listing, const char *output, const char *place,
                  const tp_entry *entry, tp_error *error)
{
    const tp_routing *routing = &listing->routing;
    tp_identity file, own;
    if (!identify(place, STDOUT_FILENO, &file))
        return true;
    bool by_chain = is_read(routing, file, true);
    if (!by_chain && !is_read(routing, file, false))
        return true;
    if (!routing->options->in_place)
        return tp_misuse(error, "%s: it is also an input; to replace it, allow writing in place",
                         output);
    if (routing->options->resume)
        return tp_misuse(error, "%s: it is also an input, so resuming cannot tell if it is done",
                         output);
    if (!entry || listing->count == 1)
        return true;
    if (by_chain)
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
    if (listing->target == TP_TO_FILE)
        return check(listing, output, output, NULL, error);
    return locate(&listing->routing, output, place, error) &&
           check(listing, output, place, NULL, error);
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
            ok = tp_misuse(error, "two inputs, one output: %s and %s would both be written to %s",
                           a->entry->input, b->entry->input, a->entry->output);
    }
    for (size_t i = 0; i < listing->count; i++)
        free(claims[i].place);
    free(claims);
    return ok;
}
