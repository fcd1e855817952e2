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
    for (size_t i = sizeof *options; given && i < given->size; i++) {
        if (((const uint8_t *)given)[i])
            return tp_misuse(error,
                             "an option is set that is newer than this library, " TP_VERSION);
    }
    if (options->linear && options->raw)
        return tp_misuse(
            error, "linear light and raw samples exclude each other: raw samples are not sRGB");
    if (options->matrix && options->matrix != 601 && options->matrix != 709 &&
        options->matrix != 2020)
        return tp_misuse(error, "the option matrix must be 601, 709 or 2020, not %d",
                         options->matrix);
    if (!options->fps[0] != !options->fps[1])
        return tp_misuse(error, "the option fps needs a numerator and a denominator");
    if (options->has_frames && options->first_frame > options->last_frame && options->last_frame)
        return tp_misuse(error, "the first frame, %d, comes after the last, %d",
                         options->first_frame, options->last_frame);
    return in_range("shard_count", options->shard_count, INT32_MAX, error) &&
           in_range("shard", options->shard, TP_MAX(options->shard_count - 1, 0), error) &&
           in_range("first_frame", options->first_frame, INT32_MAX, error) &&
           in_range("fps", TP_MIN(options->fps[0], options->fps[1]), INT32_MAX, error) &&
           in_range("iterate", options->iterate, INT32_MAX, error) &&
           in_range("every", options->every, INT32_MAX, error) &&
           in_range("stack", (int)options->stack, TP_STACK_MAX, error) &&
           in_range("gather", options->gather, INT32_MAX, error) &&
           in_range("border", (int)options->border, TP_BORDER_ZERO, error) &&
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
    *run = (tp_run){.context = context,
                    .chain = chain,
                    .setups.monitor = TP_MONITOR,
                    .opening = TP_MONITOR,
                    .monitor = TP_MONITOR};
    tp_observer_init(&run->observer, &run->options);
    run->observer.pool = context ? &context->threads : NULL;
    if (!read_options(&run->options, options, error))
        return false;
    if (!run->options.threads)
        run->options.threads = tp_host_cores();
    run->options.threads = TP_MIN(run->options.threads, MOST_THREADS);
    if (!run->options.memory)
        run->options.memory = tp_host_memory() / 2;
    if (!chain || chain->count == 0)
        run->chain = tp_run_copy_chain(run, error);
    return run->chain != NULL;
}

const tp_chain *tp_run_copy_chain(tp_run *run, tp_error *error)
{
    if (!run->copy)
        run->copy = tp_chain_create(error);
    return run->copy && (run->copy->count || tp_chain_add(run->copy, "copy", error)) ? run->copy
                                                                                     : NULL;
}

bool tp_run_end(tp_run *run, tp_stats *stats, tp_error *error)
{
    tp_run_stop_feeders(run);
    tp_history_clear(&run->history);
    tp_setups_free(&run->setups);
    tp_seconds_close(&run->seconds);
    tp_chain_destroy(run->copy);
    tp_warn_of_the_rest(&run->observer);
    run->stats.seconds = tp_now() - run->observer.epoch;
    if (stats) {
        run->stats.size = TP_MIN(stats->size, sizeof *stats);
        memcpy(stats, &run->stats, run->stats.size);
    }
    return tp_first_error_check(&run->outcome, error);
}
