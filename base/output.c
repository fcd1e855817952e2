#include "base/output.h"

#include "base/spool.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fail_errno(tp_error *error, const char *doing)
{
    return tp_fail(error, "cannot %s: %s", doing, strerror(errno));
}

bool tp_is_standard_output(const char *path)
{
    struct stat named, standard;
    return strcmp(path, "-") == 0 ||
           (lstat(path, &named) == 0 && S_ISLNK(named.st_mode) && stat(path, &named) == 0 &&
            fstat(STDOUT_FILENO, &standard) == 0 && named.st_dev == standard.st_dev &&
            named.st_ino == standard.st_ino);
}

bool tp_is_stream(const char *path)
{
    struct stat status;
    return tp_is_standard_output(path) ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

/* With its closing slash; 0 for a bare name. */
static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

/* Unlike realpath, this also follows a link to a file that does not exist yet. */
static char *follow_links(const char *path, tp_error *error)
{
    const int most_links = 40; /* as Linux */
    tp_text name = {0};
    tp_text_add(&name, path);
    for (int links = 0; !name.failed && links < most_links; links++) {
        char target[PATH_MAX];
        ssize_t length = readlink(name.data, target, sizeof target);
        if (length <= 0)
            return name.data;
        name.length = target[0] == '/' ? 0 : (size_t)folder_length(name.data);
        tp_text_append(&name, target, (size_t)length);
    }
    errno = name.failed ? ENOMEM : ELOOP;
    fail_errno(error, "create it");
    tp_text_free(&name);
    return NULL;
}

static bool is_same_node(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool tp_is_same_place(const char *a, const char *b)
{
    char folders[2][PATH_MAX];
    snprintf(folders[0], PATH_MAX, "%.*s.", folder_length(a), a);
    snprintf(folders[1], PATH_MAX, "%.*s.", folder_length(b), b);
    return !tp_is_stream(a) &&
           (is_same_node(a, b) || (strcmp(a + folder_length(a), b + folder_length(b)) == 0 &&
                                   is_same_node(folders[0], folders[1])));
}

static tp_short_text descriptor_path(int fd)
{
    tp_short_text path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
    return path;
}

/* Gives the draft a free hidden name beside the target, creating it if it is not open. The
 * drafts' lock is held. */
static bool name_draft(tp_output *output, tp_error *error)
{
    for (unsigned attempt = 0;; attempt++) {
        tp_text name = {0};
        tp_text_printf(&name, "%.*s.tilepipe-%ld-%u.tmp", folder_length(output->target),
                       output->target, (long)getpid(), attempt);
        if (name.failed)
            return tp_no_memory(error);
        int result;
        if (output->fd < 0)
            result = output->fd = open(name.data, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        else
            result = linkat(AT_FDCWD, descriptor_path(output->fd).text, AT_FDCWD, name.data,
                            AT_SYMLINK_FOLLOW);
        if (result >= 0) {
            output->temporary = name.data;
            return true;
        }
        bool taken = errno == EEXIST || fail_errno(error, "create it");
        tp_text_free(&name);
        if (!taken)
            return false;
    }
}

static void open_unnamed(tp_output *output)
{
#ifdef O_TMPFILE
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", folder_length(output->target), output->target);
    output->fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (output->fd >= 0 && access(descriptor_path(output->fd).text, F_OK) != 0) {
        close(output->fd); /* without /proc it could never be named */
        output->fd = -1;
    }
#else
    (void)output;
#endif
}

static bool still_wanted(const tp_drafts *drafts, tp_error *error)
{
    if (drafts->abandoned)
        tp_error_set(error, TP_CANCELLED, "cancelled");
    return !drafts->abandoned;
}

static bool open_draft(tp_output *output, const char *path, tp_error *error)
{
    output->target = follow_links(path, error);
    if (!output->target)
        return false;
    struct stat old;
    bool replaces = stat(output->target, &old) == 0;
    if (!replaces && errno != ENOENT)
        return fail_errno(error, "create it");
    if (replaces && S_ISDIR(old.st_mode))
        return tp_fail(error, "is a folder, not a file");
    if (replaces && access(output->target, W_OK) != 0)
        return fail_errno(error, "replace it");

    open_unnamed(output);
    tp_lock(&output->drafts->monitor);
    bool ok = still_wanted(output->drafts, error) && (output->fd >= 0 || name_draft(output, error));
    tp_unlock(&output->drafts->monitor);
    if (ok && replaces) {
        /* Best effort: only root may give a file away, and some file systems have no modes. */
        (void)!fchown(output->fd, old.st_uid, old.st_gid);
        fchmod(output->fd, old.st_mode & 0777);
    }
    return ok;
}

tp_output *tp_output_open(const char *path, tp_drafts *drafts, tp_error *error)
{
    tp_output *output = tp_alloc(1, sizeof *output, error);
    if (!output)
        return NULL;
    tp_lock(&drafts->monitor);
    *output = (tp_output){.fd = -1, .stream = -1, .drafts = drafts, .next = drafts->first};
    drafts->first = output;
    tp_unlock(&drafts->monitor);

    bool ok;
    if (tp_is_stream(path)) {
        output->fd = tp_is_standard_output(path) ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                                 : open(path, O_WRONLY | O_CLOEXEC);
        ok = output->fd >= 0 || fail_errno(error, "open it");
    } else {
        ok = open_draft(output, path, error);
    }
    if (ok)
        return output;
    tp_output_close(output);
    return NULL;
}

bool tp_output_write(tp_output *output, const void *data, size_t size, tp_error *error)
{
    for (size_t done = 0; done < size;) {
        if (!still_wanted(output->drafts, error))
            return false;
        ssize_t wrote = write(output->fd, (const char *)data + done, size - done);
        if (wrote >= 0)
            done += (size_t)wrote;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = output->fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return fail_errno(error, "write");
    }
    output->written += size;
    return true;
}

bool tp_output_make_seekable(tp_output *output, tp_error *error)
{
    if (output->target)
        return true;
    output->stream = output->fd;
    output->fd = tp_open_spool(error);
    return output->fd >= 0;
}

bool tp_output_write_at(tp_output *output, uint64_t offset, const void *data, size_t size,
                        tp_error *error)
{
    uint64_t end = TP_MAX(output->written, offset + size);
    bool ok = (lseek(output->fd, (off_t)offset, SEEK_SET) >= 0 || fail_errno(error, "write")) &&
              tp_output_write(output, data, size, error);
    output->written = end;
    return ok;
}

static bool pour_spool(tp_output *output, tp_error *error)
{
    int spool = output->fd;
    uint64_t size = output->written;
    output->fd = output->stream;
    output->stream = spool;
    for (output->written = 0; output->written < size;) {
        char block[64 * TP_KIB];
        ssize_t got = pread(spool, block, sizeof block, (off_t)output->written);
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

bool tp_output_commit(tp_output *output, tp_error *error)
{
    if (!output->target)
        return (output->stream < 0 || pour_spool(output, error)) && close_descriptor(output, error);
    tp_lock(&output->drafts->monitor);
    bool ok = still_wanted(output->drafts, error) &&
              (output->temporary || name_draft(output, error)) && close_descriptor(output, error) &&
              (rename(output->temporary, output->target) == 0 || fail_errno(error, "replace it"));
    if (ok) {
        free(output->temporary);
        output->temporary = NULL;
    }
    tp_unlock(&output->drafts->monitor);
    return ok;
}

static void remove_draft(tp_output *output)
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
    tp_lock(&output->drafts->monitor);
    remove_draft(output);
    tp_output **link = &output->drafts->first;
    while (*link != output)
        link = &(*link)->next;
    *link = output->next;
    tp_unlock(&output->drafts->monitor);
    if (output->fd >= 0)
        close(output->fd);
    if (output->stream >= 0)
        close(output->stream);
    free(output->target);
    free(output);
}

void tp_drafts_abandon(tp_drafts *drafts)
{
    tp_lock(&drafts->monitor);
    drafts->abandoned = true;
    for (tp_output *output = drafts->first; output; output = output->next)
        remove_draft(output);
    tp_unlock(&drafts->monitor);
}
