#include "kernels/text/scope.h"

#include "kernels/text/includes.h"
#include "kernels/text/lexer.h"

#include <stdlib.h>
#include <string.h>

#define PREFIX "tp_own"

typedef struct tp_name {
    char *text;
    int first, last; /* the pieces that declare it */
    int macro_in;    /* the last piece that defines it as a macro */
} tp_name;

typedef struct tp_scope {
    tp_name *names; /* sorted */
    size_t count;
    int pieces;
    bool shares_headers;
} tp_scope;

/* Where a token stands among the brackets. */
typedef struct nesting {
    int braces, parentheses, squares;
    uint64_t records, enums; /* a bit for each level of braces that is such a body */
    bool opens_record, opens_enum;
    bool in_value;        /* between a file-scope '=' and its end */
    int since_image_call; /* tokens, counting "tp_read_image" as 1; 0 before the first */
    tp_token previous;
} nesting;

static bool is_one_of(tp_token token, const char *signs)
{
    return token.length == 1 && strchr(signs, token.text[0]);
}

static uint64_t level_bit(int level)
{
    return level > 0 && level < 64 ? (uint64_t)1 << level : 0;
}

static void step_over(nesting *n, tp_token token)
{
    n->previous = token;
    n->since_image_call =
        tp_token_is(token, "tp_read_image") ? 1 : n->since_image_call + (n->since_image_call > 0);
    if (token.in_directive)
        return;
    n->braces += is_one_of(token, "{") - is_one_of(token, "}");
    n->parentheses += is_one_of(token, "(") - is_one_of(token, ")");
    n->squares += is_one_of(token, "[") - is_one_of(token, "]");
    if (is_one_of(token, "{")) {
        uint64_t bit = level_bit(n->braces);
        n->records = n->opens_record ? n->records | bit : n->records & ~bit;
        n->enums = n->opens_enum ? n->enums | bit : n->enums & ~bit;
    }
    if (token.kind != TP_TOKEN_NAME)
        n->opens_record = n->opens_enum = false;
    n->opens_record |= tp_token_is(token, "struct") || tp_token_is(token, "union");
    n->opens_enum |= tp_token_is(token, "enum");
    if (n->braces == 0 && n->parentheses == 0 && is_one_of(token, "=,;"))
        n->in_value = token.text[0] == '=';
}

static bool declares(const nesting *n, tp_token name)
{
    if (name.in_directive || n->parentheses || n->squares || n->in_value)
        return false;
    if (n->braces == 0)
        return is_one_of(tp_next_code(name), "(=[;,{");
    return n->braces == 1 && n->enums & level_bit(1) && is_one_of(n->previous, "{,");
}

static bool is_member(const nesting *n, tp_token name)
{
    return is_one_of(n->previous, ".") || tp_token_is(n->previous, "->") ||
           (n->records & level_bit(n->braces) && !n->squares &&
            is_one_of(tp_next_code(name), ";,[:"));
}

/* The word of a directive, or the NAME of tp_read_image(s, NAME, x, y). */
static bool is_label(const nesting *n)
{
    return (is_one_of(n->previous, "#") && n->previous.starts_line) || n->since_image_call == 4;
}

/* Finds a name, or else where it belongs. */
static tp_name *find(const tp_scope *scope, tp_token name, size_t *place)
{
    size_t low = 0, high = scope->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const char *text = scope->names[middle].text;
        int order = strncmp(text, name.text, name.length);
        if (order == 0 && !text[name.length])
            return &scope->names[middle];
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *place = low;
    return NULL;
}

static tp_name *enter(tp_scope *scope, tp_token token)
{
    size_t place = 0;
    tp_name *name = find(scope, token, &place);
    if (name)
        return name;
    tp_name *names = tp_grow(scope->names, scope->count, sizeof *names, NULL);
    if (!names)
        return NULL;
    scope->names = names;
    char *text = strndup(token.text, token.length);
    if (!text)
        return NULL;
    memmove(&names[place + 1], &names[place], (scope->count++ - place) * sizeof *names);
    names[place] = (tp_name){.text = text};
    return &names[place];
}

/* A macro of the common code, or a word of the language, can stand where a declared name does. */
static bool is_ours_to_rename(const char *text)
{
    return strncmp(text, "TP_", 3) != 0 && strncmp(text, "__", 2) != 0 && !tp_is_keyword(text);
}

/* 1 if the token names an included file in a #line directive, 0 a stage's own, and else -1. */
static int names_header(tp_token token)
{
    long stage, file;
    bool is_name = token.in_directive && *token.text == '"' &&
                   tp_read_stage_file(token.text + 1, &stage, &file);
    return is_name ? file > 0 : -1;
}

/* The next token that belongs to the piece alone. */
static tp_token next_own(const tp_scope *scope, tp_token token)
{
    token = tp_next_token(token);
    if (scope->shares_headers && names_header(token) == 1) {
        while (token.length && names_header(token) != 0)
            token = tp_next_token(token);
    }
    return token;
}

static bool collect(tp_scope *scope, const char *piece)
{
    nesting n = {0};
    for (tp_token token = tp_first_token(piece); token.length; token = next_own(scope, token)) {
        if (token.kind == TP_TOKEN_COMMENT)
            continue;
        bool macro = token.in_directive && tp_token_is(n.previous, "define");
        if (token.kind == TP_TOKEN_NAME && (macro || declares(&n, token))) {
            tp_name *name = enter(scope, token);
            if (!name)
                return false;
            if (macro) {
                name->macro_in = scope->pieces;
            } else if (name->macro_in != scope->pieces && is_ours_to_rename(name->text)) {
                name->first = name->first ? name->first : scope->pieces;
                name->last = scope->pieces;
            }
        }
        step_over(&n, token);
    }
    return true;
}

/* A piece may define a macro that the driver has too, which later pieces still need. */
static void put_for_macros(const tp_scope *scope, tp_text *program, bool before)
{
    for (size_t i = 0; i < scope->count; i++) {
        const char *name = scope->names[i].text;
        if (scope->names[i].macro_in != scope->pieces)
            continue;
        if (before)
            tp_text_printf(program, "#pragma push_macro(\"%s\")\n", name);
        else
            tp_text_printf(program, "#undef %s\n#pragma pop_macro(\"%s\")\n", name, name);
    }
}

static void add_piece(tp_scope *scope, const char *piece, tp_text *program)
{
    int number = ++scope->pieces;
    program->failed |= !collect(scope, piece);
    put_for_macros(scope, program, true);
    nesting n = {0};
    bool verbatim = false;
    const char *copied = piece;
    for (tp_token token = tp_first_token(piece); token.length; token = next_own(scope, token)) {
        if (token.kind == TP_TOKEN_COMMENT)
            continue;
        verbatim = token.in_directive &&
                   ((verbatim && !token.starts_line) || tp_token_is(token, "pragma") ||
                    tp_token_is(token, "TP_EACH_ARG"));
        size_t place;
        const tp_name *name = token.kind == TP_TOKEN_NAME ? find(scope, token, &place) : NULL;
        if (name && name->last == number && name->first < number && !verbatim &&
            !is_member(&n, token) && !is_label(&n)) {
            tp_text_printf(program, "%.*s" PREFIX "%d_", (int)(token.text - copied), copied,
                           number);
            copied = token.text;
        }
        step_over(&n, token);
    }
    tp_text_add(program, copied);
    put_for_macros(scope, program, false);
}

static bool join(const tp_text *pieces, bool shares_headers, tp_text *program, tp_error *error)
{
    tp_scope scope = {.shares_headers = shares_headers};
    tp_text_add(program, pieces->data);
    for (size_t at = program->length + 1; at < pieces->length; at += strlen(pieces->data + at) + 1)
        add_piece(&scope, pieces->data + at, program);
    for (size_t i = 0; i < scope.count; i++)
        free(scope.names[i].text);
    free(scope.names);
    return !program->failed || tp_no_memory(error);
}

bool tp_join_pieces(const tp_text *pieces, tp_text *program, tp_error *error)
{
    return join(pieces, false, program, error);
}

bool tp_join_pieces_sharing_headers(const tp_text *pieces, tp_text *program, tp_error *error)
{
    return join(pieces, true, program, error);
}

size_t tp_scope_prefix_length(const char *text)
{
    size_t length = strlen(PREFIX);
    if (strncmp(text, PREFIX, length) != 0)
        return 0;
    length += strspn(text + length, "0123456789");
    return text[length] == '_' ? length + 1 : 0;
}
