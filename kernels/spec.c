#include "kernels/spec.h"

#include "kernels/recipe.h"

#include <math.h>
#include <string.h>

static int find_path(const char *const *paths, int count, const char *path)
{
    int i = 0;
    while (i < count && strcmp(paths[i], path) != 0)
        i++;
    return i;
}

int tp_chain_files(const tp_chain *chain, const char *paths[TP_MAX_SOURCES - 1], tp_error *error)
{
    int count = 0;
    for (int s = 0; s < chain->count; s++) {
        const tp_stage *stage = chain->stages[s];
        for (int i = 0; i < stage->filter.param_count; i++) {
            tp_argument argument = stage->arguments[i];
            if (stage->filter.params[i].kind != TP_PARAM_IMAGE || argument.number >= 0 ||
                find_path(paths, count, argument.text) < count)
                continue;
            if (count == TP_MAX_SOURCES - 2) { /* the input and an original take the others */
                tp_misuse(error, "the chain is over the limit of %d second images", count);
                return -1;
            }
            paths[count++] = argument.text;
        }
    }
    return count;
}

bool tp_chain_only_moves(const tp_chain *chain)
{
    bool moves = true;
    for (int i = 0; i < chain->count; i++)
        moves &= chain->stages[i]->recipe->only_moves;
    return moves;
}

tp_image_desc tp_asked_output(const tp_layout *seen, const tp_options *options)
{
    return (tp_image_desc){
        .layout = {.channels = options->channels ? options->channels : seen->channels,
                   .depth = options->depth ? options->depth : seen->depth,
                   .bands = options->channels ? 0 : seen->bands},
        .has_nodata = options->has_nodata,
        .nodata = options->nodata,
    };
}

tp_graph_spec tp_spec_with(const tp_options *options)
{
    return (tp_graph_spec){.border = options->border,
                           .linear = options->linear,
                           .raw = options->raw,
                           .stack = options->stack};
}

bool tp_same_desc(const tp_image_desc *a, const tp_image_desc *b)
{
    return tp_same_layout(&a->layout, &b->layout) && memcmp(&a->yuv, &b->yuv, sizeof a->yuv) == 0 &&
           memcmp(&a->reduction, &b->reduction, sizeof a->reduction) == 0 &&
           a->has_mask == b->has_mask && a->masks_alpha == b->masks_alpha &&
           a->conversion == b->conversion && a->has_nodata == b->has_nodata &&
           (!a->has_nodata || a->nodata == b->nodata || (isnan(a->nodata) && isnan(b->nodata))) &&
           a->is_intermediate == b->is_intermediate && a->facts == b->facts &&
           a->input_depth == b->input_depth && a->on_device == b->on_device;
}

bool tp_same_spec(const tp_graph_spec *a, const tp_graph_spec *b)
{
    bool same = a->source_count == b->source_count && a->layers == b->layers &&
                a->repeats == b->repeats && a->border == b->border && a->linear == b->linear &&
                a->raw == b->raw && a->stack == b->stack && tp_same_desc(&a->output, &b->output);
    same &= a->from_yuv == b->from_yuv;
    for (int i = 0; same && i < a->source_count; i++)
        same = tp_same_desc(&a->sources[i], &b->sources[i]);
    return same;
}
