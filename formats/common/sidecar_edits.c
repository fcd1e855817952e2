#include "formats/common/sidecar_edits.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct tp_sidecar_edit {
    tp_sidecar_action action;
    tp_text path, content;
    tp_output *output;
} tp_sidecar_edit;

/* A named pipe in a sidecar's place must not hold up the job. */
static int open_for_reading(const char *path)
{
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

bool tp_sidecar_read(const char *path, size_t limit, tp_text *content, tp_error *error)
{
    int fd = open_for_reading(path);
    if (fd < 0)
        return tp_fail(error, "%s", strerror(errno));
    char block[4 * TP_KIB];
    ssize_t got = 0;
    tp_text_add(content, "");
    while (!content->failed && content->length <= limit &&
           (got = read(fd, block, sizeof block)) > 0)
        tp_text_append(content, block, (size_t)got);
    bool ok = got >= 0 || tp_fail(error, "%s", strerror(errno));
    close(fd);
    if (content->length > limit)
        return tp_fail(error, "it is over the limit of %s", tp_size_text(limit).text);
    return content->failed ? tp_no_memory(error) : ok;
}

bool tp_sidecar_matches(const char *path, const char *bytes, size_t size, bool whole)
{
    int fd = open_for_reading(path);
    if (fd < 0)
        return false;
    char block[4 * TP_KIB];
    size_t done = 0;
    for (ssize_t got; done < size; done += (size_t)got) {
        got = read(fd, block, TP_MIN(sizeof block, size - done));
        if (got <= 0 || memcmp(block, bytes + done, (size_t)got) != 0)
            break;
    }
    bool matches = done == size && (!whole || read(fd, block, 1) == 0);
    close(fd);
    return matches;
}

bool tp_sidecar_edits_add(tp_sidecar_edits *edits, tp_sidecar_action action, const char *path,
                          const tp_text *content, tp_error *error)
{
    tp_sidecar_edit *grown = tp_grow(edits->edits, edits->count, sizeof *grown, error);
    if (!grown)
        return false;
    edits->edits = grown;
    tp_sidecar_edit *edit = &grown[edits->count++];
    *edit = (tp_sidecar_edit){.action = action};
    tp_text_add(&edit->path, path);
    if (content)
        tp_text_append(&edit->content, tp_text_string(content), content->length);
    return !(edit->path.failed || edit->content.failed) || tp_no_memory(error);
}

void tp_sidecar_edits_free(tp_sidecar_edits *edits)
{
    for (size_t i = 0; i < edits->count; i++) {
        tp_output_close(edits->edits[i].output);
        tp_text_free(&edits->edits[i].path);
        tp_text_free(&edits->edits[i].content);
    }
    free(edits->edits);
    *edits = (tp_sidecar_edits){0};
}

static bool write_content(tp_sidecar_edit *edit, tp_pending_files *pending, const char *name,
                          tp_observer *observer, tp_error *error)
{
    const char *path = edit->path.data;
    struct stat status;
    if (edit->action == TP_SIDECAR_CREATE && lstat(path, &status) == 0) {
        if (!tp_sidecar_matches(path, edit->content.data, edit->content.length, true))
            tp_warn(observer, "%s: its sidecar is not written, as another file has the name %s",
                    name, path);
        return true;
    }
    edit->output = tp_output_open(path, pending, error);
    return (edit->output &&
            tp_output_write(edit->output, edit->content.data, edit->content.length, error) &&
            (!observer->options->in_place || tp_output_sync(edit->output, error))) ||
           tp_fail_in(error, "%s", path);
}

bool tp_commit_with_sidecars(tp_output *image, tp_sidecar_edits *edits, const char *name,
                             tp_observer *observer, tp_error *error)
{
    for (size_t i = 0; i < edits->count; i++) {
        if (edits->edits[i].action != TP_SIDECAR_REMOVE &&
            !write_content(&edits->edits[i], image->pending, name, observer, error))
            return false;
    }
    if (!tp_output_commit(image, error))
        return false;
    bool ok = true;
    for (size_t i = 0; i < edits->count; i++) {
        const tp_sidecar_edit *edit = &edits->edits[i];
        if (edit->action == TP_SIDECAR_REMOVE && unlink(edit->path.data) != 0 && errno != ENOENT)
            tp_warn(observer, "%s: %s describes the old image, and cannot be removed: %s", name,
                    edit->path.data, strerror(errno));
        if (ok && edit->output && !tp_output_commit(edit->output, error))
            ok = tp_fail_in(error, "it is written, but not %s", edit->path.data);
    }
    return ok;
}
