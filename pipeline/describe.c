/* What a chain tells of its stages, for programs that build controls from it. */
#include "base/layout.h"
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

const char *tp_chain_kernel_file(const tp_chain *chain, int stage)
{
    const char *name = tp_chain_filter(chain, stage);
    return name && !chain->stages[stage]->filter.built_in ? name : NULL;
}

bool tp_chain_geometry(const tp_chain *chain, int stages, const tp_layout *input,
                       tp_geometry *geometry, tp_error *error)
{
    if (stages < 0 || stages > chain->count)
        return tp_misuse(error, "the chain has %d stages, so it has no geometry after %d",
                         chain->count, stages);
    if (geometry->size < sizeof geometry->size)
        return tp_misuse(error, "set the geometry's size to sizeof(tp_geometry)");
    if (!tp_size_check(input->width, input->height, error))
        return false;
    tp_geometry all = {TP_MIN(geometry->size, sizeof all), input->width, input->height,
                       .scale = {1, 1}};
    for (int i = 0; i < stages; i++) {
        tp_geometry own;
        if (!tp_stage_geometry(chain->stages[i], all.width, all.height, &own, error))
            return tp_fail_in(error, "%s", chain->stages[i]->filter.name);
        all.width = own.width;
        all.height = own.height;
        for (int axis = 0; axis < 2; axis++) {
            double scale = all.scale[axis], skew = all.skew[axis];
            all.origin[axis] += scale * own.origin[axis] + skew * own.origin[!axis];
            all.scale[axis] = scale * own.scale[axis] + skew * own.skew[!axis];
            all.skew[axis] = scale * own.skew[axis] + skew * own.scale[!axis];
        }
    }
    memcpy(geometry, &all, all.size);
    return true;
}

bool tp_chain_parameter(const tp_chain *chain, int stage, int index, tp_parameter *parameter)
{
    static const tp_parameter_kind kinds[] = {
        [TP_PARAM_FLOAT] = TP_PARAMETER_FLOAT, [TP_PARAM_INT] = TP_PARAMETER_INT,
        [TP_PARAM_IMAGE] = TP_PARAMETER_IMAGE, [TP_PARAM_CHOICE] = TP_PARAMETER_CHOICE,
        [TP_PARAM_TEXT] = TP_PARAMETER_TEXT,   [TP_PARAM_COLOUR] = TP_PARAMETER_TEXT,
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
        .axis = param->axis,
        .names_file = param->names_file,
        .extent = param->extent,
        .excludes = param->excludes,
    };
    if (param->low) {
        known.value = argument->number;
        if (!tp_parse_number(param->low, &known.low) || !tp_parse_number(param->high, &known.high))
            return false;
    }
    memcpy(parameter, &known, known.size);
    return true;
}
