#include "pipeline/paths/find.h"

#include "base/drafts.h"
#include "pipeline/paths/search.h"
#include "pipeline/paths/stores.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool visit_for_pattern(tp_search *s, const char *folder, const struct dirent *file,
                              tp_error *error)
{
    (void)folder;
    /* The number may be in a folder's name, and then more of the path follows. */
    const char *before = tp_base_name(s->pattern.before.data), *after = s->pattern.after.data;
    size_t head = strlen(before), tail = strcspn(after, "/"), length = strlen(file->d_name);
    if (length <= head + tail || strncmp(file->d_name, before, head) != 0 ||
        strncmp(file->d_name + length - tail, after, tail) != 0)
        return true;
    const char *digits = file->d_name + head;
    size_t count = length - head - tail, width = (size_t)TP_MAX(s->pattern.width, 1);
    if (strspn(digits, "0123456789") < count || tp_is_draft_name(file->d_name))
        return true;
    int64_t number = 0;
    for (size_t i = 0; i < count && number <= INT_MAX; i++)
        number = 10 * number + (digits[i] - '0');
    if (number > INT_MAX || count < width || (count > width && digits[0] == '0')) {
        tp_omit(&s->misfits, file->d_name);
        return true;
    }
    tp_text path = {0};
    tp_pattern_fill(&s->pattern, (int)number, &path);
    struct stat status;
    if (path.failed || !after[tail] || lstat(path.data, &status) == 0)
        return tp_search_add(s, &path, (int)number, error);
    tp_text_free(&path);
    return true;
}

static bool find_by_pattern(tp_search *s, tp_error *error)
{
    const char *before = s->pattern.before.data;
    tp_text folder = {0};
    tp_text_printf(&folder, "%.*s.", (int)(tp_base_name(before) - before), before);
    bool ok = folder.failed ? tp_no_memory(error)
                            : tp_search_scan(s, folder.data, s->input, visit_for_pattern, error);
    tp_text_free(&folder);
    if (!ok)
        return false;
    if (s->listing->count == 0 && s->misfits.count)
        return tp_fail(error, "%s: no file matches; %s has another number of digits", s->input,
                       s->misfits.first);
    if (s->misfits.count)
        tp_warn(s->observer, "%s: %zu left out for having another number of digits, such as %s",
                s->input, s->misfits.count, s->misfits.first);
    return s->listing->count > 0 || tp_fail(error, "%s: no file matches", s->input);
}

static bool find_by_glob(tp_search *s, size_t literal, tp_error *error)
{
    tp_text escaped = {0};
    for (size_t i = 0; i < literal; i++)
        tp_text_printf(&escaped, "%s%c", strchr("*?[]{},\\", s->input[i]) ? "\\" : "", s->input[i]);
    tp_text_add(&escaped, s->input + literal);
    if (escaped.failed) {
        tp_text_free(&escaped);
        return tp_no_memory(error);
    }
    glob_t found = {0};
    int result = glob(escaped.data, GLOB_NOSORT | GLOB_BRACE, NULL, &found);
    tp_text_free(&escaped);
    bool ok =
        result == 0 || (result == GLOB_NOSPACE ? tp_no_memory(error)
                                               : tp_fail(error, "%s: no file matches", s->input));
    for (size_t i = 0; ok && i < found.gl_pathc; i++) {
        tp_text path = {0};
        tp_text_add(&path, found.gl_pathv[i]);
        ok = tp_search_consider(s, &path, false, error);
    }
    globfree(&found);
    if (ok)
        tp_search_warn(s);
    return ok && (s->listing->count > 0 || tp_fail(error, "%s: no image matches", s->input));
}

static int by_name(const void *a, const void *b)
{
    return tp_compare_names(((const tp_entry *)a)->input, ((const tp_entry *)b)->input);
}

static int by_number(const void *a, const void *b)
{
    return ((const tp_entry *)a)->number - ((const tp_entry *)b)->number;
}

/* Names the numbers from `low` to `high` that lie between entries. */
static void warn_of_gaps(const tp_search *s, int low, int high)
{
    const int most_named = 8;
    const tp_entry *entries = s->listing->entries;
    tp_text list = {0};
    int gaps = 0, missing = 0;
    for (size_t i = 1; i < s->listing->count; i++) {
        int from = TP_MAX(entries[i - 1].number + 1, low), to = TP_MIN(entries[i].number - 1, high);
        if (from > to)
            continue;
        missing += to - from + 1;
        if (gaps++ >= most_named)
            continue;
        tp_text_printf(&list, "%s%d", gaps > 1 ? ", " : "", from);
        if (to > from)
            tp_text_printf(&list, "-%d", to);
    }
    if (missing == 1)
        tp_warn(s->observer, "%s: a gap: frame %s is missing", s->input, tp_text_string(&list));
    else if (missing)
        tp_warn(s->observer, "%s: %s: %d frames are missing: %s%s", s->input,
                gaps > 1 ? "gaps" : "a gap", missing, tp_text_string(&list),
                gaps > most_named ? ", ..." : "");
    tp_text_free(&list);
}

/* The last number in a file's stem, which is from *start to before *end; -1 if it has none. */
static int number_in_name(const char *path, const char **start, const char **end)
{
    const char *name = tp_base_name(path);
    for (*end = tp_extension(path); *end > name && !strchr("0123456789", (*end)[-1]);)
        --*end;
    for (*start = *end; *start > name && strchr("0123456789", (*start)[-1]);)
        --*start;
    long long number = *start < *end ? strtoll(*start, NULL, 10) : -1;
    return number <= INT_MAX ? (int)number : -1;
}

/* Gives the entries the numbers in their names, and is true if they are one sequence: alike but
 * for a number, with more present than missing. A pick of photographs is not. */
static bool number_by_name(tp_listing *listing)
{
    const char *first = listing->entries[0].input, *first_start, *first_end, *start, *end;
    int lowest = number_in_name(first, &first_start, &first_end), previous = -1;
    for (tp_entry *entry = listing->entries; entry < listing->entries + listing->count; entry++) {
        entry->number = number_in_name(entry->input, &start, &end);
        if (entry->number <= previous || start - entry->input != first_start - first ||
            strncmp(entry->input, first, (size_t)(first_start - first)) != 0 ||
            strcmp(end, first_end) != 0)
            return false;
        previous = entry->number;
    }
    return (size_t)(previous - lowest) < 2 * listing->count;
}

static void put_in_order(tp_search *s)
{
    tp_listing *listing = s->listing;
    const tp_options *options = s->observer->options;
    tp_entry *entries = listing->entries;
    qsort(entries, listing->count, sizeof *entries, s->pattern.found ? by_number : by_name);
    if (s->pattern.found) {
        warn_of_gaps(s, options->has_frames ? options->first_frame : 0,
                     options->has_frames ? options->last_frame : INT_MAX);
        return;
    }
    size_t kept = 1; /* a glob's alternatives may overlap */
    for (size_t i = 1; i < listing->count; i++) {
        if (strcmp(entries[i].input, entries[kept - 1].input) == 0)
            free(entries[i].input);
        else
            entries[kept++] = entries[i];
    }
    listing->count = kept;
    if (number_by_name(listing))
        warn_of_gaps(s, 0, INT_MAX);
    for (size_t i = 0; i < kept; i++)
        entries[i].number = (int)i + 1;
}

static bool find(tp_search *s, tp_error *error)
{
    tp_listing *listing = s->listing;
    struct stat status;
    bool is_standard = strcmp(s->input, "-") == 0;
    listing->is_batch = true;
    if (!is_standard && stat(s->input, &status) == 0) {
        if (S_ISDIR(status.st_mode) && !tp_is_unfinished_store(s->input) && !tp_is_zarr(s->input))
            return tp_search_folder(s, error);
    } else if (!is_standard && lstat(s->input, &status) != 0) {
        if (!tp_pattern_parse(&s->pattern, s->input, error))
            return false;
        size_t literal = tp_literal_length(s->input);
        bool is_glob = strpbrk(s->input + literal, "*?[{") != NULL;
        if ((s->pattern.found || is_glob) && s->observer->options->recursive)
            return tp_misuse(error, "%s: a recursive search needs a folder, not a %s", s->input,
                             s->pattern.found ? "pattern" : "glob");
        if (s->pattern.found)
            return find_by_pattern(s, error);
        if (is_glob)
            return find_by_glob(s, literal, error);
    }
    if (tp_is_unfinished_store(s->input))
        return tp_fail(error, "%s: it is an unfinished store; resume the run that writes it",
                       s->input);
    if (tp_is_draft_name(tp_base_name(s->input)))
        return tp_fail(error, "%s: it is another run's unfinished output; rename it to read it",
                       s->input);
    listing->is_batch = false; /* if it is not there, opening it says so */
    tp_text path = {0};
    tp_text_add(&path, s->input);
    return tp_search_add(s, &path, 1, error);
}

/* Notes the folder that OUT is, or that holds its pattern, if that exists. */
static bool find_output(tp_search *s, const char *output, tp_error *error)
{
    if (!output || stat(output, &s->output) == 0)
        return true;
    tp_pattern pattern;
    bool ok = tp_pattern_parse(&pattern, output, error);
    char folder[PATH_MAX] = "";
    if (ok && pattern.found)
        snprintf(folder, sizeof folder, "%.*s.", tp_folder_length(pattern.before.data),
                 pattern.before.data);
    if (stat(folder, &s->output) != 0)
        s->output = (struct stat){0};
    tp_pattern_free(&pattern);
    return ok;
}

bool tp_listing_find(tp_listing *listing, const char *input, const char *output,
                     tp_observer *observer, tp_error *error)
{
    *listing = (tp_listing){0};
    tp_search s = {.listing = listing, .input = input, .observer = observer};
    bool ok = find_output(&s, output, error) && find(&s, error);
    bool may_clash = output && (!listing->is_batch || s.pattern.found || s.has_stores);
    for (size_t i = 0; ok && may_clash && i < listing->count; i++)
        ok = tp_check_outside_store(listing->entries[i].input, output, error);
    if (ok && listing->count > 1)
        put_in_order(&s);
    tp_pattern_free(&s.pattern);
    return ok;
}
