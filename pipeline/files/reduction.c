#include "pipeline/files/reduction.h"

#include "kernels/recipe.h"

#include <math.h>

/* A decoder's reduction is a poor filter. So beyond the first halving, the stage is left a shrink
 * by at least `least_left`, in which its own filter removes most of the aliasing. */
static int choose_factor(const tp_chain *chain, const tp_layout *input)
{
    const double least_left = 1.5;
    tp_geometry geometry;
    if (chain->count == 0 || !chain->stages[0]->recipe->takes_reduced ||
        chain->stages[0]->only_moves || tp_chain_sees_original(chain) ||
        !tp_stage_geometry(chain->stages[0], input->width, input->height, &geometry, NULL))
        return 1;
    double shrink = fmin(geometry.scale[0], geometry.scale[1]);
    return shrink < 2 ? 1 : (int)fmax(2, shrink / least_left);
}

void tp_reduce_input(const tp_run *run, tp_decoder *decoder, tp_image_desc *input)
{
    /* A decoder averages the stored values, which is wrong for linear light and for nodata. */
    if (!run->options.draft || run->options.linear || input->has_nodata || input->has_mask)
        return;
    tp_decoder_reduce(decoder, choose_factor(run->chain, &decoder->layout));
    input->layout = decoder->layout;
    input->reduction = decoder->reduction;
}
