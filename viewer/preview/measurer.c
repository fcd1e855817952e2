/* The worker that makes the histogram, from the device's statistics of the newest whole result.
 *
 * It takes the result in slices of evenly spread rows. The first slice gives a fair histogram at
 * once, and between two slices it gives way to any new request. */
#include "viewer/preview/state.h"

#include <stdlib.h>

enum {
    SLICE_PIXELS = 1 << 20
};

typedef struct measurer {
    view_state *state;
    view_pixel_buffer *buffer; /* while it has slices left */
    double buffer_created_at;
    bool is_reduced; /* it has only some of the result's pixels, or was made from a level */
    view_histogram_request request;
    tp_layout filled; /* the part of the buffer's image that has pixels */
    int slices, done;
    view_histogram histogram;
} measurer;

static const view_render *result_to_measure(const view_state *state)
{
    const view_render *render = view_cache_overview(&state->cache);
    bool is_at_rest = state->resolved == state->request.serial && !state->previewer.busy &&
                      state->writing != VIEW_JOB;
    const view_histogram_request *request = &state->histogram_request;
    bool is_asked = request->high > request->low && render && render->serial <= request->drawn;
    return is_at_rest && is_asked && render->complete && render->buffers[VIEW_AFTER] ? render
                                                                                     : NULL;
}

static void start(measurer *m, const view_render *render)
{
    view_pixel_buffer *buffer = render->buffers[VIEW_AFTER];
    m->is_reduced = buffer->step > 1 || render->level;
    view_buffer_release(m->buffer);
    m->buffer = view_buffer_retain(buffer);
    m->buffer_created_at = buffer->created_at;
    m->request = m->state->histogram_request;
    m->filled = buffer->image.layout;
    m->filled.width = TP_DIV_UP(buffer->coverage.rects[0].width, buffer->step);
    m->filled.height = TP_DIV_UP(buffer->coverage.rects[0].height, buffer->step);
    m->slices = (int)TP_MIN(TP_DIV_UP(tp_image_pixels(&m->filled), SLICE_PIXELS),
                            (uint64_t)m->filled.height);
    m->done = 0;
    m->histogram =
        (view_histogram){.bins = {.low = m->request.low, .high = m->request.high},
                         .channels = view_samples_shown(m->request.picks, &m->filled).count,
                         .full_scale = tp_full_scale(m->filled.depth)};
}

/* Copies the samples that are shown out of the next slice's rows. */
static bool gather(const measurer *m, tp_image *slice, tp_error *error)
{
    const view_picks shown = view_samples_shown(m->request.picks, &m->filled);
    *slice =
        (tp_image){.layout = {m->filled.width, TP_DIV_UP(m->filled.height - m->done, m->slices),
                              shown.count == 1 ? 1 : 3, m->filled.depth, 0}};
    uint8_t *to = slice->pixels = tp_alloc(tp_image_bytes(&slice->layout), 1, error);
    const size_t size = tp_sample_bytes(m->filled.depth), pixel = tp_pixel_bytes(&m->filled);
    const bool takes_all = !m->request.picks.count && pixel == tp_pixel_bytes(&slice->layout);
    for (int y = m->done; to && y < m->filled.height; y += m->slices) {
        const uint8_t *from =
            (const uint8_t *)m->buffer->image.pixels + y * m->buffer->image.stride;
        if (takes_all)
            memcpy(to, from, tp_row_bytes(&slice->layout));
        for (size_t x = 0; !takes_all && x < (size_t)m->filled.width; x++) {
            for (int i = 0; i < shown.count; i++)
                memcpy(to + (x * slice->layout.channels + i) * size,
                       from + x * pixel + shown.samples[i] * size, size);
        }
        to += tp_row_bytes(&slice->layout);
    }
    return slice->pixels != NULL;
}

static void ignore_summary(void *user, const tp_measurement *measurement)
{
    (void)user, (void)measurement;
}

/* Without the lock. */
static bool measure_slice(measurer *m, tp_error *error)
{
    tp_context *context = m->state->measurer.context;
    const tp_options *given = &m->state->args->options;
    const tp_options options = {sizeof options, .threads = given->threads, .memory = given->memory,
                                .device_memory = given->device_memory,
                                .on_measure = ignore_summary};
    const tp_preview_hooks hooks = {.bins = &m->histogram.bins};
    tp_context_set_hooks(context, &hooks);
    tp_image slice = {.pixels = NULL};
    tp_chain *none = tp_chain_create(error);
    bool ok = none && gather(m, &slice, error) &&
              tp_run_memory(context, none, &slice, NULL, 1, &options, NULL, error);
    tp_context_set_hooks(context, NULL);
    tp_chain_destroy(none);
    free(slice.pixels);
    return ok;
}

/* Only the first and the last slice are worth drawing the window for. */
static void take_slice(measurer *m)
{
    view_state *state = m->state;
    tp_unlock(&state->monitor);
    tp_error error;
    bool ok = measure_slice(m, &error);
    if (!ok && error.status != TP_CANCELLED)
        view_notice(state, "There is no histogram: %s", error.message);
    m->done = ok ? m->done + 1 : m->slices;
    if (m->done == 1 || m->done == m->slices) {
        m->histogram.channels *= ok;
        m->histogram.is_exact = m->done == m->slices && !m->is_reduced;
        tp_lock(&state->monitor);
        m->histogram.version = state->histogram.version + 1;
        state->histogram = m->histogram;
        tp_unlock(&state->monitor);
        state->wake();
    }
    tp_lock(&state->monitor);
}

void view_run_measurer(void *shared, int number)
{
    (void)number;
    view_state *state = shared;
    measurer m = {.state = state};
    tp_lock(&state->monitor);
    while (!state->closing) {
        const view_render *render = result_to_measure(state);
        if (render && (render->buffers[VIEW_AFTER]->created_at != m.buffer_created_at ||
                       !view_same_histogram_request(&m.request, &state->histogram_request)))
            start(&m, render);
        if (render && m.done < m.slices) {
            take_slice(&m);
            continue;
        }
        view_buffer_release(m.buffer); /* a result that is replaced need not wait for this */
        m.buffer = NULL;
        if (m.done < m.slices)
            m.buffer_created_at = 0;
        tp_wait(&state->monitor);
    }
    view_buffer_release(m.buffer);
    tp_unlock(&state->monitor);
}
