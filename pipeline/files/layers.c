#include "pipeline/files/layers.h"

#include "formats/metadata/gdal.h"
#include "pipeline/core/decoding.h"
#include "pipeline/core/encoding.h"
#include "pipeline/core/units.h"
#include "pipeline/files/groups.h"
#include "pipeline/files/planes.h"
#include "pipeline/files/uncounted.h"
#include "pipeline/modes/iteration.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

typedef struct layers {
    tp_job *job;
    const tp_groups *groups;
    int64_t group; /* that these layers are, from 0 */
    tp_image_job image_job;
    tp_origin origin;    /* of the first layer */
    int64_t first_frame; /* its place in its file */
    tp_channel_label channel;
    tp_metadata metadata;
    atomic_int count;
    tp_source *sources;

    /* The first so many layers may stay open. One that goes to the file instead is closed there. */
    int most_open;
    tp_input_frame *open;
    bool *goes_to_file;
    int threads; /* that decode into the file */

    tp_monitor monitor;
    int placed; /* in `open`, so far */
    tp_storage *file;
} layers;

static tp_short_text describe(const tp_image_desc *image)
{
    static const char *const depths[] = {"", "8", "16", "s16", "f32"};
    static const char *const channels[] = {"", "grey", "greya", "rgb", "rgba"};
    tp_short_text text;
    snprintf(text.text, sizeof text.text, "%s%s at depth %s",
             image->yuv.bits ? "YUV" : channels[image->layout.channels],
             image->layout.bands ? " with bands" : "", depths[image->layout.depth]);
    return text;
}

static bool check_alike(const layers *all, const tp_input_frame *layer, tp_error *error)
{
    const tp_image_desc *first = &all->origin.image, image = tp_desc_of(&layer->decoder);
    tp_layout a = tp_seen(&image), b = tp_seen(first);
    if (tp_same_desc(&image, first))
        return tp_check_channel(layer, &all->channel, error);
    if (a.width != b.width || a.height != b.height)
        tp_fail(error, "it is %dx%d, but the stack's first frame is %dx%d", a.width, a.height,
                b.width, b.height);
    else if (!tp_same_layout(&a, &b) || !image.yuv.bits != !first->yuv.bits)
        tp_fail(error, "it is %s, but the stack's first frame is %s", describe(&image).text,
                describe(first).text);
    else
        tp_fail(error, "its %s differs from that of the stack's first frame",
                first->yuv.bits ? "kind of YUV" : "nodata");
    if (!layer->entry)
        tp_error_prefix(error, "frame %d", layer->number);
    return tp_fail_in(error, "%s", layer->decoder.name);
}

/* Checks a batch's file, which may hold so many bytes of its image at once. It gives no warnings,
 * as the file will be opened again. */
static bool try_file(const layers *all, int64_t index, uint64_t bytes, bool *is_video,
                     tp_error *error)
{
    const tp_job_input *input = &all->job->input;
    tp_options options = all->job->run->options;
    options.on_warning = NULL;
    tp_observer quiet;
    tp_observer_init(&quiet, &options);
    tp_input_frame layer = {
        .decoder = tp_run_decoder(all->job->run, tp_job_input_entry(input, index)->input, 1, 1)};
    layer.decoder.observer = &quiet;
    layer.decoder.whole_limit = bytes;
    bool ok = tp_input_frame_open(input, &layer, index, error) && check_alike(all, &layer, error);
    *is_video = layer.container.is_video;
    tp_input_frame_close(&all->job->input, &layer);
    return ok;
}

/* Looks at every header of a batch. A file that opens only with room for a whole image would hold
 * it for as long as it stayed open, and limits how many can be decoded at once. */
static bool check_files(layers *all, tp_error *error)
{
    tp_job *job = all->job;
    uint64_t memory = job->run->budget.memory;
    for (int64_t i = 0; i < job->input.count && !job->scheduler.queue.error.failed; i++) {
        bool is_video, may_stay = i < all->most_open;
        bool streams = may_stay && try_file(all, i, TP_MIN(TP_MIB, memory), &is_video, error);
        while (!streams && !try_file(all, i, memory / (uint64_t)all->threads, &is_video, error)) {
            if (all->threads == 1)
                return false;
            all->threads /= 2;
        }
        if (may_stay)
            all->goes_to_file[i] = !streams || is_video;
    }
    return true;
}

static int count_most_open(const tp_job *job)
{
    struct rlimit files = {.rlim_cur = 1024};
    getrlimit(RLIMIT_NOFILE, &files);
    uint64_t most =
        TP_MIN(files.rlim_cur / 8, job->listing->is_batch ? (uint64_t)job->input.count : 1);
    return tp_budget_codecs(&job->run->budget, (int)TP_CLAMP(most, 1, TP_MOST_OPEN_LAYERS));
}

static bool take(layers *all, tp_input_frame *layer, bool *ended, tp_error *error)
{
    tp_job *job = all->job;
    int threads = job->run->options.threads;
    int64_t count = job->input.count < 0 ? threads : job->input.count;
    return tp_job_input_take(&job->input, layer, (int)TP_DIV_UP(threads, count),
                             all->most_open + job->aux->count, ended, error);
}

/* Reads the first layer's header, and of a batch checks all the others'. */
static bool open_layers(layers *all, tp_error *error)
{
    tp_job *job = all->job;
    all->most_open = count_most_open(job);
    if (job->input.count > TP_MAX_LAYERS &&
        job->input.container.frames + job->listing->is_batch > 0)
        return tp_fail(error, "the stack is over the limit of %d frames", TP_MAX_LAYERS);
    all->open = tp_alloc((size_t)all->most_open, sizeof *all->open, error);
    all->goes_to_file = tp_alloc((size_t)all->most_open, sizeof *all->goes_to_file, error);
    bool ended = false;
    if (!all->open || !all->goes_to_file || !take(all, all->open, &ended, error))
        return false;
    if (ended)
        return tp_first_error_check(&job->scheduler.queue.error, error) &&
               tp_fail(error, "there is no frame");
    all->origin = tp_origin_of(all->open);
    all->origin.entry = NULL;
    all->image_job.input = all->origin.image;
    if (!tp_convert_input(&job->run->colours, &all->open->decoder, &all->image_job.input, error) ||
        !tp_read_units(job->run->chain, &all->open->decoder, &all->image_job.units, error))
        return false;

    all->image_job.number = all->groups->count > 1 ? (int)all->group + 1 : all->open->number;
    all->first_frame = all->open->decoder.index;
    all->channel = tp_channel_of(all->open);
    all->count = all->image_job.layer_count = 1;
    tp_input_frame_warn_of_the_rest(&job->input, all->open);
    if (!tp_metadata_copy(&all->metadata, all->origin.metadata, error))
        return false;
    all->origin.metadata = &all->metadata;
    all->goes_to_file[0] = job->input.count != 1;
    all->threads = job->input.container.serial
                       ? 1
                       : tp_budget_codecs(&job->run->budget, job->run->options.threads);
    return job->input.count == 1 || !job->listing->is_batch || check_files(all, error);
}

static uint64_t layer_pixels(const layers *all)
{
    tp_layout seen = tp_seen(&all->origin.image);
    return tp_image_pixels(&seen);
}

static tp_store store_in_file(const layers *all, int64_t index)
{
    const tp_layout *layout = &all->origin.image.layout;
    return tp_store_in(all->file, (uint64_t)index * tp_image_bytes(layout), layout);
}

static bool decode_to_file(layers *all, tp_input_frame *layer, tp_error *error)
{
    tp_first_error *failure = &all->job->scheduler.queue.error;
    tp_lock(&all->monitor);
    bool ok = all->file || (all->file = tp_storage_create(TP_IN_FILE, 0, error));
    tp_unlock(&all->monitor);
    if (!ok)
        return false;
    tp_source source = {store_in_file(all, layer->sequence), &layer->decoder,
                        (int)(layer->sequence % all->threads)};
    if (!tp_decoding_run(&(tp_decoding){.source = &source, .error = failure}))
        return tp_first_error_check(failure, error);
    tp_advance(&all->job->run->observer, layer_pixels(all));
    tp_input_frame_close(&all->job->input, layer);
    return true;
}

/* Opens the next layer in its place among the open ones or, beyond those, in *layer. */
static bool take_next(layers *all, tp_input_frame **layer, bool *ended, tp_error *error)
{
    bool ok = true;
    tp_lock(&all->monitor); /* so that those with a place come in its order */
    int place = all->placed;
    if (place < all->most_open) {
        *layer = &all->open[all->placed++];
        ok = place == 0 || take(all, *layer, ended, error);
    }
    tp_unlock(&all->monitor);
    ok = ok && (place < all->most_open || take(all, *layer, ended, error));
    if (!ok || *ended || place == 0)
        return ok;
    tp_input_frame_warn_of_the_rest(&all->job->input, *layer);

    tp_lock(&all->monitor);
    all->origin.mixes_calibrations |=
        tp_calibrations_differ(&all->metadata, &(*layer)->decoder.metadata, !(*layer)->entry);
    tp_unlock(&all->monitor);
    return check_alike(all, *layer, error) &&
           tp_convert_layer(&all->job->run->colours, &(*layer)->decoder, &all->image_job.input,
                            (*layer)->sequence, error) &&
           (++all->count <= TP_MAX_LAYERS ||
            tp_fail(error, "the stack is over the limit of %d frames", TP_MAX_LAYERS));
}

static void take_layers(void *shared, int number)
{
    layers *all = shared;
    tp_error error;
    bool ok = true;
    (void)number;
    for (bool ended = false; ok && !ended;) {
        tp_input_frame passing = {0}, *layer = &passing;
        ok = take_next(all, &layer, &ended, &error);
        if (ok && !ended && (layer == &passing || all->goes_to_file[layer->sequence]))
            ok = decode_to_file(all, layer, &error);
        tp_input_frame_close(&all->job->input, &passing);
    }
    if (!ok)
        tp_queue_stop(&all->job->scheduler.queue, &error);
}

/* A layer counts as progress when it goes to the file, and again when it is combined. */
static void expect(layers *all)
{
    tp_run *run = all->job->run;
    int64_t frames = tp_job_input_estimate(&all->job->input), in_file = frames;
    for (int i = 0; all->job->listing->is_batch && i < all->most_open; i++)
        in_file -= !all->goes_to_file[i];
    int64_t later = run->options.iterate ? run->options.iterate : frames;
    uint64_t own = layer_pixels(all) * (uint64_t)(in_file + later);
    all->image_job.later_pixels = own * (uint64_t)TP_MAX(all->groups->count - all->group - 1, 0);
    tp_expect(&run->observer, frames ? run->observer.done + own + all->image_job.later_pixels : 0);
}

/* While the driver starts there is time to get the pages for the first snapshots. */
static void prepare_snapshots(const layers *all)
{
    tp_run *run = all->job->run;
    tp_layout seen = tp_seen(&all->origin.image),
              made = tp_asked_output(&seen, &run->options).layout;
    made.width = seen.width;
    made.height = seen.height;
    tp_budget_stock(&run->budget, tp_image_bytes(&made), tp_count_snapshots(&run->options));
}

static void find_layers(void *owner)
{
    layers *all = owner;
    tp_job *job = all->job;
    if (job->input.count != 1) {
        expect(all);
        tp_run_parallel(&job->run->context->threads, all->threads, take_layers, all);
    }
    if (job->scheduler.queue.error.failed)
        return;
    tp_error error;
    all->image_job.layers = all->sources =
        tp_alloc((size_t)all->count, sizeof *all->sources, &error);
    all->image_job.layer_count = all->count;
    if (!all->sources ||
        !tp_join_layer_conversions(&job->run->colours, all->count, &all->image_job.input, &error))
        tp_queue_stop(&job->scheduler.queue, &error);
    for (int i = 0; all->sources && i < all->count; i++) {
        if (i < all->most_open && !all->goes_to_file[i])
            all->sources[i] = (tp_source){.decoder = &all->open[i].decoder, .track = i};
        else
            all->sources[i].store = store_in_file(all, i);
    }
    prepare_snapshots(all);
}

/* The pages of a shared file are the groups, or the snapshots of an iteration. */
static tp_output_pages list_pages(const layers *all)
{
    const tp_job *job = all->job;
    const tp_groups *groups = all->groups;
    tp_output_pages pages = {.container = groups->container,
                             .count = job->shared.path ? (int64_t)job->shared.planned : 1,
                             .first = all->first_frame,
                             .combined = groups->combined,
                             .is_stack = job->run->options.stack};
    if (pages.count > 1 && groups->count > 1)
        pages.frames = groups->firsts;
    pages.repeats = pages.count > 1 && !pages.frames;
    return pages;
}

static bool attach_output(void *owner, tp_frame *frame, int64_t index, const tp_chain *chain,
                          tp_graph_spec *spec, tp_transform before, tp_error *error)
{
    layers *all = owner;
    all->origin.transform = before;
    if (all->groups->count > 1)
        frame->number = all->image_job.number;
    tp_output_pages pages = list_pages(all);
    bool begins_file = !all->job->shared.path || (index == 0 && all->group == 0);
    if (!tp_attach_file(all->job, frame, &all->origin, chain, spec, error) ||
        (begins_file &&
         !tp_describe_pages(all->job, frame, &pages, &all->origin, chain, spec, error)))
        return false;
    tp_scheduler_size(&all->job->scheduler, frame, 0);
    /* An iteration's input has been read to its end by now, and every snapshot gets its trailer. */
    return !all->job->run->options.iterate || !frame->encoding || all->goes_to_file[0] ||
           tp_metadata_copy(&frame->encoding->trailer, tp_decoder_trailer(&all->open->decoder),
                            error);
}

/* Pages count as their first, as they do for a single image. */
static bool pick_one_frame(tp_job *job, tp_error *error)
{
    tp_job_input *input = &job->input;
    if (job->run->options.stack || input->count == 1)
        return true;
    bool narrowed;
    if (!tp_narrow_uncounted(input, &narrowed, error))
        return false;
    if (narrowed)
        return true;
    if (job->listing->is_batch || input->container.is_video)
        return tp_misuse(error, "iterating takes one image; select one frame, or stack them");
    tp_warn(&job->run->observer,
            "%s: only the first of its frames is used; select a frame to use another", input->name);
    input->count = 1;
    return true;
}

static void run_group(tp_job *job, const tp_groups *groups, int64_t group)
{
    tp_run *run = job->run;
    layers all = {.job = job, .groups = groups, .group = group, .monitor = TP_MONITOR};
    all.image_job = (tp_image_job){&job->scheduler, job->aux, .owner = &all,
                                   .find_layers = find_layers, .attach_output = attach_output};
    int64_t outputs = tp_count_snapshots(&run->options);
    tp_error error;
    if (groups->count > 0)
        tp_job_input_pick(&job->input, groups->container, groups->frames + groups->starts[group],
                          groups->starts[group + 1] - groups->starts[group]);
    if (!open_layers(&all, &error) ||
        (outputs > 1 && !tp_job_allow_whole_frames(job, 4, outputs, &error)))
        tp_queue_stop(&job->scheduler.queue, &error);
    else if (run->options.iterate)
        tp_run_iteration(&all.image_job);
    else
        tp_run_stack(&all.image_job); /* its frame streams, so it is finished on return */
    for (int i = 0; all.open && i < all.most_open; i++)
        tp_input_frame_close(&job->input, &all.open[i]);
    tp_storage_destroy(&all.file);
    tp_metadata_free(&all.metadata);
    free(all.sources);
    free(all.open);
    free(all.goes_to_file);
}

void tp_run_layers(tp_job *job)
{
    tp_frame_queue *queue = &job->scheduler.queue;
    tp_groups groups = {0};
    tp_error error;
    job->run->frames = 1;
    bool loads_twice = job->run->options.iterate && job->run->with_before;
    if (!pick_one_frame(job, &error) || !tp_groups_open(&groups, job, &error) ||
        ((groups.count > 1 || loads_twice) && !tp_aux_inputs_load(job->aux, job->run, &error)) ||
        !tp_job_output_open(job, TP_MAX(groups.count, tp_count_snapshots(&job->run->options)),
                            &error))
        tp_queue_stop(queue, &error);
    for (int64_t i = 0; i < TP_MAX(groups.count, 1) && !queue->error.failed; i++)
        run_group(job, &groups, i);
    tp_groups_close(&groups);
}
