/* A chain that only moves samples, from YUV to YUV of the same kind. One step moves each plane in
 * place of the whole chain, since going to RGB and back would soften chroma. */
#ifndef TP_KERNELS_YUV_MOVE_H
#define TP_KERNELS_YUV_MOVE_H

#include "kernels/graph.h"

/* For a graph that has its chain's nodes. False also if the chain would split chroma samples, as a
 * crop at an odd place does. */
bool tp_moves_yuv(const tp_graph *graph);

/* Replaces the chain's nodes. */
bool tp_add_yuv_move(tp_graph *graph, tp_error *error);

#endif
