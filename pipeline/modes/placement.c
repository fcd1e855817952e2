#include "pipeline/modes/placement.h"

#include "kernels/codegen.h"

static tp_run *run_of(const tp_placement *p)
{
    return p->job->scheduler->queue.run;
}

static tp_image_desc intermediate_with(const tp_placement *p, int bands)
{
    return (tp_image_desc){
        .layout.bands = bands, .is_intermediate = true, .on_device = p->location == TP_ON_DEVICE};
}

tp_graph_spec tp_load_spec(const tp_placement *p, int index)
{
    const tp_image_job *job = p->job;
    tp_graph_spec spec = tp_spec_with_inputs(
        run_of(p), index ? &job->aux->inputs[index - 1].image : &job->input, NULL);
    spec.layers = index == 0 && spec.stack ? job->layer_count : 0;
    for (int i = 0; index == 0 && i < p->loading_files; i++)
        spec.sources[spec.source_count++] = job->aux->inputs[i].image;
    spec.raw |= job->input.is_physical;
    if (index == 0)
        spec.units = job->units;
    spec.output = intermediate_with(p, tp_seen(spec.sources).bands);
    return spec;
}

tp_graph_spec tp_step_spec(const tp_placement *p, const tp_image_desc *from, int repeats)
{
    tp_graph_spec spec = tp_spec_with(&run_of(p)->options);
    spec.source_count = p->source_count;
    spec.repeats = repeats;
    spec.raw |= p->job->input.is_physical;
    spec.units.ground = p->job->units.ground;
    spec.units.has_ground = p->job->units.has_ground;
    spec.units.is_in_degrees = p->job->units.is_in_degrees;
    spec.output = intermediate_with(p, from->layout.bands);
    for (int i = 0; i < p->source_count; i++) {
        spec.sources[i] = i ? p->intermediates[i].image : *from;
        spec.sources[i].on_device = spec.output.on_device;
    }
    return spec;
}

/* Finds what a spec makes and, if it `plans`, whether it fits the budgets. */
static bool try_spec(tp_placement *p, const tp_chain *chain, const tp_graph_spec *spec, bool plans,
                     tp_image_desc *made, tp_error *error)
{
    tp_run *run = run_of(p);
    tp_compiled_chain *compiled = tp_chain_cache_take(&run->cache, chain, spec, error);
    bool ok = compiled != NULL;
    if (ok)
        *made = compiled->graph.made;
    if (ok && plans) {
        tp_plan plan;
        tp_limits limits = tp_run_limits(run, 0, NULL);
        limits.tile_memory = p->location == TP_ON_DEVICE; /* 1 byte asks for the smallest tiles */
        ok = tp_plan_make(&plan, &compiled->graph, &limits, error);
        if (ok)
            p->least_tile_bytes =
                TP_MAX(p->least_tile_bytes, plan.device_bytes - limits.image_bytes);
        tp_plan_free(&plan);
    }
    tp_chain_cache_release(&run->cache, compiled);
    return ok;
}

static void make_room(tp_intermediate *intermediate, const tp_image_desc *image)
{
    intermediate->bytes =
        TP_MAX(intermediate->bytes, tp_image_bytes(&image->layout) + TP_BUFFER_SLACK);
}

/* Follows the first steps, until one makes what it was given. The facts stop changing after two. */
static bool try_steps(tp_placement *p, bool plans, int repeats, tp_error *error)
{
    const int most_tries = 4;
    tp_image_desc from = p->intermediates->image, made;
    for (int i = 0; i < most_tries; i++, from = made) {
        tp_graph_spec spec = tp_step_spec(p, &from, repeats);
        if (!try_spec(p, run_of(p)->chain, &spec, plans, &made, error))
            return false;
        if (made.layout.width != from.layout.width || made.layout.height != from.layout.height)
            return tp_misuse(
                error,
                "iterating needs a chain that keeps the size, as each pass is the next "
                "one's input; this one makes %dx%d of %dx%d",
                made.layout.width, made.layout.height, from.layout.width, from.layout.height);
        make_room(&p->intermediates[0], &made);
        make_room(&p->intermediates[p->source_count], &made);
        if (tp_same_desc(&made, spec.sources))
            break;
    }
    return true;
}

static bool try_loads(tp_placement *p, bool plans, tp_error *error)
{
    for (int i = 0; i <= p->job->aux->count; i++) {
        tp_intermediate *loaded = &p->intermediates[i];
        tp_graph_spec spec = tp_load_spec(p, i);
        if (!try_spec(p, i ? p->copy : p->loading, &spec, plans, &loaded->image, error))
            return false;
        make_room(loaded, &loaded->image);
    }
    if (p->has_original) {
        p->intermediates[p->source_count - 1].image = p->intermediates->image;
        make_room(&p->intermediates[p->source_count - 1], &p->intermediates->image);
    }
    return true;
}

bool tp_placement_measure(tp_placement *p, tp_error *error)
{
    p->location = TP_ON_DEVICE;
    const char *paths[TP_MAX_SOURCES];
    p->loading_files = tp_chain_files(p->loading, paths, NULL);
    p->has_original = tp_chain_sees_original(run_of(p)->chain);
    p->source_count = 1 + p->job->aux->count + p->has_original;
    return try_loads(p, false, error) && try_steps(p, false, 1, error);
}

static bool fits_device(tp_placement *p, uint64_t bytes)
{
    tp_run *run = run_of(p);
    tp_limits limits = tp_run_limits(run, 0, NULL);
    for (int i = 0; i <= p->source_count; i++) {
        if (p->intermediates[i].bytes > limits.buffer_bytes)
            return false;
    }
    p->reserved_bytes = tp_budget_place_on_device(&run->budget, &limits, bytes) ? bytes : 0;
    return p->reserved_bytes && try_loads(p, true, NULL) && try_steps(p, true, 1, NULL);
}

/* Some hundredths of a second's worth, which is long enough to hide the read of a snapshot. */
static int count_iterations_on_device(const tp_placement *p, const tp_device *device)
{
    double pixels =
        (double)tp_image_pixels(&p->intermediates->image.layout) * run_of(p)->chain->count;
    return (int)TP_CLAMP((device->variant == TP_VARIANT_GPU ? 2e9 : 2e7) / pixels, 1, 128);
}

/* More copies of the chain save transfers, but each widens the halo and is compiled on its own. */
static int count_iterations_on_host(tp_placement *p)
{
    const int most_stages = 8, most_halo = 32;
    const tp_run *run = run_of(p);
    int halo = 0;
    for (int i = 0; i < run->chain->all_count; i++) {
        const tp_stage *stage = run->chain->all[i];
        bool sees_all = stage->filter.halo_all || stage->filter.measures || stage->question.kind;
        halo += stage->is_before ? 0 : sees_all ? most_halo : stage->halo;
    }
    int between = run->options.every ? TP_MIN(run->options.every, run->options.iterate)
                                     : run->options.iterate;
    int count =
        TP_MIN(TP_MIN(most_stages / run->chain->count, most_halo / TP_MAX(halo, 1)), between);
    while (count > 1 && !try_steps(p, true, count, NULL))
        count /= 2;
    return TP_MAX(count, 1);
}

static bool allocate(tp_placement *p, tp_device *device, tp_error *error)
{
    for (tp_intermediate *each = p->intermediates; each <= p->intermediates + p->source_count;
         each++) {
        each->storage = tp_device_storage(device, p->location, each->bytes, error);
        if (!each->storage)
            return false;
    }
    return true;
}

bool tp_placement_allocate(tp_placement *p, tp_error *error)
{
    tp_run *run = run_of(p);
    tp_device *device = tp_run_device(run, error);
    if (!device)
        return false;
    uint64_t bytes = 0;
    for (int i = 0; i <= p->source_count; i++)
        bytes += p->intermediates[i].bytes;
    if (fits_device(p, bytes)) {
        p->step_iterations = count_iterations_on_device(p, device);
        device->out_of_memory = false;
        tp_storage *room = tp_device_storage(device, TP_ON_DEVICE, p->least_tile_bytes, error);
        bool fits = room && allocate(p, device, error); /* with room for tiles held meanwhile */
        tp_storage_destroy(&room);
        if (fits)
            return true;
        if (!device->out_of_memory)
            return tp_fail_in(error, "%s", device->info.name);
    }
    tp_placement_free(p);
    p->location = tp_budget_place_images(&run->budget, bytes);
    p->reserved_bytes = bytes;
    p->step_iterations = count_iterations_on_host(p);
    return try_loads(p, false, error) && allocate(p, device, error);
}

void tp_placement_free(tp_placement *p)
{
    for (int i = 0; i <= p->source_count; i++)
        tp_storage_destroy(&p->intermediates[i].storage);
    tp_budget_release_images(&run_of(p)->budget, p->location, p->reserved_bytes);
    p->reserved_bytes = 0;
}
