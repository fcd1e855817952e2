/* Times a chain from pinned memory to pinned memory, through the public interface.
 *
 *     stream IN OUT WIDTH HEIGHT BITS FRAMES ROUNDS QUEUES STAGE...
 *
 * IN holds one raw RGB frame, which is copied FRAMES times. OUT gets the result, once all frames
 * are seen to agree. Prints, as JSON, each round's seconds and the kernels' time in one more. */
#include "tilepipe.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_FRAMES = 256
};

typedef struct stream {
    tp_context *context;
    tp_chain *chain;
    size_t frames;
    tp_image in[MOST_FRAMES], out[MOST_FRAMES];
    tp_error error;
} stream;

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

static size_t bytes_of(tp_layout layout)
{
    return (size_t)layout.width * (size_t)layout.height * (layout.depth == TP_DEPTH_U8 ? 3 : 6);
}

static bool pin(stream *s, tp_image *images, tp_layout layout)
{
    uint8_t *memory = tp_pinned_alloc(s->context, s->frames * bytes_of(layout), &s->error);
    for (size_t i = 0; memory && i < s->frames; i++)
        images[i] = (tp_image){layout, memory + i * bytes_of(layout), 0};
    return memory != NULL;
}

static bool move_frame(stream *s, const char *path, const tp_image *image, bool saves)
{
    FILE *file = fopen(path, saves ? "wb" : "rb");
    size_t bytes = bytes_of(image->layout);
    bool ok = file && (saves ? fwrite(image->pixels, bytes, 1, file)
                             : fread(image->pixels, bytes, 1, file)) == 1;
    snprintf(s->error.message, sizeof s->error.message, "cannot use %s", path);
    return file && fclose(file) == 0 && ok;
}

static void add_kernel_time(void *total, const tp_span *span)
{
    if (span->lane == TP_LANE_COMPUTE)
        *(double *)total += span->end - span->start;
}

static bool time_rounds(stream *s, int rounds, const char *queues)
{
    double kernels = 0;
    tp_options options = {.size = sizeof options, .user = &kernels};
    options.queues = strcmp(queues, "1") == 0     ? TP_QUEUES_ONE
                     : strcmp(queues, "ooo") == 0 ? TP_QUEUES_OUT_OF_ORDER
                                                  : TP_QUEUES_THREE;
    tp_stats stats = {.size = sizeof stats};
    printf("{\"seconds\": [");
    for (int round = -1; round <= rounds; round++) { /* one to warm up, and one profiled */
        options.on_span = round == rounds ? add_kernel_time : NULL;
        memset(s->out->pixels, 0xa5, s->frames * bytes_of(s->out->layout));
        if (!tp_run_memory(s->context, s->chain, s->in, s->out, s->frames, &options, &stats,
                           &s->error))
            return false;
        if (round >= 0 && round < rounds)
            printf("%s%.6f", round ? ", " : "", stats.seconds);
    }
    printf("], \"kernel_seconds\": %.6f, \"tiles\": %d}\n", kernels, (int)stats.tiles);
    return true;
}

static bool run(stream *s, int argc, char **argv)
{
    tp_layout in = {number(argv[3]), number(argv[4]), 3,
                    number(argv[5]) == 16 ? TP_DEPTH_U16 : TP_DEPTH_U8, 0};
    tp_layout out;
    for (int i = 9; i < argc; i++) {
        if (!tp_chain_add(s->chain, argv[i], &s->error))
            return false;
    }
    if (!tp_chain_output(s->chain, &in, NULL, &out, &s->error) || !pin(s, s->in, in) ||
        !pin(s, s->out, out) || !move_frame(s, argv[1], s->in, false))
        return false;
    for (size_t i = 1; i < s->frames; i++)
        memcpy(s->in[i].pixels, s->in->pixels, bytes_of(in));
    if (!time_rounds(s, number(argv[7]), argv[8]))
        return false;
    for (size_t i = 1; i < s->frames; i++) {
        if (memcmp(s->out[i].pixels, s->out->pixels, bytes_of(out)) != 0) {
            snprintf(s->error.message, sizeof s->error.message, "frame %zu differs", i + 1);
            return false;
        }
    }
    return move_frame(s, argv[2], s->out, true);
}

int main(int argc, char **argv)
{
    static stream s;
    if (argc < 10 || number(argv[6]) < 1 || number(argv[6]) > MOST_FRAMES) {
        fputs("usage: stream IN OUT WIDTH HEIGHT BITS FRAMES ROUNDS QUEUES STAGE...\n", stderr);
        return 2;
    }
    s.frames = (size_t)number(argv[6]);
    s.context = tp_context_create(getenv("TILEPIPE_DEVICE"), &s.error);
    s.chain = tp_chain_create(&s.error);
    bool ok = s.context && s.chain && run(&s, argc, argv);
    if (!ok)
        fprintf(stderr, "stream: %s\n", s.error.message);
    tp_chain_destroy(s.chain);
    tp_context_destroy(s.context);
    return !ok;
}
