#include "formats/jpeg/jpeg_seek.h"

enum {
    CELLS = 256 /* in a piece; one hop starts in each, and ends with the first MCU that leaves it */
};

typedef struct tp_scan_hop {
    uint64_t from;
    tp_scan_cursor to; /* its MCU and DC values count from the hop's start; 0 MCUs for no hop */
} tp_scan_hop;

static uint64_t cell_bits(const tp_scan_seeker *seeker)
{
    return TP_MAX(8 * seeker->piece_bytes / CELLS, 1);
}

static void guess_piece(const tp_scan_seeker *seeker, int piece)
{
    uint64_t bit = 0;
    for (int cell = piece * CELLS; cell < (piece + 1) * CELLS; cell++) {
        uint64_t start = seeker->start + (uint64_t)cell * cell_bits(seeker);
        uint64_t end = TP_MIN(start + cell_bits(seeker), seeker->end);
        tp_scan_hop hop = {TP_MAX(bit, start), .to.bit = TP_MAX(bit, start)};
        if (tp_scan_skim(seeker->codes, seeker->window, &hop.to, end, INT64_MAX))
            bit = hop.to.bit;
        else
            hop.to.mcu = 0;
        seeker->hops[cell] = hop;
    }
}

static void guess_pieces(void *shared, int number)
{
    (void)number;
    tp_scan_seeker *seeker = shared;
    for (int piece; (piece = seeker->pieces_taken++) < seeker->guessers;)
        guess_piece(seeker, piece);
}

/* Reads the pieces that follow the cursor, and guesses at them. */
static bool look_ahead(tp_scan_seeker *seeker, uint64_t kept)
{
    tp_scan_window *window = seeker->window;
    bool guesses = seeker->guessers > 1 && !window->scan->restart_interval;
    int cells = CELLS * (guesses ? seeker->guessers : 1);
    seeker->start = seeker->cursor.bit;
    seeker->end = seeker->start + (uint64_t)cells * cell_bits(seeker);
    if (seeker->start / 8 - kept > seeker->most_bytes ||
        !tp_window_cover(window, kept, seeker->end / 8 + TP_MCU_BYTES))
        return false;
    seeker->end = TP_MIN(seeker->end, 8 * tp_window_end(window));
    if (guesses && !seeker->hops)
        seeker->hops = tp_alloc((size_t)cells, sizeof *seeker->hops, NULL);
    if (seeker->hops) {
        seeker->pieces_taken = 0;
        tp_run_parallel(window->decoder->pool, seeker->guessers, guess_pieces, seeker);
    }
    return seeker->start < seeker->end;
}

static bool jump_to_interval(tp_scan_seeker *seeker, int64_t interval, uint64_t kept)
{
    tp_scan_window *window = seeker->window;
    uint64_t start;
    while (!tp_window_interval(window, interval, &start)) {
        uint64_t end = TP_MAX(tp_window_end(window), kept);
        if (window->data.is_complete || end - kept > seeker->most_bytes ||
            !tp_window_cover(window, kept, end + seeker->piece_bytes))
            return false;
    }
    if (8 * start < seeker->cursor.bit)
        return false;
    seeker->cursor = (tp_scan_cursor){8 * start, .mcu = interval * window->scan->restart_interval};
    return true;
}

/* Moves on by a hop, or else by skimming a cell. */
static bool advance(tp_scan_seeker *seeker, int64_t mcu)
{
    tp_scan_cursor *cursor = &seeker->cursor;
    uint64_t cell = (cursor->bit - seeker->start) / cell_bits(seeker);
    const tp_scan_hop *hop = seeker->hops ? &seeker->hops[cell] : NULL;
    if (!hop || hop->from != cursor->bit || hop->to.mcu == 0 || cursor->mcu + hop->to.mcu > mcu) {
        uint64_t end = seeker->start + (cell + 1) * cell_bits(seeker);
        return tp_scan_skim(seeker->codes, seeker->window, cursor, TP_MIN(end, seeker->end), mcu);
    }
    cursor->bit = hop->to.bit;
    cursor->mcu += hop->to.mcu;
    for (int c = 0; c < TP_COUNT(cursor->dc); c++)
        cursor->dc[c] += hop->to.dc[c];
    return true;
}

bool tp_scan_seek(tp_scan_seeker *seeker, int64_t mcu, uint64_t kept)
{
    const tp_jpeg_scan *scan = seeker->window->scan;
    int64_t last = (int64_t)tp_mcus_along(scan, 0) * tp_mcus_along(scan, 1) - 1;
    int64_t interval = scan->restart_interval ? TP_MIN(mcu, last) / scan->restart_interval : 0;
    if (interval * scan->restart_interval > seeker->cursor.mcu &&
        !jump_to_interval(seeker, interval, kept))
        return false;
    while (seeker->cursor.mcu < mcu) {
        if ((seeker->cursor.bit >= seeker->end && !look_ahead(seeker, kept)) ||
            !advance(seeker, mcu))
            return false;
    }
    return true;
}
