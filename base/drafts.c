#include "base/drafts.h"

#include "base/bytes.h"
#include "base/places.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

/* A name is PREFIX, the machine, a hash of the target's name, a count and SUFFIX. Those of version
 * 0.1 have a process id and a count, and their writers hold no lock. */
#define PREFIX ".tilepipe-"
#define SUFFIX ".tmp"

enum {
    IDLE_SECONDS = 24 * 60 * 60,      /* after which a draft of another machine is abandoned */
    LISTED_BYTES_PER_OUTPUT = 1 << 16 /* of a folder's own size: some 2,000 names, or 0.5 ms */
};

static uint64_t hash_of(const char *text, size_t length)
{
    uint64_t hash = TP_EMPTY_HASH;
    tp_hash_add(&hash, text, length);
    return hash;
}

/* The same for all processes under one running kernel, in any container; 0 if it is unknown. */
static uint64_t this_machine(void)
{
    char id[36];
    int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    bool is_known = read(fd, id, sizeof id) == (ssize_t)sizeof id;
    close(fd);
    return is_known ? hash_of(id, sizeof id) : 0;
}

bool tp_is_draft_name(const char *name)
{
    if (strncmp(name, PREFIX, strlen(PREFIX)) != 0)
        return false;
    const char *middle = name + strlen(PREFIX);
    size_t length = strspn(middle, "0123456789abcdef-");
    return memchr(middle, '-', length) && strcmp(middle + length, SUFFIX) == 0;
}

/* The locked byte lies beyond any data. SMB enforces locks, and would keep FFmpeg from writing. */
static bool lock(int fd)
{
    struct flock range = {.l_type = F_WRLCK, .l_start = INT64_MAX - 1, .l_len = 1};
    return fcntl(fd, F_OFD_SETLK, &range) == 0;
}

static bool is_named(int fd, int folder, const char *name, struct stat *status)
{
    struct stat named;
    return fstat(fd, status) == 0 && fstatat(folder, name, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
           named.st_dev == status->st_dev && named.st_ino == status->st_ino;
}

static bool is_on_local_disk(int fd)
{
    static const uint32_t local[] = {EXT4_SUPER_MAGIC,     XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                     MSDOS_SUPER_MAGIC,    TMPFS_MAGIC,     0x2011bab0 /* exFAT */,
                                     OVERLAYFS_SUPER_MAGIC};
    struct statfs system;
    bool found = false, known = fstatfs(fd, &system) == 0;
    for (int i = 0; known && i < TP_COUNT(local); i++)
        found |= (uint32_t)system.f_type == local[i];
    return found;
}

/* For a draft whose lock was free. That is proof only if its writer locked it on this machine. */
static bool is_abandoned(int fd, const char *name, const struct stat *status)
{
    if (time(NULL) - status->st_mtime > IDLE_SECONDS)
        return true;
    const char *first = name + strlen(PREFIX);
    if (strchr(first, '-') != strrchr(first, '-')) {
        uint64_t machine = this_machine();
        return machine && strtoull(first, NULL, 16) == machine;
    }
    long process = strtol(first, NULL, 10);
    return process > 0 && process <= INT_MAX && is_on_local_disk(fd) &&
           kill((pid_t)process, 0) != 0 && errno == ESRCH;
}

/* Only the holder of the lock removes or renames a draft, so the name cannot pass to another file
 * between the check and the removal. */
static bool remove_if_abandoned(int folder, const char *path)
{
    int fd = openat(folder, path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct stat status;
    bool removed = lock(fd) && is_named(fd, folder, path, &status) && S_ISREG(status.st_mode) &&
                   is_abandoned(fd, path + tp_folder_length(path), &status) &&
                   unlinkat(folder, path, 0) == 0;
    close(fd);
    return removed;
}

/* These two return 0 or the cause, which is EEXIST if another name may do. */

static int link_file(int fd, const char *name)
{
    tp_short_text own = tp_descriptor_path(fd);
    return linkat(AT_FDCWD, own.text, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0 ? 0 : errno;
}

/* Where there are no locks it clears *machine, so that no name promises one. */
static int create_file(int *fd, const char *name, uint64_t *machine)
{
    *fd = open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (*fd < 0 || !*machine)
        return *fd < 0 ? errno : 0;
    /* Until it is locked, another run may take it for abandoned. */
    struct stat status;
    bool locked = lock(*fd);
    if (locked && is_named(*fd, AT_FDCWD, name, &status))
        return 0;
    if (locked ? fstat(*fd, &status) != 0 || status.st_nlink > 0
               : errno != EAGAIN && errno != EACCES) {
        *machine = 0; /* locks do not work here, or inode numbers do not */
        unlink(name);
    }
    close(*fd);
    *fd = -1;
    return EEXIST;
}

char *tp_draft_create(const char *target, int *fd, uint64_t *machine_id, tp_error *error)
{
    int folder = tp_folder_length(target);
    if (!*machine_id)
        *machine_id = this_machine();
    uint64_t machine = *fd < 0 || lock(*fd) ? *machine_id : 0;
    /* A later run to the same target tries the same names, and so finds a draft without a listing.
     */
    uint32_t hash = (uint32_t)hash_of(target + folder, strlen(target + folder));
    for (unsigned attempt = 0;; attempt++) {
        tp_text name = {0};
        tp_text_printf(&name, "%.*s" PREFIX "%" PRIx64 "-%" PRIx32 "-%u" SUFFIX, folder, target,
                       machine, hash, attempt);
        int cause = name.failed ? ENOMEM
                    : *fd < 0   ? create_file(fd, name.data, &machine)
                                : link_file(*fd, name.data);
        if (cause == 0)
            return name.data;
        if (cause == EEXIST && remove_if_abandoned(AT_FDCWD, name.data))
            attempt--;
        tp_text_free(&name);
        if (cause != EEXIST) {
            tp_fail(error, "cannot create it: %s", strerror(cause));
            return NULL;
        }
    }
}

static bool is_due(tp_draft_folders *folders, const char *path)
{
    uint64_t hash = hash_of(path, strlen(path));
    for (int i = 0; i < TP_COUNT(folders->recent); i++) {
        if (folders->recent[i].hash == hash)
            return --folders->recent[i].outputs == 0;
    }
    struct stat status;
    int64_t outputs = stat(path, &status) == 0 ? status.st_size / LISTED_BYTES_PER_OUTPUT : 0;
    folders->recent[folders->count++ % TP_COUNT(folders->recent)] =
        (struct tp_draft_folder){hash, outputs};
    return outputs == 0;
}

void tp_drafts_clean_up(tp_draft_folders *folders, tp_monitor *monitor, const char *target)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s.", tp_folder_length(target), target);
    tp_lock(monitor);
    bool due = is_due(folders, path);
    tp_unlock(monitor);
    DIR *folder = due ? opendir(path) : NULL;
    if (!folder)
        return;
    for (const struct dirent *file = readdir(folder); file; file = readdir(folder)) {
        if (tp_is_draft_name(file->d_name))
            remove_if_abandoned(dirfd(folder), file->d_name);
    }
    closedir(folder);
}
