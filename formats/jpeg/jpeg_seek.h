/* Finding where MCUs start in a scan, without decoding them.
 *
 * A restart marker gives a place for nothing. Without any, threads skim the data ahead from guessed
 * places. A Huffman stream soon synchronises itself, so most of their hops from one MCU to a later
 * one are true. A hop is taken only from the very bit that the true path has come to, and where
 * there is none the true path is skimmed, so a stream that never synchronises is only slower. */
#ifndef TP_FORMATS_JPEG_JPEG_SEEK_H
#define TP_FORMATS_JPEG_JPEG_SEEK_H

#include "formats/jpeg/jpeg_huffman.h"

/* Set the first fields, and leave the rest zero. */
typedef struct tp_scan_seeker {
    const tp_scan_codes *codes;
    tp_scan_window *window;
    int guessers;       /* threads; with fewer than two nothing is guessed */
    size_t piece_bytes; /* that each skims at a time */
    size_t most_bytes;  /* between what is kept and the cursor */

    tp_scan_cursor cursor;
    uint64_t start, end;      /* the bits that the window covers, and that were guessed at */
    struct tp_scan_hop *hops; /* to be freed */
    atomic_int pieces_taken;
} tp_scan_seeker;

/* Moves the cursor on to that MCU, or to the end of the last. The window keeps the data from byte
 * `kept`. False if the data is unusual or damaged, though much of that shows only in decoding. */
bool tp_scan_seek(tp_scan_seeker *seeker, int64_t mcu, uint64_t kept);

#endif
