/* Auxiliary inputs: the files that a chain's stages take as second images. A job from files
 * with one frame streams them along with it; for any other they are decoded once, into memory. */
#ifndef TP_PIPELINE_CORE_AUX_INPUTS_H
#define TP_PIPELINE_CORE_AUX_INPUTS_H

#include "pipeline/core/run.h"

/* Zero is none. */
typedef struct tp_aux_inputs {
    int count;
    const char *paths[TP_MAX_SOURCES];
    struct tp_aux_input {
        tp_container container;
        tp_decoder decoder;
        tp_image_desc image;
        tp_storage *storage; /* once it is loaded */
    } * inputs;
} tp_aux_inputs;

/* Reads their headers. Close them even if this fails. */
bool tp_aux_inputs_open(tp_aux_inputs *aux, tp_run *run, tp_error *error);
void tp_aux_inputs_close(tp_aux_inputs *aux);

/* Decodes them, unless that has been done. */
bool tp_aux_inputs_load(tp_aux_inputs *aux, tp_run *run, tp_error *error);

/* For any thread: ends a read that waits on a pipe. */
void tp_aux_inputs_stop(tp_aux_inputs *aux);

/* Input number `index`, as a frame reads it. */
tp_source tp_aux_source(const tp_aux_inputs *aux, int index);

/* A spec whose sources are `input` and then these, and which has no output yet. `aux` may be NULL.
 */
tp_graph_spec tp_spec_with_inputs(tp_run *run, const tp_image_desc *input,
                                  const tp_aux_inputs *aux);

#endif
