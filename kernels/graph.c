#include "kernels/graph.h"

#include <stdlib.h>

int tp_graph_add(tp_graph *graph, const tp_node *node)
{
    graph->nodes[graph->node_count] = *node;
    return graph->node_count++;
}

tp_word *tp_table_add(tp_table *table, size_t count, size_t *start, tp_error *error)
{
    if (table->count + count > INT32_MAX) {
        tp_fail(error, "the chain's tables are over the limit of 8 GiB");
        return NULL;
    }
    tp_word *words = realloc(table->words, (table->count + count + 1) * sizeof *words);
    if (!words) {
        tp_no_memory(error);
        return NULL;
    }
    *start = table->count;
    *table = (tp_table){words, table->count + count};
    return memset(words + *start, 0, count * sizeof *words);
}

void tp_graph_free(tp_graph *graph)
{
    free(graph->nodes);
    free(graph->passes);
    free(graph->table.words);
    *graph = (tp_graph){0};
}

/* From `first` to `last`, both included. */
typedef struct range {
    int64_t first, last;
} range;

/* Every border rule maps what lies outside into the part that lies inside: a reach extends at
 * least as far inwards as it does outwards. */
static range reached(const tp_need *need, int axis, tp_rect area, tp_rect part)
{
    const tp_reach reach = need->reach[axis];
    const range along[2] = {{area.x, area.x + area.width - 1}, {area.y, area.y + area.height - 1}};
    range sum = {-reach.before, reach.after};
    for (int i = 0; i < 2; i++) {
        int64_t factor = i == axis ? reach.scale : need->cross[axis];
        sum.first += TP_MIN(factor * along[i].first, factor * along[i].last);
        sum.last += TP_MAX(factor * along[i].first, factor * along[i].last);
    }
    int64_t start = axis ? part.y : part.x, last = (axis ? part.height : part.width) - 1;
    return (range){start + TP_CLAMP(tp_floor_div(sum.first, reach.divisor), 0, last),
                   start + TP_CLAMP(tp_floor_div(sum.last, reach.divisor), 0, last)};
}

static void include(int *start, int *length, range more)
{
    if (*length > 0) {
        more.first = TP_MIN(more.first, *start);
        more.last = TP_MAX(more.last, *start + *length - 1);
    }
    *start = (int)more.first;
    *length = (int)(more.last - more.first + 1);
}

void tp_include_need(tp_rect *rect, const tp_need *need, tp_rect area, const tp_layout *input)
{
    tp_rect part = need->part.width ? need->part : tp_whole_rect(input);
    include(&rect->x, &rect->width, reached(need, 0, area, part));
    include(&rect->y, &rect->height, reached(need, 1, area, part));
}

bool tp_graph_reads_anywhere(const tp_graph *graph)
{
    bool anywhere = false;
    for (const tp_pass *pass = graph->passes; pass < graph->passes + graph->pass_count; pass++) {
        for (int i = 0; i < pass->need_count; i++)
            anywhere |= pass->needs[i].whole;
    }
    return anywhere;
}

tp_ground tp_graph_ground(const tp_graph *graph)
{
    const tp_units *units = &graph->spec.units;
    const tp_ground from =
        units->has_ground ? units->ground : (tp_ground){.step = {{1, 0}, {0, -1}}};
    double points[3][2] = {{1, 0}, {0, 1}, {0, 0}}, *corner = points[2];
    for (int i = 0; i < 3; i++)
        tp_transform_point_back(&graph->transform, points[i]);
    tp_ground ground;
    for (int a = 0; a < 2; a++) {
        ground.origin[a] =
            from.origin[a] + from.step[a][0] * corner[0] + from.step[a][1] * corner[1];
        for (int i = 0; i < 2; i++)
            ground.step[a][i] = from.step[a][0] * (points[i][0] - corner[0]) +
                                from.step[a][1] * (points[i][1] - corner[1]);
    }
    return ground;
}

bool tp_graph_turns(const tp_graph *graph)
{
    bool turns = false;
    for (const tp_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        turns |= node->inputs->cross[0] != 0;
    return turns;
}

/* The shares that divide the input divide an image of any other size too. */
static tp_rect share_of(const tp_graph *graph, const tp_layout *image)
{
    const tp_rect share = graph->spec.share;
    const int64_t width = graph->nodes->layout.width, height = graph->nodes->layout.height;
    tp_rect own = {.x = (int)(share.x * (int64_t)image->width / width),
                   .y = (int)(share.y * (int64_t)image->height / height)};
    own.width = (int)((share.x + share.width) * (int64_t)image->width / width) - own.x;
    own.height = (int)((share.y + share.height) * (int64_t)image->height / height) - own.y;
    return own.width > 0 && own.height > 0 ? own : (tp_rect){0};
}

/* What is wanted of a node for its own sake. */
static tp_rect wanted_of(const tp_graph *graph, const tp_node *node)
{
    const int round = graph->spec.round;
    if (node->tally.method && round > 0 && node->tally.turn == round)
        return share_of(graph, &node->layout);
    bool is_whole = node->tally.method ? round == 0 : node->is_output && round <= 0;
    return is_whole ? tp_whole_rect(&node->layout) : (tp_rect){0};
}

void tp_graph_find_needed(tp_graph *graph)
{
    int sweeps = !graph->spec.measures;
    for (tp_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        node->needed = wanted_of(graph, node);
        if (node->needed.width > 0 || (node->tally.method && node->tally.turn == graph->spec.round))
            graph->delay = TP_MAX(graph->delay, node->delay);
        sweeps += node->tally.method != TP_TALLY_NONE;
    }
    for (tp_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        node->is_revisited = node->tally.method && sweeps > 1;
    for (int p = graph->pass_count - 1; p >= 0; p--) {
        const tp_pass *pass = &graph->passes[p];
        tp_rect area = graph->nodes[pass->output].needed;
        for (int i = 0; i < pass->need_count && area.width > 0; i++) {
            const tp_need *need = &pass->needs[i];
            tp_node *input = &graph->nodes[need->node];
            if (need->whole)
                input->needed = tp_whole_rect(&input->layout);
            else
                tp_include_need(&input->needed, need, area, &input->layout);
            input->is_revisited |= !need->whole && (need->reach[1].scale < 0 || need->cross[1] ||
                                                    graph->nodes[pass->output].is_revisited);
        }
    }
}
