/* A file holds the key with its zero byte, the binary, and the CRC-32 of both. */
#include "tiling/program_cache.h"

#include "base/bytes.h"
#include "base/host.h"
#include "base/places.h"
#include "base/temporary.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

/* A key's checksum picks one of so many names, and takes it from any other program. That bounds the
 * folder without a list to keep or a lock. A usual file has 200 KiB. */
enum {
    FILES = 128,
    MOST_FILE_BYTES = 2 << 20,
    CHECKSUM_BYTES = 4
};

static uint32_t checksum(const void *data, size_t size)
{
    return (uint32_t)crc32_z(0, data, size);
}

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

static void add_folder(tp_text *path)
{
    const char *stated = variable("TILEPIPE_CACHE");
    if (strcmp(stated, "off") == 0 || strcmp(variable("POCL_KERNEL_CACHE"), "0") == 0 ||
        strcmp(variable("POCL_WORK_GROUP_SPECIALIZATION"), "0") != 0)
        return;
    if (*stated)
        tp_text_add(path, stated);
    else if (*variable("XDG_CACHE_HOME") == '/')
        tp_text_printf(path, "%s/tilepipe", variable("XDG_CACHE_HOME"));
    else if (*variable("HOME") == '/')
        tp_text_printf(path, "%s/.cache/tilepipe", variable("HOME"));
}

/* Several of them change the code, as POCL_EXTRA_BUILD_FLAGS does. */
static void add_driver_variables(tp_text *key)
{
    for (char **entry = environ; *entry; entry++) {
        if (strncmp(*entry, "POCL_", 5) == 0)
            tp_text_printf(key, "%s\n", *entry);
    }
}

tp_cache_entry tp_cache_entry_for(const tp_device *device, const char *source, const char *options)
{
    const tp_device_info *info = &device->info;
    tp_cache_entry entry = {0};
    if (info->type != TP_DEVICE_CPU || strcmp(info->platform, "Portable Computing Language") != 0)
        return entry;
    tp_lock_environment();
    add_folder(&entry.path);
    if (entry.path.length)
        add_driver_variables(&entry.key);
    tp_unlock_environment();
    if (entry.path.length) {
        tp_text_printf(&entry.key, "%s\n%s\n%s\n", info->name, info->driver, options);
        tp_text_add(&entry.key, source);
        tp_text_printf(&entry.path, "/program-%03u",
                       checksum(entry.key.data, entry.key.length) % FILES);
    }
    if (entry.path.failed || entry.key.failed)
        tp_cache_entry_free(&entry);
    return entry;
}

void tp_cache_entry_free(tp_cache_entry *entry)
{
    tp_text_free(&entry->path);
    tp_text_free(&entry->key);
}

/* A binary is machine code, so a file that another user could have written is never read. */
static uint8_t *read_own_file(const char *path, size_t *size)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0)
        return NULL;
    struct stat status;
    uint8_t *data = NULL;
    if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
        !(status.st_mode & (S_IWGRP | S_IWOTH)) && status.st_size <= MOST_FILE_BYTES) {
        *size = (size_t)status.st_size;
        data = tp_alloc(*size, 1, NULL);
    }
    if (data && !tp_copy_temporary(file, 0, data, *size, false, NULL)) {
        free(data);
        data = NULL;
    }
    close(file);
    return data;
}

cl_program tp_cache_load(const tp_cache_entry *entry, const tp_device *device)
{
    size_t size = 0, key_bytes = entry->key.length + 1;
    uint8_t *data = entry->path.length ? read_own_file(entry->path.data, &size) : NULL;
    cl_program program = NULL;
    if (data && size > key_bytes + CHECKSUM_BYTES &&
        memcmp(data, entry->key.data, key_bytes) == 0 &&
        checksum(data, size - CHECKSUM_BYTES) == tp_get_be32(data + size - CHECKSUM_BYTES)) {
        const unsigned char *binary = data + key_bytes;
        size_t binary_bytes = size - key_bytes - CHECKSUM_BYTES;
        cl_int code;
        program = clCreateProgramWithBinary(device->context, 1, &device->id, &binary_bytes, &binary,
                                            NULL, &code);
    }
    free(data);
    return program;
}

static void replace_file(const char *path, uint8_t *data, size_t size)
{
    char draft[PATH_MAX];
    if (snprintf(draft, sizeof draft, "%s-XXXXXX", path) >= (int)sizeof draft)
        return;
    tp_make_folders_with(0700, draft, NULL);
    int file = mkostemp(draft, O_CLOEXEC);
    if (file < 0)
        return;
    bool is_written = tp_copy_temporary(file, 0, data, size, true, NULL);
    if (close(file) != 0 || !is_written || rename(draft, path) != 0)
        unlink(draft);
}

void tp_cache_save(const tp_cache_entry *entry, cl_program built)
{
    size_t binary_bytes = 0, key_bytes = entry->key.length + 1;
    if (!entry->path.length ||
        clGetProgramInfo(built, CL_PROGRAM_BINARY_SIZES, sizeof binary_bytes, &binary_bytes,
                         NULL) != CL_SUCCESS ||
        !binary_bytes || key_bytes + binary_bytes + CHECKSUM_BYTES > MOST_FILE_BYTES)
        return;
    size_t checked = key_bytes + binary_bytes;
    uint8_t *data = tp_alloc(checked + CHECKSUM_BYTES, 1, NULL);
    if (!data)
        return;
    memcpy(data, entry->key.data, key_bytes);
    unsigned char *binary = data + key_bytes;
    if (clGetProgramInfo(built, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL) == CL_SUCCESS) {
        tp_put_be32(data + checked, checksum(data, checked));
        replace_file(entry->path.data, data, checked + CHECKSUM_BYTES);
    }
    free(data);
}
