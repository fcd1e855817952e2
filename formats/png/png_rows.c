#include "base/host.h"
#include "base/store.h"
#include "formats/png/png.h"
#include "formats/png/png_filter.h"

#include <stdlib.h>
#include <string.h>

enum {
    STRIPS_AHEAD = 3, /* of the unfiltering, so that neither thread waits on each strip */
    UNFILTER_TRACK = 0,
    INFLATE_TRACK = 1
};

struct tp_png_rows {
    tp_decoder *decoder;
    tp_png_stream *stream;
    tp_store filtered; /* each row led by its filter byte */
    int inflated;      /* rows */
    bool threaded;
    tp_thread_group inflating;
    tp_first_error outcome;
    uint8_t *above; /* the last unfiltered row, in the file's byte order */
};

static bool inflate_strip(tp_png_rows *state, tp_error *error)
{
    tp_store *filtered = &state->filtered;
    int y = state->inflated, rows = TP_MIN(filtered->strip_rows, filtered->layout.height - y);
    if (!tp_store_claim(filtered, y + rows, error))
        return false;
    double start = tp_now();
    if (!tp_png_stream_read(state->stream, tp_store_row(filtered, y), y, rows, error))
        return false;
    tp_record_since(state->decoder->observer, start, TP_LANE_DECODE,
                    state->threaded ? INFLATE_TRACK : UNFILTER_TRACK, y, "inflate");
    state->inflated += rows;
    tp_store_publish(filtered, state->inflated);
    return true;
}

static void inflate_all(void *shared, int number)
{
    (void)number;
    tp_png_rows *state = shared;
    tp_error error;
    while (state->inflated < state->filtered.layout.height) {
        if (!inflate_strip(state, &error)) {
            tp_first_error_set(&state->outcome, &error);
            tp_store_stop(&state->filtered);
            return;
        }
    }
}

tp_png_rows *tp_png_rows_open(tp_decoder *decoder, uint32_t length, tp_error *error)
{
    tp_png_rows *state = tp_alloc(1, sizeof *state, error);
    if (!state)
        return NULL;
    size_t size = tp_row_bytes(&decoder->layout);
    tp_layout lines = {(int)size + 1, decoder->layout.height, 1, TP_DEPTH_U8, 0};
    int block_rows = (int)TP_CLAMP(decoder->strip_bytes / size, 1, (size_t)lines.height);
    state->decoder = decoder;
    state->threaded = decoder->threads > 1 && block_rows < lines.height;
    decoder->records_spans = true;
    state->above = tp_alloc(1, size, error);
    state->stream = state->above ? tp_png_stream_open(decoder, "IDAT", length, error) : NULL;
    /* The thread starts now: once an OpenCL driver is loading, starting one waits for that. */
    if (state->stream && tp_png_stream_start_inflating(state->stream, error) &&
        tp_store_init(&state->filtered, &lines, block_rows, STRIPS_AHEAD * block_rows, error) &&
        (!state->threaded ||
         tp_thread_group_start(&state->inflating, decoder->pool, 1, inflate_all, state, error)))
        return state;
    tp_png_rows_close(state);
    return NULL;
}

void tp_png_rows_close(tp_png_rows *state)
{
    if (!state)
        return;
    tp_store_stop(&state->filtered);
    tp_thread_group_join(&state->inflating);
    tp_store_destroy(&state->filtered);
    tp_png_stream_close(state->stream);
    free(state->above);
    free(state);
}

static bool await_inflated(tp_png_rows *state, int end, tp_error *error)
{
    if (!state->threaded)
        return state->inflated >= end || inflate_strip(state, error);
    if (tp_store_await(&state->filtered, end, error))
        return true;
    tp_first_error_check(&state->outcome, error);
    return false;
}

static bool unfilter(tp_png_rows *state, uint8_t *pixels, int y, int rows, tp_error *error)
{
    const tp_layout *layout = &state->decoder->layout;
    size_t size = tp_row_bytes(layout);
    for (int row = y; row < y + rows; row++) {
        int filter = *tp_store_row(&state->filtered, row);
        if (filter >= TP_PNG_FILTERS)
            return tp_fail(error, "damaged PNG: row %d has the unknown filter %d", row, filter);
    }
    tp_png_unfilter_rows(pixels, tp_store_row(&state->filtered, y), state->above, rows, size,
                         tp_pixel_bytes(layout));
    bool wide = layout->depth == TP_DEPTH_U16;
    for (int i = wide ? 0 : rows - 1; i < rows; i++) {
        uint8_t *row = pixels + size * (size_t)i;
        memcpy(state->above, row, size);
        if (wide)
            tp_png_swap(row, state->above, size);
    }
    return true;
}

bool tp_png_rows_read(tp_png_rows *state, uint8_t *pixels, int y, int rows, tp_error *error)
{
    size_t size = tp_row_bytes(&state->decoder->layout);
    int block_rows = state->filtered.strip_rows;
    for (int end = y + rows; y < end;) {
        int first = y, stop = TP_MIN(end, (y / block_rows + 1) * block_rows);
        if (!await_inflated(state, stop, error))
            return false;
        double start = tp_now();
        while (y < stop) {
            int count = TP_MIN(stop - y, TP_PNG_WAVE_ROWS);
            if (!unfilter(state, pixels, y, count, error))
                return false;
            y += count;
            pixels += size * (size_t)count;
        }
        tp_record_since(state->decoder->observer, start, TP_LANE_DECODE, UNFILTER_TRACK, first,
                        "unfilter");
        tp_store_release(&state->filtered, stop);
    }
    return true;
}
