/* A formula: parsed, evaluated, and written as code, in which nothing but arithmetic may stand. */
#include "kernels/text/expression.h"
#include "fuzz.h"

#include <string.h>

static int find(const void *user, const char *name)
{
    (void)user;
    return name[0] == 'c' && !name[1] ? 0 : -1;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const tp_expression_syntax syntax = {size % 2 ? ';' : ',', find, NULL, "c"};
    char *text = strndup((const char *)data, size);
    tp_expression expression = {0};
    tp_error error;
    if (text && tp_expression_parse(&expression, text, &syntax, &error)) {
        double results[TP_MAX_EXPRESSION_RESULTS];
        tp_text code = {0};
        tp_expression_evaluate(&expression, (const double[]){2}, results);
        tp_expression_write(&expression, &code);
        if (strpbrk(tp_text_string(&code), "#\"'{}[]\\"))
            abort();
        tp_text_free(&code);
    }
    tp_expression_free(&expression);
    free(text);
    return 0;
}
