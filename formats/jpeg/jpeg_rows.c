#include "formats/jpeg/jpeg_rows.h"

#include <string.h>

tp_jpeg_rows *tp_jpeg_rows_create(const tp_scan_codes *codes, const tp_jpeg_planes *planes)
{
    tp_jpeg_rows *rows = tp_alloc(1, sizeof *rows + planes->bytes, NULL);
    if (!rows)
        return NULL;
    rows->codes = codes;
    rows->planes = *planes;
    tp_jpeg_planes_place(&rows->planes, rows->memory);
    return rows;
}

/* Decodes the next MCUs of a row, of which there are `across`. */
static bool decode_batch(tp_jpeg_rows *rows, tp_scan_window *window, int across)
{
    const tp_jpeg_scan *scan = rows->planes.scan;
    int column = (int)(rows->cursor.mcu % across), row = (int)(rows->cursor.mcu / across);
    uint64_t byte = rows->cursor.bit / 8;
    tp_block_batch *batch = memset(rows->batches, 0, (size_t)tp_mcu_blocks(scan) * sizeof *batch);
    if (!tp_window_cover(window, byte, byte + TP_BATCH * TP_MCU_BYTES) ||
        !tp_scan_read(rows->codes, window, &rows->cursor, TP_MIN(across - column, TP_BATCH), batch))
        return false;
    for (int c = 0; c < scan->component_count; c++) {
        const struct tp_jpeg_component *part = &scan->components[c];
        const tp_jpeg_plane *plane = &rows->planes.each[c];
        for (int y = 0; y < part->blocks[1]; y++) {
            uint8_t *samples = tp_jpeg_plane_row(plane, row * plane->mcu_rows + y * plane->side);
            for (int i = 0; i < part->blocks[0]; i++) {
                int x = (column * part->blocks[0] + i * TP_BATCH) * plane->side;
                if (!tp_jpeg_idct(batch++, part->steps, plane->side, samples + x, plane->stride))
                    return false;
            }
        }
    }
    return true;
}

bool tp_jpeg_rows_decode(tp_jpeg_rows *rows, tp_scan_window *window, int y, int end,
                         uint8_t *pixels)
{
    const tp_jpeg_planes *planes = &rows->planes;
    int across = tp_mcus_along(planes->scan, 0);
    for (; y < end; y++, pixels += planes->width * planes->scan->component_count) {
        while (rows->cursor.mcu < (tp_last_mcu_row(planes, y) + 1) * (int64_t)across) {
            if (!decode_batch(rows, window, across))
                return false;
        }
        tp_jpeg_make_pixels(planes, y, pixels);
    }
    return true;
}
