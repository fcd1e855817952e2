#include "formats/zarr/node.h"

#include "base/input.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The name of the metadata that the folder has, or NULL. */
static const char *find_metadata(int folder, const char *path)
{
    static const char *const names[] = {"zarr.json", ".zarray", ".zgroup"};
    for (int i = 0; i < TP_COUNT(names); i++) {
        char file[PATH_MAX];
        if (snprintf(file, sizeof file, "%s/%s", path, names[i]) < PATH_MAX &&
            faccessat(folder, file, F_OK, 0) == 0)
            return names[i];
    }
    return NULL;
}

bool tp_zarr_is_node(int folder, const char *path)
{
    return find_metadata(folder, path) != NULL;
}

static bool read_text(int folder, const char *name, tp_text *text, tp_error *error)
{
    /* Opening a named pipe would otherwise wait for a writer. */
    int file = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return tp_fail(error, "%s", strerror(errno));
    tp_input *input = tp_input_adopt(file, error);
    bool ok = input && (S_ISREG(input->status.st_mode) || tp_fail(error, "it is not a file"));
    char block[16 * TP_KIB];
    for (size_t got = 1; ok && got && text->length <= TP_JSON_MAX_BYTES && !text->failed;) {
        got = tp_input_read(input, block, sizeof block);
        tp_text_append(text, block, got);
    }
    ok = tp_input_check(input, ok, error);
    tp_input_close(input);
    return ok && (!text->failed || tp_no_memory(error));
}

static bool read_json(int folder, const char *name, tp_text *text, json_t **root, tp_error *error)
{
    tp_text_free(text);
    *text = (tp_text){0};
    if (read_text(folder, name, text, error))
        *root = tp_json_parse(tp_text_string(text), text->length, error);
    return *root || tp_fail_in(error, "%s", name);
}

bool tp_zarr_node_open(tp_zarr_node *node, int folder, tp_error *error)
{
    *node = (tp_zarr_node){.file = find_metadata(folder, ".")};
    if (!node->file)
        return tp_fail(error, "it has neither zarr.json nor .zarray");
    if (!read_json(folder, node->file, &node->text, &node->root, error))
        return false;
    if (*node->file == '.') {
        node->is_array = strcmp(node->file, ".zarray") == 0;
        return faccessat(folder, ".zattrs", F_OK, 0) != 0 ||
               read_json(folder, ".zattrs", &node->text, &node->attributes, error);
    }
    const char *type = tp_json_text(node->root, "node_type");
    node->is_array = strcmp(type, "array") == 0;
    node->attributes = json_incref(json_object_get(node->root, "attributes"));
    return node->is_array || strcmp(type, "group") == 0 ||
           tp_fail(error, "%s: 'node_type' must be array or group", node->file);
}

void tp_zarr_node_close(tp_zarr_node *node)
{
    json_decref(node->root);
    json_decref(node->attributes);
    tp_text_free(&node->text);
    *node = (tp_zarr_node){0};
}

static int open_child(int folder, const char *name, tp_error *error)
{
    if (strcmp(name, "..") == 0 || *name == '/') {
        tp_fail(error, "its path leads outside the store");
        return -1;
    }
    int child = openat(folder, name, O_RDONLY | O_CLOEXEC | O_DIRECTORY | O_NOFOLLOW);
    const char *cause = strerror(errno);
    struct stat status;
    if (child < 0 && fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISLNK(status.st_mode))
        cause = "it is a link, which could lead outside the store; name its target instead";
    if (child < 0)
        tp_fail(error, "%s", cause);
    return child;
}

int tp_zarr_open_inside(int folder, const char *path, tp_error *error)
{
    int now = open_child(folder, *path == '/' ? path : ".", error);
    while (now >= 0 && *path) {
        char name[NAME_MAX + 2];
        size_t length = strcspn(path, "/");
        snprintf(name, sizeof name, "%.*s", (int)length, path);
        int next = open_child(now, name, error);
        close(now);
        now = next;
        path += length + strspn(path + length, "/");
    }
    return now;
}
