/* Where an iteration's states live. */
#include "kernels/codegen.h"
#include "pipeline/iteration.h"

static tp_image_desc state_with(const tp_iteration *it, int bands)
{
    return (tp_image_desc){
        .layout.bands = bands, .is_state = true, .kept = it->home == TP_ON_DEVICE};
}

void tp_load_spec(const tp_iteration *it, int index, tp_graph_spec *spec)
{
    const tp_run *run = it->job->run;
    const tp_image_desc *image =
        index ? &run->seconds.pictures[index - 1] : &it->pile.origin.picture;
    *spec = (tp_graph_spec){.sources = {*image},
                            .source_count = 1,
                            .layers = index == 0 && run->options.stack ? it->pile.count : 0,
                            .output = state_with(it, image->layout.bands)};
}

void tp_step_spec(const tp_iteration *it, const tp_image_desc *from, int repeats,
                  tp_graph_spec *spec)
{
    *spec = (tp_graph_spec){.source_count = it->source_count,
                            .repeats = repeats,
                            .output = state_with(it, from->layout.bands)};
    for (int i = 0; i < it->source_count; i++) {
        spec->sources[i] = i ? it->states[i].picture : *from;
        spec->sources[i].kept = spec->output.kept;
    }
}

/* What a spec makes and, given a device, whether it can be planned there. */
static bool try_spec(const tp_iteration *it, const tp_chain *chain, const tp_graph_spec *spec,
                     const tp_device *device, tp_image_desc *made, tp_error *error)
{
    tp_run *run = it->job->run;
    tp_setup *setup = tp_setup_take(&run->setups, chain, spec, &run->options, error);
    bool ok = setup != NULL;
    if (ok && made)
        *made = setup->graph.made;
    if (ok && device) {
        tp_plan plan;
        tp_limits limits = tp_run_limits(run, device, &it->demands);
        ok = tp_plan_make(&plan, &setup->graph, &limits, error);
        tp_plan_free(&plan);
    }
    tp_setup_drop(&run->setups, setup);
    return ok;
}

static void make_room(tp_state *state, const tp_image_desc *picture)
{
    state->bytes = TP_MAX(state->bytes, tp_image_bytes(&picture->layout) + TP_BUFFER_SLACK);
}

/* Follows the first passes, until one makes what it was given. Facts settle after two. */
static bool try_steps(tp_iteration *it, const tp_device *device, int repeats, tp_error *error)
{
    const int most_tries = 4;
    tp_image_desc from = it->states->picture, made;
    for (int i = 0; i < most_tries; i++, from = made) {
        tp_graph_spec spec;
        tp_step_spec(it, &from, repeats, &spec);
        if (!try_spec(it, it->job->run->chain, &spec, device, &made, error))
            return false;
        if (made.layout.width != from.layout.width || made.layout.height != from.layout.height)
            return tp_misuse(
                error,
                "iterating needs a chain that keeps the size, as each pass is the next "
                "one's input; this one makes %dx%d of %dx%d",
                made.layout.width, made.layout.height, from.layout.width, from.layout.height);
        make_room(&it->states[0], &made);
        make_room(&it->states[it->source_count], &made);
        if (tp_same_desc(&made, spec.sources))
            break;
    }
    return true;
}

static bool try_loads(tp_iteration *it, const tp_device *device, tp_error *error)
{
    for (int i = 0; i <= it->job->run->seconds.count; i++) {
        tp_graph_spec spec;
        tp_load_spec(it, i, &spec);
        if (!try_spec(it, it->copy, &spec, device, &it->states[i].picture, error))
            return false;
        make_room(&it->states[i], &it->states[i].picture);
    }
    if (it->has_original) {
        it->states[it->source_count - 1].picture = it->states->picture;
        make_room(&it->states[it->source_count - 1], &it->states->picture);
    }
    return true;
}

bool tp_iteration_measure(tp_iteration *it, tp_error *error)
{
    const tp_run *run = it->job->run;
    it->has_original = tp_chain_sees_original(run->chain);
    it->source_count = 1 + run->seconds.count + it->has_original;
    return try_loads(it, NULL, error) && try_steps(it, NULL, 1, error);
}

static bool fits_device(tp_iteration *it, const tp_device *device, uint64_t bytes)
{
    it->demands.held_bytes = bytes;
    tp_limits limits = tp_run_limits(it->job->run, device, &it->demands);
    /* The rest is for loading and reading back, and for what lies between the stages. */
    bool fits = bytes <= limits.device_bytes / 4 * 3 &&
                (!limits.shares_memory || bytes <= limits.host_bytes / 4 * 3);
    for (int i = 0; i <= it->source_count; i++)
        fits &= it->states[i].bytes <= limits.buffer_bytes;
    return fits && try_loads(it, device, NULL) && try_steps(it, device, 1, NULL);
}

/* More passes a visit save transfers, but each widens the halo and is compiled on its own. */
static int count_passes_a_visit(tp_iteration *it, const tp_device *device)
{
    const int most_stages = 8, most_halo = 32;
    const tp_run *run = it->job->run;
    int halo = 0;
    for (int i = 0; i < run->chain->count; i++) {
        const tp_stage *stage = run->chain->stages[i];
        halo += stage->filter.halo_all ? most_halo : stage->halo;
    }
    int between = run->options.every ? TP_MIN(run->options.every, run->options.iterate)
                                     : run->options.iterate;
    int passes =
        TP_MIN(TP_MIN(most_stages / run->chain->count, most_halo / TP_MAX(halo, 1)), between);
    while (passes > 1 && !try_steps(it, device, passes, NULL))
        passes /= 2;
    return TP_MAX(passes, 1);
}

bool tp_iteration_house(tp_iteration *it, tp_error *error)
{
    tp_run *run = it->job->run;
    tp_device *device = tp_run_device(run, error);
    if (!device)
        return false;
    uint64_t bytes = 0, memory = run->options.memory - it->job->pool.limit;
    for (int i = 0; i <= it->source_count; i++)
        bytes += it->states[i].bytes;
    it->demands.host_bytes = memory;
    if (fits_device(it, device, bytes)) {
        /* Some hundredths of a second's worth: long enough to hide a snapshot's read. */
        const tp_layout *layout = &it->states->picture.layout;
        double pixels = (double)tp_image_pixels(layout) * run->chain->count;
        double worth = device->variant == TP_VARIANT_GPU ? 2e9 : 2e7;
        it->passes_a_step = (int)TP_CLAMP(worth / pixels, 1, 128);
    } else {
        it->home = bytes <= memory / 2 ? TP_IN_MEMORY : TP_IN_FILE;
        it->demands = (tp_demands){.host_bytes = memory - (it->home == TP_IN_MEMORY ? bytes : 0)};
        it->passes_a_step = count_passes_a_visit(it, device);
        if (!try_loads(it, NULL, error))
            return false;
    }
    for (int i = 0; i <= it->source_count; i++) {
        if (!tp_state_allocate(&it->states[i], it->home, device, error))
            return false;
    }
    return true;
}
