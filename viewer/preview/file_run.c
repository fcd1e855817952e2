/* A capture's run on the input file: of which level, and for which part of the result. */
#include "viewer/preview/capture.h"

#include <stdio.h>

bool view_add_crop(tp_chain *chain, tp_rect rect, tp_error *error)
{
    char stage[64];
    snprintf(stage, sizeof stage, "crop:%d,%d,%d,%d", rect.x, rect.y, rect.width, rect.height);
    return tp_chain_add(chain, stage, error);
}

/* Sets the capture's crop to the whole pixels of the reduced result that cover its region. */
static bool crop_reduced(view_capture *capture, tp_chain *reduced, tp_error *error)
{
    const int factor = capture->reduction.factors[1], *sides = capture->reduction.sides[1];
    const tp_rect region = capture->region;
    int x = TP_MIN(region.x / factor, sides[0] - 1), y = TP_MIN(region.y / factor, sides[1] - 1);
    tp_rect part = {x, y, TP_MIN(TP_DIV_UP(region.x + region.width, factor), sides[0]) - x,
                    TP_MIN(TP_DIV_UP(region.y + region.height, factor), sides[1]) - y};
    capture->crop = (tp_rect){x * factor, y * factor, part.width * factor, part.height * factor};
    return view_add_crop(reduced, part, error);
}

bool view_capture_file(view_capture *capture, tp_chain *chain, const view_levels *levels,
                       bool crops, tp_options *options, tp_error *error)
{
    capture->chain = chain;
    tp_chain *reduced = view_reduce_chain(chain, levels, capture->region.width ? capture->step : 0,
                                          &capture->reduction);
    if (reduced) {
        options->level = capture->reduction.level;
        options->draft = false;
        options->tile_columns = options->tile_rows =
            0; /* a grid that was meant for the full size */
    } else if (crops) {
        capture->crop = capture->region;
    }
    bool ok = !crops || (reduced ? crop_reduced(capture, reduced, error)
                                 : view_add_crop(chain, capture->crop, error));
    ok = ok && tp_run_file(capture->context, reduced ? reduced : chain, capture->state->args->input,
                           NULL, options, NULL, error);
    tp_chain_destroy(reduced);
    return ok;
}
