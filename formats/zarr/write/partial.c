#include "formats/zarr/write/partial.h"

#include "base/host.h"
#include "base/places.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#define DRAFTS ".tilepipe-drafts"
#define RECORD ".tilepipe-job"

enum {
    MOST_RECORD_BYTES = 1024
};

static bool fail_errno(tp_error *error, const char *doing, const char *what)
{
    return tp_fail(error, "cannot %s %s: %s", doing, what, strerror(errno));
}

/* ---- Folders ---- */

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind;
    return place->level > 0 && remove(path) != 0 && errno != ENOENT;
}

/* It follows no link, and enters no other file system. */
static bool empty_folder(const char *path)
{
    return nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) == 0;
}

static bool remove_folder(const char *path)
{
    return (empty_folder(path) && rmdir(path) == 0) || errno == ENOENT;
}

/* Whether it has anything but drafts. One that cannot be listed counts as full. */
static bool has_contents(const char *path)
{
    DIR *folder = opendir(path);
    bool found = !folder;
    for (const struct dirent *file; !found && (file = readdir(folder));)
        found = strcmp(file->d_name, ".") != 0 && strcmp(file->d_name, "..") != 0 &&
                strcmp(file->d_name, DRAFTS) != 0;
    if (folder)
        closedir(folder);
    return found;
}

static bool is_store(const char *folder)
{
    static const char *const marks[] = {"zarr.json", ".zgroup", ".zarray"};
    bool found = false;
    for (int i = 0; i < TP_COUNT(marks) && !found; i++) {
        char path[PATH_MAX];
        found = snprintf(path, sizeof path, "%s/%s", folder, marks[i]) < PATH_MAX &&
                access(path, F_OK) == 0;
    }
    return found;
}

/* An image's levels are named by their numbers. Any other array or group is someone's own work. */
static bool check_members(const char *path, tp_error *error)
{
    DIR *folder = opendir(path);
    bool ok = true;
    for (const struct dirent *file; ok && folder && (file = readdir(folder));) {
        char member[PATH_MAX];
        const char *name = file->d_name;
        ok =
            *name == '.' || isdigit((unsigned char)name[strlen(name) - 1]) ||
            snprintf(member, sizeof member, "%s/%s", path, name) >= PATH_MAX || !is_store(member) ||
            tp_fail(error,
                    "%s also holds '%s', which would be lost, so it is not replaced; move it away, "
                    "or write to another name",
                    path, name);
    }
    if (folder)
        closedir(folder);
    return ok;
}

/* Sets `status` if there is something to replace, and else its mode to 0. */
static bool may_replace(const char *path, struct stat *status, tp_error *error)
{
    if (lstat(path, status) != 0) {
        status->st_mode = 0;
        return errno == ENOENT || fail_errno(error, "create", "it");
    }
    if (!S_ISDIR(status->st_mode) || (!is_store(path) && has_contents(path)))
        return tp_fail(error,
                       "%s is not a Zarr store, so it is not replaced; move it away, or "
                       "write to another name",
                       path);
    return check_members(path, error) &&
           (access(path, W_OK) == 0 || fail_errno(error, "replace", "it"));
}

/* ---- Files ---- */

bool tp_partial_has(const tp_partial *partial, const char *name)
{
    struct stat status;
    return fstatat(partial->folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISREG(status.st_mode) && status.st_size > 0;
}

bool tp_partial_file_open(tp_partial_file *file, tp_partial *partial, tp_error *error)
{
    *file = (tp_partial_file){.partial = partial};
    snprintf(file->draft, sizeof file->draft, DRAFTS "/%" PRIx64 "-%" PRIu64, partial->token,
             partial->drafts++);
    file->fd = openat(partial->folder, file->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return file->fd >= 0 || fail_errno(error, "write in", partial->path);
}

bool tp_partial_file_write(tp_partial_file *file, const void *data, size_t size, tp_error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t wrote = write(file->fd, (const uint8_t *)data + done, size - done);
        if (wrote < 0 && errno != EINTR)
            return fail_errno(error, "write in", file->partial->path);
        done += (size_t)TP_MAX(wrote, 0);
    }
    file->size += size;
    return true;
}

/* Another thread or process may be making them at the same moment. */
static bool make_folders(int root, const char *name)
{
    char folder[256];
    for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/')) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - name), name);
        if (mkdirat(root, folder, 0777) != 0 && errno != EEXIST)
            return false;
    }
    return true;
}

bool tp_partial_file_close(tp_partial_file *file, bool ok, const char *name, tp_error *error)
{
    tp_partial *partial = file->partial;
    int root = partial->folder;
    bool is_written = close(file->fd) == 0; /* network file systems report a full disk only here */
    ok = ok && ((is_written && (renameat(root, file->draft, root, name) == 0 ||
                                (errno == ENOENT && make_folders(root, name) &&
                                 renameat(root, file->draft, root, name) == 0))) ||
                fail_errno(error, "write in", partial->path));
    if (!ok) {
        unlinkat(root, file->draft, 0);
        return false;
    }
    partial->files++;
    partial->bytes += file->size;
    return true;
}

bool tp_partial_put(tp_partial *partial, const char *name, const void *data, size_t size,
                    tp_error *error)
{
    tp_partial_file file;
    return tp_partial_file_open(&file, partial, error) &&
           tp_partial_file_close(&file, tp_partial_file_write(&file, data, size, error), name,
                                 error);
}

/* ---- The record ---- */

/* False if there is none. */
static bool read_record(const tp_partial *partial, char text[MOST_RECORD_BYTES])
{
    int fd = openat(partial->folder, RECORD, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, text, MOST_RECORD_BYTES - 1);
    if (fd >= 0)
        close(fd);
    text[TP_MAX(size, 0)] = '\0';
    return size > 0;
}

/* Of processes that do this at once, the first one's record stays. */
static bool write_record(tp_partial *partial, const char *record, tp_error *error)
{
    int root = partial->folder;
    tp_partial_file file;
    if (!tp_partial_file_open(&file, partial, error))
        return false;
    bool ok = tp_partial_file_write(&file, record, strlen(record), error);
    bool is_written = close(file.fd) == 0;
    ok = ok && ((is_written && (linkat(root, file.draft, root, RECORD, 0) == 0 || errno == EEXIST ||
                                renameat(root, file.draft, root, RECORD) == 0)) ||
                fail_errno(error, "write in", partial->path));
    unlinkat(root, file.draft, 0);
    return ok;
}

static bool check_record(const tp_partial *partial, const char *record, tp_error *error)
{
    char found[MOST_RECORD_BYTES];
    read_record(partial, found);
    const char *line = record;
    for (size_t i = 0; record[i] == found[i]; i++) {
        if (!record[i] || !record[i + 1])
            return true;
        line = record[i] == '\n' ? record + i + 1 : line;
    }
    return tp_fail(error,
                   "%s is from another job, as its %.*s not the same; remove that folder to start "
                   "afresh",
                   partial->path, (int)strcspn(line, ":"), line);
}

/* ---- The whole ---- */

static char *with_suffix(const char *path, const char *suffix, tp_error *error)
{
    size_t size = strlen(path) + strlen(suffix) + 1;
    char *joined = tp_alloc(size, 1, error);
    if (joined)
        snprintf(joined, size, "%s%s", path, suffix);
    return joined;
}

static void cut_slashes(char *path)
{
    for (size_t end = strlen(path); end > 1 && path[end - 1] == '/'; end--)
        path[end - 1] = '\0';
}

static bool find_paths(tp_partial *partial, const char *output, tp_error *error)
{
    char *named = with_suffix(output, "", error);
    if (!named)
        return false;
    cut_slashes(named);
    partial->target = tp_follow_links(named, error);
    free(named);
    if (!partial->target)
        return false;
    cut_slashes(partial->target);
    const char *name = partial->target + tp_folder_length(partial->target);
    if (strspn(name, ".") == strlen(name))
        return tp_misuse(error, "a store must be named by its own folder, not by dots");
    return (partial->path = with_suffix(partial->target, TP_PARTIAL_SUFFIX, error)) != NULL;
}

/* The lock is a precaution. Where the file system has none, it goes on without. */
static bool open_folder(tp_partial *partial, tp_partial_use use, tp_error *error)
{
    if (mkdir(partial->path, 0777) != 0 && errno != EEXIST)
        return fail_errno(error, "create", partial->path);
    partial->folder = open(partial->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (partial->folder < 0)
        return fail_errno(error, "open the folder", partial->path);
    partial->is_open = true;
    return flock(partial->folder, (use == TP_PARTIAL_SHARE ? LOCK_SH : LOCK_EX) | LOCK_NB) == 0 ||
           errno != EWOULDBLOCK ||
           tp_fail(error, "another process is writing %s; wait until it has ended", partial->path);
}

bool tp_partial_open(tp_partial *partial, const char *output, const char *record,
                     tp_partial_use use, tp_error *error)
{
    if (!find_paths(partial, output, error) ||
        !may_replace(partial->target, &(struct stat){0}, error) ||
        !open_folder(partial, use, error))
        return false;
    if (getrandom(&partial->token, sizeof partial->token, GRND_NONBLOCK) < 0)
        partial->token = (uint64_t)(tp_now() * 1e9) ^ (uint64_t)getpid() << 40;

    /* In this order, as another process may write the record and then a chunk meanwhile. */
    bool is_used = has_contents(partial->path);
    partial->is_joined =
        use != TP_PARTIAL_AFRESH && read_record(partial, (char[MOST_RECORD_BYTES]){0});
    if (is_used && !partial->is_joined && use == TP_PARTIAL_SHARE)
        return tp_fail(error, "%s does not say which job it is from; remove that folder",
                       partial->path);
    if (is_used && !partial->is_joined) {
        /* The record goes first, so that a kill leaves nothing that would be trusted. */
        unlinkat(partial->folder, RECORD, 0);
        if (!empty_folder(partial->path))
            return fail_errno(error, "empty", partial->path);
    }
    partial->is_ours_to_drop = !partial->is_joined && use != TP_PARTIAL_SHARE;
    if (mkdirat(partial->folder, DRAFTS, 0777) != 0 && errno != EEXIST)
        return fail_errno(error, "write in", partial->path);
    return (partial->is_joined || write_record(partial, record, error)) &&
           check_record(partial, record, error);
}

void tp_partial_close(tp_partial *partial)
{
    if (partial->is_ours_to_drop && partial->files == 0)
        remove_folder(partial->path);
    if (partial->is_open)
        close(partial->folder);
    free(partial->target);
    free(partial->path);
    *partial = (tp_partial){0};
}

/* Two renames, between which the old store is whole under another name. */
static bool replace_in_steps(const tp_partial *partial, const char *aside, tp_error *error)
{
    struct stat status;
    if (!may_replace(aside, &status, error))
        return false;
    if (!remove_folder(aside) || rename(partial->target, aside) != 0)
        return fail_errno(error, "replace", "it");
    if (rename(partial->path, partial->target) == 0)
        return rename(aside, partial->path) == 0 || fail_errno(error, "remove", aside);
    fail_errno(error, "replace", "it");
    rename(aside, partial->target);
    return false;
}

/* Leaves the old store under the folder's name. */
static bool change_places(const tp_partial *partial, tp_error *error)
{
    if (renameat2(AT_FDCWD, partial->path, AT_FDCWD, partial->target, RENAME_EXCHANGE) == 0)
        return true;
    if (errno != EINVAL && errno != ENOSYS && errno != EOPNOTSUPP)
        return fail_errno(error, "replace", "it");
    char *aside = with_suffix(partial->target, TP_REPLACED_SUFFIX, error);
    bool ok = aside && replace_in_steps(partial, aside, error);
    free(aside);
    return ok;
}

bool tp_partial_commit(tp_partial *partial, bool syncs, tp_error *error)
{
    struct stat old;
    char *drafts = with_suffix(partial->path, "/" DRAFTS, error);
    bool ok = drafts && (remove_folder(drafts) || fail_errno(error, "remove", drafts)) &&
              may_replace(partial->target, &old, error) &&
              (!syncs || syncfs(partial->folder) == 0 || fail_errno(error, "write", "it"));
    free(drafts);
    if (ok && old.st_mode) {
        /* Best effort: only root may give a folder away, and some file systems have no modes. */
        (void)!fchown(partial->folder, old.st_uid, old.st_gid);
        fchmod(partial->folder, old.st_mode & 07777);
    }
    if (!ok || !(old.st_mode ? change_places(partial, error)
                             : rename(partial->path, partial->target) == 0 ||
                                   fail_errno(error, "create", "it")))
        return false;
    partial->is_ours_to_drop = false;
    unlinkat(partial->folder, RECORD, 0);
    return !old.st_mode || remove_folder(partial->path) ||
           tp_fail(error, "it is complete, but the store that it replaces is left as %s: %s",
                   partial->path, strerror(errno));
}
