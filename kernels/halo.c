/* A halo as a //! line states it: a sum of numbers and parameters. */
#include "base/text.h"
#include "kernels/filter.h"
#include "kernels/text/lexer.h"

#include <math.h>
#include <string.h>

static bool read_term(const tp_filter *filter, char *text, tp_halo_sum *sum, tp_error *error)
{
    tp_halo_term term = {.factor = 1, .param = -1};
    while (text) {
        const char *factor = tp_trim_blanks(strsep(&text, "*"));
        int param = tp_filter_find_param(filter, factor);
        double number;
        if (tp_parse_number(factor, &number))
            term.factor *= number;
        else if (param >= 0 && filter->params[param].low && term.param < 0)
            term.param = param;
        else
            return tp_fail(error,
                           "'%s' does not fit here: %s a sum of numbers, parameters and "
                           "number*parameter",
                           factor, sum == &filter->halo ? "a halo is 'all', or" : "halo_z is");
    }
    if (sum->count == TP_MAX_TERMS)
        return tp_fail(error, "a halo has at most %d terms", TP_MAX_TERMS);
    sum->terms[sum->count++] = term;
    return true;
}

bool tp_read_halo(const tp_filter *filter, char *text, tp_halo_sum *sum, tp_error *error)
{
    while (text) {
        if (!read_term(filter, strsep(&text, "+"), sum, error))
            return false;
    }
    return true;
}

int tp_halo_of(const tp_filter *filter, const tp_halo_sum *sum, const double *values)
{
    double exact = 0;
    float single = 0;
    for (const tp_halo_term *term = sum->terms; term < sum->terms + sum->count; term++) {
        double value = term->param < 0 ? 1 : values[term->param];
        exact += term->factor * value;
        single += (float)term->factor * (float)value;
    }
    if (!filter->built_in) /* its kernel may do the same sum in floats, and round it up */
        exact = fmax(exact, single);
    return (int)fmax(0, fmin(ceil(exact), INT32_MAX / 2));
}

bool tp_halo_varies(const tp_filter *filter, const tp_halo_sum *sum)
{
    bool varies = false;
    for (const tp_halo_term *term = sum->terms; term < sum->terms + sum->count; term++)
        varies |= term->param >= 0 && filter->params[term->param].kind == TP_PARAM_FLOAT;
    return varies;
}
