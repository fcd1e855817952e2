/* The one scan of an ordinary JPEG, as its reader hands it to a decoder other than libjpeg's. */
#ifndef TP_BASE_JPEG_SCAN_H
#define TP_BASE_JPEG_SCAN_H

#include "base/common.h"

enum {
    TP_BLOCK_SIDE = 8,
    TP_BLOCK_SAMPLES = 64,
    TP_MOST_MCU_BLOCKS = 10,
    TP_SCAN_TABLES = 4 /* two for DC coefficients, then two for AC */
};

/* As in a DHT segment. It is a prefix code without a code of all ones, or else empty. */
typedef struct tp_huffman_spec {
    uint8_t counts[16]; /* of the codes of each length, from 1 */
    uint8_t symbols[256];
} tp_huffman_spec;

typedef struct tp_jpeg_scan {
    int width, height;
    int component_count;  /* 1 or 3 */
    bool is_ycbcr;        /* else the components are the channels */
    int mcu[2];           /* an MCU's width and height in pixels */
    int restart_interval; /* in MCUs, or 0 */
    struct tp_jpeg_component {
        int blocks[2]; /* in an MCU, across and down; they divide the MCU's own */
        int dc_table, ac_table;
        uint16_t steps[TP_BLOCK_SAMPLES]; /* of quantisation, row by row */
    } components[3];
    tp_huffman_spec tables[TP_SCAN_TABLES];
    uint64_t start, most_bytes; /* where its data starts in the file, and what follows from there */
} tp_jpeg_scan;

/* A stretch of the scan's data, without stuffed bytes and markers. Zero is its start. */
typedef struct tp_scan_data {
    uint8_t *bytes;
    size_t size, capacity;
    uint32_t *restarts; /* the offsets in `bytes` at which restart markers stood */
    size_t restart_count;
    uint64_t earlier_restarts; /* that were dropped with the bytes before them */
    uint64_t taken;            /* bytes of the file */
    bool is_complete;          /* it reaches the end marker */
} tp_scan_data;

static inline int tp_mcus_along(const tp_jpeg_scan *scan, int axis)
{
    return TP_DIV_UP(axis ? scan->height : scan->width, scan->mcu[axis]);
}

static inline int tp_mcu_blocks(const tp_jpeg_scan *scan)
{
    int blocks = 0;
    for (int c = 0; c < scan->component_count; c++)
        blocks += scan->components[c].blocks[0] * scan->components[c].blocks[1];
    return blocks;
}

#endif
