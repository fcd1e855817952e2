/* What a chain tells of its stages, for programs that build controls from it. */
#include "base/text.h"
#include "kernels/chain.h"

#include <string.h>

int tp_chain_length(const tp_chain *chain)
{
    return chain->count;
}

const char *tp_chain_filter(const tp_chain *chain, int stage)
{
    return stage >= 0 && stage < chain->count ? chain->stages[stage]->filter.name : NULL;
}

bool tp_chain_parameter(const tp_chain *chain, int stage, int index, tp_parameter *parameter)
{
    static const tp_parameter_kind kinds[] = {
        [TP_PARAM_FLOAT] = TP_PARAMETER_FLOAT, [TP_PARAM_INT] = TP_PARAMETER_INT,
        [TP_PARAM_IMAGE] = TP_PARAMETER_IMAGE, [TP_PARAM_CHOICE] = TP_PARAMETER_CHOICE,
        [TP_PARAM_TEXT] = TP_PARAMETER_TEXT,
    };
    if (!tp_chain_filter(chain, stage) || index < 0 ||
        index >= chain->stages[stage]->filter.param_count)
        return false;
    const tp_param *param = &chain->stages[stage]->filter.params[index];
    const tp_argument *argument = &chain->stages[stage]->arguments[index];
    tp_parameter known = {
        .size = TP_MIN(parameter->size, sizeof known),
        .kind = kinds[param->kind],
        .name = param->name,
        .help = param->help,
        .text = argument->text,
        .preset = param->preset,
        .choices = param->choices,
    };
    if (param->low) {
        known.value = argument->number;
        if (!tp_parse_number(param->low, &known.low) || !tp_parse_number(param->high, &known.high))
            return false;
    }
    memcpy(parameter, &known, known.size);
    return true;
}
