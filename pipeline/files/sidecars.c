#include "pipeline/files/sidecars.h"

#include "formats/metadata/gdal.h"
#include "formats/metadata/geotiff.h"

#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

static const size_t size_limits[TP_FOLLOWED_KINDS] = {
    [TP_WORLD_FILE] = 64 * TP_KIB, [TP_PROJECTION_FILE] = TP_MIB, [TP_AUX_XML_FILE] = 16 * TP_MIB};

/* One frame's way from its input to its output. */
typedef struct plan {
    tp_sidecars *job;
    tp_encoding *encoding;
    const tp_format *input_format;
    const char *input, *output;
    tp_sidecar_list from, beside; /* those of the input, and those that lie beside the output */

    /* For each kind, the input's file that was read, and what the output gets, which may be empty.
     */
    const tp_sidecar *sources[TP_FOLLOWED_KINDS];
    tp_text texts[TP_FOLLOWED_KINDS];
    const tp_sidecar *targets[TP_FOLLOWED_KINDS]; /* those of `beside` that have their names */

    bool replaces, in_place, replaces_other_input;
} plan;

void tp_sidecars_open(tp_sidecars *sidecars, const tp_listing *listing, tp_observer *observer)
{
    *sidecars = (tp_sidecars){.listing = listing, .observer = observer};
    sidecars->monitor = sidecars->inputs.monitor = sidecars->outputs.monitor = TP_MONITOR;
}

void tp_sidecars_close(tp_sidecars *sidecars)
{
    tp_folder_cache_free(&sidecars->inputs);
    tp_folder_cache_free(&sidecars->outputs);
    for (int kind = 0; kind < TP_FOLLOWED_KINDS; kind++)
        tp_text_free(&sidecars->first[kind]);
}

static bool is_format(const tp_format *format, const char *name)
{
    return strcmp((format->variant_of ? format->variant_of : format)->name, name) == 0;
}

static bool is_common(const tp_format *format)
{
    return is_format(format, "tiff") || is_format(format, "png") || is_format(format, "jpeg");
}

/* Mapping programs look for these formats' world files under names of their own. */
static bool has_own_world_file(const tp_format *format)
{
    return is_common(format) || is_format(format, "bmp");
}

/* ---- Reading the input's ---- */

/* The image's own transform counts before a world file's, as in GDAL. */
static bool correct_world(plan *p, const tp_text *old, tp_error *error)
{
    const tp_change *change = &p->encoding->change;
    tp_text *text = &p->texts[TP_WORLD_FILE];
    tp_affine affine;
    if (!tp_world_read(old->data, &affine, error))
        return false;
    tp_pixel_map map = tp_pixel_map_of(change);
    tp_affine_follow(&affine, &map);
    bool has_own = tp_geotiff_affine(&p->encoding->metadata, &affine);
    if (tp_moves_pixels(change) || (has_own && !p->in_place))
        tp_world_write(&affine, text);
    else
        tp_text_append(text, old->data, old->length);
    return true;
}

static bool correct_aux_xml(plan *p, const tp_text *old, tp_error *error)
{
    /* Other decoders do not say whether they expand a palette or stretch the values. */
    tp_metadata decoded = p->encoding->metadata;
    const tp_change *change = &p->encoding->change;
    if (!is_common(p->input_format))
        decoded.converted_bands = tp_is_grey(&change->from) ? 1 : 3;
    tp_text lost = {0}, *text = &p->texts[TP_AUX_XML_FILE];
    bool ok = tp_aux_xml_adapt(old->data, &decoded, change, text, &lost, error);
    if (ok && lost.length)
        tp_warn(p->job->observer, "%s: dropped from its .aux.xml, as it may no longer be true: %s",
                p->encoding->name, lost.data);
    if (ok && !change->same_samples && strstr(tp_text_string(text), "<NoDataValue") &&
        !decoded.has_nodata)
        tp_warn(p->job->observer,
                "%s: filters treat the nodata value of its .aux.xml like any other value",
                p->input);
    tp_text_free(&lost);
    return ok;
}

/* A sidecar that cannot be read gets a warning, as the pixels are all there. */
static bool read_source(plan *p, const tp_sidecar *file, tp_error *error)
{
    tp_text old = {0}, *text = &p->texts[file->kind];
    tp_error cause;
    bool ok = tp_sidecar_read(file->path, size_limits[file->kind], &old, &cause);
    if (ok && file->kind == TP_PROJECTION_FILE)
        tp_text_append(text, old.data, old.length);
    else if (ok)
        ok = (file->kind == TP_WORLD_FILE ? correct_world : correct_aux_xml)(p, &old, &cause);
    bool out_of_memory = old.failed || text->failed;
    tp_text_free(&old);
    if (out_of_memory)
        return tp_no_memory(error);
    if (ok)
        p->sources[file->kind] = file;
    else
        tp_warn(p->job->observer, "%s: this sidecar is not used: %s", file->path, cause.message);
    return true;
}

static bool read_sources(plan *p, tp_error *error)
{
    for (size_t i = 0; i < p->from.count; i++) {
        const tp_sidecar *file = &p->from.files[i];
        if (file->kind < TP_FOLLOWED_KINDS && !p->sources[file->kind] &&
            !read_source(p, file, error))
            return false;
    }
    return true;
}

static const tp_sidecar *find_same(const tp_sidecar_list *list, const tp_sidecar *file)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->files[i].device == file->device && list->files[i].inode == file->inode)
            return &list->files[i];
    }
    return NULL;
}

/* Warns of those that never follow, unless they lie beside the output anyway. */
static void warn_of_unfollowed(const plan *p)
{
    for (size_t i = 0; i < p->from.count; i++) {
        const tp_sidecar *file = &p->from.files[i];
        if (file->kind > TP_DERIVED_FILE && !find_same(&p->beside, file))
            tp_warn(p->job->observer, "%s: this sidecar is not used, and the output gets none",
                    file->path);
    }
}

/* ---- Editing the output's ---- */

static int by_identity(const void *first, const void *second)
{
    const tp_identity *a = first, *b = second;
    if (a->device != b->device)
        return a->device < b->device ? -1 : 1;
    return (a->inode > b->inode) - (a->inode < b->inode);
}

static bool is_read_by_job(const plan *p, dev_t device, ino_t inode)
{
    const tp_routing *routing = &p->job->listing->routing;
    tp_identity file = {.device = device, .inode = inode};
    return routing->input_count &&
           bsearch(&file, routing->inputs, routing->input_count, sizeof file, by_identity);
}

static bool is_link(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

/* Sets *foreign if a file beside the output is not the output's alone. */
static bool check_owner(plan *p, const tp_sidecar *file, bool *foreign, tp_error *error)
{
    *foreign = p->replaces_other_input || (!p->in_place && find_same(&p->from, file)) ||
               is_read_by_job(p, file->device, file->inode);
    return *foreign || tp_sidecar_is_shared(&p->job->outputs, p->output, file, foreign, error);
}

static bool holds_text(const tp_sidecar *file, const tp_text *text)
{
    return tp_sidecar_matches(file->path, text->data, text->length, true);
}

/* In place, a sidecar keeps its name if it may be changed or need not be. */
static bool choose_target(plan *p, tp_sidecar_kind kind, const char *name, tp_error *error)
{
    const tp_sidecar *old =
        p->in_place && p->sources[kind] ? find_same(&p->beside, p->sources[kind]) : NULL;
    bool foreign = false;
    if (old && !holds_text(old, &p->texts[kind]) && !check_owner(p, old, &foreign, error))
        return false;
    p->targets[kind] = foreign ? NULL : old;
    for (size_t i = 0; !p->targets[kind] && i < p->beside.count; i++) {
        if (strcasecmp(p->beside.files[i].path, name) == 0)
            p->targets[kind] = &p->beside.files[i];
    }
    return true;
}

static bool replace_target(plan *p, tp_sidecar_kind kind, tp_error *error)
{
    const tp_sidecar *old = p->targets[kind];
    bool foreign;
    if (holds_text(old, &p->texts[kind]))
        return true;
    if (!check_owner(p, old, &foreign, error))
        return false;
    if (!foreign && !is_link(old->path))
        return tp_sidecar_edits_add(&p->encoding->container->sidecars, TP_SIDECAR_REPLACE,
                                    old->path, &p->texts[kind], error);
    tp_warn(p->job->observer,
            "%s: it is not true of the new image, but is left, as it belongs to another file too; "
            "write under another name",
            old->path);
    return true;
}

static bool write_sidecar(plan *p, tp_sidecar_kind kind, tp_error *error)
{
    tp_container_writer *container = p->encoding->container;
    tp_text name = {0};
    tp_sidecar_name(p->output, kind, !has_own_world_file(container->format), &name);
    bool ok = name.failed ? tp_no_memory(error) : choose_target(p, kind, name.data, error);
    ok = ok && (p->targets[kind] ? replace_target(p, kind, error)
                                 : tp_sidecar_edits_add(&container->sidecars, TP_SIDECAR_CREATE,
                                                        name.data, &p->texts[kind], error));
    tp_text_free(&name);
    return ok;
}

/* Whether a sidecar of the input describes the output as well. */
static bool stays_true(const plan *p, tp_sidecar_kind kind)
{
    const tp_change *change = &p->encoding->change;
    if (kind == TP_WORLD_FILE || kind == TP_PROJECTION_FILE)
        return kind == TP_PROJECTION_FILE || !tp_moves_pixels(change);
    if (kind == TP_GRID_FILE || kind == TP_XMP_FILE)
        return !tp_moves_pixels(change) && change->from.width == change->to.width &&
               change->from.height == change->to.height;
    return kind != TP_AUX_XML_FILE && change->same_samples &&
           tp_keeps_all_values(&p->encoding->metadata, change);
}

/* For a file beside the output that none of its sidecars takes the place of. */
static bool remove_if_stale(plan *p, const tp_sidecar *file, tp_error *error)
{
    tp_sidecar_kind kind = file->kind;
    bool of_input = find_same(&p->from, file) != NULL, foreign;
    if (of_input && stays_true(p, kind))
        return true;
    /* A new image beside a shapefile or a raw photo is an everyday thing. */
    if (!p->replaces && !of_input && (kind == TP_PROJECTION_FILE || kind == TP_XMP_FILE))
        return true;
    if (!check_owner(p, file, &foreign, error))
        return false;
    bool is_only_copy =
        of_input && kind != TP_DERIVED_FILE && (kind >= TP_FOLLOWED_KINDS || !p->sources[kind]);
    if (p->replaces && !foreign && !is_only_copy && kind != TP_XMP_FILE)
        return tp_sidecar_edits_add(&p->encoding->container->sidecars, TP_SIDECAR_REMOVE,
                                    file->path, NULL, error);
    if (!foreign || kind != TP_XMP_FILE || of_input)
        tp_warn(p->job->observer, "%s: it may not be true of the new image, but is left%s",
                file->path, foreign ? ", as it belongs to another file too" : "");
    return true;
}

static bool edit_output(plan *p, tp_error *error)
{
    for (int kind = 0; kind < TP_FOLLOWED_KINDS; kind++) {
        if (p->texts[kind].length && !write_sidecar(p, (tp_sidecar_kind)kind, error))
            return false;
    }
    for (size_t i = 0; i < p->beside.count; i++) {
        const tp_sidecar *file = &p->beside.files[i];
        if ((file->kind >= TP_FOLLOWED_KINDS || file != p->targets[file->kind]) &&
            !remove_if_stale(p, file, error))
            return false;
    }
    return true;
}

/* ---- A frame ---- */

/* A world file keeps a GeoTIFF's place in a format that has no tags for it. */
static bool needs_world_file(const plan *p, tp_affine *affine)
{
    const tp_format *format = p->encoding->container->format;
    return !(format->holds & 1U << TP_ITEM_TIFF_TAG) &&
           tp_geotiff_affine(&p->encoding->metadata, affine) && has_own_world_file(format);
}

static void warn_of_lost(const plan *p, tp_sidecar_kind kind, const char *why)
{
    if (p->texts[kind].length && p->sources[kind])
        tp_warn(p->job->observer, "%s: this sidecar is dropped, as %s", p->sources[kind]->path,
                why);
}

static void warn_of_others(const plan *p, const tp_text first[TP_FOLLOWED_KINDS])
{
    for (int kind = 0; kind < TP_FOLLOWED_KINDS; kind++) {
        if (strcmp(tp_text_string(&first[kind]), tp_text_string(&p->texts[kind])) != 0)
            warn_of_lost(p, (tp_sidecar_kind)kind, "the output has only its first frame's");
    }
}

/* Sets *is_first if the frame is the first of its file, and so decides that file's sidecars. */
static bool claim_file(plan *p, bool *is_first, tp_error *error)
{
    tp_sidecars *job = p->job;
    bool ok = true;
    *is_first = true;
    if (p->encoding->path)
        return true;
    tp_lock(&job->monitor);
    *is_first = !job->has_first;
    job->has_first = true;
    for (int kind = 0; *is_first && kind < TP_FOLLOWED_KINDS; kind++) {
        if (p->texts[kind].length)
            tp_text_add(&job->first[kind], p->texts[kind].data);
        ok &= !job->first[kind].failed;
    }
    if (!*is_first)
        warn_of_others(p, job->first);
    tp_unlock(&job->monitor);
    return ok || tp_no_memory(error);
}

/* Where a link joins the two names, the sidecars that must stay true are the input's. */
static bool look_at_output(plan *p, tp_error *error)
{
    struct stat status;
    p->replaces = stat(p->output, &status) == 0;
    p->in_place = p->replaces && tp_is_same_place(p->input, p->output);
    p->replaces_other_input =
        p->replaces && !p->in_place && is_read_by_job(p, status.st_dev, status.st_ino);
    if (!p->in_place || !p->from.count || !(is_link(p->input) || is_link(p->output)))
        return true;
    p->output = p->input;
    tp_sidecar_list_free(&p->beside);
    return tp_sidecars_find(&p->job->inputs, p->output, &p->beside, error);
}

static bool follow(plan *p, tp_error *error)
{
    tp_sidecars *job = p->job;
    tp_affine affine;
    bool needs_world = needs_world_file(p, &affine), is_first;
    if ((!p->input_format->is_video && strcmp(p->input, "-") != 0 &&
         !tp_sidecars_find(&job->inputs, p->input, &p->from, error)) ||
        (!p->encoding->container->format->is_video && strcmp(p->output, "-") != 0 &&
         !tp_sidecars_find(&job->outputs, p->output, &p->beside, error)))
        return false;
    if (!p->from.count && !p->beside.count && !needs_world)
        return claim_file(p, &is_first, error);
    if (!look_at_output(p, error) || !read_sources(p, error))
        return false;
    warn_of_unfollowed(p);
    const tp_format *format = p->encoding->container->format;
    if (format->is_video || format->is_folder || tp_is_stream(p->output)) {
        for (int kind = 0; kind < TP_FOLLOWED_KINDS; kind++)
            warn_of_lost(p, (tp_sidecar_kind)kind,
                         format->is_folder ? "the output is a store"
                                           : "the output is a stream or a video");
        return true;
    }
    if (needs_world && !p->texts[TP_WORLD_FILE].length)
        tp_world_write(&affine, &p->texts[TP_WORLD_FILE]);
    if (needs_world)
        tp_geotiff_remove_affine(&p->encoding->metadata);
    if (p->texts[TP_WORLD_FILE].failed)
        return tp_no_memory(error);
    return claim_file(p, &is_first, error) && (!is_first || edit_output(p, error));
}

static void free_plan(plan *p)
{
    for (int kind = 0; kind < TP_FOLLOWED_KINDS; kind++)
        tp_text_free(&p->texts[kind]);
    tp_sidecar_list_free(&p->from);
    tp_sidecar_list_free(&p->beside);
}

/* A stack gets the sidecars of its first file. Those of the others are named where they differ. */
static bool check_layer(const plan *first, const char *input, tp_error *error)
{
    plan p = {first->job, first->encoding, first->input_format, .input = input};
    bool ok = tp_sidecars_find(&p.job->inputs, input, &p.from, error) && read_sources(&p, error);
    if (ok) {
        warn_of_unfollowed(&p);
        warn_of_others(&p, first->texts);
    }
    free_plan(&p);
    return ok;
}

bool tp_sidecars_follow(tp_sidecars *sidecars, const tp_entry *entry, const tp_format *format,
                        tp_encoding *encoding, tp_error *error)
{
    const tp_listing *listing = sidecars->listing;
    plan p = {.job = sidecars,
              .encoding = encoding,
              .input_format = format,
              .input = (entry ? entry : listing->entries)->input,
              .output = encoding->container->path};
    bool ok = follow(&p, error);
    while (ok && !entry && sidecars->checked_layers + 1 < listing->count)
        ok = check_layer(&p, listing->entries[++sidecars->checked_layers].input, error);
    free_plan(&p);
    return ok;
}
