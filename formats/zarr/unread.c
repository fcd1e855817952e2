/* What a store holds beside its image, which writing in its place would lose. */
#include "formats/zarr/reader.h"

#include <dirent.h>
#include <stdio.h>

static bool is_among(const char *name, const char *const *list)
{
    while (*list && strcmp(name, *list) != 0)
        list++;
    return *list != NULL;
}

static bool is_part_of_image(const tp_container *container, bool is_array, const char *name)
{
    const tp_zarr_reader *reader = container->state->priv;
    size_t length = strlen(name);
    bool is_part = is_among(name, (const char *[]){".", "..", "zarr.json", ".zarray", ".zgroup",
                                                   ".zattrs", ".zmetadata", ".DS_Store", NULL});
    if (is_array)
        return is_part || strspn(name + (*name == 'c'), "0123456789.") == length - (*name == 'c');
    for (int i = 0; i < container->levels.count; i++) {
        const char *path = reader->levels[i].path;
        is_part |= strncmp(path, name, length) == 0 && (!path[length] || path[length] == '/');
    }
    return is_part;
}

static bool find_other_member(const tp_container *container, bool is_array, char *text, size_t room)
{
    DIR *members = opendir(container->state->path);
    snprintf(text, room, "%s", members ? "" : "files that cannot be listed");
    for (const struct dirent *member; members && !*text && (member = readdir(members));) {
        if (!is_part_of_image(container, is_array, member->d_name))
            snprintf(text, room, "its member '%.60s'", member->d_name);
    }
    if (members)
        closedir(members);
    return *text;
}

static bool find_other_attribute(json_t *attributes, char *text, size_t room)
{
    static const char *const known[] = {
        "ome", "multiscales", "omero", "nodata", "_ARRAY_DIMENSIONS", TP_NGFF_OWN_KEY, NULL};
    for (void *at = json_object_iter(attributes); at; at = json_object_iter_next(attributes, at)) {
        if (!is_among(json_object_iter_key(at), known))
            return snprintf(text, room, "its attribute '%.60s'", json_object_iter_key(at)) > 0;
    }
    return false;
}

void tp_zarr_note_unread(tp_container *container, const tp_zarr_node *node)
{
    tp_zarr_reader *reader = container->state->priv;
    const tp_decoder *settings = &container->state->settings;
    int folder = container->state->input->fd;
    if (tp_zarr_is_node(folder, "labels"))
        tp_warn(settings->observer,
                "%s: its labels are not read; each is an image in its folder 'labels'",
                settings->name);
    if (!settings->observer->options->in_place)
        return;
    if (container->series_count > 0)
        container->unread = "the rest of the collection";
    else if (node->is_array && tp_zarr_is_node(folder, ".."))
        container->unread = "its place as an array of a group";
    else if (settings->level > 0)
        container->unread = "its larger levels";
    else if (find_other_member(container, node->is_array, reader->unread, sizeof reader->unread) ||
             find_other_attribute(node->attributes, reader->unread, sizeof reader->unread))
        container->unread = reader->unread;
}
