#include "pipeline/files/groups.h"

#include "formats/select/view.h"
#include "pipeline/files/planes.h"

#include <stdlib.h>

/* Only TIFF, FITS and Zarr have axes, and looking into a video would take a process. */
static bool open_first_file(tp_groups *groups, tp_job *job, tp_error *error)
{
    const char *path = job->listing->entries->input;
    tp_input *file = tp_input_open(path, error);
    const tp_format *format = file ? tp_format_of_input(file, error) : NULL;
    if (!format ||
        !(format->holds & (1U << TP_ITEM_TIFF_TAG | 1U << TP_ITEM_FITS_HEADER | TP_HOLDS_VOLUME))) {
        tp_input_close(file);
        return format || tp_fail_in(error, "%s", path);
    }
    tp_decoder settings = tp_run_decoder(job->run, path, 1, 1);
    groups->container = &groups->first_file;
    return (tp_container_open(groups->container, format, file, path, &settings, error) &&
            tp_select(groups->container, path, NULL, error)) ||
           tp_fail_in(error, "%s", path);
}

/* A bit for each axis that the options combine. */
static bool choose_axes(const tp_job *job, const tp_container *container, unsigned *axes,
                        tp_error *error)
{
    const tp_options *options = &job->run->options;
    const char *name = tp_input_name(job->listing->entries->input);
    tp_plane_axis along = options->along == TP_ALONG_Z ? TP_PLANE_Z : TP_PLANE_T;
    *axes = options->along ? 1U << along : 1U << TP_PLANE_Z | 1U << TP_PLANE_T;
    if (!options->along)
        return true;
    if (job->listing->count == 1)
        return tp_choose_third_axis(options, container, name, &along, error);
    /* The files of a batch are the axis that each of them lacks. */
    return !tp_axis_varies(&container->axes, container->frames, along) ||
           tp_misuse(error,
                     "%s: stacking along an axis that each file has makes a result for each file; "
                     "stack them one at a time",
                     name);
}

static bool divide(tp_groups *groups, int64_t first, size_t count, unsigned axes, tp_error *error)
{
    const tp_axes *all = &groups->container->axes;
    groups->frames = tp_alloc(3 * count + 1, sizeof *groups->frames, error);
    tp_ranked *ranked = groups->frames ? tp_alloc(count, sizeof *ranked, error) : NULL;
    if (!ranked)
        return false;
    groups->firsts = groups->frames + count;
    groups->starts = groups->firsts + count;
    const tp_plane start = tp_plane_of_rank(all, tp_rank_of_frame(all, first));
    for (size_t i = 0; i < count; i++) {
        tp_plane plane = tp_plane_of_rank(all, tp_rank_of_frame(all, first + (int64_t)i));
        for (int axis = 0; axis < TP_AXES; axis++) {
            groups->combined |= axes & (unsigned)(plane.at[axis] != start.at[axis]) << axis;
            plane.at[axis] = axes & 1U << axis ? 0 : plane.at[axis];
        }
        ranked[i] = (tp_ranked){tp_rank_of_plane(all, plane), first + (int64_t)i};
    }
    tp_sort_ranked(ranked, count);
    for (size_t i = 0; i < count; i++) {
        groups->frames[i] = ranked[i].index;
        if (i == 0 || ranked[i].rank != ranked[i - 1].rank) {
            groups->firsts[groups->count] = ranked[i].index;
            groups->starts[groups->count++] = (int64_t)i;
        }
    }
    groups->starts[groups->count] = (int64_t)count;
    free(ranked);
    return true;
}

bool tp_groups_open(tp_groups *groups, tp_job *job, tp_error *error)
{
    bool is_batch = job->listing->is_batch;
    groups->container = is_batch ? NULL : &job->input.container;
    if (is_batch && !open_first_file(groups, job, error))
        return false;
    const tp_container *container = groups->container;
    if (!job->run->options.stack || !container || !tp_is_hyperstack(&container->axes))
        return true;
    unsigned axes;
    return choose_axes(job, container, &axes, error) &&
           divide(groups, is_batch ? 0 : job->input.first,
                  (size_t)(is_batch ? container->frames : job->input.count), axes, error) &&
           (groups->count == 1 || !job->run->options.every ||
            tp_misuse(error, "snapshots are of one image, but the stack makes one for each channel "
                             "or remaining plane"));
}

void tp_groups_close(tp_groups *groups)
{
    tp_container_close(&groups->first_file);
    free(groups->frames);
}
