#include "kernels/spec.h"

#include <math.h>
#include <string.h>

static int find_path(const char *const *paths, int count, const char *path)
{
    int i = 0;
    while (i < count && strcmp(paths[i], path) != 0)
        i++;
    return i;
}

/* Returns the new count. */
static int add_files(const tp_stage *stage, const char **paths, int count, tp_error *error)
{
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
    return count;
}

int tp_chain_files(const tp_chain *chain, const char *paths[TP_MAX_SOURCES - 1], tp_error *error)
{
    int count = 0;
    for (int i = 0; i < chain->all_count && count >= 0; i++)
        count =
            add_files(chain->all[(chain->borrowed + i) % chain->all_count], paths, count, error);
    return count;
}

bool tp_chain_only_moves(const tp_chain *chain)
{
    bool moves = true;
    for (int i = 0; i < chain->count + chain->before_count; i++)
        moves &= chain->stages[i]->only_moves;
    return moves;
}

static bool is_grey_colour(const float *colour)
{
    return colour[0] == colour[1] && colour[0] == colour[2];
}

/* True if the stage lays a colour image over its input. */
static bool places_colour(const tp_chain *chain, const tp_stage *stage, const tp_graph_spec *spec)
{
    const char *paths[TP_MAX_SOURCES - 1];
    bool found = false;
    for (int i = 0; i < stage->filter.param_count; i++) {
        if (stage->filter.params[i].image != TP_IMAGE_PLACED || stage->arguments[i].number >= 0)
            continue;
        int source =
            1 + find_path(paths, tp_chain_files(chain, paths, NULL), stage->arguments[i].text);
        tp_layout seen =
            source < spec->source_count ? tp_seen(&spec->sources[source]) : (tp_layout){0};
        found |= !tp_is_grey(&seen);
    }
    return found;
}

/* Number `index` of the stages in the order that they run. */
static const tp_stage *in_turn(const tp_chain *chain, int index)
{
    return chain->stages[(chain->count + index) % (chain->count + chain->before_count)];
}

tp_layout tp_wanted_layout(const tp_chain *chain, const tp_graph_spec *spec, tp_layout seen,
                           bool marks_holes)
{
    if (spec->stack >= TP_STACK_SUM)
        seen.depth = TP_DEPTH_F32;
    for (int i = 0; i < chain->count + chain->before_count; i++) {
        const tp_stage *stage = in_turn(chain, i);
        const float *fill = stage->fill;
        bool alpha = tp_has_alpha(&seen) || (fill && fill[3] < 1 && !(marks_holes && fill[3] == 0));
        bool may_colour = !seen.bands && !spec->form.is_indexed && !spec->form.is_inverted;
        bool colour =
            !tp_is_grey(&seen) ||
            (may_colour && ((fill && !is_grey_colour(fill)) || places_colour(chain, stage, spec)));
        int channels = (colour ? 3 : 1) + alpha;
        /* Such a job is no longer a move, and so has the default depth of the others. */
        if (channels != seen.channels && tp_sample_bytes(seen.depth) >= 4)
            seen.depth = TP_DEPTH_F32;
        seen.channels = stage->result.channels ? stage->result.channels : channels;
        seen.bands = stage->filter.reads_bands ? stage->result.bands : seen.bands;
        seen.depth = stage->result.depth ? stage->result.depth : seen.depth;
    }
    return seen;
}

tp_stage_result tp_chain_result(const tp_chain *chain)
{
    tp_stage_result result = {0};
    for (int i = 0; i < chain->count + chain->before_count; i++)
        result = in_turn(chain, i)->result.depth ? in_turn(chain, i)->result : result;
    return result;
}

bool tp_chain_rescales(const tp_chain *chain, bool stretches)
{
    bool found = false;
    for (int i = 0; i < chain->count + chain->before_count; i++) {
        const tp_filter *filter = &chain->stages[i]->filter;
        found |= filter->rescales && (filter->stretches || !stretches);
    }
    return found;
}

float tp_least_fill_alpha(const tp_chain *chain)
{
    float least = INFINITY;
    for (int i = 0; i < chain->count + chain->before_count; i++)
        least = chain->stages[i]->fill ? fminf(least, chain->stages[i]->fill[3]) : least;
    return least;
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
                           .stack = options->stack,
                           .kappa = options->kappa != 0 ? options->kappa : 3};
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
                a->raw == b->raw && a->scales_output == b->scales_output && a->stack == b->stack &&
                tp_same_desc(&a->output, &b->output);
    same &=
        a->has_neighbours == b->has_neighbours && memcmp(&a->part, &b->part, sizeof a->part) == 0;
    same &= a->round == b->round && memcmp(&a->share, &b->share, sizeof a->share) == 0;
    same &= a->from_yuv == b->from_yuv && memcmp(&a->form, &b->form, sizeof a->form) == 0;
    same = same && a->is_mixed == b->is_mixed && a->may_convert == b->may_convert &&
           a->kappa == b->kappa && a->measures == b->measures &&
           memcmp((const void *)&a->units, (const void *)&b->units, sizeof a->units) == 0;
    for (int i = 0; same && i < a->source_count; i++)
        same = tp_same_desc(&a->sources[i], &b->sources[i]);
    return same;
}
