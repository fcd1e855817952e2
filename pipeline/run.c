#include "pipeline/run.h"

#include "base/host.h"

#include <string.h>

enum {
    MOST_THREADS = 1024
};

static bool in_range(const char *name, int value, int most, tp_error *error)
{
    return (value >= 0 && value <= most) ||
           tp_misuse(error, "the option %s must be from 0 to %d, not %d", name, most, value);
}

static bool read_options(tp_options *options, const tp_options *given, tp_error *error)
{
    if (given && given->size < sizeof given->size)
        return tp_misuse(error, "set the options' size to sizeof(tp_options)");
    if (given)
        memcpy(options, given, TP_MIN(given->size, sizeof *options));
    if (options->linear && options->raw)
        return tp_misuse(error, "--linear and --raw exclude each other: raw samples are not sRGB");
    return in_range("border", (int)options->border, TP_BORDER_ZERO, error) &&
           in_range("depth", (int)options->depth, TP_DEPTH_F32, error) &&
           in_range("channels", options->channels, 4, error) &&
           in_range("compression", options->compression, TP_COMPRESSION(9), error) &&
           in_range("quality", options->quality, 100, error) &&
           in_range("tile_columns", options->tile_columns, INT32_MAX, error) &&
           in_range("tile_rows", options->tile_rows, INT32_MAX, error) &&
           in_range("queues", (int)options->queues, TP_QUEUES_OUT_OF_ORDER, error) &&
           in_range("transfer", (int)options->transfer, TP_TRANSFER_PAGEABLE, error) &&
           in_range("notify", (int)options->notify, TP_NOTIFY_MAILBOX, error) &&
           in_range("threads", options->threads, INT32_MAX, error);
}

bool tp_run_begin(tp_run *run, tp_context *context, const tp_chain *chain,
                  const tp_options *options, tp_error *error)
{
    *run = (tp_run){.context = context, .chain = chain};
    tp_observer_init(&run->observer, &run->options);
    if (!read_options(&run->options, options, error))
        return false;
    if (!run->options.threads)
        run->options.threads = tp_host_cores();
    run->options.threads = TP_MIN(run->options.threads, MOST_THREADS);
    if (!run->options.memory)
        run->options.memory = tp_host_memory() / 2;
    if (chain->count > 0)
        return true;
    run->chain = run->own_chain = tp_chain_create(error);
    return run->own_chain && tp_chain_add(run->own_chain, "copy", error);
}

bool tp_run_end(tp_run *run, tp_stats *stats, tp_error *error)
{
    tp_chain_destroy(run->own_chain);
    run->stats.seconds = tp_now() - run->observer.epoch;
    if (stats) {
        run->stats.size = TP_MIN(stats->size, sizeof *stats);
        memcpy(stats, &run->stats, run->stats.size);
    }
    return tp_outcome_get(&run->outcome, error);
}

static bool start_engine(tp_run *run, tp_error *error)
{
    tp_context *context = run->context;
    double start = tp_now();
    bool opens = !context->device;
    if (!tp_context_device(context, error))
        return false;
    if (opens && context->device->advice)
        tp_warn(&run->observer, "running on the CPU. %s", context->device->advice);
    if (!context->engine || !tp_engine_suits(context->engine, &run->options)) {
        tp_engine_close(context->engine);
        context->engine = tp_engine_open(context->device, &run->options, error);
    }
    if (!context->engine || !tp_engine_begin(context->engine, &run->observer, &run->stats, error))
        return false;
    run->engine = context->engine;
    tp_record_since(&run->observer, start, TP_LANE_START, 0, 0, "open device");
    return true;
}

void tp_run_stop_engine(tp_run *run)
{
    if (run->engine)
        tp_engine_end(run->engine);
    run->engine = NULL;
}

bool tp_run_prepare(tp_run *run, tp_setup *setup, bool direct, uint64_t codec_bytes,
                    tp_error *error)
{
    if (!run->engine && !start_engine(run, error))
        return false;
    tp_limits limits = tp_engine_limits(run->engine, &run->options, direct);
    limits.codec_bytes = codec_bytes;
    limits.one_frame = !run->many_frames;
    tp_plan *plan = &setup->plan;
    if (!tp_plan_make(plan, &setup->graph, &limits, error))
        return false;
    const int *grid = plan->sweeps[plan->sweep_count - 1].grid;
    if (plan->subdivided_for)
        tp_warn(&run->observer, "the tiles are subdivided to %dx%d, to stay within %s", grid[0],
                grid[1], plan->subdivided_for);
    run->stats.input = setup->graph.nodes[0].layout;
    run->stats.output = tp_graph_output(&setup->graph)->layout;
    run->stats.tile_columns = grid[0];
    run->stats.tile_rows = grid[1];
    run->stats.tiles = (uint64_t)grid[0] * (uint64_t)grid[1];

    double start = tp_now();
    if (!tp_program_load(&setup->program, run->context->device, &setup->graph, error))
        return false;
    tp_record_since(&run->observer, start, TP_LANE_START, 0, 0, "build");
    return true;
}

void tp_run_warn_of_losses(tp_run *run, const tp_task *task, const char *name)
{
    if (task->notes[TP_NOTE_LUMA] && !run->options.channels)
        tp_warn(&run->observer,
                "%s: the result has colour, which is written as grey; --channels rgb keeps it",
                name);
}

void tp_setup_free(tp_setup *setup)
{
    tp_program_free(&setup->program);
    tp_plan_free(&setup->plan);
    tp_graph_free(&setup->graph);
}
