/* Whether a batch's files differ in layout. Code for one layout is the faster, but takes a compile
 * for each; so a batch that is mixed gets code that serves them all. The pixels are the same. */
#ifndef TP_PIPELINE_FILES_MIXTURE_H
#define TP_PIPELINE_FILES_MIXTURE_H

#include "pipeline/core/run.h"
#include "pipeline/paths/listing.h"

/* Looks at the headers of a few files, spread over the batch. */
void tp_judge_mixture(tp_run *run, const tp_listing *listing);

/* Asks for that code if the batch is mixed, or if this input is unlike those few. */
void tp_note_mixture(const tp_run *run, tp_graph_spec *spec);

#endif
