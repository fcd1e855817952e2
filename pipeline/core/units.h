/* What an input's file says that its samples and pixels stand for, for the stages that ask. */
#ifndef TP_PIPELINE_CORE_UNITS_H
#define TP_PIPELINE_CORE_UNITS_H

#include "formats/common/container.h"
#include "kernels/spec.h"

/* `units` is zero, and stays so as far as the chain has no use for it. */
bool tp_read_units(const tp_chain *chain, const tp_decoder *decoder, tp_units *units,
                   tp_error *error);

#endif
