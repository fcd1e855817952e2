/* Adds the tallies that answer a question to a graph that is being built. */
#ifndef TP_KERNELS_MEASURING_H
#define TP_KERNELS_MEASURING_H

#include "kernels/graph.h"

/* Asks about the result of the chain, in place of a stage's id. */
#define TP_RESULT_ASKER (TP_MAX_PARTS + 1)

/* Adds up to two tallies of the first input of `asker`, a stage's node that is yet to be added.
 * Sets *answers to where the table has the words for each band and for each layer, and then those.
 */
bool tp_add_question(tp_graph *graph, const tp_node *asker, const tp_question *question,
                     size_t *answers, tp_error *error);

/* True unless the bins of an equalisation of the node's input span 0..1. */
bool tp_bins_span_range(const tp_graph *graph, const tp_node *asker);

/* Adds the tallies of the spec's `measures`, and a node after them that can be the output. */
bool tp_add_measure(tp_graph *graph, int result, tp_values values, tp_error *error);

#endif
