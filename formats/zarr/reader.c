/* Opening a store: finding its image, and the array of each level. */
#include "formats/zarr/reader.h"

#include "formats/select/selection.h"
#include "formats/zarr/array.h"
#include "formats/zarr/node.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

_Static_assert((int)TP_NGFF_MOST_LEVELS <= (int)TP_MAX_LEVELS, "each level needs its place");

static tp_zarr_reader *reader_of(const tp_container *container)
{
    return container->state->priv;
}

/* ---- Arrays ---- */

static bool read_array(tp_zarr_level *level, const tp_zarr_node *node, tp_error *error)
{
    if (!node->is_array)
        return tp_fail(error, "it is a group, where an array is needed");
    if (!tp_zarr_array_read(&level->array, node->root, node->attributes, error))
        return tp_fail_in(error, "%s", node->file);
    level->has_nodata =
        !level->array.is_bool && tp_zarr_sample_read(json_object_get(node->attributes, "nodata"),
                                                     level->array.depth, level->nodata);
    return true;
}

/* Finds the level's axes: by the group's metadata if there is any, else by its own names. */
static bool find_axes(tp_ngff *ngff, tp_zarr_level *level, tp_error *error)
{
    const tp_zarr_array *array = &level->array;
    int sorted[TP_ZARR_MAX_RANK] = {0, 1, 2, 3, 4};
    if (!*ngff->dimensions) {
        const char *names[TP_ZARR_MAX_RANK];
        tp_zarr_sort_dimensions(array, sorted);
        for (int i = 0; i < array->rank; i++)
            names[i] = array->names[sorted[i]];
        if (!tp_ngff_name_dimensions(array->rank, names, ngff->dimensions, error))
            return false;
    }
    if (strlen(ngff->dimensions) != (size_t)array->rank)
        return tp_fail(error, "it has %d dimensions, but the OME-Zarr metadata has %zu axes",
                       array->rank, strlen(ngff->dimensions));
    tp_zarr_level_set_axes(level, sorted, ngff->dimensions);
    return tp_size_check(level->shape[TP_ZARR_X], level->shape[TP_ZARR_Y], error);
}

/* Opens the node at a path from the metadata. */
static bool open_node(const tp_container *container, const char *path, tp_zarr_node *node,
                      tp_error *error)
{
    int folder = tp_zarr_open_inside(container->state->input->fd, path, error);
    if (folder < 0)
        return false;
    bool ok = tp_zarr_node_open(node, folder, error);
    close(folder);
    return ok;
}

static bool read_level(const tp_container *container, const char *group, int number,
                       tp_error *error)
{
    tp_zarr_reader *reader = reader_of(container);
    tp_zarr_level *level = &reader->levels[number];
    char path[sizeof level->path];
    snprintf(path, sizeof path, "%s%s%s", group, *group ? "/" : "", reader->ngff.paths[number]);
    memcpy(level->path, path, sizeof path);
    tp_zarr_node node = {0};
    bool ok = open_node(container, level->path, &node, error) && read_array(level, &node, error) &&
              find_axes(&reader->ngff, level, error);
    tp_zarr_node_close(&node);
    return ok || tp_fail_in(error, "array %s", level->path);
}

/* The levels end before one that cannot be read, unless that is needed. */
static bool read_levels(tp_container *container, const char *group, tp_error *error)
{
    const tp_decoder *settings = &container->state->settings;
    int count = 0;
    for (tp_error cause; count < reader_of(container)->ngff.level_count; count++) {
        bool is_needed = count <= settings->level;
        if (read_level(container, group, count, is_needed ? error : &cause))
            continue;
        if (is_needed)
            return false;
        tp_warn(settings->observer, "%s: its levels from %d on are not used: %s", settings->name,
                count, cause.message);
        break;
    }
    container->levels.count = count;
    return true;
}

/* ---- Groups ---- */

static bool read_group(tp_ngff *ngff, const tp_zarr_node *node, const char *name,
                       tp_observer *observer, tp_error *error)
{
    tp_ngff_free(ngff);
    *ngff = (tp_ngff){0};
    return !node->attributes ||
           tp_ngff_read(ngff, node->text.data, node->text.length, name, observer, error);
}

/* Names a member that the user could give instead. */
static bool refuse_group(const tp_container *container, tp_error *error)
{
    char first[NAME_MAX + 1] = "";
    DIR *members = opendir(container->state->path);
    for (const struct dirent *member; members && (member = readdir(members));) {
        if (*member->d_name != '.' && (!*first || strcmp(member->d_name, first) < 0) &&
            tp_zarr_is_node(dirfd(members), member->d_name))
            snprintf(first, sizeof first, "%s", member->d_name);
    }
    if (members)
        closedir(members);
    return *first ? tp_fail(error,
                            "it is a Zarr group and no image; name an array or an image within it, "
                            "such as %s/%s",
                            container->state->path, first)
                  : tp_fail(error, "it is a Zarr group with nothing in it");
}

/* bioformats2raw numbers the images of a collection, which are its series. */
static bool enter_collection(tp_container *container, char *group, size_t room, tp_error *error)
{
    const tp_decoder *settings = &container->state->settings;
    int selected = tp_selected_series(settings->observer->options), count = 0;
    do
        snprintf(group, room, "%d", ++count);
    while (count < TP_MAX_PLANES && tp_zarr_is_node(container->state->input->fd, group));
    container->series_count = count;
    if (selected < 0 && count > 1)
        tp_warn(settings->observer,
                "%s: only the first of its %d images is read; select another as a series",
                settings->name, count);
    snprintf(group, room, "%d", selected < count ? TP_MAX(selected, 0) : 0);
    tp_zarr_node node = {0};
    bool ok =
        open_node(container, group, &node, error) &&
        read_group(&reader_of(container)->ngff, &node, settings->name, settings->observer, error);
    tp_zarr_node_close(&node);
    return ok || tp_fail_in(error, "group %s", group);
}

static bool open_group(tp_container *container, const tp_zarr_node *node, tp_error *error)
{
    const tp_decoder *settings = &container->state->settings;
    tp_ngff *ngff = &reader_of(container)->ngff;
    char group[16] = "";
    if (!read_group(ngff, node, settings->name, settings->observer, error) ||
        (ngff->is_collection && !ngff->level_count &&
         !enter_collection(container, group, sizeof group, error)))
        return false;
    return ngff->level_count ? read_levels(container, group, error)
                             : refuse_group(container, error);
}

/* An array that is a level of the image around it takes its axes and sizes from there. Returns its
 * number among those levels, or else 0. */
static int find_in_parent(const tp_container *container)
{
    const tp_decoder *settings = &container->state->settings;
    tp_zarr_reader *reader = reader_of(container);
    tp_ngff *ngff = &reader->ngff;
    int parent = openat(container->state->input->fd, "..", O_RDONLY | O_CLOEXEC), found = -1;
    tp_zarr_node node = {0};
    tp_error ignored;
    bool ok = parent >= 0 && tp_zarr_node_open(&node, parent, &ignored) && !node.is_array &&
              read_group(ngff, &node, settings->name, settings->observer, &ignored) &&
              strlen(ngff->dimensions) == (size_t)reader->levels->array.rank;
    for (int i = 0; ok && found < 0 && i < ngff->level_count; i++) {
        struct stat status;
        if (fstatat(parent, ngff->paths[i], &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            status.st_dev == container->status.st_dev && status.st_ino == container->status.st_ino)
            found = i;
    }
    tp_zarr_node_close(&node);
    if (parent >= 0)
        close(parent);
    if (found < 0) {
        tp_ngff_free(ngff);
        *ngff = (tp_ngff){0};
    }
    return TP_MAX(found, 0);
}

/* ---- The container ---- */

/* `stated` is the level's number in the group's metadata. */
static bool describe(tp_container *container, const tp_zarr_level *level, int stated,
                     tp_error *error)
{
    tp_zarr_reader *reader = reader_of(container);
    const tp_decoder *settings = &container->state->settings;
    const char *letters = reader->ngff.dimensions;
    int64_t shape[TP_ZARR_MAX_RANK];
    for (int axis = 0; axis < TP_ZARR_AXES; axis++) {
        if (level->dimension[axis] >= 0)
            shape[strchr(letters, "tczyx"[axis]) - letters] = level->shape[axis];
        container->chunk[axis] = (int)level->chunk[axis];
        container->shard[axis] = level->array.is_sharded ? (int)level->shard[axis] : 0;
    }
    if (!tp_ngff_describe(&reader->ngff, stated, level->array.rank, shape, NULL,
                          &reader->description, error))
        return false;
    container->description = &reader->description;
    container->axes = reader->description.axes;
    container->frames = reader->description.planes;

    const tp_options *options = settings->observer->options;
    reader->cache_settings = (tp_zarr_cache_settings){
        .level = level,
        .progress = &reader->progress,
        .samples = reader->ngff.volume.samples,
        .limit = settings->cache_limit,
        .reads_all = !options->select && !options->has_frames,
    };
    container->cache_bytes = tp_zarr_cache_bytes(&reader->cache_settings, settings->threads);
    return true;
}

bool tp_zarr_open(tp_container *container, tp_error *error)
{
    tp_zarr_reader *reader = container->state->priv = tp_alloc(1, sizeof *reader, error);
    if (!reader)
        return false;
    reader->monitor = TP_MONITOR;
    int level = container->state->settings.level, stated = level;
    tp_zarr_node node;
    bool ok = tp_zarr_node_open(&node, container->state->input->fd, error) &&
              (node.is_array ? read_array(reader->levels, &node, error)
                             : open_group(container, &node, error));
    if (ok && node.is_array) {
        stated = find_in_parent(container);
        ok = find_axes(&reader->ngff, reader->levels, error);
    }
    if (ok)
        tp_zarr_note_unread(container, &node);
    tp_zarr_node_close(&node);
    for (int i = 0; ok && i < container->levels.count; i++) {
        container->levels.sides[i][0] = (int)reader->levels[i].shape[TP_ZARR_X];
        container->levels.sides[i][1] = (int)reader->levels[i].shape[TP_ZARR_Y];
    }
    return ok && tp_levels_check(&container->levels, level, error) &&
           describe(container, &reader->levels[level], stated, error);
}

void tp_zarr_close(void *priv)
{
    tp_zarr_reader *reader = priv;
    for (int i = 0; i < TP_MAX_LEVELS; i++)
        tp_zarr_cache_destroy(reader->caches[i]);
    tp_description_free(&reader->description);
    tp_ngff_free(&reader->ngff);
    free(reader);
}
