#include "formats/jpeg/jpeg_strips.h"

#include "formats/jpeg/jpeg_seek.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Rows of MCUs in a strip. Where chroma is interpolated, one more is decoded for each. */
    LEAST_ROWS = 2,
    MOST_ROWS = 12,
    SPARE_STRIPS = 2,  /* beyond one a worker: the one being copied, and one that is ready */
    LEAST_WORKERS = 3, /* with two, skimming and copying take all that the second one gives */
    MOST_WORKERS = 32  /* more would only wait for the copying */
};

typedef struct strip {
    tp_scan_window window;
    tp_scan_cursor start;
    uint8_t *pixels;
    enum {
        PENDING,
        DECODED,
        REFUSED
    } state;
} strip;

/* Strips are counted from the top, and take the slots in turn. */
struct tp_jpeg_strips {
    tp_jpeg_planes planes;
    tp_scan_codes *codes;
    tp_scan_seeker seeker;
    int rows, count; /* of pixels in a strip, and of strips */
    size_t row_bytes;
    tp_jpeg_rows *decoders[MOST_WORKERS];
    tp_thread_group finder, workers;

    tp_monitor monitor;
    int found, claimed, copied;
    bool finds_no_more, stopped;
    int slot_count;
    strip slots[MOST_WORKERS + SPARE_STRIPS];
};

/* A strip starts just below the row that needs the MCUs above, so strips share one row of MCUs and
 * not two. */
static int top_of(const tp_jpeg_strips *strips, int index)
{
    return index ? TP_MIN(index * strips->rows + strips->planes.context, strips->planes.height) : 0;
}

/* `next` is where this strip starts, and becomes where the next one does. */
static bool find_strip(tp_jpeg_strips *strips, int index, tp_scan_cursor *next)
{
    const tp_jpeg_planes *planes = &strips->planes;
    tp_scan_seeker *seeker = &strips->seeker;
    strip *slot = &strips->slots[index % strips->slot_count];
    int64_t across = tp_mcus_along(planes->scan, 0);
    int end = top_of(strips, index + 1);
    uint64_t first = next->bit / 8;
    slot->start = *next;
    slot->state = PENDING;
    if (end < planes->height &&
        !tp_scan_seek(seeker, across * tp_first_mcu_row(planes, end), first))
        return false;
    *next = seeker->cursor;
    return tp_scan_seek(seeker, across * (tp_last_mcu_row(planes, end - 1) + 1), first) &&
           tp_window_copy(&slot->window, seeker->window, first, TP_DIV_UP(seeker->cursor.bit, 8));
}

static void find_strips(void *shared, int number)
{
    (void)number;
    tp_jpeg_strips *strips = shared;
    tp_scan_cursor next = {0};
    tp_lock(&strips->monitor);
    while (!strips->stopped && !strips->finds_no_more) {
        int index = strips->found;
        if (index == strips->copied + strips->slot_count) {
            tp_wait(&strips->monitor);
            continue;
        }
        tp_unlock(&strips->monitor);
        bool found = find_strip(strips, index, &next);
        tp_lock(&strips->monitor);
        strips->found += found;
        strips->finds_no_more = !found || strips->found == strips->count;
        pthread_cond_broadcast(&strips->monitor.changed);
    }
    tp_unlock(&strips->monitor);
}

static void decode_strips(void *shared, int number)
{
    tp_jpeg_strips *strips = shared;
    tp_jpeg_rows *rows = strips->decoders[number];
    tp_lock(&strips->monitor);
    while (!strips->stopped) {
        if (strips->claimed == strips->found) {
            tp_wait(&strips->monitor);
            continue;
        }
        int index = strips->claimed++, end = top_of(strips, index + 1);
        strip *slot = &strips->slots[index % strips->slot_count];
        tp_unlock(&strips->monitor);
        rows->cursor = slot->start;
        bool ok =
            tp_jpeg_rows_decode(rows, &slot->window, top_of(strips, index), end, slot->pixels);
        tp_lock(&strips->monitor);
        slot->state = ok ? DECODED : REFUSED;
        pthread_cond_broadcast(&strips->monitor.changed);
    }
    tp_unlock(&strips->monitor);
}

/* Chooses the strips' height, and returns how many workers the decoder's memory allows. */
static int divide(tp_jpeg_strips *strips, const tp_decoder *decoder)
{
    const tp_jpeg_planes *planes = &strips->planes;
    const tp_jpeg_scan *scan = planes->scan;
    int down = tp_mcus_along(scan, 1), threads = TP_MIN(decoder->threads, MOST_WORKERS);
    uint64_t memory = TP_MIN(256 * (uint64_t)decoder->strip_bytes, decoder->whole_limit / 16);
    uint64_t samples = (uint64_t)tp_mcus_along(scan, 0) * tp_mcu_blocks(scan) * TP_BLOCK_SAMPLES;
    /* A row of MCUs takes its pixels, and its data in the window and in a strip. */
    uint64_t row = strips->row_bytes * (size_t)planes->mcu_rows +
                   2 * TP_MIN(scan->most_bytes / (uint64_t)down, samples);
    uint64_t own = planes->bytes + strips->seeker.piece_bytes;
    uint64_t share = memory / (uint64_t)(threads + SPARE_STRIPS);
    /* Strips are few enough for their overlap, and many enough to share out evenly. */
    uint64_t wanted = planes->context ? MOST_ROWS : TP_MAX(2 * decoder->strip_bytes / row, 1);
    int rows = (int)TP_MIN(wanted, (share - TP_MIN(share, own)) / row);
    rows = TP_MAX(TP_MIN(rows, down / (2 * threads)), LEAST_ROWS);
    strips->rows = rows * planes->mcu_rows;
    strips->count = TP_DIV_UP(planes->height - planes->context, strips->rows);
    strips->seeker.most_bytes =
        2 * samples * (size_t)(rows + 1); /* noise takes 1.4 bytes a sample */
    int slots =
        (int)TP_MIN(memory / (own + row * (uint64_t)rows), (uint64_t)threads + SPARE_STRIPS);
    return TP_MIN(slots - SPARE_STRIPS, strips->count);
}

static bool start_threads(tp_jpeg_strips *strips, const tp_decoder *decoder)
{
    int workers = divide(strips, decoder);
    if (workers < LEAST_WORKERS)
        return false;
    strips->seeker.guessers = workers / 2;
    strips->seeker.codes = strips->codes = tp_scan_codes_create(strips->planes.scan);
    strips->slot_count = workers + SPARE_STRIPS;
    bool ok = strips->codes != NULL;
    for (int i = 0; ok && i < strips->slot_count; i++)
        ok = (strips->slots[i].pixels = malloc(strips->row_bytes * (size_t)(strips->rows + 1)));
    for (int i = 0; ok && i < workers; i++)
        ok = (strips->decoders[i] = tp_jpeg_rows_create(strips->codes, &strips->planes));
    return ok &&
           tp_thread_group_start(&strips->workers, decoder->pool, workers, decode_strips, strips,
                                 NULL) &&
           tp_thread_group_start(&strips->finder, decoder->pool, 1, find_strips, strips, NULL);
}

tp_jpeg_strips *tp_jpeg_strips_start(const tp_jpeg_planes *planes, tp_scan_window *window)
{
    const uint64_t least_strips = 16; /* of the decoder's own size, which is 3 MP of colour */
    const tp_decoder *decoder = window->decoder;
    const tp_jpeg_scan *scan = planes->scan;
    uint64_t bytes = (uint64_t)scan->width * (uint64_t)scan->height * scan->component_count;
    if (decoder->threads < LEAST_WORKERS || bytes < least_strips * decoder->strip_bytes)
        return NULL;
    tp_jpeg_strips *strips = tp_alloc(1, sizeof *strips, NULL);
    if (!strips)
        return NULL;
    strips->planes = *planes;
    strips->row_bytes = tp_row_bytes(&decoder->layout);
    strips->seeker.window = window;
    strips->seeker.piece_bytes = TP_DIV_UP(decoder->strip_bytes, 2);
    strips->monitor = TP_MONITOR;
    if (start_threads(strips, decoder))
        return strips;
    tp_jpeg_strips_stop(strips);
    return NULL;
}

bool tp_jpeg_strips_take(tp_jpeg_strips *strips, int y, int end, uint8_t *pixels)
{
    while (y < end) {
        int index = strips->copied, bottom = top_of(strips, index + 1);
        const strip *slot = &strips->slots[index % strips->slot_count];
        tp_lock(&strips->monitor);
        while (index < strips->found ? slot->state == PENDING : !strips->finds_no_more)
            tp_wait(&strips->monitor);
        bool is_decoded = index < strips->found && slot->state == DECODED;
        tp_unlock(&strips->monitor);
        if (!is_decoded)
            return false;
        size_t size = strips->row_bytes * (size_t)(TP_MIN(end, bottom) - y);
        memcpy(pixels, slot->pixels + strips->row_bytes * (size_t)(y - top_of(strips, index)),
               size);
        pixels += size;
        y = TP_MIN(end, bottom);
        if (y == bottom) {
            tp_lock(&strips->monitor);
            strips->copied++;
            tp_wake_and_unlock(&strips->monitor);
        }
    }
    return true;
}

void tp_jpeg_strips_stop(tp_jpeg_strips *strips)
{
    if (!strips)
        return;
    tp_lock(&strips->monitor);
    strips->stopped = true;
    tp_wake_and_unlock(&strips->monitor);
    tp_thread_group_join(&strips->finder);
    tp_thread_group_join(&strips->workers);
    for (int i = 0; i < strips->slot_count; i++) {
        tp_scan_data_free(&strips->slots[i].window.data);
        free(strips->slots[i].pixels);
    }
    for (int i = 0; i < MOST_WORKERS; i++)
        free(strips->decoders[i]);
    free(strips->seeker.hops);
    free(strips->codes);
    free(strips);
}
