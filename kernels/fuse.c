/* Folds point stages into their neighbours. One that follows a kernel runs as that kernel stores
 * its result, if nothing else reads the result. Any other runs wherever its own result is read,
 * unless it is costly and a `pixel` function would read each result many times. A crop is such a
 * point too, which moves the coordinates of all that comes before it. */
#include "kernels/graph.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct node_state {
    int core;   /* the kernel's node that this one is, or follows without a store between; or -1 */
    int fan_in; /* how many loads from memory computing it takes */
    int readers;
    bool read_by_kernel;
    bool costly, cropped;
} node_state;

static void count_readers(const tp_graph *graph, node_state *states)
{
    for (int n = 0; n < graph->node_count; n++) {
        const tp_node *node = &graph->nodes[n];
        for (int i = 0; i < node->input_count; i++) {
            int input = node->inputs[i].node;
            bool repeated = false;
            for (int j = 0; j < i; j++)
                repeated |= node->inputs[j].node == input;
            if (input >= 0 && !repeated) {
                states[input].readers++;
                states[input].read_by_kernel |= !node->point;
            }
        }
    }
}

static void decide(tp_graph *graph, node_state *states, int n)
{
    tp_node *node = &graph->nodes[n];
    node_state *state = &states[n];
    state->core = node->point ? -1 : n;
    state->costly = node->stage && node->stage->filter.costly;
    state->cropped = node->shifts;
    bool rereads = node->stage && !node->point && !node->tuned &&
                   (node->stage->halo > 1 || node->stage->halo_varies);
    for (int i = 0; i < node->input_count; i++) {
        int input = node->inputs[i].node;
        if (input < 0)
            continue;
        graph->nodes[input].stored |= rereads && states[input].costly;
        /* What is read anywhere stays whole on the device, so it had better be the smaller. And
         * crops lie only along the first inputs, where the code looks for them. */
        graph->nodes[input].stored |= (node->inputs[i].whole || i > 0) && states[input].cropped;
        state->cropped |= !graph->nodes[input].stored && states[input].cropped;
        state->costly |= !graph->nodes[input].stored && states[input].costly;
        bool follows_kernel = !graph->nodes[input].stored && states[input].core >= 0;
        if (follows_kernel && state->core < 0)
            state->core = states[input].core;
        else if (follows_kernel && state->core != states[input].core)
            graph->nodes[input].stored = true; /* a pass has one kernel */
        state->fan_in += graph->nodes[input].stored ? 1 : states[input].fan_in;
    }
    node->stored = node->is_output || node->must_store || state->fan_in > TP_MAX_FAN_IN ||
                   (state->core >= 0 && (state->readers > 1 || state->read_by_kernel));
}

static void add_need(tp_pass *pass, tp_need need)
{
    pass->needs[pass->need_count++] = need;
    for (int i = 0; i < pass->leaf_count; i++) {
        if (pass->leaves[i] == need.node)
            return;
    }
    pass->leaves[pass->leaf_count++] = need.node;
}

/* What a pass reads of input `i` of a node, of which it reads `need`. */
static tp_need need_of_input(const tp_node *node, int i, tp_need need)
{
    const int shift[2] = {need.part.x, need.part.y};
    if (!node->point) {
        need = node->inputs[i];
        for (int axis = 0; axis < 2; axis++) {
            int64_t offset = shift[axis] * need.reach[axis].scale + shift[!axis] * need.cross[axis];
            need.reach[axis].before -= offset;
            need.reach[axis].after += offset;
        }
    } else if (node->shifts) {
        need.part = need.part.width ? need.part : tp_whole_rect(&node->layout);
        need.part.x += (int)node->geometry.origin[0];
        need.part.y += (int)node->geometry.origin[1];
    }
    need.node = node->inputs[i].node;
    return need;
}

/* Walks up from the pass's output to the stored nodes, noting the stages on the way. */
static void gather(const tp_graph *graph, tp_pass *pass, uint64_t *stages)
{
    tp_need pending[TP_MAX_LEAVES] = {tp_halo_need(pass->output, 0, 0)};
    for (int count = 1; count > 0;) {
        tp_need need = pending[--count];
        const tp_node *node = &graph->nodes[need.node];
        if (node->stored && need.node != pass->output) {
            add_need(pass, need);
            continue;
        }
        pass->cost += node->cost;
        if (node->stage && node->stage->number)
            *stages |= (uint64_t)1 << (node->stage->number - 1);
        if (need.node == pass->core) {
            pass->shift[0] = need.part.x;
            pass->shift[1] = need.part.y;
        }
        for (int i = 0; i < node->input_count; i++) {
            if (node->inputs[i].node >= 0)
                pending[count++] = need_of_input(node, i, need);
        }
    }
}

static void name_pass(const tp_graph *graph, tp_pass *pass, uint64_t stages)
{
    const tp_chain *chain = graph->chain;
    const tp_node *core = &graph->nodes[pass->core];
    pass->track = core->stage->is_before ? 1 : core->stage->number;
    if (!core->stage->number) {
        pass->track = core->strips ? chain->count : 1;
        snprintf(pass->label, sizeof pass->label, "%s", core->stage->filter.name);
    }
    for (int i = 0; i < chain->count + chain->before_count; i++) {
        const char *name = chain->stages[i]->filter.name, *slash = strrchr(name, '/');
        size_t used = strlen(pass->label);
        if (stages >> i & 1)
            snprintf(pass->label + used, sizeof pass->label - used, "%s%s", used ? "+" : "",
                     slash ? slash + 1 : name);
    }
}

bool tp_graph_fuse(tp_graph *graph, tp_error *error)
{
    graph->passes = tp_alloc((size_t)graph->node_count, sizeof *graph->passes, error);
    node_state *states =
        graph->passes ? tp_alloc((size_t)graph->node_count, sizeof *states, error) : NULL;
    if (!states)
        return false;
    count_readers(graph, states);
    for (int n = graph->source_count; n < graph->node_count; n++)
        decide(graph, states, n);
    for (int n = graph->source_count; n < graph->node_count; n++) {
        if (!graph->nodes[n].stored)
            continue;
        tp_pass *pass = &graph->passes[graph->pass_count++];
        pass->output = n;
        pass->core = states[n].core < 0 ? n : states[n].core;
        graph->nodes[pass->core].point = false; /* with no neighbour to join, it is the kernel */
        uint64_t stages = 0;
        gather(graph, pass, &stages);
        name_pass(graph, pass, stages);
    }
    free(states);
    return true;
}
