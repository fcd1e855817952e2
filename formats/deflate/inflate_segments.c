#include "formats/deflate/inflate_segments.h"

#include <stdlib.h>

enum {
    LEAD = TP_INPUT_SLACK, /* bytes before a segment, for what the one before it left */
    SPARE_SEGMENTS = 2,    /* beyond one a helper: the one in use, and one that is ready */
    MOST_EXPANSION = 5     /* a guess stops there, and the true stream does the rest */
};

typedef struct segment {
    uint8_t *data;
    size_t end; /* the byte after its last, which zeros follow */
    tp_guess *guess;
    bool guessed;
} segment;

/* Segments are counted through the stream. */
struct tp_segments {
    tp_inflate_options options;
    int64_t current;
    tp_thread_group helpers;

    tp_monitor monitor;
    pthread_cond_t may_read; /* wakes one helper */
    int64_t read, allowed; /* segments that have been read, and that have a slot to be read into */
    bool is_reading, exhausted, stopped;
    int count;
    segment slots[];
};

static size_t data_bytes(size_t segment_bytes)
{
    return LEAD + segment_bytes + TP_INPUT_SLACK;
}

int tp_inflate_helpers_in(uint64_t bytes, size_t segment_bytes)
{
    uint64_t slots =
        bytes / (data_bytes(segment_bytes) + tp_guess_bytes(MOST_EXPANSION * segment_bytes));
    return (int)TP_CLAMP(slots, SPARE_SEGMENTS, INT32_MAX) - SPARE_SEGMENTS;
}

static segment *slot_of(tp_segments *ring, int64_t number)
{
    return &ring->slots[number % ring->count];
}

/* False if it was the last. */
static bool read_segment(const tp_segments *ring, segment *slot)
{
    size_t wanted = ring->options.segment_bytes;
    size_t size = ring->options.read(ring->options.source, slot->data + LEAD, wanted);
    slot->end = LEAD + size;
    memset(slot->data + slot->end, 0, TP_INPUT_SLACK);
    return size == wanted;
}

/* Helpers take turns at reading, so each finds its segment in its own core's cache. */
static void run_helper(void *shared, int number)
{
    (void)number;
    tp_segments *ring = shared;
    tp_lock(&ring->monitor);
    while (!ring->stopped) {
        if (ring->is_reading || ring->exhausted || ring->read == ring->allowed) {
            pthread_cond_wait(&ring->may_read, &ring->monitor.mutex);
            continue;
        }
        segment *slot = slot_of(ring, ring->read);
        bool is_first = ring->read == 0; /* which needs no guess */
        slot->guessed = false;
        slot->guess->unwanted = false;
        ring->is_reading = true;
        tp_unlock(&ring->monitor);
        bool has_more = read_segment(ring, slot);
        tp_lock(&ring->monitor);
        ring->is_reading = false;
        ring->exhausted = !has_more;
        if (++ring->read < ring->allowed)
            pthread_cond_signal(&ring->may_read);
        tp_wake_and_unlock(&ring->monitor);
        if (!is_first)
            tp_guess_make(slot->guess, slot->data, 8 * LEAD, slot->end);
        tp_lock(&ring->monitor);
        slot->guessed = true;
        pthread_cond_broadcast(&ring->monitor.changed);
    }
    tp_unlock(&ring->monitor);
}

static void free_slot(segment *slot)
{
    free(slot->data);
    free(slot->guess);
    *slot = (segment){0};
}

static bool start_helpers(tp_segments *ring)
{
    size_t bytes = ring->options.segment_bytes;
    for (int i = 0; i < ring->count; i++) {
        segment *slot = &ring->slots[i];
        slot->data = malloc(data_bytes(bytes));
        slot->guess = tp_guess_create(MOST_EXPANSION * bytes);
        if (!slot->data || !slot->guess)
            return false;
    }
    return tp_thread_group_start(&ring->helpers, ring->options.pool, ring->options.helpers,
                                 run_helper, ring, NULL);
}

tp_segments *tp_segments_create(const tp_inflate_options *options, tp_error *error)
{
    int count = options->helpers > 0 ? options->helpers + SPARE_SEGMENTS : 1;
    tp_segments *ring = tp_alloc(1, sizeof *ring + (size_t)count * sizeof(segment), error);
    if (!ring)
        return NULL;
    ring->options = *options;
    ring->monitor = TP_MONITOR;
    ring->count = count;
    ring->current = -1;
    ring->may_read = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    if (options->helpers > 0 && start_helpers(ring))
        return ring;
    for (int i = 0; i < count; i++)
        free_slot(&ring->slots[i]);
    ring->count = 1;
    ring->slots[0].data = malloc(data_bytes(options->segment_bytes));
    if (ring->slots[0].data)
        return ring;
    tp_no_memory(error);
    tp_segments_destroy(ring);
    return NULL;
}

void tp_segments_destroy(tp_segments *ring)
{
    if (!ring)
        return;
    tp_lock(&ring->monitor);
    ring->stopped = true;
    pthread_cond_broadcast(&ring->may_read);
    tp_unlock(&ring->monitor);
    tp_thread_group_join(&ring->helpers);
    for (int i = 0; i < ring->count; i++)
        free_slot(&ring->slots[i]);
    free(ring);
}

/* False if the input ends before that segment. */
static bool await_segment(tp_segments *ring, int64_t number)
{
    tp_lock(&ring->monitor);
    while (ring->read <= number && !ring->exhausted)
        tp_wait(&ring->monitor);
    bool exists = ring->read > number;
    tp_unlock(&ring->monitor);
    return exists;
}

void tp_segments_await_reading(tp_segments *ring)
{
    await_segment(ring, ring->allowed - 1);
}

/* Lets a segment be read into each slot, as those before the current one are free. */
static void read_ahead(tp_segments *ring)
{
    if (ring->count == 1) {
        ring->exhausted = !read_segment(ring, ring->slots);
        ring->allowed = ++ring->read;
        return;
    }
    tp_lock(&ring->monitor);
    ring->allowed = ring->current + ring->count;
    tp_unlock(&ring->monitor);
    pthread_cond_signal(&ring->may_read);
}

static void await_helper(tp_segments *ring)
{
    tp_lock(&ring->monitor);
    while (!slot_of(ring, ring->current)->guessed)
        tp_wait(&ring->monitor);
    tp_unlock(&ring->monitor);
}

const tp_guess *tp_segments_await_guess(tp_segments *ring)
{
    if (ring->count == 1 || ring->current < 1)
        return NULL;
    await_helper(ring);
    return slot_of(ring, ring->current)->guess;
}

bool tp_segments_advance(tp_segments *ring, tp_block_decoder *decoder)
{
    bool is_ahead = ring->allowed > ring->current + 1;
    if (is_ahead ? !await_segment(ring, ring->current + 1) : ring->exhausted)
        return false;
    uint8_t rest[LEAD];
    size_t left = decoder->size - decoder->bit / 8;
    if (left)
        memcpy(rest, decoder->in + decoder->bit / 8, left);
    if (ring->count > 1 && ring->current >= 0) { /* its helper must be out before it is reused */
        slot_of(ring, ring->current)->guess->unwanted = true;
        await_helper(ring);
    }
    ring->current++;
    read_ahead(ring);
    await_segment(ring, ring->current);
    segment *slot = slot_of(ring, ring->current);
    memcpy(slot->data + LEAD - left, rest, left);
    decoder->in = slot->data;
    decoder->bit = 8 * (LEAD - left) + decoder->bit % 8;
    decoder->size = slot->end;
    return true;
}
