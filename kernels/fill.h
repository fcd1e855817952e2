/* Colours that users give as arguments, in the terms of a graph's nodes. */
#ifndef TP_KERNELS_FILL_H
#define TP_KERNELS_FILL_H

#include "kernels/graph.h"

double tp_linear_from_srgb(double v);

/* One channel of a colour, in the units that the stages see. */
float tp_colour_as_seen(const tp_graph *graph, const float colour[4], int channel);

/* The words that tp_fill_words writes: four for the channels, and one for each further band. */
static inline size_t tp_fill_size(const tp_node *node)
{
    return 4 + (size_t)node->bands;
}

/* Writes what `node` shows outside its input, which is its stage's fill, and corrects its facts. */
void tp_fill_words(const tp_graph *graph, tp_node *node, tp_word *words);

/* Red, green and blue of that colour over white. */
void tp_over_white(const float colour[4], double opaque[3]);

#endif
