#include "kernels/recipe.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const tp_recipe *const recipes[] = {&tp_blur_recipe};

const tp_recipe *tp_recipe_find(const char *name)
{
    for (int i = 0; i < TP_COUNT(recipes); i++) {
        if (strcmp(recipes[i]->name, name) == 0)
            return recipes[i];
    }
    return NULL;
}

tp_node tp_step(const tp_node *plain, tp_need need, tp_shape gpu, tp_shape cpu, double cost,
                const char *defines, ...)
{
    tp_node step = *plain;
    step.inputs[0] = need;
    step.tuned = true;
    step.point = false;
    step.shapes[TP_VARIANT_GPU] = gpu;
    step.shapes[TP_VARIANT_CPU] = cpu;
    step.cost = cost;
    va_list args;
    va_start(args, defines);
    vsnprintf(step.defines, sizeof step.defines, defines, args);
    va_end(args);
    return step;
}

void tp_step_stores_sums(tp_node *step)
{
    bool single = step->input_facts & TP_GREY && step->input_facts & TP_OPAQUE;
    step->partial = true;
    step->layout.channels = (single ? 1 : 4) * (step->input_facts & TP_FINITE ? 1 : 2);
}

void tp_step_reads_centre(tp_node *step, const tp_node *plain)
{
    step->inputs[step->input_count++] = tp_halo_need(plain->inputs[0].node, 0, 0);
}
