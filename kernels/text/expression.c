#include "kernels/text/expression.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    NUMBER,
    VARIABLE,
    /* Signs of two characters come before those that they start with. */
    AT_MOST,
    AT_LEAST,
    EQUAL,
    UNEQUAL,
    LESS,
    MORE,
    ADD,
    SUBTRACT,
    STARRED_POWER,
    MULTIPLY,
    DIVIDE,
    POWER,
    NEGATE,
    CHOOSE,
    CONDITION,
    BRACKET,
    ABS,
    MIN,
    MAX,
    CLAMP,
    SQRT,
    EXP,
    LOG,
    POW,
    SIN,
    COS,
    ATAN2,
    FLOOR,
    ROUND,
    ISNAN,
    OPERATIONS
};

enum {
    COMPARES = 2,
    MOST_VALUES = 3 * TP_MAX_EXPRESSION_DEPTH + TP_MAX_EXPRESSION_RESULTS
};

static const struct operation {
    const char *name, *code; /* in which A, B and C stand for the operands */
    int operands, binding;   /* what binds with 0 waits for a closing sign */
} operations[OPERATIONS] = {
    [AT_MOST] = {"<=", "truth(A <= B, A, B)", 2, COMPARES},
    [AT_LEAST] = {">=", "truth(A >= B, A, B)", 2, COMPARES},
    [EQUAL] = {"==", "truth(A == B, A, B)", 2, COMPARES},
    [UNEQUAL] = {"!=", "truth(A != B, A, B)", 2, COMPARES},
    [LESS] = {"<", "truth(A < B, A, B)", 2, COMPARES},
    [MORE] = {">", "truth(A > B, A, B)", 2, COMPARES},
    [ADD] = {"+", "A + B", 2, 3},
    [SUBTRACT] = {"-", "A - B", 2, 3},
    [MULTIPLY] = {"*", "A * B", 2, 4},
    [DIVIDE] = {"/", "A / B", 2, 4},
    [NEGATE] = {"-", "-A", 1, 5},
    [POWER] = {"^", "raise(A, B)", 2, 6},
    [STARRED_POWER] = {"**", "raise(A, B)", 2, 6},
    [CHOOSE] = {":", "choose(A, B, C)", 3, 1},
    [ABS] = {"abs", "fabs(A)", 1, 0},
    [MIN] = {"min", "lesser(A, B)", 2, 0},
    [MAX] = {"max", "greater(A, B)", 2, 0},
    [CLAMP] = {"clamp", "lesser(greater(A, B), C)", 3, 0},
    [SQRT] = {"sqrt", "sqrt(A)", 1, 0},
    [EXP] = {"exp", "exp(A)", 1, 0},
    [LOG] = {"log", "log(A)", 1, 0},
    [POW] = {"pow", "raise(A, B)", 2, 0},
    [SIN] = {"sin", "sin(A)", 1, 0},
    [COS] = {"cos", "cos(A)", 1, 0},
    [ATAN2] = {"atan2", "atan2(A, B)", 2, 0},
    [FLOOR] = {"floor", "floor(A)", 1, 0},
    [ROUND] = {"round", "rint(A)", 1, 0},
    [ISNAN] = {"isnan", "A != A", 1, 0},
};

/* ---- Parsing, by Dijkstra's shunting yard ---- */

static const char digits[] = "0123456789";

typedef struct parser {
    tp_expression *made;
    const tp_expression_syntax *syntax;
    const char *text, *at;
    bool wants_value;
    struct waiting {
        int operation, arguments;
        const char *at;
    } waiting[TP_MAX_EXPRESSION_DEPTH];
    int depth;
} parser;

/* Puts the place after the error's message. */
static bool point_at(const parser *p, const char *at, tp_error *error)
{
    const int around = 40;
    if (!error)
        return false;
    const tp_error cause = *error;
    int place = (int)(at - p->text), before = TP_MIN(place, around);
    char shown[128];
    snprintf(shown, sizeof shown, "%.*s", before + around, at - before);
    for (char *letter = shown; *letter; letter++)
        *letter = (char)(*letter < ' ' || *letter > '~' ? strchr("\t\r\n", *letter) ? ' ' : '?'
                                                        : *letter);
    return tp_misuse(error, "at character %d: %.600s\n  %s\n  %*s^", place + 1, cause.message,
                     shown, before, "");
}

static bool refuse(const parser *p, const char *at, const char *cause, tp_error *error)
{
    tp_misuse(error, "%s", cause);
    return point_at(p, at, error);
}

static void emit(parser *p, int operation, int variable, double number)
{
    p->made->terms[p->made->count++] = (tp_term){operation, variable, number};
}

static bool hold(parser *p, int operation, size_t length, tp_error *error)
{
    if (p->depth == TP_MAX_EXPRESSION_DEPTH) {
        tp_misuse(error, "it is nested beyond the limit of %d", TP_MAX_EXPRESSION_DEPTH);
        return point_at(p, p->at, error);
    }
    p->waiting[p->depth++] = (struct waiting){operation, 0, p->at};
    p->at += length;
    p->wants_value = true;
    return true;
}

/* Emits the waiting operators that bind at least so tightly. Returns what waits then, or NULL. */
static struct waiting *release(parser *p, int binding)
{
    while (p->depth > 0 && operations[p->waiting[p->depth - 1].operation].binding >= binding)
        emit(p, p->waiting[--p->depth].operation, -1, 0);
    return p->depth > 0 ? &p->waiting[p->depth - 1] : NULL;
}

static bool read_number(parser *p, tp_error *error)
{
    size_t length = strspn(p->at, "0123456789.");
    if (p->at[length] == 'e' || p->at[length] == 'E') {
        length += 1 + (p->at[length + 1] == '-' || p->at[length + 1] == '+');
        length += strspn(p->at + length, digits);
    }
    char word[64];
    double number;
    snprintf(word, sizeof word, "%.*s", (int)length, p->at);
    if (length >= sizeof word || !tp_parse_number(word, &number))
        return refuse(p, p->at, "this is no number", error);
    emit(p, NUMBER, -1, number);
    p->at += length;
    return true;
}

static bool read_name(parser *p, size_t length, tp_error *error)
{
    char name[128];
    snprintf(name, sizeof name, "%.*s", (int)length, p->at);
    const char *next = p->at + length + strspn(p->at + length, " \t\r\n");
    if (*next == '(') {
        tp_hint hint = {.typed = name};
        for (int function = ABS; function < OPERATIONS; function++) {
            if (strcmp(name, operations[function].name) == 0)
                return hold(p, function, (size_t)(next + 1 - p->at), error);
            tp_hint_add(&hint, operations[function].name);
        }
        tp_hint_fail(&hint, "function", error);
        return point_at(p, p->at, error);
    }
    int variable = p->syntax->find(p->syntax->user, name);
    if (variable < 0 && strcmp(name, "nan") != 0) {
        tp_misuse(error, "unknown name '%s'; there are %s", name, p->syntax->variables);
        return point_at(p, p->at, error);
    }
    emit(p, variable < 0 ? NUMBER : VARIABLE, variable, NAN);
    p->at += length;
    return true;
}

static bool read_value(parser *p, tp_error *error)
{
    static const char letters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789.";
    if (*p->at == '+') {
        p->at++;
        return true;
    }
    if (*p->at == '(' || *p->at == '-')
        return hold(p, *p->at == '(' ? BRACKET : NEGATE, 1, error);
    size_t length = strspn(p->at, letters);
    p->wants_value = false;
    if (!length)
        return refuse(p, p->at, "a number, a name or '(' must come here", error);
    return strchr("0123456789.", *p->at) ? read_number(p, error) : read_name(p, length, error);
}

/* At a ',' or a ')'. Functions of two that are their own kind take any number from two. */
static bool end_argument(parser *p, struct waiting *open, tp_error *error)
{
    bool closes = *p->at == ')', folds = open->operation == MIN || open->operation == MAX;
    const struct operation *function = &operations[open->operation];
    if (open->operation == BRACKET && !closes)
        return refuse(p, p->at,
                      "a comma goes between a function's arguments; decimals have a point", error);
    int missing = TP_MAX(function->operands, 1) - ++open->arguments;
    if (closes ? missing > 0 : missing <= 0 && !folds) {
        tp_misuse(error, "%s takes %d%s argument%s", function->name, function->operands,
                  folds ? " or more" : "", function->operands > 1 ? "s" : "");
        return point_at(p, open->at, error);
    }
    if (open->operation != BRACKET && missing <= 0)
        emit(p, open->operation, -1, 0);
    p->depth -= closes;
    p->wants_value = !closes;
    p->at++;
    return true;
}

/* At a sign that ends what came before it, or at the end of the text. */
static bool read_closing(parser *p, tp_error *error)
{
    struct waiting *open = release(p, 1);
    bool has_condition = open && open->operation == CONDITION;
    if (has_condition != (*p->at == ':'))
        return has_condition ? refuse(p, open->at, "this '?' has no ':'", error)
                             : refuse(p, p->at, "this ':' has no '?'", error);
    if (has_condition) {
        p->depth--;
        return hold(p, CHOOSE, 1, error);
    }
    if (open)
        return *p->at == ')' || *p->at == ',' ? end_argument(p, open, error)
                                              : refuse(p, open->at, "this has no ')'", error);
    if (*p->at && *p->at != p->syntax->separator) {
        tp_misuse(error,
                  *p->at == ')' ? "this ')' has no '('"
                                : "results have '%c' between them, and decimals have a point",
                  p->syntax->separator);
        return point_at(p, p->at, error);
    }
    if (p->made->results++ == TP_MAX_EXPRESSION_RESULTS)
        return tp_misuse(error, "it is over the limit of %d results", TP_MAX_EXPRESSION_RESULTS);
    p->wants_value = true;
    p->at = *p->at ? p->at + 1 : NULL;
    return true;
}

static bool read_sign(parser *p, tp_error *error)
{
    if (strchr("),;:", *p->at))
        return read_closing(p, error);
    if (*p->at == '?') {
        release(p, COMPARES);
        return hold(p, CONDITION, 1, error);
    }
    for (int sign = AT_MOST; sign <= POWER; sign++) {
        const struct operation *o = &operations[sign];
        if (strncmp(p->at, o->name, strlen(o->name)) != 0)
            continue;
        const struct waiting *left = release(p, o->binding + 1);
        if (o->binding == COMPARES && left && operations[left->operation].binding == COMPARES)
            return refuse(p, p->at, "comparisons do not chain; write (a < b) * (b < c)", error);
        if (o->binding != operations[POWER].binding) /* which alone groups from the right */
            release(p, o->binding);
        return hold(p, sign, strlen(o->name), error);
    }
    if (*p->at == '&' || *p->at == '|')
        return refuse(p, p->at, "write (a < b) * (c < d) for 'and', and max(a < b, c < d) for 'or'",
                      error);
    return refuse(p, p->at, "one of + - * / ^ < <= > >= == != ? must come here", error);
}

bool tp_expression_parse(tp_expression *expression, const char *text,
                         const tp_expression_syntax *syntax, tp_error *error)
{
    size_t length = strlen(text);
    if (length > TP_MAX_EXPRESSION_BYTES)
        return tp_misuse(error, "it is over the limit of %d characters", TP_MAX_EXPRESSION_BYTES);
    *expression = (tp_expression){.terms = tp_alloc(length + 1, sizeof(tp_term), error)};
    parser p = {expression, syntax, text, text, .wants_value = true};
    bool ok = expression->terms != NULL;
    while (ok && p.at) {
        p.at += strspn(p.at, " \t\r\n");
        ok = p.wants_value ? read_value(&p, error) : read_sign(&p, error);
    }
    return ok;
}

void tp_expression_free(tp_expression *expression)
{
    free(expression->terms);
    *expression = (tp_expression){0};
}

/* ---- Running ---- */

static double compare(int operation, double a, double b)
{
    const bool truths[] = {a <= b, a >= b, a == b, a != b, (a < b), (a > b)};
    return truths[operation - AT_MOST];
}

static double apply(int operation, const double *v)
{
    if (operation == CHOOSE)
        return isnan(v[0]) ? NAN : v[0] != 0 ? v[1] : v[2];
    for (int i = 0; i < operations[operation].operands; i++) {
        if (isnan(v[i]))
            return operation == ISNAN ? 1 : NAN;
    }
    static double (*const of_one[OPERATIONS])(double) = {
        [ABS] = fabs, [SQRT] = sqrt, [EXP] = exp,     [LOG] = log,
        [SIN] = sin,  [COS] = cos,   [FLOOR] = floor, [ROUND] = rint};
    static double (*const of_two[OPERATIONS])(double, double) = {
        [MIN] = fmin,  [MAX] = fmax,          [POW] = pow,
        [POWER] = pow, [STARRED_POWER] = pow, [ATAN2] = atan2};
    switch (operation) {
    case ADD:
        return v[0] + v[1];
    case SUBTRACT:
        return v[0] - v[1];
    case MULTIPLY:
        return v[0] * v[1];
    case DIVIDE:
        return v[0] / v[1];
    case NEGATE:
        return -v[0];
    case CLAMP:
        return fmin(fmax(v[0], v[1]), v[2]);
    case ISNAN:
        return 0;
    default:
        return of_one[operation]   ? of_one[operation](v[0])
               : of_two[operation] ? of_two[operation](v[0], v[1])
                                   : compare(operation, v[0], v[1]);
    }
}

void tp_expression_evaluate(const tp_expression *expression, const double *variables,
                            double *results)
{
    double values[MOST_VALUES] = {0}, *top = values;
    for (const tp_term *term = expression->terms; term < expression->terms + expression->count;
         term++) {
        top -= operations[term->operation].operands;
        *top = term->operation == NUMBER     ? term->number
               : term->operation == VARIABLE ? variables[term->variable]
                                             : apply(term->operation, top);
        top++;
    }
    memcpy(results, values, (size_t)expression->results * sizeof *results);
}

void tp_expression_write(const tp_expression *expression, tp_text *code)
{
    int names[MOST_VALUES] = {0}, *top = names;
    for (int i = 0; i < expression->count; *top++ = i++) {
        const tp_term *term = &expression->terms[i];
        const struct operation *o = &operations[term->operation];
        uint32_t bits;
        memcpy(&bits, &(float){(float)term->number}, sizeof bits);
        top -= o->operands;
        tp_text_printf(code, "    float t%d = ", i);
        if (term->operation == NUMBER)
            tp_text_printf(code, "as_float(%#xu)", bits);
        else if (term->operation == VARIABLE)
            tp_text_printf(code, "variable(s, %d, x, y)", term->variable);
        for (const char *letter = o->code; letter && *letter; letter++) {
            if (strchr("ABC", *letter))
                tp_text_printf(code, "t%d", top[*letter - 'A']);
            else
                tp_text_append(code, letter, 1);
        }
        tp_text_add(code, ";\n");
    }
    for (int i = 0; i < expression->results - 1; i++)
        tp_text_printf(code, "    if (which == %d) return t%d;\n", i, names[i]);
    tp_text_printf(code, "    return t%d;\n", names[TP_MAX(expression->results - 1, 0)]);
}
