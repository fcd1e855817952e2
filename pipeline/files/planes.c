#include "pipeline/files/planes.h"

#include "formats/fits/fits.h"
#include "formats/microscopy/volumes.h"
#include "formats/select/set.h"
#include "formats/select/view.h"
#include "pipeline/core/decoding.h"
#include "pipeline/core/encoding.h"
#include "pipeline/files/physical.h"

#include <stdlib.h>
#include <string.h>

bool tp_choose_third_axis(const tp_options *options, const tp_container *container,
                          const char *name, tp_plane_axis *axis, tp_error *error)
{
    bool has_z = tp_axis_varies(&container->axes, container->frames, TP_PLANE_Z);
    bool has_t = tp_axis_varies(&container->axes, container->frames, TP_PLANE_T);
    bool is_z = options->along ? options->along == TP_ALONG_Z : has_z;
    *axis = is_z ? TP_PLANE_Z : TP_PLANE_T;
    return (is_z ? has_z || !has_t : has_t || !has_z) ||
           tp_misuse(error, "%s: it has no %s axis to go along, but it has %s", name,
                     is_z ? "z" : "t", is_z ? "t" : "z");
}

tp_channel_label tp_channel_of(const tp_input_frame *frame)
{
    const tp_container *file = &frame->container;
    return file->description ? tp_ome_channel_label(file->description,
                                                    tp_plane_in_file(file, frame->decoder.index))
                             : (tp_channel_label){0};
}

bool tp_check_channel(const tp_input_frame *frame, const tp_channel_label *first, tp_error *error)
{
    const char *way_out = "channels are never mixed, so give only the files of one channel";
    tp_channel_label own = tp_channel_of(frame);
    if (*own.name && *first->name)
        return strcmp(own.name, first->name) == 0 ||
               tp_fail(error, "%s: its channel is '%s', but the first file's is '%s'; %s",
                       frame->decoder.name, own.name, first->name, way_out);
    return !own.number || !first->number || own.number == first->number ||
           tp_fail(error, "%s: its channel is number %d, but the first file's is number %d; %s",
                   frame->decoder.name, own.number, first->number, way_out);
}

typedef struct describer {
    tp_job *job;
    tp_encoding *encoding;
    const tp_output_pages *pages;
    const tp_description *description;
    const tp_axes *axes;
    tp_part *parts;
    int part_count;
    tp_text lost;
} describer;

static int64_t frame_of_page(const tp_output_pages *pages, int64_t page)
{
    return pages->frames ? pages->frames[page] : pages->first + (pages->repeats ? 0 : page);
}

static tp_plane plane_of_page(const describer *d, int64_t page)
{
    return tp_plane_of_rank(d->axes, tp_rank_of_frame(d->axes, frame_of_page(d->pages, page)));
}

/* The run of pages from `page` on that are of one series. */
static tp_part measure_part(describer *d, int64_t page)
{
    const tp_output_pages *pages = d->pages;
    tp_plane low = plane_of_page(d, page), high = low;
    tp_part part = {.series = low.series, .page = page};
    part.frame = pages->is_stack || pages->repeats ? -1 : frame_of_page(pages, page);
    for (; page + part.count < pages->count; part.count++) {
        tp_plane plane = plane_of_page(d, page + part.count);
        if (plane.series != part.series)
            break;
        for (int axis = 0; axis < TP_AXES; axis++) {
            low.at[axis] = TP_MIN(low.at[axis], plane.at[axis]);
            high.at[axis] = TP_MAX(high.at[axis], plane.at[axis]);
        }
    }
    int64_t box = 1;
    for (int axis = 0; axis < TP_AXES; axis++) {
        bool is_combined = pages->combined & 1U << axis;
        part.start[axis] = is_combined ? -1 : low.at[axis];
        box *= part.size[axis] = is_combined ? 1 : high.at[axis] - low.at[axis] + 1;
    }
    part.has_axes = box == part.count;
    if (!part.has_axes && box > 1)
        tp_list_name(&d->lost, "the axes, which these pages do not fill");
    for (int axis = 0; axis < TP_AXES && !part.has_axes; axis++) {
        part.start[axis] = part.size[axis] > 1 ? -1 : part.start[axis];
        part.size[axis] = axis == TP_PLANE_T ? (int)part.count : 1;
    }
    tp_part_in_file(pages->container, &part);
    return part;
}

static void set_change(tp_part *part, const tp_encoding *encoding, const tp_origin *origin)
{
    double decoded = origin->metadata->decoded_gain;
    part->change = encoding->change;
    part->gain = encoding->change.gain * (decoded > 0 ? decoded : 1);
}

/* A further series may have another size or type, so the chain is asked what it makes of that. */
static bool try_series(describer *d, tp_part *part, const tp_origin *first, const tp_chain *chain,
                       tp_graph_spec spec, tp_error *error)
{
    tp_job *job = d->job;
    tp_input_frame input = {.decoder =
                                tp_run_decoder(job->run, job->listing->entries->input, 1, 1)};
    tp_frame *frame = tp_frame_create(&job->scheduler.queue, 0, 1);
    bool ok = frame ? tp_open_page(d->pages->container, frame_of_page(d->pages, part->page),
                                   &input.decoder, error) ||
                          tp_fail_in(error, "%s", job->listing->entries->input)
                    : tp_no_memory(error);
    if (ok) {
        tp_origin origin = tp_origin_of(&input);
        origin.transform = first->transform;
        if (!job->run->options.iterate) /* which keeps the size, and has its own types */
            spec.sources[0] = origin.image;
        else if (!tp_same_desc(&origin.image, &first->image))
            ok = tp_fail(error,
                         "%s: its images differ in size or type, so they cannot be iterated "
                         "together",
                         input.decoder.name);
        ok = ok && tp_attach_file(job, frame, &origin, chain, &spec, error);
        if (ok)
            set_change(part, frame->encoding, &origin);
    }
    if (frame)
        tp_frame_destroy(frame);
    tp_decoder_close(&input.decoder);
    return ok;
}

static bool find_parts(describer *d, const tp_origin *origin, const tp_chain *chain,
                       const tp_graph_spec *spec, tp_error *error)
{
    int64_t page = 0;
    do {
        tp_part *parts = tp_grow(d->parts, (size_t)d->part_count, sizeof *parts, error);
        if (!parts)
            return false;
        d->parts = parts;
        tp_part *part = &parts[d->part_count];
        *part = measure_part(d, page);
        if (page > 0 && part->series >= d->description->series_count)
            break; /* pages that the input does not describe either */
        d->part_count++;
        set_change(part, d->encoding, origin);
        if (page > 0 && !try_series(d, part, origin, chain, *spec, error))
            return false;
        page += part->count;
    } while (page < d->pages->count);
    return true;
}

static bool write_description(describer *d, const tp_dialect *dialect, bool must, tp_error *error)
{
    const tp_description *description = d->description;
    for (int i = 0; dialect == &tp_ome_dialect && i < d->part_count; i++) {
        if (tp_ome_type(d->parts[i].change.to.depth))
            continue;
        tp_list_name(&d->lost, dialect->name);
        return !must || tp_misuse(error, "%s: OME-TIFF cannot hold that depth; choose another",
                                  d->encoding->name);
    }
    if (description->dialect && description->dialect != dialect && description->dialect->write &&
        !description->is_trivial)
        tp_warn(&d->job->run->observer,
                "%s: of %s, the OME-XML keeps only the axes and sizes, and the channels' names and "
                "colours",
                d->encoding->name, description->dialect->name);
    const tp_rewrite rewrite = {description, d->parts, d->part_count, &d->encoding->metadata,
                                &d->lost};
    return dialect->write(&rewrite, error) || tp_fail_in(error, "%s", d->encoding->name);
}

/* Frames without axes are times, unless the options name z. */
static void name_plain_frames(const describer *d, const tp_part *part, tp_volume *volume)
{
    const tp_options *options = &d->job->run->options;
    const tp_container *container = d->pages->container;
    int *size = volume->axes.size;
    if (d->axes->size[0] > 0 || part->frame < 0 || part->count == 1)
        return;
    const int *fps = options->fps[0] || !container ? options->fps : container->fps;
    if (options->along == TP_ALONG_Z && !volume->is_open_ended) {
        size[TP_PLANE_Z] = size[TP_PLANE_T];
        size[TP_PLANE_T] = 1;
    } else if (fps[0] > 0 && (options->fps[0] || !part->frames)) {
        volume->step[TP_MEASURE_T] = (double)fps[1] / fps[0];
    }
}

static bool describe_volume(describer *d, const tp_origin *origin, tp_error *error)
{
    const tp_description *description = d->description;
    const tp_metadata *metadata = &d->encoding->metadata;
    tp_volume *volume = &d->encoding->container->volume;
    tp_part part = measure_part(d, 0);
    if (part.count < d->pages->count)
        return tp_misuse(error,
                         "%s: a store holds one image, but the input has several series; "
                         "select one, as in series=1",
                         d->encoding->name);
    set_change(&part, d->encoding, origin);
    tp_volume_free(volume);
    if (!tp_volume_of_input(volume, description, part.series, origin->metadata, &part.change.from,
                            error) ||
        !tp_volume_follow(volume, &part, d->axes, description->is_turned, &d->lost, error))
        return false;
    bool has_size = volume->step[TP_MEASURE_X] > 0 || volume->step[TP_MEASURE_Y] > 0;
    for (int axis = 0; axis < 2 && !has_size && metadata->per_metre; axis++)
        volume->step[axis] = metadata->resolution[axis] > 0 ? 1e6 / metadata->resolution[axis] : 0;
    name_plain_frames(d, &part, volume);
    if (description->dialect && !description->is_only_volume && !description->is_trivial &&
        !part.change.strip)
        tp_warn(&d->job->run->observer,
                "%s: of %s, the store keeps only the axes and sizes, and the channels' names and "
                "colours",
                d->encoding->name, description->dialect->name);
    return true;
}

void tp_warn_of_lost_description(tp_job *job, const tp_frame *frame, const tp_container *container)
{
    if (frame->encoding && container->description && !container->description->is_trivial)
        tp_warn(&job->run->observer, "%s: dropped, as %s: the axes and units in %s",
                frame->encoding->name,
                frame->encoding->container->format == container->format ||
                        frame->encoding->container->format->holds & TP_HOLDS_VOLUME
                    ? "its pages come from several files"
                    : "its format cannot hold it",
                container->description->dialect->name);
}

static bool check_in_place(const tp_job *job, const tp_container *container,
                           const tp_origin *origin, const char *path, tp_error *error)
{
    const char *lost = tp_leaves_out_samples(&origin->metadata->picked)
                           ? "the bands that are not selected"
                           : container->unread;
    struct stat status;
    return !job->run->options.in_place || !lost || stat(path, &status) != 0 ||
           status.st_dev != container->status.st_dev || status.st_ino != container->status.st_ino ||
           tp_fail(error, "%s: replacing it would lose %s; write to another name", path, lost);
}

/* A page's own description, as of one series among several, goes when the layout changes. */
static void note_lost_text(describer *d, const tp_origin *origin)
{
    const tp_item *old = tp_metadata_find(origin->metadata, TP_ITEM_TEXT, "Description");
    if (old && tp_states_axes(old) && !d->encoding->change.strip &&
        !tp_metadata_find(&d->encoding->metadata, TP_ITEM_TEXT, "Description"))
        tp_list_name(&d->lost, "the description of its axes");
}

static bool spreads(const tp_chain *chain)
{
    bool found = false;
    for (int i = 0; i < chain->all_count; i++)
        found |= chain->all[i]->halo > 0 || chain->all[i]->filter.halo_all;
    return found;
}

/* Corrects the header of a FITS file. */
static bool describe_cube(const tp_job *job, tp_frame *frame, const tp_output_pages *pages,
                          tp_text *lost, tp_error *error)
{
    const tp_job_input *input = &job->input;
    tp_encoding *encoding = frame->encoding;
    if (encoding->container->format != &tp_fits_format)
        return true;
    tp_fits_job what = {.change = &encoding->change,
                        .pages = pages->count,
                        .first = pages->first,
                        .count = pages->count,
                        .combined = pages->combined,
                        .sums = job->run->options.stack == TP_STACK_SUM,
                        .stretches =
                            tp_chain_stretches(job->run->chain) || encoding->change.rescales,
                        .spreads = spreads(job->run->chain)};
    bool joins_files =
        job->listing->count > 1 && !pages->frames && (pages->count > 1 || pages->is_stack);
    if (joins_files || pages->repeats) {
        what.count = 0;
    } else if (pages->is_stack && pages->count == 1 && input->picks) {
        what.frames = input->picks;
        what.count = input->pick_count;
    } else if (pages->frames && pages->container) {
        int64_t frames = pages->container->frames;
        what.first = job->listing->is_batch ? 0 : input->first;
        what.count = (job->listing->is_batch ? frames : TP_MIN(input->end, frames)) - what.first;
    }
    int64_t *frames = tp_alloc((size_t)what.count + 1, sizeof *frames, error);
    for (int64_t i = 0; frames && i < what.count; i++) {
        frames[i] = what.frames ? what.frames[i] : what.first + i;
        if (pages->container)
            frames[i] = tp_frame_in_file(pages->container, frames[i]);
    }
    what.frames = frames;
    bool ok = frames && tp_fits_adapt(&encoding->metadata, &what, lost, error);
    free(frames);
    return ok;
}

bool tp_describe_pages(tp_job *job, tp_frame *frame, const tp_output_pages *pages,
                       const tp_origin *origin, const tp_chain *chain, const tp_graph_spec *spec,
                       tp_error *error)
{
    static const tp_description nothing;
    const tp_container *container = pages->container;
    if (!frame->encoding)
        return true;
    const tp_container_writer *file = frame->encoding->container;
    if (tp_is_in_set(container, file->path))
        return tp_misuse(error, "%s: it is a file of the input's set; write to another name",
                         frame->encoding->name);
    if (container && !check_in_place(job, container, origin, file->path, error))
        return false;
    describer d = {job, frame->encoding, pages, &nothing, &nothing.axes, .parts = NULL};
    bool is_tiff = file->format->holds & 1U << TP_ITEM_TIFF_TAG;
    bool must_be_ome = is_tiff && tp_is_ome_name(file->path);
    bool holds_volume = file->format->holds & TP_HOLDS_VOLUME;
    if (container && (is_tiff || holds_volume)) {
        d.description = container->description ? container->description : &nothing;
        d.axes = &container->axes;
        if (container->description &&
            plane_of_page(&d, 0).series >= TP_MAX(d.description->series_count, 1)) {
            d.description = &nothing;
            d.axes = &nothing.axes;
        }
    } else if (container) {
        tp_warn_of_lost_description(job, frame, container);
    }
    note_lost_text(&d, origin);
    const tp_dialect *dialect = d.description->dialect;
    /* tifffile cannot read a COG's levels under ImageJ's description. */
    if (must_be_ome || (dialect && !dialect->write) ||
        (dialect == &tp_imagej_dialect && file->format->variant_of))
        dialect = must_be_ome || !d.description->is_trivial ? &tp_ome_dialect : NULL;
    bool ok = holds_volume ? describe_volume(&d, origin, error)
                           : !dialect || (find_parts(&d, origin, chain, spec, error) &&
                                          write_description(&d, dialect, must_be_ome, error));
    ok = ok && describe_cube(job, frame, pages, &d.lost, error);
    if (ok && d.lost.length)
        tp_warn(&job->run->observer, "%s: dropped, as it may no longer be true: %s",
                d.encoding->name, d.lost.data);
    ok = ok && (!d.lost.failed || tp_no_memory(error));
    tp_text_free(&d.lost);
    free(d.parts);
    return ok;
}
