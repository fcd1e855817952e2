#include "tiling/program.h"

#include "kernels/codegen.h"
#include "kernels/text/scope.h"
#include "tiling/groups.h"
#include "tiling/program_cache.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char options[] = "-cl-std=CL1.2";

static void explain_failure(tp_device *device, cl_program built, const tp_graph *graph,
                            const char *source, tp_error *error)
{
    size_t size = 0;
    clGetProgramBuildInfo(built, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = tp_alloc(size + 1, 1, NULL);
    if (log && size > 1 &&
        clGetProgramBuildInfo(built, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL) ==
            CL_SUCCESS)
        tp_explain_build_log(graph, source, log, error);
    free(log);
}

static cl_int build_in_turn(tp_device *device, cl_program program)
{
    tp_lock(&device->building);
    cl_int code = clBuildProgram(program, 1, &device->id, options, NULL, NULL);
    tp_unlock(&device->building);
    return code;
}

static cl_program compile(tp_device *device, const tp_graph *graph, const char *source,
                          tp_error *error)
{
    cl_int code;
    cl_program built = clCreateProgramWithSource(device->context, 1, &source, NULL, &code);
    if (!tp_cl_check(code, "clCreateProgramWithSource", error))
        return NULL;
    code = build_in_turn(device, built);
    if (tp_cl_check(code, "clBuildProgram", error))
        return built;
    if (code == CL_BUILD_PROGRAM_FAILURE)
        explain_failure(device, built, graph, source, error);
    clReleaseProgram(built);
    return NULL;
}

/* An #include whose file was not found is left to the compiler, which may then read one. */
static bool may_read_files(const tp_chain *chain)
{
    for (int i = 0; i < chain->all_count; i++) {
        const tp_filter *filter = &chain->all[i]->filter;
        if (!filter->built_in && strstr(filter->code, "include"))
            return true;
    }
    return false;
}

static cl_program build(tp_device *device, const tp_graph *graph, const char *source,
                        tp_error *error)
{
    tp_cache_entry entry = {0};
    if (!may_read_files(graph->chain))
        entry = tp_cache_entry_for(device, source, options);
    cl_program built = tp_cache_load(&entry, device);
    if (built && build_in_turn(device, built) != CL_SUCCESS) {
        clReleaseProgram(built);
        built = NULL;
    }
    if (!built) {
        built = compile(device, graph, source, error);
        if (built)
            tp_cache_save(&entry, built);
    }
    tp_cache_entry_free(&entry);
    return built;
}

static bool includes_files(const tp_chain *chain)
{
    for (int i = 0; i < chain->all_count; i++) {
        if (chain->all[i]->filter.includes.count)
            return true;
    }
    return false;
}

static cl_program join_and_build(tp_device *device, const tp_graph *graph, const tp_text *pieces,
                                 tp_error *error)
{
    tp_text source = {0};
    tp_error first = {0};
    cl_program built =
        tp_join_pieces(pieces, &source, &first) ? build(device, graph, source.data, &first) : NULL;
    tp_text_free(&source);
    /* Two stages may include a header whose macros declare names, which cannot be kept apart. */
    if (!built && includes_files(graph->chain) && strstr(first.message, "redefinition") &&
        tp_join_pieces_sharing_headers(pieces, &source, &first))
        built = build(device, graph, source.data, NULL);
    tp_text_free(&source);
    if (!built && error)
        *error = first;
    return built;
}

/* The device owns the result, and may take `pieces`. */
static cl_program find_or_build(tp_device *device, const tp_graph *graph, tp_text *pieces,
                                tp_error *error)
{
    for (int i = 0; i < TP_KEPT_PROGRAMS && device->built[i].program; i++) {
        const tp_text *known = &device->built[i].pieces;
        if (known->length == pieces->length &&
            memcmp(known->data, pieces->data, known->length) == 0)
            return device->built[i].program;
    }
    cl_program built = join_and_build(device, graph, pieces, error);
    if (!built)
        return NULL;
    const int oldest = TP_KEPT_PROGRAMS - 1;
    if (device->built[oldest].program)
        clReleaseProgram(device->built[oldest].program); /* its kernels keep it alive */
    tp_text_free(&device->built[oldest].pieces);
    memmove(device->built + 1, device->built, oldest * sizeof device->built[0]);
    device->built[0].pieces = *pieces;
    device->built[0].program = built;
    *pieces = (tp_text){0};
    return built;
}

/* The code is written from a copy of the graph, since other devices may be reading the original. */
static bool write_pieces(const tp_program *program, const tp_graph *graph, tp_text *pieces,
                         int *numbers, tp_error *error)
{
    tp_graph shaped = *graph;
    shaped.nodes = tp_alloc((size_t)graph->node_count, sizeof(tp_node), error);
    if (!shaped.nodes)
        return false;
    memcpy(shaped.nodes, graph->nodes, (size_t)graph->node_count * sizeof(tp_node));
    for (int i = 0; i < graph->pass_count; i++)
        shaped.nodes[graph->passes[i].core].shapes[program->variant] = program->shapes[i];
    bool ok = tp_write_pieces(&shaped, program->variant, pieces, numbers, error);
    free(shaped.nodes);
    return ok;
}

static void release_kernels(tp_program *program)
{
    while (program->kernel_count > 0)
        clReleaseKernel(program->kernels[--program->kernel_count]);
}

static bool create_kernels(tp_program *program, tp_device *device, const tp_graph *graph,
                           tp_error *error)
{
    release_kernels(program);
    tp_text pieces = {0};
    int *numbers = tp_alloc((size_t)graph->pass_count, sizeof *numbers, error);
    cl_program built = numbers && write_pieces(program, graph, &pieces, numbers, error)
                           ? find_or_build(device, graph, &pieces, error)
                           : NULL;
    tp_text_free(&pieces);
    bool ok = built != NULL;
    while (ok && program->kernel_count < graph->pass_count) {
        char name[32];
        snprintf(name, sizeof name, TP_KERNEL_NAME, numbers[program->kernel_count]);
        cl_int code;
        program->kernels[program->kernel_count] = clCreateKernel(built, name, &code);
        ok = tp_cl_check(code, "clCreateKernel", error);
        program->kernel_count += ok;
    }
    free(numbers);
    return ok;
}

/* False if the device takes no group of that variant for one of the passes. */
static bool start_with(tp_program *program, const tp_device *device, const tp_graph *graph,
                       tp_variant variant)
{
    bool fits = true;
    program->variant = variant;
    for (int i = 0; i < graph->pass_count; i++) {
        program->shapes[i] = graph->nodes[graph->passes[i].core].shapes[variant];
        fits &= tp_shrink_group(&program->shapes[i], TP_MAX(device->largest_group, 1));
    }
    return fits;
}

/* Only a built kernel knows how many work-items its registers allow. Sets *is_final, or else makes
 * the program's groups smaller for another build. */
static bool fit_to_kernels(tp_program *program, const tp_device *device, const tp_graph *graph,
                           bool *is_final, tp_error *error)
{
    *is_final = true;
    for (int i = 0; i < graph->pass_count; i++) {
        size_t most_items;
        cl_ulong local_bytes;
        if (!TP_CL(error, clGetKernelWorkGroupInfo, program->kernels[i], device->id,
                   CL_KERNEL_WORK_GROUP_SIZE, sizeof most_items, &most_items, NULL) ||
            !TP_CL(error, clGetKernelWorkGroupInfo, program->kernels[i], device->id,
                   CL_KERNEL_LOCAL_MEM_SIZE, sizeof local_bytes, &local_bytes, NULL))
            return false;
        most_items = TP_MAX(most_items, 1);
        bool has_room = local_bytes <= device->local_bytes;
        if (has_room && tp_group_items(&program->shapes[i]) <= most_items)
            continue;
        *is_final = false;
        if (has_room && tp_shrink_group(&program->shapes[i], most_items))
            continue;
        if (program->variant == TP_VARIANT_CPU)
            return tp_fail(error, "%s needs %s of local memory, and %s has %s",
                           graph->passes[i].label, tp_size_text(local_bytes).text,
                           device->info.name, tp_size_text(device->local_bytes).text);
        start_with(program, device, graph, TP_VARIANT_CPU);
        break;
    }
    return true;
}

bool tp_program_load(tp_program *program, tp_device *device, const tp_graph *graph, tp_error *error)
{
    *program = (tp_program){
        .kernels = tp_alloc((size_t)graph->pass_count, sizeof(cl_kernel), error),
        .shapes = tp_alloc((size_t)graph->pass_count, sizeof(tp_shape), error),
    };
    if (!program->kernels || !program->shapes)
        return false;
    if (!start_with(program, device, graph, device->variant))
        start_with(program, device, graph, TP_VARIANT_CPU);
    for (bool is_final = false; !is_final;) {
        if (!create_kernels(program, device, graph, error) ||
            !fit_to_kernels(program, device, graph, &is_final, error))
            return false;
    }
    program->table = tp_device_buffer(
        device, CL_MEM_READ_ONLY, graph->table.count * sizeof(tp_word), graph->table.words, error);
    return program->table != NULL;
}

void tp_program_free(tp_program *program)
{
    release_kernels(program);
    free(program->kernels);
    free(program->shapes);
    tp_release_buffer(&program->table);
    *program = (tp_program){0};
}
