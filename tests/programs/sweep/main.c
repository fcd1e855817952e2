/* sweep KIND,... STEP warm|cold IN OUT [OPTION]...
 *
 * Runs a job, given as to the command, again and again, and fails every STEP-th call of each KIND
 * that layer.h or wrapped.h names. A warm sweep keeps one context; a cold one makes a new one each
 * time. The job writes into the folder "out". An IN of "memory" or "stream" runs generated frames.
 *
 * Each run prints a line of its fault, its messages and its status. What is wrong with it goes to
 * standard error. The last run has no fault, and leaves its output.
 */
#include "app/options.h"
#include "outputs.h"
#include "pipeline/core/context.h"
#include "tests/layer/layer.h"
#include "wrapped.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* LD_PRELOAD provides these. */
#pragma weak layer_arm
#pragma weak layer_counted
#pragma weak layer_alive
#pragma weak layer_forget_commands

enum {
    PATIENCE = 200, /* seconds, after which a run counts as hung */
    FRAMES = 5,
    WIDTH = 24,
    HEIGHT = 20,
    FRAME_BYTES = 3 * WIDTH * HEIGHT
};

static app_command command;
static tp_context *context;
static uint8_t pixels[2][FRAMES][FRAME_BYTES];
static const char *kind = "";
static int complaints;

static void complain(long nth, const char *what)
{
    fprintf(stderr, "%s:%ld: %s\n", kind, nth, what);
    complaints++;
}

static void complain_of_leak(long nth, const void *caller)
{
    extern char __executable_start;
    fprintf(stderr, "%s:%ld: leaked what was allocated at %#tx\n", kind, nth,
            (const char *)caller - &__executable_start);
    complaints++;
}

static void on_failure(void *user, const char *message)
{
    (void)user;
    printf("[%.*s] ", (int)strcspn(message, "\n"), message);
}

static void on_span(void *user, const tp_span *span)
{
    (void)user, (void)span;
}

static void on_tile(void *user, const tp_tile *tile)
{
    (void)user, (void)tile;
}

static bool run_in_memory(const tp_chain *chain, tp_error *error)
{
    tp_image in[FRAMES], out[FRAMES];
    for (int i = 0; i < FRAMES; i++) {
        in[i] = (tp_image){{WIDTH, HEIGHT, 3, TP_DEPTH_U8, 0}, pixels[0][i], 0};
        out[i] = (tp_image){in[i].layout, memset(pixels[1][i], 0, FRAME_BYTES), 0};
    }
    bool ok;
    if (strcmp(command.input, "memory") == 0) {
        ok = tp_run_memory(context, chain, in, out, FRAMES, &command.options, NULL, error);
    } else {
        tp_stream *stream = tp_stream_open(context, chain, &command.options, error);
        ok = stream != NULL;
        for (int i = 0; ok && i < FRAMES; i++)
            ok = tp_stream_push(stream, &in[i], &out[i], error) &&
                 (i != 1 || tp_stream_wait(stream, 2, error));
        ok = tp_stream_close(stream, NULL, ok ? error : NULL) && ok;
    }
    FILE *file = ok ? fopen(command.output, "wb") : NULL;
    if (ok && (!file || !fwrite(pixels, sizeof pixels, 1, file) || fclose(file) != 0))
        abort();
    return ok;
}

static bool run_job(tp_error *error)
{
    if (!context)
        context = tp_context_create(command.device, error);
    tp_chain *chain = context ? tp_chain_create(error) : NULL;
    bool ok = chain != NULL;
    for (size_t i = 0; ok && i < command.stage_count; i++)
        ok = tp_chain_add(chain, command.stages[i], error);
    if (strcmp(command.input, "memory") == 0 || strcmp(command.input, "stream") == 0)
        ok = ok && run_in_memory(chain, error);
    else
        ok = ok && tp_run_file(context, chain, command.input, command.output, &command.options,
                               NULL, error);
    tp_chain_destroy(chain);
    return ok;
}

static void end_context(long nth)
{
    tp_context_destroy(context);
    context = NULL;
    wrapped_leaks(complain_of_leak);
    if (layer_alive() > 0)
        complain(nth, "an OpenCL object is leaked");
    if (wrapped_threads() > 0)
        complain(nth, "a thread is leaked");
}

static int count_descriptors(void)
{
    int count = 0;
    for (int fd = 0; fd < 256; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

/* True if the fault was reached. */
static bool run_with_fault(long nth, bool cold)
{
    tp_error error = {0};
    int descriptors = count_descriptors();
    if (context) /* or a warm run would start no thread */
        tp_thread_pool_close(&context->threads);
    outputs_reset();
    layer_forget_commands();
    printf("%s:%ld ", kind, nth);
    alarm(PATIENCE);
    layer_arm(kind, nth);
    wrapped_arm(kind, nth);
    bool ok = run_job(&error);
    if (cold)
        end_context(nth);
    bool reached = nth > 0 && layer_counted() + wrapped_counted() >= nth;
    layer_arm("", 0);
    wrapped_arm("", 0);
    if (!ok)
        on_failure(NULL, error.message);
    printf("%d\n", ok ? TP_OK : (int)error.status);

    const char *complaint = outputs_complaint(ok);
    if (complaint)
        complain(nth, complaint);
    if (!ok && (!reached || error.status != TP_FAILED))
        complain(nth, reached ? "its status is not TP_FAILED" : "it fails without a fault");
    if (ok && reached && strcmp(kind, "late") == 0)
        complain(nth, "a command that failed went unnoticed");
    if (count_descriptors() > descriptors)
        complain(nth, "a file descriptor is leaked");
    return reached;
}

static void ignore_leak(long nth, const void *caller)
{
    (void)nth, (void)caller;
}

int main(int argc, char **argv)
{
    tp_error error = {.message = "Usage: sweep KIND,... STEP warm|cold IN OUT [OPTION]..."};
    setvbuf(stdout, NULL, _IONBF, 0); /* so that a crash shows its run's number */
    for (size_t i = 0; i < sizeof pixels[0]; i++)
        pixels[0][i / FRAME_BYTES][i % FRAME_BYTES] = (uint8_t)(i * i % 37);
    bool ok = layer_arm && argc > 5 && app_parse(&command, argc - 3, argv + 3, &error);
    wrapped_leaks(ignore_leak);
    command.options.on_failure = on_failure;
    if (command.stats) { /* stands for a run that is watched */
        command.options.on_span = on_span;
        command.options.on_input = command.options.on_tile = on_tile;
    }
    if (!ok || !run_job(&error)) {
        fprintf(stderr, "%s\n", error.message);
        return 2;
    }
    outputs_remember();

    long step = strtol(argv[2], NULL, 10);
    bool cold = strcmp(argv[3], "cold") == 0;
    if (cold)
        end_context(0);
    for (char *kinds = argv[1]; kinds;) {
        kind = strsep(&kinds, ",");
        /* Short sweeps, such as of threads, are not left with their first call alone. */
        for (long nth = 1; run_with_fault(nth, cold);)
            nth += cold || nth > 10 ? step : 1;
    }
    kind = "any kind";
    end_context(0);
    return complaints > 0;
}
