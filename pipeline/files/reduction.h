/* The option `draft`: leaving part of a first stage that shrinks to the decoder. */
#ifndef TP_PIPELINE_FILES_REDUCTION_H
#define TP_PIPELINE_FILES_REDUCTION_H

#include "pipeline/core/run.h"

/* Where the options, the chain and the format allow it, reduces a decoder that has decoded nothing,
 * and makes `input` describe what it will give. */
void tp_reduce_input(const tp_run *run, tp_decoder *decoder, tp_image_desc *input);

#endif
