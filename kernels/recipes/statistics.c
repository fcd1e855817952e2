/* otsu, clahe and flatfield: the built-in filters whose questions no //! line can ask. */
#include "kernels/measuring.h"
#include "kernels/recipe.h"

#include <stdio.h>

static bool prepare_otsu(tp_stage *stage, tp_error *error)
{
    (void)error;
    stage->question.kind = TP_ASKS_OTSU;
    return true;
}

const tp_recipe tp_otsu_recipe = {"otsu", .prepare = prepare_otsu};

static bool prepare_clahe(tp_stage *stage, tp_error *error)
{
    const int most_counters = 1 << 22;
    tp_question *question = &stage->question;
    *question =
        (tp_question){TP_ASKS_EQUALISATION, .grid = (int)tp_stage_argument(stage, "grid")->number,
                      .bins = (int)tp_stage_argument(stage, "bins")->number,
                      .limit = tp_stage_argument(stage, "limit")->number};
    return question->grid * question->grid * question->bins <= most_counters ||
           tp_misuse(error, "%dx%d cells of %d bins are over the limit of %d in all",
                     question->grid, question->grid, question->bins, most_counters);
}

static void expand_clahe(tp_graph *graph, const tp_node *plain)
{
    tp_node node = *plain;
    node.cost = 128;
    snprintf(node.defines, sizeof node.defines, "RANGED=%d", tp_bins_span_range(graph, plain));
    tp_graph_add(graph, &node);
}

const tp_recipe tp_clahe_recipe = {"clahe", .prepare = prepare_clahe, .expand = expand_clahe};

static bool add_flatfield(tp_graph *graph, const tp_node *plain, tp_error *error)
{
    enum {
        FLAT = 1,
        DARK,
        BIAS
    };
    tp_node node = *plain;
    bool has_bias = node.inputs[BIAS].node >= 0;
    snprintf(node.defines, sizeof node.defines, "BIASED=%d", has_bias);
    if (tp_stage_argument(node.stage, "preserve")->number) {
        tp_node divisor = *plain, asker = *plain;
        divisor.inputs[0] = node.inputs[FLAT];
        divisor.inputs[1] = node.inputs[has_bias ? BIAS : DARK];
        divisor.input_count = 2;
        divisor.facts = TP_OPAQUE | TP_NO_ALPHA | TP_GREY;
        divisor.layers = 0;
        for (int i = 0; i < 2 && divisor.inputs[i].node >= 0; i++) {
            const tp_node *image = &graph->nodes[divisor.inputs[i].node];
            divisor.facts &= image->facts | ~(unsigned)TP_GREY;
            divisor.layers = TP_MAX(divisor.layers, image->layers);
        }
        divisor.layout.channels = tp_channels_for(divisor.facts);
        strcpy(divisor.defines, "DIVISOR");
        asker.inputs->node = tp_graph_add(graph, &divisor);
        asker.input_facts = divisor.facts;
        asker.input_values = (tp_values){.channels = 1};
        if (!tp_add_question(graph, &asker, &(tp_question){.kind = TP_ASKS_SUMMARY}, &node.summary,
                             error))
            return false;
    }
    tp_graph_add(graph, &node);
    return true;
}

const tp_recipe tp_flatfield_recipe = {"flatfield", .add_nodes = add_flatfield};
