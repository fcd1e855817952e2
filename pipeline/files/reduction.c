#include "pipeline/files/reduction.h"

#include "kernels/recipe.h"

#include <math.h>

/* Sets by how much the first stage shrinks each axis, if it can take a reduced input. */
static bool find_shrink(const tp_chain *chain, const tp_layout *input, double shrink[2])
{
    tp_geometry geometry;
    if (chain->count == 0 || !chain->stages[0]->recipe->takes_reduced ||
        chain->stages[0]->only_moves || tp_chain_sees_original(chain) ||
        !tp_stage_geometry(chain->stages[0], input->width, input->height, &geometry, NULL))
        return false;
    memcpy(shrink, geometry.scale, sizeof geometry.scale);
    return true;
}

/* A decoder's reduction is a poor filter. So beyond the first halving, the stage is left a shrink
 * by at least `least_left`, in which its own filter removes most of the aliasing. */
static int choose_factor(double shrink)
{
    const double least_left = 1.5;
    return shrink < 2 ? 1 : (int)fmax(2, shrink / least_left);
}

/* Both ways average the stored values, which is wrong for linear light. A pyramid's writer leaves
 * out the pixels that its file marks as having no data, and a decoder leaves out none. */
void tp_reduce_input(const tp_run *run, tp_decoder *decoder, tp_image_desc *input)
{
    const tp_options *options = &run->options;
    const tp_layout *layout = &decoder->layout;
    double shrink[2];
    if (!options->draft || options->linear || !find_shrink(run->chain, layout, shrink))
        return;
    const int least[2] = {(int)lround(layout->width / shrink[0]),
                          (int)lround(layout->height / shrink[1])};
    tp_decoder_use_level(decoder, least);
    if (!input->has_nodata && !input->has_mask)
        tp_decoder_reduce(decoder, choose_factor(fmin(shrink[0], shrink[1])));
    input->layout = decoder->layout;
    input->reduction = decoder->reduction;
}
