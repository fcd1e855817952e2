#include "kernels/yuv_move.h"

#include "kernels/fill.h"
#include "kernels/steps.h"

#include <math.h>

static const tp_stage move = {
    .filter = {"move YUV", .code = "", .built_in = true, .libs = {"yuv_move"}, .lib_count = 1}};

/* Where a column or a row of the output comes from. */
typedef struct origin {
    int axis;
    int index; /* along that axis of the input; or minus the number of the stage that fills it */
} origin;

/* Each moving stage's need names just one pixel. The chain's nodes follow the one from YUV. */
static origin origin_of(const tp_graph *graph, int axis, int64_t index)
{
    for (int n = graph->node_count - 1; n > graph->source_count; n--) {
        const tp_node *node = &graph->nodes[n];
        const tp_layout *input = &graph->nodes[n - 1].layout;
        bool swaps = node->inputs->cross[0] != 0;
        axis ^= swaps;
        tp_reach reach = node->inputs->reach[axis];
        if (index < 0)
            continue;
        index = tp_floor_div(
            index * (swaps ? node->inputs->cross[axis] : reach.scale) + reach.after, reach.divisor);
        if (node->stage->fill && (index < 0 || index >= (axis ? input->height : input->width)))
            index = -node->stage->number;
    }
    return (origin){axis, (int)index};
}

static int site_of(const tp_yuv *yuv, origin from)
{
    return from.index < 0 ? from.index : from.index >> yuv->shift[from.axis];
}

bool tp_moves_yuv(const tp_graph *graph)
{
    const tp_graph_spec *spec = &graph->spec;
    const tp_yuv *to = &spec->output.yuv;
    tp_yuv input = spec->sources->yuv;
    input.width = to->width;
    input.height = to->height;
    if (spec->layers || spec->sources->conversion || spec->output.conversion ||
        memcmp(&input, to, sizeof input) != 0 || !tp_chain_only_moves(graph->chain))
        return false;
    bool scales = false, is_aligned = true;
    for (int n = graph->source_count + 1; n < graph->node_count; n++)
        scales |= graph->nodes[n].inputs->reach->divisor > 1;
    for (int axis = 0; axis < 2; axis++) {
        is_aligned &= to->shift[axis] == to->shift[origin_of(graph, axis, 0).axis];
        for (int i = 0; to->shift[axis] && !scales && i < tp_chroma_side(to, axis); i++)
            is_aligned &= site_of(to, origin_of(graph, axis, 2 * (int64_t)i)) ==
                          site_of(to, origin_of(graph, axis, 2 * (int64_t)i + 1));
    }
    return is_aligned;
}

static void write_fill(const tp_yuv *yuv, const float colour[4], tp_word samples[3])
{
    tp_yuv_terms t = tp_terms_of(yuv);
    double v[3];
    tp_over_white(colour, v);
    double luma = v[1] + t.red * (v[0] - v[1]) + t.blue * (v[2] - v[1]);
    const double exact[] = {t.black + t.luma_range * luma,
                            t.neutral + t.chroma_range * (v[2] - luma) / (2 - 2 * t.blue),
                            t.neutral + t.chroma_range * (v[0] - luma) / (2 - 2 * t.red)};
    for (int i = 0; i < 3; i++)
        samples[i].whole = (int32_t)fmin(rint(exact[i]), (1 << yuv->bits) - 1);
}

/* A line through the stored rows that the output's rows read, made as thick as they stray. */
static tp_reach reach_of_rows(const tp_graph *graph, const tp_word *rows, int count)
{
    const int shift = graph->spec.output.yuv.shift[1];
    tp_reach reach = {.divisor = 1 << 20, .before = INT64_MIN, .after = INT64_MIN};
    reach.scale = llround((double)reach.divisor / graph->transform.scale[1]);
    for (int y = 0; y < count; y++) {
        int64_t off = (rows[y].whole >> shift) * reach.divisor - (y >> shift) * reach.scale;
        reach.before = rows[y].whole < 0 ? reach.before : TP_MAX(reach.before, -off);
        reach.after = rows[y].whole < 0 ? reach.after : TP_MAX(reach.after, off);
    }
    return reach.after == INT64_MIN ? TP_WHOLE_REACH : reach;
}

/* The data is as kernels/lib/yuv_move.cl describes it. */
bool tp_add_yuv_move(tp_graph *graph, tp_error *error)
{
    enum {
        HEAD = 6
    };
    const tp_yuv *from = &graph->spec.sources->yuv, *to = &graph->spec.output.yuv;
    const int sides[2] = {to->width, tp_chroma_side(to, 1) << to->shift[1]};
    bool swaps = origin_of(graph, 0, 0).axis == 1;
    const unsigned facts = graph->nodes->facts;
    tp_node plain = {.layout = {to->width, to->height, 1, TP_DEPTH_F32, 0},
                     .facts = facts,
                     .input_facts = facts,
                     .stage = &move,
                     .input_count = 1,
                     .partial = true};
    size_t fills = 3 * (size_t)graph->chain->count;
    tp_word *head = tp_table_add(&graph->table, HEAD + (size_t)sides[0] + (size_t)sides[1] + fills,
                                 &plain.data, error);
    if (!head)
        return false;
    tp_word *columns = head + HEAD, *rows = columns + sides[0], *fill = rows + sides[1];
    bool is_cut = !swaps;
    for (int x = 0; x < sides[0]; x++) {
        columns[x].whole = origin_of(graph, 0, x).index;
        is_cut &= columns->whole >= 0 && columns[x].whole == columns->whole + x;
    }
    int last_row = (swaps ? from->width : tp_chroma_side(from, 1) << from->shift[1]) - 1;
    for (int y = 0; y < sides[1]; y++) /* below an odd height, the last one is unused */
        rows[y].whole = TP_MIN(origin_of(graph, 1, y).index, last_row);
    for (int i = 0; i < graph->chain->count; i++, fill += 3) {
        if (graph->chain->stages[i]->fill)
            write_fill(to, graph->chain->stages[i]->fill, fill);
    }
    const int words[HEAD] = {
        from->width, tp_chroma_side(from, 0), sides[0], tp_chroma_side(to, 0), sides[1], is_cut};
    for (int i = 0; i < HEAD; i++)
        head[i].whole = words[i];

    tp_need need = {
        .reach = {TP_WHOLE_REACH, swaps ? TP_WHOLE_REACH : reach_of_rows(graph, rows, sides[1])}};
    tp_node step = tp_step(&plain, need, (tp_shape){.group = {64, 4}, .block = {64, 8}},
                           (tp_shape){.group = {1, 1}, .block = {256, 16}}, 4,
                           "SAMPLE=%s SHIFT_X=%d SHIFT_Y=%d SWAPS=%d",
                           to->bits > 8 ? "ushort" : "uchar", to->shift[0], to->shift[1], swaps);
    graph->node_count = graph->source_count;
    tp_graph_add(graph, &step);
    return true;
}
