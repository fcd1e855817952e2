#include "formats/jpeg/jpeg_window.h"

#include <stdlib.h>
#include <string.h>

static bool add_zeros(tp_scan_data *data)
{
    if (data->capacity < data->size + TP_MCU_BYTES) {
        uint8_t *bytes = realloc(data->bytes, data->size + TP_MCU_BYTES);
        if (!bytes)
            return false;
        data->bytes = bytes;
        data->capacity = data->size + TP_MCU_BYTES;
    }
    memset(data->bytes + data->size, 0, TP_MCU_BYTES);
    return true;
}

bool tp_window_cover(tp_scan_window *window, uint64_t first, uint64_t end)
{
    tp_scan_data *data = &window->data;
    if (!window->decoder || data->is_complete || end <= tp_window_end(window))
        return true;
    if (first > window->origin)
        tp_scan_data_drop(data, first - window->origin);
    window->origin = first;
    return tp_jpeg_read_scan(window->decoder, window->scan, data, end - first) &&
           (!data->is_complete || add_zeros(data));
}

bool tp_window_interval(const tp_scan_window *window, int64_t interval, uint64_t *start)
{
    uint64_t index = (uint64_t)interval - 1 - window->data.earlier_restarts;
    if (index >= window->data.restart_count)
        return false;
    *start = window->origin + window->data.restarts[index];
    return true;
}

bool tp_window_copy(tp_scan_window *copy, const tp_scan_window *window, uint64_t first,
                    uint64_t end)
{
    const tp_scan_data *from = &window->data;
    tp_scan_data *to = &copy->data;
    size_t skipped = first - window->origin;
    copy->scan = window->scan;
    copy->origin = first;
    to->size = end - first;
    to->is_complete = from->is_complete && end == tp_window_end(window);
    to->earlier_restarts = from->earlier_restarts;
    to->restart_count = 0;
    for (size_t i = 0; i < from->restart_count && from->restarts[i] <= skipped + to->size; i++) {
        if (from->restarts[i] <= skipped) {
            to->earlier_restarts++;
            continue;
        }
        uint32_t *restarts = tp_grow(to->restarts, to->restart_count, sizeof *restarts, NULL);
        if (!restarts)
            return false;
        to->restarts = restarts;
        restarts[to->restart_count++] = from->restarts[i] - (uint32_t)skipped;
    }
    if (!add_zeros(to))
        return false;
    memcpy(to->bytes, from->bytes + skipped, to->size);
    return true;
}
