/* Times a chain from pinned memory to pinned memory, through the public interface.
 *
 *     stream IN OUT WIDTH HEIGHT[xCHANNELS] BITS FRAMES ROUNDS WAY[,WAY]... STAGE...
 *
 * IN holds raw frames, RGB by default, which are repeated to make FRAMES. OUT gets their results,
 * once all repeats and all ways are seen to agree. For each way it prints a line of JSON: each
 * round's seconds, and the kernels' time in a few more. */
#include "base/common.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void keep_measurement(void *user, const tp_measurement *measurement);

static const struct way {
    const char *name;
    tp_options options;
} ways[] = {
    {"default", {0}},
    {"one-queue", {.queues = TP_QUEUES_ONE}},
    {"out-of-order", {.queues = TP_QUEUES_OUT_OF_ORDER}},
    {"one-tile", {.tile_columns = 1, .tile_rows = 1}},
    {"one-by-one", {.gather = 1}},
    {"measure", {.on_measure = keep_measurement}},
};

typedef struct stream {
    tp_context *context;
    tp_chain *chain;
    size_t frames, distinct;
    tp_image *in, *out;
    uint8_t *results; /* of the distinct frames, by the first way */
    double kernel_seconds;
    tp_error error;
} stream;

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

static size_t bytes_of(tp_layout layout)
{
    return (size_t)layout.width * (size_t)layout.height * (size_t)layout.channels *
           (layout.depth == TP_DEPTH_U8 ? 1 : 2);
}

static bool pin(stream *s, tp_image **images, tp_layout layout)
{
    *images = tp_alloc(s->frames, sizeof **images, &s->error);
    uint8_t *memory =
        *images ? tp_pinned_alloc(s->context, s->frames * bytes_of(layout), &s->error) : NULL;
    for (size_t i = 0; memory && i < s->frames; i++)
        (*images)[i] = (tp_image){layout, memory + i * bytes_of(layout), 0};
    return memory != NULL;
}

static bool load(stream *s, const char *path)
{
    FILE *file = fopen(path, "rb");
    size_t bytes = bytes_of(s->in->layout);
    s->distinct = file ? fread(s->in->pixels, bytes, s->frames, file) : 0;
    if (!file || fclose(file) != 0 || !s->distinct)
        return tp_fail(&s->error, "cannot read %s", path);
    for (size_t i = s->distinct; i < s->frames; i++)
        memcpy(s->in[i].pixels, s->in[i % s->distinct].pixels, bytes);
    return true;
}

static bool save(stream *s, const char *path)
{
    FILE *file = fopen(path, "wb");
    bool ok = file && fwrite(s->out->pixels, s->distinct * bytes_of(s->out->layout), 1, file) == 1;
    return (file && fclose(file) == 0 && ok) || tp_fail(&s->error, "cannot write %s", path);
}

/* The first channel's statistics take the place of the result's first pixels. */
static void keep_measurement(void *user, const tp_measurement *measurement)
{
    memcpy(((stream *)user)->out->pixels, measurement->channels, sizeof *measurement->channels);
}

static void add_kernel_time(void *user, const tp_span *span)
{
    if (span->lane == TP_LANE_COMPUTE)
        ((stream *)user)->kernel_seconds += span->end - span->start;
}

static bool time_rounds(stream *s, int rounds, tp_options options)
{
    const tp_image *out = options.on_measure ? NULL : s->out;
    options.size = sizeof options;
    options.user = s;
    tp_stats stats = {.size = sizeof stats};
    printf("{\"seconds\": [");
    for (int round = -1; round < rounds + TP_MIN(rounds, 9); round++) { /* one warms up */
        options.on_span = round >= rounds ? add_kernel_time : NULL;
        s->kernel_seconds = 0;
        memset(s->out->pixels, 0xa5, s->frames * bytes_of(s->out->layout));
        if (!tp_run_memory(s->context, s->chain, s->in, out, s->frames, &options, &stats,
                           &s->error))
            return false;
        const char *before = round == rounds ? "], \"kernel_seconds\": [" : round ? ", " : "";
        if (round >= 0)
            printf("%s%.7f", before, round < rounds ? stats.seconds : s->kernel_seconds);
    }
    printf("], \"launches\": %llu, \"width\": %d, \"height\": %d}\n",
           (unsigned long long)stats.launches, s->out->layout.width, s->out->layout.height);
    return true;
}

static bool try_way(stream *s, const char *name, int rounds)
{
    const struct way *way = ways;
    while (strcmp(way->name, name) != 0) {
        if (++way == ways + TP_COUNT(ways))
            return tp_fail(&s->error, "there is no way named %s", name);
    }
    if (!time_rounds(s, rounds, way->options))
        return false;
    size_t bytes = bytes_of(s->out->layout);
    if (!s->results) {
        s->results = tp_alloc(s->distinct, bytes, &s->error);
        if (!s->results)
            return false;
        memcpy(s->results, s->out->pixels, s->distinct * bytes);
    }
    for (size_t i = 0; i < s->frames; i++) {
        if (memcmp(s->out[i].pixels, s->results + i % s->distinct * bytes, bytes) != 0)
            return tp_fail(&s->error, "%s: frame %zu differs", name, i + 1);
    }
    return true;
}

static bool run(stream *s, int argc, char **argv)
{
    const char *channels = strchr(argv[4], 'x');
    tp_layout in = {number(argv[3]), number(argv[4]), channels ? number(channels + 1) : 3,
                    number(argv[5]) == 16 ? TP_DEPTH_U16 : TP_DEPTH_U8, 0};
    tp_layout out;
    for (int i = 9; i < argc; i++) {
        if (!tp_chain_add(s->chain, argv[i], &s->error))
            return false;
    }
    if (!tp_chain_output(s->chain, &in, NULL, &out, &s->error) || !pin(s, &s->in, in) ||
        !pin(s, &s->out, out) || !load(s, argv[1]))
        return false;
    for (char *rest = argv[8]; rest;) {
        if (!try_way(s, strsep(&rest, ","), number(argv[7])))
            return false;
    }
    return save(s, argv[2]);
}

int main(int argc, char **argv)
{
    static stream s;
    if (argc < 10 || number(argv[6]) < 1 || number(argv[7]) < 1) {
        fputs("usage: stream IN OUT WIDTH HEIGHT[xCHANNELS] BITS FRAMES ROUNDS WAY[,WAY]... "
              "STAGE...\n",
              stderr);
        return 2;
    }
    s.frames = (size_t)number(argv[6]);
    s.context = tp_context_create(getenv("TILEPIPE_DEVICE"), &s.error);
    s.chain = tp_chain_create(&s.error);
    bool ok = s.context && s.chain && run(&s, argc, argv);
    if (!ok)
        fprintf(stderr, "stream: %s\n", s.error.message);
    free(s.results);
    free(s.in);
    free(s.out);
    tp_chain_destroy(s.chain);
    tp_context_destroy(s.context);
    return !ok;
}
