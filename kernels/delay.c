/* How a graph goes along the third axis: in steps, each of which takes in one plane.
 *
 * A node that reads so many planes to each side can be made only so many steps after its input.
 * That adds up along the chain to each node's delay: in step s it makes plane s - delay. A node
 * that is read in later steps keeps its latest planes, so that none is sent or computed twice. */
#include "kernels/graph.h"

static void follow_inputs(tp_graph *graph, tp_node *node)
{
    node->is_constant = true;
    for (int i = 0; i < node->input_count; i++) {
        if (node->inputs[i].node < 0)
            continue;
        const tp_node *input = &graph->nodes[node->inputs[i].node];
        node->is_constant &= input->is_constant;
        node->delay = TP_MAX(node->delay, input->delay + (i == 0 ? node->reach_z : 0));
    }
}

void tp_graph_find_delays(tp_graph *graph)
{
    tp_node *const first = graph->nodes + graph->source_count, *const end =
                                                                   graph->nodes + graph->node_count;
    if (!graph->spec.has_neighbours)
        return;
    for (tp_node *node = graph->nodes + 1; node < end; node++) {
        if (node < first)
            node->is_constant = true;
        else
            follow_inputs(graph, node);
    }
    for (tp_node *node = end - 1; node >= first; node--) {
        if (node->tally.method) /* its answers last one step, and its asker comes next */
            node->delay = node[1].delay;
        for (int i = 0; i < node->input_count; i++) {
            tp_node *input = node->inputs[i].node < 0 ? NULL : &graph->nodes[node->inputs[i].node];
            /* Without a stage it is a source, or a band that is picked as the source is read. */
            if (input && input->stage && !input->is_constant && input->delay < node->delay)
                input->must_store = true;
        }
    }
}

int tp_reach_into(const tp_graph *graph, const tp_node *core, int leaf)
{
    const tp_node *input = &graph->nodes[core->inputs->node];
    return leaf == (input->stored ? core->inputs->node : input->inputs->node) ? core->reach_z : 0;
}

void tp_graph_keep_planes(tp_graph *graph)
{
    for (const tp_pass *pass = graph->passes; pass < graph->passes + graph->pass_count; pass++) {
        const tp_node *core = &graph->nodes[pass->core];
        for (int i = 0; i < pass->leaf_count; i++) {
            tp_node *leaf = &graph->nodes[pass->leaves[i]];
            if (leaf->is_constant || leaf->delay == core->delay)
                continue;
            int reach = tp_reach_into(graph, core, pass->leaves[i]);
            leaf->kept_planes = TP_MAX(leaf->kept_planes, core->delay - leaf->delay + reach + 1);
        }
    }
}
