#include "formats/select/view.h"

#include "formats/microscopy/volumes.h"
#include "formats/select/selection.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct view {
    int series;                /* of the file; -1 for all of them */
    tp_places places[TP_AXES]; /* empty along an axis that is left whole */
    int64_t *frames, *ranks;   /* for each frame, the file's and its own rank */
    int64_t count;

    /* A file whose frames come only in order is opened again for one that lies behind. */
    const char *path;
    tp_container again;
} view;

static bool gives_any_frame(const tp_container *file)
{
    const tp_container_format *hooks = file->format->container;
    return !file->serial && !file->is_video && !file->is_series && !(hooks && hooks->advance);
}

static bool is_counted(const tp_container *file)
{
    return file->frames > 0 && !file->open_ended;
}

static bool open_again(view *v, const tp_container *file, tp_error *error)
{
    const tp_decoder *settings = &file->state->settings;
    tp_container_close(&v->again);
    tp_input *input = tp_input_open(v->path, error);
    if (!input || !tp_container_open(&v->again, settings->format, input, v->path, settings, error))
        return false;
    v->again.state->pick_samples = file->state->pick_samples;
    return true;
}

static bool open_frame(tp_container *container, tp_decoder *decoder, tp_error *error)
{
    view *v = container->state->wrapper_priv;
    tp_container *file = v->again.state ? &v->again : container->state->wrapped;
    int64_t frame = v->frames[container->state->position];
    if (gives_any_frame(file)) {
        file->state->position = frame;
    } else if (frame < file->state->position) {
        if (!open_again(v, container->state->wrapped, error))
            return false;
        file = &v->again;
    }
    bool ended = false;
    while (!ended && file->state->position <= frame) {
        if (!tp_container_next(file, file->state->position == frame ? decoder : NULL, &ended,
                               error))
            return false;
    }
    if (ended)
        return tp_fail(error,
                       "it ends after frame %" PRId64 ", so t=%" PRId64 " cannot be selected",
                       file->state->position, frame + 1);
    for (size_t i = decoder->metadata.count; i-- > 0;) {
        if (decoder->metadata.items[i].traits & TP_DEPENDS_ON_PAGES)
            tp_metadata_remove(&decoder->metadata, &decoder->metadata.items[i]);
    }
    return true;
}

static void close_view(void *priv)
{
    view *v = priv;
    for (int axis = 0; axis < TP_AXES; axis++)
        free(v->places[axis].at);
    tp_container_close(&v->again);
    free(v->frames);
    free(v->ranks);
    free(v);
}

static const tp_wrapper wrapper = {open_frame, close_view};

static const view *view_of(const tp_container *container)
{
    return container->state->wrapper == &wrapper ? container->state->wrapper_priv : NULL;
}

/* The first frame of that rank, or -1. */
static int64_t find_frame(const tp_container *file, int64_t rank)
{
    if (!file->axes.ranks)
        return rank < file->frames || !is_counted(file) ? rank : -1;
    int64_t low = 0;
    for (int64_t high = file->frames; low < high;) {
        int64_t middle = (low + high) / 2;
        if (file->axes.ranks[middle] < rank)
            low = middle + 1;
        else
            high = middle;
    }
    return low < file->frames && file->axes.ranks[low] == rank ? low : -1;
}

/* How far the planes of the selected series, or of any, reach along each axis. */
static void measure(const tp_container *file, int series, int sizes[TP_AXES])
{
    const tp_axes *axes = &file->axes;
    bool differs = series >= 0 && axes->ranks;
    for (int axis = 0; axis < TP_AXES; axis++)
        sizes[axis] = differs ? 1 : TP_MAX(axes->size[axis], 1);
    if (axes->size[0] == 0)
        sizes[TP_PLANE_T] = is_counted(file) ? (int)TP_MIN(file->frames, INT32_MAX) : INT32_MAX;
    for (int64_t i = 0; differs && i < file->frames; i++) {
        tp_plane plane = tp_plane_of_rank(axes, axes->ranks[i]);
        for (int axis = 0; plane.series == series && axis < TP_AXES; axis++)
            sizes[axis] = TP_MAX(sizes[axis], plane.at[axis] + 1);
    }
}

static bool resolve_channels(const tp_container *file, const char *list, int series, int size,
                             tp_places *places, tp_error *error)
{
    tp_volume names;
    bool ok = tp_volume_of_planes(&names, file->description, series, error) &&
              tp_resolve_list(list, TP_PLANE_C, size, &names, places, error);
    tp_volume_free(&names);
    return ok;
}

/* A name must mean the same channel in every series. */
static bool check_names(const view *v, const tp_container *file, const char *list, int series_count,
                        int size, tp_error *error)
{
    const tp_places *first = &v->places[TP_PLANE_C];
    bool ok = true, has_names = list[strspn(list, "0123456789,- ")] != '\0';
    for (int series = 1; ok && has_names && series < series_count; series++) {
        tp_places own = {0};
        ok = (resolve_channels(file, list, series, size, &own, error) ||
              tp_fail_in(error, "series %d", series + 1)) &&
             ((own.count == first->count &&
               memcmp(own.at, first->at, (size_t)own.count * sizeof *own.at) == 0) ||
              tp_misuse(error, "its series differ in which channel is '%s'; select a series too",
                        list));
        free(own.at);
    }
    return ok;
}

static bool add_frame(view *v, int64_t frame, int64_t rank, tp_error *error)
{
    int64_t *frames = tp_grow(v->frames, (size_t)v->count, sizeof *frames, error);
    v->frames = frames ? frames : v->frames;
    int64_t *ranks = frames ? tp_grow(v->ranks, (size_t)v->count, sizeof *ranks, error) : NULL;
    if (!ranks)
        return false;
    v->ranks = ranks;
    frames[v->count] = frame;
    ranks[v->count++] = rank;
    return true;
}

/* Lists the frames, and makes `axes` theirs. */
static bool list_frames(view *v, const tp_container *file, const int *sizes, int series_count,
                        tp_axes *axes, tp_error *error)
{
    bool has_axes = file->axes.size[0] > 0;
    double planes = v->series < 0 ? series_count : 1;
    *axes = has_axes ? file->axes : (tp_axes){.order = {TP_PLANE_C, TP_PLANE_Z, TP_PLANE_T}};
    for (int axis = 0; axis < TP_AXES; axis++)
        planes *= axes->size[axis] = v->places[axis].count ? v->places[axis].count : sizes[axis];
    if (planes > TP_MAX_PLANES)
        return tp_misuse(error, "a selection may have at most %d planes", TP_MAX_PLANES);
    for (int64_t rank = 0; rank < (int64_t)planes; rank++) {
        tp_plane plane = tp_plane_of_rank(axes, rank);
        plane.series += TP_MAX(v->series, 0);
        for (int axis = 0; axis < TP_AXES; axis++)
            plane.at[axis] =
                v->places[axis].at ? v->places[axis].at[plane.at[axis]] : plane.at[axis];
        int64_t frame = find_frame(file, tp_rank_of_plane(&file->axes, plane));
        if (frame >= 0 && !add_frame(v, frame, rank, error))
            return false;
    }
    axes->ranks = v->count < (int64_t)planes ? v->ranks : NULL;
    if (!has_axes)
        *axes = (tp_axes){0};
    return v->count > 0 || tp_misuse(error, "it holds none of the selected planes");
}

static bool check_coverage(tp_container *container, const view *v, tp_error *error)
{
    const tp_container *file = container->state->wrapped;
    int64_t covered = 0;
    if (is_counted(file) && v->count >= file->frames) {
        bool *is_met = tp_alloc((size_t)file->frames, sizeof *is_met, error);
        if (!is_met)
            return false;
        for (int64_t i = 0; i < v->count; is_met[v->frames[i++]] = true)
            covered += !is_met[v->frames[i]];
        free(is_met);
    }
    if (covered == 0 || covered < file->frames)
        container->unread = "the planes that are not selected";
    for (int64_t i = 1; !gives_any_frame(file) && !v->path && i < v->count; i++) {
        if (v->frames[i] <= v->frames[i - 1])
            return tp_misuse(error, "a pipe gives its frames once and in order, so select them so");
    }
    return true;
}

static bool make_view(tp_container *container, const char *const *lists, int series,
                      int series_count, const char *path, tp_error *error)
{
    view *v = tp_alloc(1, sizeof *v, error);
    if (!v || !tp_container_wrap(container, &wrapper, v, error))
        return false;
    const tp_container *file = container->state->wrapped;
    v->series = series;
    v->path = S_ISREG(file->status.st_mode) && path && strcmp(path, "-") != 0 ? path : NULL;
    int sizes[TP_AXES];
    measure(file, series, sizes);
    const char *channels = lists[TP_PLANE_C];
    if (channels &&
        !(resolve_channels(file, channels, TP_MAX(series, 0), sizes[TP_PLANE_C], v->places,
                           error) &&
          (series >= 0 || check_names(v, file, channels, series_count, sizes[TP_PLANE_C], error))))
        return false;
    for (int axis = TP_PLANE_Z; axis < TP_AXES; axis++) {
        if (!lists[axis] ||
            tp_resolve_list(lists[axis], axis, sizes[axis], NULL, &v->places[axis], error))
            continue;
        if (axis == TP_PLANE_Z && file->axes.size[0] == 0 && file->frames != 1)
            tp_error_prefix(error, "its frames count as times");
        return false;
    }
    if (!list_frames(v, file, sizes, series_count, &container->axes, error))
        return false;
    container->frames = container->estimate = v->count;
    container->serial = !gives_any_frame(file);
    container->open_ended = false;
    return check_coverage(container, v, error);
}

/* Pages that an OME file does not describe are no series. */
static int count_series(const tp_container *container)
{
    const tp_axes *axes = &container->axes;
    if (container->description && container->description->series_count > 0)
        return container->description->series_count;
    return axes->size[0]
               ? tp_plane_of_rank(axes, tp_rank_of_frame(axes, container->frames - 1)).series + 1
               : 1;
}

int tp_count_series(const tp_container *container)
{
    if (container->series_count > 0)
        return container->series_count;
    return count_series(view_of(container) ? container->state->wrapped : container);
}

bool tp_select(tp_container *container, const char *path, int64_t range[2], tp_error *error)
{
    const tp_options *options = container->state->settings.observer->options;
    const char *lists[TP_AXES];
    for (int axis = 0; axis < TP_AXES; axis++)
        lists[axis] = tp_selected_list(options, axis);
    int series = tp_selected_series(options), sizes[TP_AXES];
    if (series < 0 && !lists[0] && !lists[1] && !lists[2])
        return true;
    if (series >= tp_count_series(container))
        return tp_misuse(error, "it has %d series, so series=%d cannot be selected",
                         tp_count_series(container), series + 1);
    int series_count = count_series(container);
    series = series_count > 1 ? series : -1;
    measure(container, series, sizes);
    if (lists[TP_PLANE_C] && sizes[TP_PLANE_C] == 1) {
        container->state->pick_samples = tp_pick_samples;
        lists[TP_PLANE_C] = NULL;
    }
    const char *times = lists[TP_PLANE_T];
    int64_t first, end;
    if (lists[TP_PLANE_Z] && container->axes.size[0] == 0 && strcmp(lists[TP_PLANE_Z], "1") == 0)
        lists[TP_PLANE_Z] = NULL;
    if (series < 0 && !lists[TP_PLANE_C] && !lists[TP_PLANE_Z] && !times)
        return true;
    if (range && !gives_any_frame(container) && !lists[TP_PLANE_Z] && times &&
        tp_list_is_run(times, &first, &end) &&
        (end == INT64_MAX ? first + 1 : end) <= sizes[TP_PLANE_T]) {
        range[0] = first;
        range[1] = end;
        return true;
    }
    if (times && !is_counted(container) && tp_list_is_open(times) &&
        !(tp_container_count(container, error) &&
          (is_counted(container) ||
           tp_misuse(error, "a pipe does not tell its length, so give each range an end"))))
        return false;
    return make_view(container, lists, series, series_count, path, error);
}

int64_t tp_frame_in_file(const tp_container *container, int64_t frame)
{
    return view_of(container) ? view_of(container)->frames[frame] : frame;
}

tp_plane tp_plane_in_file(const tp_container *container, int64_t frame)
{
    const tp_axes *axes = view_of(container) ? &container->state->wrapped->axes : &container->axes;
    return tp_plane_of_rank(axes, tp_rank_of_frame(axes, tp_frame_in_file(container, frame)));
}

void tp_part_in_file(const tp_container *container, tp_part *part)
{
    const view *v = container ? view_of(container) : NULL;
    for (int axis = 0; axis < TP_AXES; axis++) {
        part->stride[axis] = 1;
        if (!v || !v->places[axis].at || part->start[axis] < 0)
            continue;
        const int *places = part->places[axis] = v->places[axis].at + part->start[axis];
        part->start[axis] = *places;
        for (int i = 1; part->has_axes && i < part->size[axis]; i++) {
            int step = places[i] - places[i - 1];
            part->stride[axis] = i == 1 || step == part->stride[axis] ? step : 0;
        }
    }
    if (v && part->frame >= 0) {
        part->frames = v->frames + part->frame;
        part->frame = *part->frames;
    }
    part->series += v ? TP_MAX(v->series, 0) : 0;
}
