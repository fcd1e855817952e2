#include "formats/jpeg/jpeg_fast.h"

#include "base/simd.h"
#include "formats/jpeg/jpeg_strips.h"

#include <stdlib.h>

struct tp_jpeg_fast {
    tp_jpeg_scan scan;
    tp_scan_window window;
    tp_jpeg_strips *strips; /* or else the caller's thread decodes, with these two */
    tp_scan_codes *codes;
    tp_jpeg_rows *rows;
};

static bool has_small_steps(const tp_jpeg_scan *scan)
{
    unsigned all = 0;
    for (int c = 0; c < scan->component_count; c++) {
        for (int k = 0; k < TP_BLOCK_SAMPLES; k++)
            all |= scan->components[c].steps[k];
    }
    return all <= UINT8_MAX;
}

static bool start(tp_jpeg_fast *fast, const tp_decoder *decoder)
{
    if (!tp_jpeg_describe_full_scan(decoder, &fast->scan) || !has_small_steps(&fast->scan))
        return false;
    tp_jpeg_planes planes = tp_jpeg_planes_of(&fast->scan, TP_MAX(decoder->reduction.factor, 1));
    fast->window = (tp_scan_window){&fast->scan, .decoder = decoder};
    if ((fast->strips = tp_jpeg_strips_start(&planes, &fast->window)))
        return true;
    /* On one thread we beat libjpeg only with AVX2, and once the data repays making our tables. */
    return TP_HAS_AVX2 && fast->scan.most_bytes >= decoder->strip_bytes / 64 &&
           (fast->codes = tp_scan_codes_create(&fast->scan)) &&
           (fast->rows = tp_jpeg_rows_create(fast->codes, &planes));
}

tp_jpeg_fast *tp_jpeg_fast_open(const tp_decoder *decoder)
{
    tp_jpeg_fast *fast = tp_alloc(1, sizeof *fast, NULL);
    if (fast && start(fast, decoder))
        return fast;
    tp_jpeg_fast_close(fast);
    return NULL;
}

bool tp_jpeg_fast_decode(tp_jpeg_fast *fast, const tp_region *region)
{
    int y = region->rect.y, end = y + region->rect.height;
    return fast->strips ? tp_jpeg_strips_take(fast->strips, y, end, region->pixels)
                        : tp_jpeg_rows_decode(fast->rows, &fast->window, y, end, region->pixels);
}

uint64_t tp_jpeg_fast_end(const tp_jpeg_fast *fast)
{
    return fast->scan.start + fast->window.data.taken;
}

void tp_jpeg_fast_close(tp_jpeg_fast *fast)
{
    if (!fast)
        return;
    tp_jpeg_strips_stop(fast->strips);
    tp_scan_data_free(&fast->window.data);
    free(fast->rows);
    free(fast->codes);
    free(fast);
}
