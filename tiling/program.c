#include "tiling/program.h"

#include "kernels/codegen.h"
#include "kernels/scope.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

static cl_program build(tp_device *device, const tp_graph *graph, const char *source,
                        tp_error *error)
{
    cl_int code;
    cl_program built = clCreateProgramWithSource(device->context, 1, &source, NULL, &code);
    if (!tp_cl_check(code, "clCreateProgramWithSource", error))
        return NULL;
    code = clBuildProgram(built, 1, &device->id, "-cl-std=CL1.2", NULL, NULL);
    if (tp_cl_check(code, "clBuildProgram", error))
        return built;
    if (code == CL_BUILD_PROGRAM_FAILURE)
        explain_failure(device, built, graph, source, error);
    clReleaseProgram(built);
    return NULL;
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
    tp_text source = {0};
    cl_program built =
        tp_join_pieces(pieces, &source, error) ? build(device, graph, source.data, error) : NULL;
    tp_text_free(&source);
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

bool tp_program_load(tp_program *program, tp_device *device, const tp_graph *graph, tp_error *error)
{
    *program = (tp_program){0};
    tp_text pieces = {0};
    cl_program built = tp_write_pieces(graph, device->variant, &pieces, error)
                           ? find_or_build(device, graph, &pieces, error)
                           : NULL;
    tp_text_free(&pieces);
    if (built)
        program->kernels = tp_alloc((size_t)graph->pass_count, sizeof(cl_kernel), error);
    if (!program->kernels)
        return false;
    for (; program->kernel_count < graph->pass_count; program->kernel_count++) {
        char name[32];
        snprintf(name, sizeof name, TP_KERNEL_NAME, program->kernel_count);
        cl_int code;
        program->kernels[program->kernel_count] = clCreateKernel(built, name, &code);
        if (!tp_cl_check(code, "clCreateKernel", error))
            return false;
    }
    program->table = tp_device_buffer(
        device, CL_MEM_READ_ONLY, graph->table.count * sizeof(tp_word), graph->table.words, error);
    return program->table != NULL;
}

void tp_program_free(tp_program *program)
{
    while (program->kernel_count > 0)
        clReleaseKernel(program->kernels[--program->kernel_count]);
    free(program->kernels);
    tp_release_buffer(&program->table);
    *program = (tp_program){0};
}
