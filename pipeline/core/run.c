#include "pipeline/core/run.h"

#include "base/host.h"
#include "formats/select/selection.h"

#include <float.h>
#include <inttypes.h>
#include <string.h>

enum {
    MOST_THREADS = 1024
};

static bool in_range(const char *name, int value, int most, tp_error *error)
{
    return (value >= 0 && value <= most) ||
           tp_misuse(error, "the option %s must be from 0 to %d, not %d", name, most, value);
}

static bool check_pairs(const char *const *pairs, tp_error *error)
{
    for (int i = 0; pairs && pairs[i]; i++) {
        const char *sign = strchr(pairs[i], '=');
        if (!sign || sign == pairs[i] || !sign[1])
            return tp_misuse(error, "a setting is written as KEY=VALUE, not '%s'", pairs[i]);
        if (i == TP_MOST_SETTINGS)
            return tp_misuse(error, "there may be at most %d settings", TP_MOST_SETTINGS);
    }
    return true;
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
    if (!(options->kappa >= 0 && options->kappa <= FLT_MAX))
        return tp_misuse(error, "the option kappa must be a positive number");
    if (options->kappa != 0 && options->stack != TP_STACK_SIGMA)
        return tp_misuse(error, "kappa goes with the stack method sigma");
    if (options->before && *options->before && !options->stack)
        return tp_misuse(
            error, "stages before a stack need a stack; otherwise put them first in the chain");
    return check_pairs(options->settings, error) && tp_check_selection(options, error) &&
           in_range("shard_count", options->shard_count, INT32_MAX, error) &&
           in_range("shard", options->shard, TP_MAX(options->shard_count - 1, 0), error) &&
           in_range("first_frame", options->first_frame, INT32_MAX, error) &&
           in_range("fps", TP_MIN(options->fps[0], options->fps[1]), INT32_MAX, error) &&
           in_range("iterate", options->iterate, INT32_MAX, error) &&
           in_range("every", options->every, INT32_MAX, error) &&
           in_range("stack", (int)options->stack, TP_STACK_SIGMA, error) &&
           in_range("along", (int)options->along, TP_ALONG_T, error) &&
           in_range("offload", (int)options->offload, TP_OFFLOAD_NONE, error) &&
           in_range("encode", (int)options->encode, TP_ENCODE_NONE, error) &&
           in_range("level", options->level, INT32_MAX, error) &&
           in_range("pyramid", (int)options->pyramid, TP_PYRAMID_NONE, error) &&
           in_range("gather", options->gather, INT32_MAX, error) &&
           in_range("border", (int)options->border, TP_BORDER_ZERO, error) &&
           in_range("depth", (int)options->depth, TP_LAST_DEPTH, error) &&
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
    *run = (tp_run){.chain = chain,
                    .cache.monitor = TP_MONITOR,
                    .opening = TP_MONITOR,
                    .monitor = TP_MONITOR,
                    .statistics.monitor = TP_MONITOR,
                    .measurements.monitor = TP_MONITOR};
    tp_observer_init(&run->observer, &run->options);
    if (context && atomic_exchange(&context->is_running, true))
        return tp_misuse(error, "the context is in use by another call; give each thread its own");
    run->context = context;
    if (!read_options(&run->options, options, error))
        return false;
    if (!tp_colours_open(&run->colours, run->options.profile, error))
        return false;
    if (context && run->options.every && !run->options.iterate)
        return tp_misuse(error, "snapshots are taken every so many passes, so they need iterating");
    if (context && !context->cores) { /* finding them takes longer than a small run does */
        context->cores = tp_host_cores();
        context->memory = tp_host_memory();
    }
    int threads = !context ? 1 : run->options.threads ? run->options.threads : context->cores;
    run->options.threads = TP_MIN(threads, MOST_THREADS);
    tp_budget_init(&run->budget, &run->options, context ? context->memory : tp_host_memory());
    if (!chain || chain->count == 0)
        run->chain = tp_run_identity_chain(run, error);
    if (run->chain && run->options.before && *run->options.before)
        run->chain = run->with_before =
            tp_chain_with_before(run->chain, run->options.before, error);
    return run->chain != NULL;
}

const tp_chain *tp_run_identity_chain(tp_run *run, tp_error *error)
{
    if (!run->copy)
        run->copy = tp_chain_create(error);
    return run->copy && (run->copy->count || tp_chain_add(run->copy, "copy", error)) ? run->copy
                                                                                     : NULL;
}

const tp_chain *tp_run_loading_chain(tp_run *run, tp_error *error)
{
    const tp_chain *copy = tp_run_identity_chain(run, error);
    if (copy && run->with_before && !run->copy_with_before)
        run->copy_with_before = tp_chain_with_before(copy, run->options.before, error);
    return run->with_before ? run->copy_with_before : copy;
}

bool tp_run_rounds(tp_run *run, int asker, bool (*pass)(void *user, tp_error *error), void *user,
                   tp_error *error)
{
    tp_statistics *shared = &run->statistics;
    bool ok = true;
    run->shares_statistics = shared->needs_round = true;
    shared->asker = asker;
    for (shared->round = 0; ok && shared->needs_round; shared->round++) {
        shared->needs_round = false;
        ok = pass(user, error);
    }
    shared->asker = 0;
    return ok;
}

bool tp_run_share_statistics(tp_run *run, bool (*pass)(void *user, tp_error *error), void *user,
                             tp_error *error)
{
    bool ok = true;
    for (const tp_stage *stage = tp_next_measuring_all(run->chain, 0); ok && stage;
         stage = tp_next_measuring_all(run->chain, stage->id))
        ok = tp_run_rounds(run, stage->id, pass, user, error);
    return ok;
}

bool tp_run_end(tp_run *run, tp_stats *stats, tp_error *error)
{
    tp_history_clear(&run->history);
    if (run->keeps_compiled && !run->error.failed)
        tp_chain_cache_hand_over(&run->cache, &run->context->compiled);
    tp_chain_cache_free(&run->cache);
    tp_colours_close(&run->colours);
    tp_statistics_clear(&run->statistics);
    tp_measurements_tell(&run->measurements, NULL);
    tp_input_close(run->piped);
    tp_chain_destroy(run->with_before);
    tp_chain_destroy(run->copy_with_before);
    tp_chain_destroy(run->copy);
    tp_warn_of_the_rest(&run->observer);
    if (run->context)
        run->context->is_running = false;
    run->stats.devices = __builtin_popcountll(run->used_devices);
    run->stats.peak_device_bytes += run->peak_offload_bytes;
    run->stats.seconds = tp_now() - run->observer.epoch;
    if (stats) {
        run->stats.size = TP_MIN(stats->size, sizeof *stats);
        memcpy(stats, &run->stats, run->stats.size);
    }
    return tp_first_error_check(&run->error, error);
}

bool tp_fail_batch(const tp_run *run, uint64_t failed, size_t files, tp_error *error)
{
    if (run->options.on_failure) /* it has heard each cause */
        return tp_fail(error, "%" PRIu64 " of %zu files failed", failed, files);
    return tp_fail_in(error, "%" PRIu64 " of %zu files failed; the first", failed, files);
}

void tp_run_count(tp_run *run, uint64_t *counter, uint64_t more)
{
    tp_lock(&run->monitor);
    *counter += more;
    tp_unlock(&run->monitor);
}

tp_device *tp_run_device(tp_run *run, tp_error *error)
{
    tp_context *context = run->context;
    tp_error cause;
    tp_lock(&run->opening);
    double start = tp_now();
    bool opens = context->device_count == 0 && !run->device_error.failed;
    if (opens && !tp_context_device(context, &cause))
        tp_first_error_set(&run->device_error, &cause);
    tp_unlock(&run->opening);
    if (!tp_first_error_check(&run->device_error, error))
        return NULL;
    if (opens && context->advice)
        tp_warn(&run->observer, "running on the CPU. %s", context->advice);
    if (opens)
        tp_record_since(&run->observer, start, TP_LANE_START, 0, 0, "open device");
    return context->devices->device;
}

int tp_run_device_count(const tp_run *run)
{
    return run->frames == 1 || tp_chain_remembers(run->chain) || tp_chain_goes_along(run->chain)
               ? 1
               : run->context->device_count;
}

tp_limits tp_run_limits(tp_run *run, int index, const tp_frame *frame)
{
    static const tp_frame whole = {0};
    const tp_device *device = run->context->devices[index].device;
    tp_location from = frame ? frame->sources->store.location : TP_IN_MEMORY;
    frame = frame ? frame : &whole;
    bool direct = from == TP_IN_PINNED_MEMORY && frame->output.location == from;
    tp_limits limits = tp_engine_limits(device, &run->options, direct);
    tp_budget_limit_tiles(&run->budget, device, index, frame->streams, frame->held_bytes,
                          tp_run_device_count(run), &limits);
    limits.codec_bytes = frame->codec_bytes;
    limits.one_frame = run->frames == 1 && !run->options.iterate;
    limits.has_history = run->frames != 1;
    if (run->frames)
        limits.gather = (int)TP_MIN(limits.gather, run->frames);
    /* A snapshot that is one tile takes one slot, and leaves the others to the iterations after it.
     */
    bool is_snapshot = from == TP_ON_DEVICE && frame->compiled->graph.nodes->on_device;
    if (is_snapshot && frame->output.location != TP_ON_DEVICE && !frame->streams)
        limits.tile_bytes = SIZE_MAX / 2;
    /* The transfers of a video's frames overlap without tiles, and fewer launches take less time.
     */
    if (direct && run->frames != 1 && frame->compiled->graph.spec.sources->yuv.bits)
        limits.tile_bytes *= 4;
    /* Slots that serve many calls are worth pinning larger, so that threads can share a copy. */
    if (run->keeps_compiled && limits.staged && run->options.threads > 2)
        limits.tile_bytes = TP_MAX(limits.tile_bytes, 8 * TP_MIB);
    if (frame->offloading)
        tp_limit_offloaded(&limits, frame->streams, from == TP_ON_DEVICE,
                           frame->output.location == TP_ON_DEVICE);
    return limits;
}

const char *tp_input_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

tp_decoder tp_run_decoder(tp_run *run, const char *path, int threads, int sharers)
{
    return (tp_decoder){
        .name = tp_input_name(path),
        .observer = &run->observer,
        .pool = run->context ? &run->context->threads : NULL,
        .threads = threads,
        .strip_bytes = tp_budget_strip_bytes(&run->budget, sharers),
        .whole_limit = run->budget.memory,
        .cache_limit = run->budget.memory / 4 / (uint64_t)sharers /
                       (uint64_t)TP_MAX(run->options.threads / threads, 1),
        .raw = run->options.raw,
        .level = run->options.level,
        .kept_depths = run->kept_depths,
        .keeps_form = run->keeps_form,
        .keeps_inks = run->keeps_inks,
        .keeps_premultiplied = run->keeps_premultiplied,
        .takes_halves = run->takes_halves,
        .shows_display = run->shows_display,
    };
}
