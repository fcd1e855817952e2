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
    bool exhausted;
    int64_t current;
    tp_thread_group helpers;

    tp_monitor monitor;
    int64_t read, claimed;
    bool stopped;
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

static void run_helper(void *shared, int number)
{
    (void)number;
    tp_segments *ring = shared;
    tp_lock(&ring->monitor);
    while (!ring->stopped) {
        if (ring->claimed >= ring->read) {
            tp_wait(&ring->monitor);
            continue;
        }
        segment *slot = slot_of(ring, ring->claimed++);
        tp_unlock(&ring->monitor);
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
    ring->claimed = 1; /* the first segment needs no guess */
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
    tp_wake_and_unlock(&ring->monitor);
    tp_thread_group_join(&ring->helpers);
    for (int i = 0; i < ring->count; i++)
        free_slot(&ring->slots[i]);
    free(ring);
}

static void read_segment(tp_segments *ring)
{
    segment *slot = slot_of(ring, ring->read);
    size_t wanted = ring->options.segment_bytes;
    size_t size = ring->options.read(ring->options.source, slot->data + LEAD, wanted);
    ring->exhausted = size < wanted;
    slot->end = LEAD + size;
    memset(slot->data + slot->end, 0, TP_INPUT_SLACK);
    if (slot->guess)
        slot->guess->unwanted = false;
    tp_lock(&ring->monitor);
    slot->guessed = false;
    ring->read++;
    tp_wake_and_unlock(&ring->monitor);
}

const tp_guess *tp_segments_await_guess(tp_segments *ring)
{
    if (ring->count == 1 || ring->current < 1)
        return NULL;
    const segment *slot = slot_of(ring, ring->current);
    tp_lock(&ring->monitor);
    while (!slot->guessed)
        tp_wait(&ring->monitor);
    tp_unlock(&ring->monitor);
    return slot->guess;
}

bool tp_segments_advance(tp_segments *ring, tp_block_decoder *decoder)
{
    if (ring->exhausted && ring->current + 1 == ring->read)
        return false;
    uint8_t rest[LEAD];
    size_t left = decoder->size - decoder->bit / 8;
    if (left)
        memcpy(rest, decoder->in + decoder->bit / 8, left);
    if (ring->count > 1 && ring->current >= 1) { /* its helper must be out before it is reused */
        slot_of(ring, ring->current)->guess->unwanted = true;
        tp_segments_await_guess(ring);
    }
    ring->current++;
    while (!ring->exhausted && ring->read < ring->current + ring->count)
        read_segment(ring);
    segment *slot = slot_of(ring, ring->current);
    memcpy(slot->data + LEAD - left, rest, left);
    decoder->in = slot->data;
    decoder->bit = 8 * (LEAD - left) + decoder->bit % 8;
    decoder->size = slot->end;
    return true;
}
