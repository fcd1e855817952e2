#include "kernels/implicit.h"

#include "kernels/steps.h"
#include "kernels/yuv_move.h"

#include <stdio.h>

#define BUILT_FROM(lib) .code = "", .built_in = true, .libs = {lib}, .lib_count = 1

static const tp_stage from_yuv = {.filter = {"from YUV", BUILT_FROM("yuv")}};
static const tp_stage to_yuv = {.filter = {"to YUV", BUILT_FROM("yuv")}};
static const tp_stage convert = {.filter = {"profile", BUILT_FROM("conversion"), .costly = true}};
static const tp_stage stack = {.filter = {"stack", BUILT_FROM("stack")}};
static const tp_stage cut = {
    .filter = {"part", .built_in = true,
               .code = "float4 pixel(tp_stage s, int x, int y) {\n"
                       "    int2 offset = tp_crop_offset(s.tp_io, 0);\n"
                       "    return tp_read(s, x + offset.x, y + offset.y);\n}"}};

static const tp_shape gpu_shape = {.group = {64, 4}, .block = {64, 8}};
static const tp_shape cpu_shape = {.group = {1, 1}, .block = {256, 16}};

static tp_node plain_node(const tp_stage *stage, int width, int height, unsigned facts)
{
    return (tp_node){
        .layout = {width, height, tp_channels_for(facts), TP_DEPTH_F32, 0},
        .facts = facts,
        .input_facts = facts,
        .stage = stage,
        .input_count = 1,
    };
}

/* In the order of frame_terms in kernels/lib/yuv.cl. */
static bool add_yuv_step(tp_graph *graph, const tp_yuv *yuv, tp_node *step, tp_error *error)
{
    tp_yuv_terms t = tp_terms_of(yuv);
    double green = 1 - t.red - t.blue, per_blue = 2 - 2 * t.blue, per_red = 2 - 2 * t.red;
    const int wholes[] = {
        yuv->width,     yuv->height,   tp_chroma_side(yuv, 0), tp_chroma_side(yuv, 1),
        yuv->siting[0], yuv->siting[1]};
    const double up[] = {t.black,
                         1 / t.luma_range,
                         t.neutral,
                         per_blue / t.chroma_range,
                         per_red / t.chroma_range,
                         t.blue / green,
                         t.red / green,
                         0};
    const double down[] = {t.black,
                           t.luma_range,
                           t.neutral,
                           t.chroma_range / per_blue,
                           t.chroma_range / per_red,
                           t.blue,
                           t.red,
                           (1 << yuv->bits) - 1};
    tp_word *data =
        tp_table_add(&graph->table, TP_COUNT(wholes) + TP_COUNT(up), &step->data, error);
    if (!data)
        return false;
    for (int i = 0; i < TP_COUNT(wholes); i++)
        data++->whole = wholes[i];
    for (int i = 0; i < TP_COUNT(up); i++)
        data++->real = (float)(step->stage == &from_yuv ? up[i] : down[i]);
    tp_graph_add(graph, step);
    return true;
}

static const char *sample_type(const tp_yuv *yuv)
{
    return yuv->bits > 8 ? "ushort" : "uchar";
}

static tp_node yuv_step(const tp_node *plain, tp_need need, const tp_yuv *yuv, const char *kind,
                        int samples_a_site)
{
    tp_shape gpu = gpu_shape, cpu = cpu_shape;
    gpu.block[0] *= samples_a_site;
    cpu.block[0] *= samples_a_site;
    return tp_step(plain, need, gpu, cpu, 32, "%s SAMPLE=%s MONO=%d SHIFT_X=%d SHIFT_Y=%d", kind,
                   sample_type(yuv), yuv->mono, yuv->shift[0], yuv->shift[1]);
}

bool tp_add_from_yuv(tp_graph *graph, int *latest, tp_error *error)
{
    const tp_yuv *yuv = &graph->spec.sources->yuv;
    int halved = yuv->shift[1];
    tp_node plain = plain_node(&from_yuv, yuv->width, yuv->height,
                               TP_OPAQUE | TP_NO_ALPHA | TP_FINITE | (yuv->mono ? TP_GREY : 0));
    plain.layers = graph->spec.layers;
    tp_need need = {.node = *latest, .reach = {TP_WHOLE_REACH, {1, 1 << halved, halved, halved}}};
    tp_node step = yuv_step(&plain, need, yuv, "UP", 1);
    /* Four rows and four columns for each work-item, which must first read the frame's terms. */
    step.shapes[TP_VARIANT_GPU] = (tp_shape){.group = {32, 4}, .block = {128, 16}};
    *latest = graph->node_count;
    return add_yuv_step(graph, yuv, &step, error);
}

bool tp_add_to_yuv(tp_graph *graph, tp_error *error)
{
    if (tp_moves_yuv(graph))
        return tp_add_yuv_move(graph, error);
    const tp_yuv *yuv = &graph->spec.output.yuv;
    int halved = yuv->shift[1], input = graph->node_count - 1;
    tp_node plain = plain_node(&to_yuv, yuv->width, yuv->height, graph->nodes[input].facts);
    plain.partial = true;
    tp_need need = {.node = input, .reach = {TP_WHOLE_REACH, {1 << halved, 1, halved, 2 * halved}}};
    tp_node step =
        yuv_step(&plain, need, yuv, graph->spec.from_yuv ? "DOWN UNCLIPPED" : "DOWN UNCLIPPED=0",
                 yuv->mono ? 1 : 2 + (1 << (yuv->shift[0] + halved)));
    return add_yuv_step(graph, yuv, &step, error);
}

bool tp_add_conversion(tp_graph *graph, const tp_conversion *conversion, int *latest,
                       tp_error *error)
{
    const tp_node *input = &graph->nodes[*latest];
    if (!conversion || input->in_band)
        return true;
    unsigned grey = graph->is_general ? TP_GREY << TP_INCIDENTAL_SHIFT : TP_GREY;
    tp_node node = plain_node(&convert, input->layout.width, input->layout.height,
                              input->facts | (conversion->makes_grey ? grey : 0));
    node.input_facts = input->facts;
    node.layers = input->layers;
    node.inputs[0] = tp_halo_need(*latest, 0, 0);
    node.point = true;
    node.shapes[TP_VARIANT_GPU] = gpu_shape;
    node.shapes[TP_VARIANT_CPU] = cpu_shape;
    node.cost = 128;
    if (conversion->by_layer)
        snprintf(node.defines, sizeof node.defines, "BY_LAYER=%d", graph->chain->before_count == 0);
    if (conversion->count == 0) { /* without data it changes nothing */
        *latest = tp_graph_add(graph, &node);
        return true;
    }
    tp_word *data = tp_table_add(&graph->table, conversion->count, &node.data, error);
    if (!data)
        return false;
    memcpy(data, conversion->numbers, conversion->count * sizeof *data);
    *latest = tp_graph_add(graph, &node);
    return true;
}

bool tp_add_stack(tp_graph *graph, int *latest, tp_error *error)
{
    static const char *const methods[] = {"",     "MEAN", "MEDIAN", "LEAST",
                                          "MOST", "SUM",  "STDDEV", "MEDIAN SIGMA"};
    const double median_rounds = 12; /* about, for thousands of frames */
    const tp_node *input = &graph->nodes[*latest];
    tp_stack method = graph->spec.stack;
    tp_node plain = plain_node(&stack, input->layout.width, input->layout.height, input->facts);
    plain.in_band = input->in_band;
    plain.bands = input->bands;
    int medians = method == TP_STACK_SIGMA ? 6 : method == TP_STACK_MEDIAN;
    if (method >= TP_STACK_SUM) /* a sum may overflow, and clipping may leave nothing */
        plain.facts &= ~(unsigned)TP_FINITE;
    double cost = 16.0 * graph->spec.layers * (medians ? medians * median_rounds : 2);
    const int run = 16; /* pixels whose keys a CPU holds at once */
    tp_shape cpu = {.group = {1, 1}, .block = {256, 1}};
    if (medians)
        cpu.workspace = (size_t)graph->spec.layers * (4 * run + 16) * sizeof(uint32_t);
    tp_node step = tp_step(&plain, tp_halo_need(*latest, 0, 0),
                           (tp_shape){.group = {128, 2}, .block = {128, 2}}, cpu, cost, "%s RUN=%d",
                           methods[method], run);
    tp_word *data = tp_table_add(&graph->table, 2, &step.data, error);
    if (!data)
        return false;
    data[0].whole = graph->spec.layers;
    data[1].real = (float)graph->spec.kappa;
    *latest = tp_graph_add(graph, &step);
    return true;
}

bool tp_add_part(tp_graph *graph, int *latest, tp_error *error)
{
    const tp_rect part = graph->spec.part;
    const tp_node *input = &graph->nodes[*latest];
    graph->whole[0] = input->layout.width;
    graph->whole[1] = input->layout.height;
    if (part.width == 0)
        return true;
    if (part.x + part.width > graph->whole[0] || part.y + part.height > graph->whole[1])
        return tp_fail(error, "its result of %dx%d is smaller than that of the first frame",
                       graph->whole[0], graph->whole[1]);
    tp_node node = plain_node(&cut, part.width, part.height, input->facts);
    node.in_band = input->in_band;
    node.bands = input->bands;
    node.point = node.shifts = true;
    node.shapes[TP_VARIANT_GPU] = gpu_shape;
    node.shapes[TP_VARIANT_CPU] = cpu_shape;
    node.inputs[0].node = *latest;
    tp_word *offset = tp_table_add(&graph->table, 2, &node.data, error);
    if (!offset)
        return false;
    for (int axis = 0; axis < 2; axis++) {
        int start = axis ? part.y : part.x;
        node.geometry.origin[axis] = offset[axis].whole = start;
        node.inputs[0].reach[axis] = (tp_reach){1, 1, -start, start};
    }
    *latest = tp_graph_add(graph, &node);
    return true;
}
