/* Our JPEG decoder, on one thread and on several, against libjpeg: the same pixels, the same
 * message and the same warnings. The input's size chooses the reduction. */
#include "formats/jpeg/jpeg.h"
#include "formats/registry.h"
#include "fuzz.h"

typedef struct outcome {
    tp_text said;
    uint8_t *pixels; /* NULL if it failed */
    size_t size;
} outcome;

static void note(void *user, const char *message)
{
    tp_text_printf(user, "%s\n", message);
}

static outcome decode(const char *path, int factor, int threads, size_t strip_bytes)
{
    static tp_thread_pool pool = {{PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER}, NULL};
    outcome made = {0};
    tp_options options = {.on_warning = note, .user = &made.said};
    tp_observer observer;
    tp_observer_init(&observer, &options);
    tp_decoder decoder = {"", &observer, &pool, threads, strip_bytes, .whole_limit = 4 * TP_MIB};
    tp_error error = {0};
    tp_container container = {0};
    tp_input *input = tp_input_open(path, &error);
    if (input && tp_container_open(&container, &tp_jpeg_format, input, path, &decoder, &error) &&
        tp_container_next(&container, &decoder, &(bool){false}, &error) &&
        tp_image_bytes(&decoder.layout) <= TP_MIB) {
        tp_decoder_reduce(&decoder, factor);
        made.pixels = malloc(made.size = tp_image_bytes(&decoder.layout));
        if (made.pixels && !tp_decode_whole(&decoder, made.pixels, &error)) {
            free(made.pixels);
            made.pixels = NULL;
        }
    }
    note(&made.said, error.message);
    tp_decoder_close(&decoder);
    tp_container_close(&container);
    return made;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = as_file(data, size);
    int factor = 1 << size % 4;
    /* With such large strips, any input counts as small enough to be left to libjpeg. */
    outcome all[] = {decode(path, factor, 1, 1024 * TP_MIB), decode(path, factor, 1, 256),
                     decode(path, factor, 4, 256)};
    for (int i = TP_COUNT(all) - 1; i >= 0; i--) {
        if (strcmp(all[i].said.data, all->said.data) != 0 || !all[i].pixels != !all->pixels ||
            (all->pixels && memcmp(all[i].pixels, all->pixels, all->size) != 0))
            abort();
        tp_text_free(&all[i].said);
        free(all[i].pixels);
    }
    return 0;
}
