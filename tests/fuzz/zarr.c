/* A store. The input is a group's metadata, a zero, an array's metadata, a zero, and the file of
 * the array's first chunk or shard. Without the first part, the array is read by itself. */
#include "formats/registry.h"
#include "fuzz.h"

#include <fcntl.h>

static char store[] = "/tmp/fuzz-XXXXXX";
static int folder = -1;

static const char *const folders[] = {"0", "0/c", "0/c/0", "0/c/0/0"};
static const char *const files[] = {"zarr.json", ".zgroup", ".zattrs",  "0/zarr.json",
                                    "0/.zarray", "0/0.0.0", "0/c/0/0/0"};

static void remove_files(void)
{
    for (int i = 0; i < TP_COUNT(files); i++)
        unlinkat(folder, files[i], 0);
}

static void remove_store(void)
{
    remove_files();
    for (int i = TP_COUNT(folders); i-- > 0;)
        unlinkat(folder, folders[i], AT_REMOVEDIR);
    rmdir(store);
}

static void create_store(void)
{
    if (!mkdtemp(store) || (folder = open(store, O_RDONLY)) < 0)
        abort();
    for (int i = 0; i < TP_COUNT(folders); i++)
        mkdirat(folder, folders[i], 0700);
    atexit(remove_store);
}

static void put(const char *name, const void *data, size_t size)
{
    int file = openat(folder, name, O_WRONLY | O_CREAT, 0600);
    if (write(file, data, size) != (ssize_t)size)
        abort();
    close(file);
}

/* Writes the text up to a zero under the name of its version, and returns what it has used. */
static size_t put_metadata(const uint8_t *data, size_t size, const char *in_2, const char *in_3)
{
    size_t length = strnlen((const char *)data, size);
    if (length)
        put(memmem(data, length, "node_type", 9) ? in_3 : in_2, data, length);
    return TP_MIN(length + 1, size);
}

static void read_frames(tp_container *container, const tp_decoder *settings)
{
    const int most_frames = 6;
    tp_error error;
    bool ok = true, ended = false;
    for (int i = 0; ok && !ended && i < most_frames; i++) {
        tp_decoder decoder = *settings;
        ok = tp_container_next(container, &decoder, &ended, &error);
        size_t bytes = ok && !ended ? tp_image_bytes(&decoder.layout) : 0;
        uint8_t *pixels = bytes && bytes <= 8 * TP_KIB ? malloc(bytes) : NULL;
        ok = pixels && tp_decode_whole(&decoder, pixels, &error);
        free(pixels);
        tp_decoder_close(&decoder);
    }
}

/* The input's size chooses how it is read. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (folder < 0)
        create_store();
    remove_files();
    put(".zgroup", "{}", 2);
    size_t group = put_metadata(data, size, ".zattrs", "zarr.json");
    size_t used = group + put_metadata(data + group, size - group, "0/.zarray", "0/zarr.json");
    put("0/0.0.0", data + used, size - used);
    put("0/c/0/0/0", data + used, size - used);

    tp_options options = {0};
    tp_observer observer;
    tp_observer_init(&observer, &options);
    const tp_decoder settings = {.name = "",
                                 .observer = &observer,
                                 .threads = 1,
                                 .strip_bytes = 4 * TP_KIB,
                                 .whole_limit = TP_MIB,
                                 .cache_limit = size % 3 ? TP_MIB : 0,
                                 .raw = size % 2,
                                 .kept_depths = size % 4 < 2 ? TP_ALL_DEPTHS : 0};
    char path[sizeof store + 2];
    snprintf(path, sizeof path, "%s%s", store, group > 1 && size % 5 ? "" : "/0");
    tp_container container;
    if (tp_open_file(&container, path, &settings, &(tp_error){0}))
        read_frames(&container, &settings);
    tp_container_close(&container);
    return 0;
}
