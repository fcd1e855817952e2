/* Arithmetic that users write, as for `calc` and `//! size`. It is parsed into terms, which are
 * evaluated on the host or written out as OpenCL C, so no text of the user's reaches a compiler. */
#ifndef TP_KERNELS_TEXT_EXPRESSION_H
#define TP_KERNELS_TEXT_EXPRESSION_H

#include "base/text.h"

enum {
    TP_MAX_EXPRESSION_BYTES = 4096,
    TP_MAX_EXPRESSION_DEPTH = 64, /* of brackets, and of operators that wait for their right side */
    TP_MAX_EXPRESSION_RESULTS = 256
};

/* In postfix order, one result after the other. */
typedef struct tp_term {
    int operation; /* private to expression.c */
    int variable;  /* that it reads, or -1 */
    double number;
} tp_term;

/* Zero is an empty one. */
typedef struct tp_expression {
    tp_term *terms;
    int count, results;
} tp_expression;

typedef struct tp_expression_syntax {
    char separator; /* between results */
    /* Returns the number of the variable with that name, or -1. */
    int (*find)(const void *user, const char *name);
    const void *user;
    const char *variables; /* as an error lists them */
} tp_expression_syntax;

/* Fails as wrong usage, and shows the place. Free the expression even then. */
bool tp_expression_parse(tp_expression *expression, const char *text,
                         const tp_expression_syntax *syntax, tp_error *error);
void tp_expression_free(tp_expression *expression);

void tp_expression_evaluate(const tp_expression *expression, const double *variables,
                            double *results);

/* Appends statements that read each variable as variable(s, NUMBER, x, y), and return the result
 * that `which` counts to. They call the functions of kernels/filters/calc.cl. */
void tp_expression_write(const tp_expression *expression, tp_text *code);

#endif
