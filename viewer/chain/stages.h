/* A chain as text: each stage as for -f, with its '\0', one after another in a tp_text. Workers
 * make their own chains from copies of it, so that each run reads the kernel files afresh. */
#ifndef TP_VIEWER_CHAIN_STAGES_H
#define TP_VIEWER_CHAIN_STAGES_H

#include "base/layout.h"
#include "base/text.h"

enum {
    VIEW_MAX_STAGES = 64 /* the library's limit */
};

/* The stage after `stage`, or the first after NULL. NULL at the end. */
const char *view_next_stage(const tp_text *stages, const char *stage);

/* Replaces `to`, whose `failed` tells of a lack of memory. */
void view_copy_stages(tp_text *to, const tp_text *from);

tp_chain *view_make_chain(const tp_text *stages, tp_error *error);

bool view_same_geometry(const tp_geometry *a, const tp_geometry *b);

/* Where a point of the output lies in the input's plane. In a margin, that is outside the input. */
void view_input_point(const tp_geometry *geometry, double x, double y, double input[2]);

/* How many pixels of the input one of the output spans, along that axis of the output. */
double view_input_step(const tp_geometry *geometry, int axis);

/* The smallest part of the input that covers a rectangle of the output. It is never empty: for a
 * rectangle in a margin, it is the nearest pixels. */
tp_rect view_input_under(const tp_geometry *geometry, tp_rect output, const tp_layout *input);

#endif
