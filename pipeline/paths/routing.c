#include "pipeline/paths/routing.h"

#include "formats/common/settings.h"
#include "formats/png/png.h"
#include "kernels/chain.h"
#include "pipeline/paths/clashes.h"
#include "pipeline/paths/non_images.h"
#include "pipeline/paths/store_outputs.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* ---- Selecting ---- */

static bool fail_no_frames(const tp_options *options, int64_t lowest, int64_t highest,
                           tp_error *error)
{
    if (options->first_frame == options->last_frame)
        return tp_misuse(error, "there is no frame %d; the first is %lld and the last %lld",
                         options->first_frame, (long long)lowest, (long long)highest);
    return tp_misuse(error, "there is no frame from %d to %d; the first is %lld and the last %lld",
                     options->first_frame, options->last_frame, (long long)lowest,
                     (long long)highest);
}

/* Narrows a run of frames to the options' shard. Shards differ by one frame at most. */
static bool cut_shard(const tp_options *options, int64_t *first, int64_t *end, tp_error *error)
{
    int64_t shard = options->shard, shards = options->shard_count, count = *end - *first;
    if (shard == 0 && shards == 0)
        return true;
    if (shard < 0 || shard >= shards)
        return tp_misuse(error, "there is no shard %d of %d; they count from 0", options->shard,
                         options->shard_count);
    int64_t each = count / shards, extra = count % shards;
    *first += shard * each + TP_MIN(shard, extra);
    *end = *first + each + (shard < extra);
    return true;
}

bool tp_select_frames(const tp_options *options, int64_t count, int64_t *first, int64_t *end,
                      tp_error *error)
{
    *first = 0;
    *end = count ? count : INT64_MAX;
    if (options->has_frames) {
        *first = TP_MAX(options->first_frame, 1) - 1;
        *end = options->last_frame == INT_MAX ? *end : TP_MIN(*end, options->last_frame);
    }
    if (*first >= *end)
        return count ? fail_no_frames(options, 1, count, error)
                     : tp_misuse(error, "no frame is selected; they count from 1");
    if (options->shard_count && !count)
        return tp_misuse(error, "sharding needs the number of frames, which a pipe does not tell");
    return cut_shard(options, first, end, error);
}

static void free_entry(tp_entry *entry)
{
    free(entry->input);
    free(entry->output);
}

static void keep_entries(tp_listing *listing, int64_t first, int64_t end)
{
    for (int64_t i = 0; i < (int64_t)listing->count; i++) {
        if (i < first || i >= end)
            free_entry(&listing->entries[i]);
    }
    listing->count = (size_t)(end - first);
    memmove(listing->entries, listing->entries + first, listing->count * sizeof(tp_entry));
}

static bool keep_frames(tp_listing *listing, const tp_options *options, tp_error *error)
{
    const tp_entry *entries = listing->entries;
    int64_t first = 0, end = (int64_t)listing->count;
    while (first < end && entries[first].number < options->first_frame)
        first++;
    while (first < end && entries[end - 1].number > options->last_frame)
        end--;
    if (first == end)
        return fail_no_frames(options, entries[0].number, entries[listing->count - 1].number,
                              error);
    keep_entries(listing, first, end);
    return true;
}

/* ---- Naming ---- */

const tp_format *tp_format_by_extension(const char *extension)
{
    tp_error ignored;
    return *extension ? tp_format_for_output(extension, "", &tp_png_format, &ignored) : NULL;
}

/* The extension in a folder. Without a `format` the input's is meant, where it can be written. */
static const char *choose_extension(const tp_routing *routing, const char *input,
                                    const tp_format *format)
{
    const char *own = tp_extension(input);
    if (!routing->format && tp_is_named_heic(input) && !tp_format_by_extension(own) &&
        (!format || format == tp_format_by_extension("jpg")))
        return "jpg";
    if (!format && strcasecmp(own, "fz") == 0)
        return "fits";
    if (!format)
        return strcasecmp(own, "gif") == 0 && !tp_format_by_extension(own) ? "png" : own;
    if (format->variant_of)
        return tp_format_by_extension(own) == format->variant_of ? own : format->extensions[0];
    if (tp_format_by_extension(own) == format ||
        (format == &tp_apng_format && !routing->format && *own))
        return own;
    return format == routing->format ? routing->options->format : format->extensions[0];
}

/* In a folder, the name keeps the subfolders that `input` has. */
static char *make_name(const tp_listing *listing, const char *input, int number, bool alone,
                       const tp_format *format, tp_error *error)
{
    tp_text name = {0};
    if (listing->target == TP_TO_PATTERN) {
        tp_pattern_fill(&listing->routing.pattern, number, &name);
    } else {
        const char *base = strcmp(input, "-") == 0 ? "frame" : input;
        char plain[PATH_MAX]; /* compressed FITS is written uncompressed */
        size_t plain_length = tp_plain_fits_length(base);
        if (plain_length) {
            snprintf(plain, sizeof plain, "%.*s", (int)plain_length, base);
            base = plain;
        }
        const char *own = tp_extension(base);
        const char *extension = choose_extension(&listing->routing, base, format);
        tp_text_printf(&name, "%s%s%.*s", listing->output,
                       *tp_base_name(listing->output) ? "/" : "", (int)(own - base) - (*own != 0),
                       base);
        if (!alone)
            tp_text_printf(&name, "_%04d", number);
        tp_text_printf(&name, "%s%s", *extension ? "." : "", extension);
    }
    if (name.failed) {
        tp_text_free(&name);
        tp_no_memory(error);
    }
    return name.data;
}

char *tp_listing_name(const tp_listing *listing, int number, bool alone, const tp_format *format,
                      tp_error *error)
{
    const char *input = tp_base_name(listing->entries[0].input);
    char *name = make_name(listing, input, number, alone, format, error);
    if (!name || tp_check_output(listing, name, error))
        return name;
    free(name);
    return NULL;
}

static bool check_name(const tp_listing *listing, int number, bool alone, const tp_format *format,
                       tp_error *error)
{
    char *name =
        make_name(listing, tp_base_name(listing->entries[0].input), number, alone, format, error);
    bool ok = name && tp_check_against_reports(listing, name, error);
    free(name);
    return ok;
}

/* The frames and their format are not known yet, so any number in the report's path is tried. */
static bool check_names_like(const tp_listing *listing, const char *path, tp_error *error)
{
    const tp_format *format = listing->routing.format;
    if (!format)
        format = tp_format_by_extension(tp_extension(path));
    bool ok = check_name(listing, 1, true, format, error);
    for (const char *start = path; ok && *start; start++) {
        int64_t number = 0;
        for (const char *at = start; ok && *at >= '0' && *at <= '9' && number <= INT_MAX; at++) {
            number = 10 * number + (*at - '0');
            ok = number > INT_MAX || check_name(listing, (int)number, false, format, error);
        }
    }
    return ok;
}

bool tp_check_later_names(const tp_listing *listing, tp_error *error)
{
    const tp_routing *routing = &listing->routing;
    bool ok = true,
         has_later_names = routing->folder && listing->count && !listing->entries->output;
    for (int i = 0; ok && has_later_names && i < routing->report_count; i++)
        ok = check_names_like(listing, routing->reports[i].path, error) &&
             check_names_like(listing, routing->reports[i].place, error);
    return ok;
}

static bool name_entries(tp_listing *listing, tp_error *error)
{
    for (tp_entry *entry = listing->entries; entry < listing->entries + listing->count; entry++) {
        const char *input =
            listing->root_length ? entry->input + listing->root_length : tp_base_name(entry->input);
        entry->output =
            make_name(listing, input, entry->number, true, listing->routing.format, error);
        if (!entry->output)
            return false;
    }
    return tp_check_entries(listing, error);
}

/* ---- Routing ---- */

/* Where the first `length` bytes of `path` lead. */
static bool find_folder(tp_routing *routing, const char *path, size_t length, tp_error *error)
{
    char place[PATH_MAX];
    char *folder = strndup(path, length);
    bool ok = folder ? tp_find_place(place, folder, error) : tp_no_memory(error);
    free(folder);
    struct stat status;
    if (ok && (stat(place, &status) == 0 ? !S_ISDIR(status.st_mode) : errno == ENOTDIR))
        return tp_fail(error, "%s", strerror(ENOTDIR));
    routing->folder_length = length;
    routing->folder = ok ? strdup(place) : NULL;
    return ok && (routing->folder || tp_no_memory(error));
}

static bool find_target(tp_listing *listing, tp_error *error)
{
    tp_routing *routing = &listing->routing;
    const char *output = listing->output, *format = routing->options->format;
    struct stat status;
    listing->target = TP_TO_FILE;
    if (strcmp(output, "-") == 0)
        return true;
    bool exists = stat(output, &status) == 0;
    if (!tp_find_store_output(listing, error))
        return false;
    if (routing->store)
        return true;
    if (exists ? S_ISDIR(status.st_mode) : *output && !*tp_base_name(output))
        listing->target = TP_TO_FOLDER;
    else if (!exists && !tp_pattern_parse(&routing->pattern, output, error))
        return false;
    else if (routing->pattern.found)
        listing->target = TP_TO_PATTERN;
    else
        return true;

    bool is_pattern = listing->target == TP_TO_PATTERN;
    const char *path = is_pattern ? routing->pattern.before.data : output;
    size_t length = is_pattern ? (size_t)(tp_base_name(path) - path) : strlen(path);
    if (is_pattern || format) {
        routing->format = tp_format_for_output(format, output, &tp_png_format, error);
        if (!routing->format)
            return tp_fail_in(error, "%s", output);
    }
    return find_folder(routing, path, length, error) || tp_fail_in(error, "%s", output);
}

/* Sharding and resuming need frames that are made, and stored, apart from each other. */
static bool check_parting(const tp_listing *listing, bool remembers, tp_error *error)
{
    const tp_options *options = listing->routing.options;
    const char *option = options->resume ? "resuming" : "sharding";
    if (!options->resume && !options->shard_count)
        return true;
    if (options->stack)
        return tp_misuse(error, "%s cannot go with stacking, which needs every frame", option);
    if (options->iterate)
        return tp_misuse(error, "%s cannot go with iterating: each pass needs the one before",
                         option);
    if (remembers)
        return tp_misuse(error, "%s cannot go with a chain that remembers the previous frame",
                         option);
    if (listing->target == TP_TO_FILE && tp_is_store_output(listing, listing->output))
        return true;
    if (listing->target == TP_TO_FILE || (listing->target == TP_TO_NOWHERE && options->resume))
        return tp_misuse(
            error,
            "%s needs a file for each frame; make the output a folder, a pattern or a Zarr store",
            option);
    return true;
}

static bool check_counts(const tp_listing *listing, tp_error *error)
{
    const tp_options *options = listing->routing.options;
    bool several = listing->count > 1 && !options->stack;
    if (options->iterate && several)
        return tp_misuse(error, "iterating takes one image, not %zu; select one frame",
                         listing->count);
    if (listing->target != TP_TO_FILE || !(several || options->every))
        return true;
    const char *output = listing->output;
    if (!options->format && !*tp_extension(output) && tp_is_stream(output))
        return true; /* the first input will tell the format */
    const tp_format *format = tp_format_for_output(options->format, output, &tp_png_format, error);
    if (!format)
        return tp_fail_in(error, "%s", output);
    return format->holds_frames ||
           tp_misuse(error,
                     "%s: %s holds one image, and %s several; make the output a folder, a pattern "
                     "such as "
                     "f%%04d.png, a TIFF or a video",
                     output, format->name, several ? "the input has" : "snapshots make");
}

/* Where a batch's files keep their own formats, their names tell those. All names count, so that
 * every shard and every resumed run accepts the same settings. */
static bool check_settings(tp_listing *listing, tp_error *error)
{
    tp_routing *routing = &listing->routing;
    const tp_options *options = routing->options;
    const tp_format *formats[64] = {routing->format};
    int count = routing->format != NULL;
    bool each_its_own = !routing->format && listing->target == TP_TO_FOLDER && listing->is_batch &&
                        !options->stack && !options->iterate;
    if ((!options->codec && !options->settings) || !(count || each_its_own))
        return true;
    for (size_t i = 0; each_its_own && i < listing->count && count < TP_COUNT(formats); i++) {
        const tp_format *format =
            tp_format_by_extension(choose_extension(routing, listing->entries[i].input, NULL));
        int at = 0;
        while (at < count && formats[at] != format)
            at++;
        if (format && at == count)
            formats[count++] = format;
    }
    if (count == 0)
        return tp_misuse(error, "the inputs' names tell no format, so state the one that the "
                                "codec or the settings are for");
    routing->knows_formats = true;
    return tp_check_settings(options, formats, count, &routing->claimed, error);
}

bool tp_listing_route(tp_listing *listing, const char *output, const tp_chain *chain,
                      tp_observer *observer, tp_error *error)
{
    const tp_options *options = observer->options;
    listing->output = output;
    listing->routing.options = options;
    if (output && !(find_target(listing, error) && tp_note_inputs(listing, chain, error)))
        return false;
    if (!check_parting(listing, chain && tp_chain_remembers(chain), error) ||
        !check_settings(listing, error) ||
        (listing->is_batch && options->has_frames && !keep_frames(listing, options, error)) ||
        (listing->target == TP_TO_FILE && !tp_check_output(listing, listing->output, error)) ||
        !check_counts(listing, error))
        return false;
    if (!listing->is_batch || options->stack || options->iterate || listing->target == TP_TO_FILE)
        return true;

    /* Names are checked before the cut, so that every shard refuses what one of them would. */
    bool named = listing->target == TP_TO_FOLDER || listing->target == TP_TO_PATTERN;
    int64_t first = 0, end = (int64_t)listing->count;
    if ((named && !name_entries(listing, error)) || !cut_shard(options, &first, &end, error))
        return false;
    listing->keeps_neighbours = chain && tp_chain_goes_along(chain) && listing->count > 1;
    if (!listing->keeps_neighbours)
        keep_entries(listing, first, end);
    for (int64_t i = 0; listing->keeps_neighbours && i < (int64_t)listing->count; i++)
        listing->entries[i].is_neighbour = i < first || i >= end;
    return true;
}
