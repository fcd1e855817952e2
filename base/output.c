#include "base/output.h"

#include "base/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fail_errno(tp_error *error, const char *doing)
{
    return tp_fail(error, "cannot %s: %s", doing, strerror(errno));
}

/* Gives the file a draft's name, and creates it if it is not open. The caller holds the lock of the
 * pending files. */
static bool name_temporary(tp_output *output, tp_error *error)
{
    output->temporary =
        tp_draft_create(output->target, &output->fd, &output->pending->machine_id, error);
    return output->temporary != NULL;
}

static void open_unnamed(tp_output *output)
{
#ifdef O_TMPFILE
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", tp_folder_length(output->target), output->target);
    output->fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    if (output->fd >= 0 && access(tp_descriptor_path(output->fd).text, F_OK) != 0) {
        close(output->fd); /* without /proc it could never be named */
        output->fd = -1;
    }
#else
    (void)output;
#endif
}

static bool open_beside_target(tp_output *output, const char *path, tp_error *error)
{
    output->target = tp_follow_links(path, error);
    if (!output->target)
        return false;
    struct stat old;
    bool replaces = output->replaces = stat(output->target, &old) == 0;
    if (!replaces && errno != ENOENT)
        return fail_errno(error, "create it");
    if (replaces && S_ISDIR(old.st_mode))
        return tp_fail(error, "is a folder, not a file");
    if (replaces && access(output->target, W_OK) != 0)
        return fail_errno(error, "replace it");

    tp_drafts_clean_up(&output->pending->folders, &output->pending->monitor, output->target);
    open_unnamed(output);
    tp_lock(&output->pending->monitor);
    bool ok = tp_not_cancelled(&output->pending->abandoned, error) &&
              (output->fd >= 0 || name_temporary(output, error));
    tp_unlock(&output->pending->monitor);
    if (ok && replaces) {
        /* Best effort: only root may give a file away, and some file systems have no modes. */
        (void)!fchown(output->fd, old.st_uid, old.st_gid);
        fchmod(output->fd, old.st_mode & 0777);
    }
    return ok;
}

static tp_output *add_pending(tp_pending_files *pending, tp_error *error)
{
    tp_output *output = tp_alloc(1, sizeof *output, error);
    if (!output)
        return NULL;
    tp_lock(&pending->monitor);
    *output =
        (tp_output){.fd = -1, .stream = -1, .lock = -1, .pending = pending, .next = pending->first};
    pending->first = output;
    tp_unlock(&pending->monitor);
    return output;
}

tp_output *tp_output_adopt(int fd, tp_pending_files *pending, tp_error *error)
{
    tp_output *output = add_pending(pending, error);
    if (!output) {
        close(fd);
        return NULL;
    }
    output->fd = fd;
    output->kind = tp_prepare_writing(&output->fd);
    return output;
}

/* A named pipe opens only once it has a reader. */
static int open_stream(const char *path, const tp_pending_files *pending, tp_error *error)
{
    struct stat status;
    bool named_pipe = stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
    while (tp_not_cancelled(&pending->abandoned, error)) {
        int fd = tp_is_standard_output(path)
                     ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                     : open(path, O_WRONLY | O_CLOEXEC | (named_pipe ? O_NONBLOCK : 0));
        if (fd >= 0 || (!(named_pipe && errno == ENXIO) && !fail_errno(error, "open it")))
            return fd;
        poll(NULL, 0, TP_STOP_CHECK_MS);
    }
    return -1;
}

tp_output *tp_output_open(const char *path, tp_pending_files *pending, tp_error *error)
{
    if (tp_is_stream(path)) {
        int fd = open_stream(path, pending, error);
        return fd < 0 ? NULL : tp_output_adopt(fd, pending, error);
    }
    tp_output *output = add_pending(pending, error);
    if (output && open_beside_target(output, path, error))
        return output;
    tp_output_close(output);
    return NULL;
}

bool tp_output_gather(tp_output *output, const tp_scatter *scatter, tp_error *error)
{
    size_t size = 0;
    for (int i = 0; i < TP_COUNT(scatter->runs); i++)
        size += scatter->runs[i].total;
    for (size_t done = 0; done < size;) {
        if (!tp_not_cancelled(&output->pending->abandoned, error))
            return false;
        ssize_t wrote = tp_write_some(output->fd, output->kind, scatter, done);
        if (wrote >= 0)
            done += (size_t)wrote;
        else if (errno != EAGAIN && errno != EINTR)
            return fail_errno(error, "write");
    }
    output->written += size;
    return true;
}

bool tp_output_write(tp_output *output, const void *data, size_t size, tp_error *error)
{
    return tp_output_gather(output, &(tp_scatter){{tp_one_run(data, size)}}, error);
}

bool tp_output_write_text(tp_output *output, tp_text *text, tp_error *error)
{
    bool ok = text->failed ? tp_no_memory(error)
                           : tp_output_write(output, text->data, text->length, error);
    tp_text_free(text);
    return ok;
}

bool tp_output_make_seekable(tp_output *output, tp_error *error)
{
    if (output->target || output->stream >= 0)
        return true;
    output->stream = output->fd;
    output->kind = TP_KIND_FILE;
    output->fd = tp_open_temporary(error);
    return output->fd >= 0;
}

bool tp_output_write_at(tp_output *output, uint64_t offset, const void *data, size_t size,
                        tp_error *error)
{
    uint64_t end = TP_MAX(output->written, offset + size);
    bool ok = (lseek(output->fd, (off_t)offset, SEEK_SET) >= 0 || fail_errno(error, "write")) &&
              tp_output_write(output, data, size, error);
    output->written = end;
    return ok && (lseek(output->fd, (off_t)end, SEEK_SET) >= 0 || fail_errno(error, "write"));
}

void tp_output_reserve(tp_output *output, uint64_t size)
{
#ifdef __linux__
    /* ext4 flushes a file that replaces another, but not if it has all its blocks already. */
    if (output->target && !output->replaces)
        (void)!fallocate(output->fd, FALLOC_FL_KEEP_SIZE, (off_t)output->written, (off_t)size);
#else
    (void)output, (void)size;
#endif
}

/* Whatever makes this fail, plain calls may succeed, or will say why not. */
static bool copy_in_system(int fd, uint64_t to, int source, uint64_t from, uint64_t size)
{
    uint64_t done = 0;
#ifdef __linux__
    for (ssize_t copied = 1; copied > 0 && done < size; done += (uint64_t)TP_MAX(copied, 0))
        copied = copy_file_range(source, &(off_t){(off_t)(from + done)}, fd,
                                 &(off_t){(off_t)(to + done)}, size - done, 0);
#else
    (void)fd, (void)to, (void)source, (void)from;
#endif
    return done == size;
}

/* It goes backwards, in steps that do not overlap or else fit the block. */
bool tp_output_copy(tp_output *output, uint64_t to, const tp_output *source, uint64_t from,
                    uint64_t size, tp_error *error)
{
    uint8_t block[64 * TP_KIB];
    uint64_t most = source == output ? TP_MIN(to - from, 64 * TP_MIB) : 64 * TP_MIB;
    bool by_system = most >= sizeof block;
    output->written = TP_MAX(output->written, to + size);
    while (size > 0) {
        if (!tp_not_cancelled(&output->pending->abandoned, error))
            return false;
        uint64_t step = TP_MIN(size, by_system ? most : sizeof block), left = size - step;
        if (by_system) {
            by_system = copy_in_system(output->fd, to + left, source->fd, from + left, step);
            size = by_system ? left : size;
            continue;
        }
        if (!tp_copy_temporary(source->fd, from + left, block, step, false, error) ||
            !tp_output_write_at(output, to + left, block, step, error))
            return false;
        size = left;
    }
    return lseek(output->fd, (off_t)output->written, SEEK_SET) >= 0 || fail_errno(error, "write");
}

static bool copy_to_stream(tp_output *output, tp_error *error)
{
    int temporary = output->fd;
    uint64_t size = output->written;
    output->fd = output->stream;
    output->stream = temporary;
    output->kind = tp_prepare_writing(&output->fd);
    for (output->written = 0; output->written < size;) {
        char block[64 * TP_KIB];
        ssize_t got = pread(temporary, block, sizeof block, (off_t)output->written);
        if (got <= 0 ? !fail_errno(error, "read the temporary file")
                     : !tp_output_write(output, block, (size_t)got, error))
            return false;
    }
    return true;
}

static bool close_descriptor(tp_output *output, tp_error *error)
{
    int result = close(output->fd); /* network file systems report a full disk only here */
    output->fd = -1;
    return result == 0 || fail_errno(error, "write");
}

bool tp_output_sync(tp_output *output, tp_error *error)
{
    /* EINVAL: the file system cannot sync. */
    return !output->replaces || fsync(output->fd) == 0 || errno == EINVAL ||
           fail_errno(error, "write");
}

/* The file is closed first, to learn of a failed write, while a duplicate keeps it locked. */
static bool rename_draft(tp_output *output, tp_error *error)
{
    output->lock = fcntl(output->fd, F_DUPFD_CLOEXEC, 0);
    if (output->lock < 0)
        return fail_errno(error, "write");
    if (!close_descriptor(output, error))
        return false;
    if (rename(output->temporary, output->target) == 0)
        return true;
    if (errno != EBUSY && errno != ETXTBSY)
        return fail_errno(error, "replace it");
    close(output->lock); /* a folder that Windows shares may not rename an open file */
    output->lock = -1;
    return rename(output->temporary, output->target) == 0 || fail_errno(error, "replace it");
}

bool tp_output_commit(tp_output *output, tp_error *error)
{
    if (!output->target)
        return (output->stream < 0 || copy_to_stream(output, error)) &&
               close_descriptor(output, error);
    tp_lock(&output->pending->monitor);
    bool ok = tp_not_cancelled(&output->pending->abandoned, error) &&
              (output->temporary || name_temporary(output, error)) && rename_draft(output, error);
    if (ok) {
        free(output->temporary);
        output->temporary = NULL;
    }
    tp_unlock(&output->pending->monitor);
    return ok;
}

static void remove_temporary(tp_output *output)
{
    if (output->temporary)
        unlink(output->temporary);
    free(output->temporary);
    output->temporary = NULL;
}

void tp_output_close(tp_output *output)
{
    if (!output)
        return;
    tp_lock(&output->pending->monitor);
    remove_temporary(output);
    tp_output **link = &output->pending->first;
    while (*link != output)
        link = &(*link)->next;
    *link = output->next;
    tp_unlock(&output->pending->monitor);
    if (output->fd >= 0)
        close(output->fd);
    if (output->stream >= 0)
        close(output->stream);
    if (output->lock >= 0)
        close(output->lock);
    free(output->target);
    free(output);
}

void tp_pending_files_abandon(tp_pending_files *pending)
{
    tp_lock(&pending->monitor);
    pending->abandoned = true;
    for (tp_output *output = pending->first; output; output = output->next) {
        if (output->process_group)
            kill(-output->process_group, SIGKILL);
        remove_temporary(output);
    }
    tp_unlock(&pending->monitor);
}
