/* A kernel file's directives and names, and a compiler's log. The first line is also a stage. */
#include "fuzz.h"
#include "kernels/codegen.h"
#include "kernels/text/scope.h"

#include <string.h>

static void write_program(const tp_chain *chain, const char *log)
{
    const char *paths[TP_MAX_SOURCES];
    tp_graph_spec spec = {.source_count = 1 + tp_chain_files(chain, paths, NULL),
                          .output.layout = {9, 7, 3, TP_DEPTH_U8, 1}};
    for (int i = 0; i < spec.source_count; i++)
        spec.sources[i] = spec.output;
    tp_graph graph;
    tp_text pieces = {0}, program = {0};
    int *kernels = NULL;
    if (tp_graph_build(&graph, chain, &spec, NULL) &&
        (kernels = tp_alloc((size_t)graph.pass_count, sizeof *kernels, NULL)) &&
        tp_write_pieces(&graph, TP_VARIANT_GPU, &pieces, kernels, NULL) &&
        tp_join_pieces(&pieces, &program, NULL))
        tp_explain_build_log(&graph, program.data, log, NULL);
    free(kernels);
    tp_text_free(&pieces);
    tp_text_free(&program);
    tp_graph_free(&graph);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static int linked = -1;
    const char *path = as_file(data, size);
    if (linked < 0) {
        unlink("fuzzed.cl");
        linked = symlink(path, "fuzzed.cl");
    }
    char *text = strndup((const char *)data, size);
    char *stage = text ? strndup(text, strcspn(text, "\n")) : NULL;
    tp_chain *chain = tp_chain_create(NULL);
    if (stage && chain) {
        /* A stage may name any file, and resizing may take any time. */
        if (!strstr(stage, "lut") && !strstr(stage, "resize") && !strstr(stage, "overlay") &&
            !strpbrk(stage, "\\."))
            tp_chain_add(chain, stage, NULL);
        for (int i = 0; i < 2; i++)
            tp_chain_add(chain, "fuzzed.cl", NULL);
        if (chain->count > 0)
            write_program(chain, text);
    }
    tp_chain_destroy(chain);
    free(stage);
    free(text);
    return 0;
}
