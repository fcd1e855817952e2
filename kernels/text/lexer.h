/* Cuts OpenCL C into tokens, finely enough to find comments and names. */
#ifndef TP_KERNELS_TEXT_LEXER_H
#define TP_KERNELS_TEXT_LEXER_H

#include "base/common.h"

typedef enum tp_token_kind {
    TP_TOKEN_NAME,
    TP_TOKEN_COMMENT,
    TP_TOKEN_OTHER /* a number, a string, "->" or one sign */
} tp_token_kind;

typedef struct tp_token {
    const char *text;
    size_t length; /* 0 at the end */
    tp_token_kind kind;
    bool starts_line;
    bool in_directive; /* on a # line */
} tp_token;

tp_token tp_first_token(const char *code);
tp_token tp_next_token(tp_token token);

/* The next token that is not a comment. */
tp_token tp_next_code(tp_token token);

bool tp_token_is(tp_token token, const char *text);
int tp_count_word(const char *code, const char *word);

/* True if `name` stands before a parenthesis, as in a call or a definition. */
bool tp_has_call(const char *code, const char *name);

bool tp_is_identifier(const char *text);

/* A scalar or vector type of numbers, such as float4. */
bool tp_is_type(const char *text);

/* The language's own words, type names included. */
bool tp_is_keyword(const char *text);

/* Cuts the spaces and tabs off the end of `text`, and returns where those at its start end. */
char *tp_trim_blanks(char *text);

#endif
