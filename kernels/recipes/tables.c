/* levels, lut and convolve: `pixel` functions whose numbers are worked out on the host. */
#include "base/text.h"
#include "kernels/cube.h"
#include "kernels/steps.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool prepare_levels(tp_stage *stage, tp_error *error)
{
    double range =
        tp_stage_argument(stage, "high")->number - tp_stage_argument(stage, "low")->number;
    if (fabs(range) < FLT_MIN)
        return tp_misuse(error, "low and high must differ");
    stage->data = tp_alloc(stage->data_count = 1, sizeof *stage->data, error);
    if (stage->data)
        stage->data[0] = (float)(1 / range);
    return stage->data != NULL;
}

const tp_recipe tp_levels_recipe = {"levels", .prepare = prepare_levels};

static bool prepare_lut(tp_stage *stage, tp_error *error)
{
    stage->data = tp_read_cube(tp_stage_argument(stage, "file")->text, &stage->data_count, error);
    return stage->data != NULL;
}

const tp_recipe tp_lut_recipe = {"lut", .is_look = true, .prepare = prepare_lut};

typedef struct matrix {
    double *weights;
    int count, columns, rows;
} matrix;

static bool read_row(matrix *m, char *text, tp_error *error)
{
    int before = m->count;
    while (text) {
        const char *word = strsep(&text, " \t\n");
        double *weight = &m->weights[m->count];
        if (*word && !(tp_parse_number(word, weight) && fabs(*weight) <= FLT_MAX))
            return tp_misuse(error, "'%s' in the matrix is not a number", word);
        m->count += *word != '\0';
    }
    if (m->rows++ == 0)
        m->columns = m->count;
    return m->count - before == m->columns ||
           tp_misuse(error, "row %d of the matrix has %d numbers, but the first has %d", m->rows,
                     m->count - before, m->columns);
}

static bool store_matrix(tp_stage *stage, const matrix *m, tp_error *error)
{
    if (m->columns % 2 == 0 || m->rows % 2 == 0)
        return tp_misuse(error,
                         "the matrix is %dx%d, but its sides must be odd, as in "
                         "'convolve:0 -1 0/-1 5 -1/0 -1 0'",
                         m->columns, m->rows);
    const char *scale_text = tp_stage_argument(stage, "scale")->text;
    if (m->count == 1 && scale_text && scale_text[-1] != '=') /* no key, as in convolve:1,2,1 */
        return tp_misuse(error, "put spaces between a matrix's numbers, or write scale=%s",
                         scale_text);
    double sum = 0, size = 0;
    for (int i = 0; i < m->count; i++) {
        sum += m->weights[i];
        size += fabs(m->weights[i]);
    }
    bool sums_to_zero = fabs(sum) <= 1e-12 * size; /* as 0.1 + 0.2 - 0.3 is meant to */
    const tp_argument *given = tp_stage_argument(stage, "scale");
    double scale = given->text ? given->number : sums_to_zero ? 1 : sum;
    if (scale == 0 || size / fabs(scale) > FLT_MAX)
        return tp_misuse(error, "scale must not be 0, or nearly so");
    stage->halo = TP_MAX(m->columns, m->rows) / 2;
    stage->data = tp_alloc(stage->data_count = 2 + (size_t)m->count, sizeof *stage->data, error);
    if (!stage->data)
        return false;
    stage->data[0] = (float)m->columns;
    stage->data[1] = (float)m->rows;
    for (int i = 0; i < m->count; i++)
        stage->data[2 + i] = (float)(m->weights[i] / scale);
    return true;
}

static bool prepare_convolve(tp_stage *stage, tp_error *error)
{
    char *text = strdup(tp_stage_argument(stage, "matrix")->text), *rest = text;
    matrix m = {.weights = text ? tp_alloc(strlen(text), sizeof *m.weights, error) : NULL};
    bool ok = m.weights || tp_no_memory(error);
    while (ok && rest)
        ok = read_row(&m, strsep(&rest, "/"), error);
    ok = ok && store_matrix(stage, &m, error);
    free(m.weights);
    free(text);
    return ok;
}

static void expand_convolve(tp_graph *graph, const tp_node *plain)
{
    const float *sides = plain->stage->data;
    int across = (int)sides[0] / 2, down = (int)sides[1] / 2;
    tp_node node = *plain;
    node.inputs[0] = tp_halo_need(plain->inputs[0].node, across, down);
    node.cost = 8.0 * sides[0] * sides[1];
    snprintf(node.defines, sizeof node.defines, "TP_REACH_X=%d TP_REACH_Y=%d", across, down);
    tp_graph_add(graph, &node);
}

const tp_recipe tp_convolve_recipe = {"convolve", .prepare = prepare_convolve,
                                      .expand = expand_convolve};
