#include "pipeline/volumes/neighbours.h"

#include "formats/select/view.h"
#include "pipeline/files/planes.h"

static int number_of(const tp_neighbours *all, int64_t frame)
{
    return all->kind == TP_FILES_OF_BATCH   ? all->job->listing->entries[frame].number
           : all->kind == TP_PAGES_OF_BATCH ? (int)all->page + 1
                                            : (int)frame + 1;
}

static bool is_to_be_made(const tp_neighbours *all, int64_t frame)
{
    const tp_job_input *input = &all->job->input;
    return !(all->kind == TP_FILES_OF_BATCH && all->job->listing->entries[frame].is_neighbour) &&
           !(input->is_done && input->is_done(input->user, number_of(all, frame)));
}

static bool count_if_done(void *user, int64_t frame)
{
    const tp_neighbours *all = user;
    bool is_wanted = is_to_be_made(all, frame);
    all->job->input.skipped += !is_wanted && all->kind != TP_FILES_OF_BATCH;
    return is_wanted;
}

/* The files of a batch are the third axis, unless the options name one that each file has. */
static bool goes_through_files(const tp_job *job)
{
    const tp_container *container = &job->input.container;
    const tp_along along = job->run->options.along;
    return job->listing->batch && job->listing->batch->count > 1 &&
           tp_is_hyperstack(&container->axes) &&
           !(along && tp_axis_varies(&container->axes, container->frames,
                                     along == TP_ALONG_Z ? TP_PLANE_Z : TP_PLANE_T));
}

static bool find_frames(tp_neighbours *all, bool selects, tp_error *error)
{
    const tp_job_input *input = &all->job->input;
    const tp_container *container = &input->container;
    tp_tracks *tracks = &all->tracks;
    tp_options unsharded = all->job->run->options;
    unsharded.shard = unsharded.shard_count = 0;
    unsharded.has_frames &= selects;
    if (!tp_job_input_select(input, &unsharded, &tracks->first, &tracks->end, error))
        return tp_fail_in(error, "%s", input->name);
    if (tracks->end - tracks->first == 1)
        return selects || all->job->listing->batch->count == 1 ||
               tp_fail(error,
                       "%s: it has one frame, but other files have several; filter them apart, so "
                       "that the third axis is clear",
                       input->name);
    all->kind = TP_FRAMES_OF_FILE;
    tracks->axes = tp_is_hyperstack(&container->axes) ? &container->axes : NULL;
    return !tracks->axes ||
           tp_choose_third_axis(&unsharded, container, input->name, &tracks->along, error);
}

bool tp_neighbours_open(tp_neighbours *all, tp_job *job, bool selects, tp_error *error)
{
    const tp_listing *listing = job->listing;
    const tp_options *options = &job->run->options;
    *all = (tp_neighbours){job, .tracks = {.is_wanted = count_if_done,
                                           .user = all,
                                           .delay = tp_chain_halo_z(job->run->chain)}};
    if (!tp_chain_goes_along(job->run->chain) || (listing->is_batch && listing->count == 1))
        return true;
    if (!listing->is_batch && !goes_through_files(job))
        return find_frames(all, selects, error);
    all->kind = listing->is_batch ? TP_FILES_OF_BATCH : TP_PAGES_OF_BATCH;
    all->tracks.end = (int64_t)(listing->is_batch ? listing : listing->batch)->count;
    if (listing->is_batch)
        return true;
    const tp_container *container = &job->input.container;
    if (!options->along && listing->entries == listing->batch->entries &&
        tp_axis_varies(&container->axes, container->frames, TP_PLANE_Z))
        tp_warn(&job->run->observer,
                "the third axis is the files, though they have a z of their own; the option along "
                "chooses z within each file, or t for the files");
    return tp_neighbours_may_replace(all, error);
}

bool tp_neighbours_may_replace(const tp_neighbours *all, tp_error *error)
{
    return all->kind == TP_FRAMES_OF_FILE || !all->job->run->options.in_place ||
           tp_misuse(error, "the files cannot be replaced one by one, as their neighbours along "
                            "the third axis need them as they are; write to another folder");
}

void tp_neighbours_close(tp_neighbours *all)
{
    tp_tracks_free(&all->tracks);
}

void tp_neighbours_begin(tp_neighbours *all)
{
    const tp_job *job = all->job;
    bool is_one_file = all->kind == TP_PAGES_OF_BATCH;
    all->tracks.wanted_first =
        is_one_file ? job->listing->entries - job->listing->batch->entries : job->input.first;
    all->tracks.wanted_end = is_one_file ? all->tracks.wanted_first + 1 : job->input.end;
}

bool tp_neighbours_advance(tp_neighbours *all, bool *ended, tp_error *error)
{
    for (;;) {
        if (!tp_tracks_advance(&all->tracks, ended, error))
            return all->job->input.name ? tp_fail_in(error, "%s", all->job->input.name) : false;
        if (!*ended || all->kind != TP_PAGES_OF_BATCH || ++all->page == all->job->input.count)
            return true;
        tp_tracks_rewind(&all->tracks);
    }
}

int tp_neighbour_number(const tp_neighbours *all, int plane)
{
    return number_of(all, tp_tracks_frame(&all->tracks, plane));
}

bool tp_neighbour_is_wanted(const tp_neighbours *all, int plane)
{
    const int64_t frame = tp_tracks_frame(&all->tracks, plane);
    return frame >= all->tracks.wanted_first && frame < all->tracks.wanted_end &&
           is_to_be_made(all, frame);
}

/* Passes over the frames before it. */
static bool open_frame(tp_job_input *input, int64_t index, tp_decoder *decoder, bool *ended,
                       tp_error *error)
{
    bool ok = true;
    for (; ok && !*ended && input->position <= index; input->position += !*ended)
        ok = tp_container_next(&input->container, input->position == index ? decoder : NULL, ended,
                               error);
    return ok || tp_fail_in(error, "%s", input->name);
}

static bool open_page_of_other(const tp_neighbours *all, const char *path, tp_input_frame *frame,
                               tp_error *error)
{
    const tp_container *own = &all->job->input.container;
    tp_container *other = &frame->container;
    return (tp_open_file(other, path, &frame->decoder, error) &&
            tp_select(other, path, NULL, error) &&
            ((other->frames == own->frames &&
              tp_same_axes(&other->axes, &own->axes, own->frames)) ||
             tp_fail(error,
                     "its channels, depths or times differ from those of %s, its neighbour along "
                     "the third axis; name an axis to go along in each file",
                     all->job->input.name)) &&
            tp_open_page(other, all->page, &frame->decoder, error)) ||
           tp_fail_in(error, "%s", path);
}

bool tp_neighbour_open(tp_neighbours *all, int plane, tp_input_frame *frame, bool *ended,
                       tp_error *error)
{
    tp_job *job = all->job;
    tp_job_input *input = &job->input;
    const int64_t index = tp_tracks_frame(&all->tracks, plane);
    const tp_entry *entry = all->kind == TP_FILES_OF_BATCH   ? &job->listing->entries[index]
                            : all->kind == TP_PAGES_OF_BATCH ? &job->listing->batch->entries[index]
                                                             : job->listing->entries;
    *ended = false;
    frame->number = number_of(all, index);
    frame->decoder =
        tp_run_decoder(job->run, entry->input, job->scheduler.codec_threads, 1 + job->aux->count);
    if (all->kind == TP_FILES_OF_BATCH)
        return tp_input_frame_open(input, frame, index, error);
    if (entry != job->listing->entries)
        return open_page_of_other(all, entry->input, frame, error);
    if (!open_frame(input, frame->number - 1, &frame->decoder, ended, error))
        return false;
    if (*ended)
        tp_tracks_cut(&all->tracks, input->position);
    return !*ended || input->position > input->first ||
           tp_fail(error, "%s: it ends after %lld frames, before those that are selected",
                   input->name, (long long)input->position);
}
