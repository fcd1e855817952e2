#include "pipeline/core/slowdown.h"

#include "base/text.h"
#include "tiling/estimate.h"

bool tp_warn_if_slowed(tp_run *run, const tp_plan *plan)
{
    const double frames_of_a_stream = 100; /* whose length is not known */
    const tp_graph_spec *spec = &plan->graph->spec;
    double frames = run->frames ? (double)run->frames : frames_of_a_stream;
    if (spec->sources->is_intermediate && spec->output.is_intermediate)
        frames = (double)run->options.iterate / TP_MAX(spec->repeats, 1);
    tp_slowdown slowdown;
    if (!tp_plan_is_slowed(plan, frames, &slowdown))
        return false;
    tp_warn(&run->observer,
            "the %smemory limit of %s makes the tiles so small that the job is roughly %.0f times "
            "slower; %s would do",
            slowdown.is_on_device ? "device " : "", tp_size_text(slowdown.limit).text,
            slowdown.factor, tp_size_text(slowdown.would_do).text);
    return true;
}
