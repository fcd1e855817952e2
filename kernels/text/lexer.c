#include "kernels/text/lexer.h"

#include <stdio.h>
#include <string.h>

#define DIGITS "0123456789"

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Of the letters, digits and underscores that `text` starts with; in a number, points too. */
static size_t word_length(const char *text)
{
    const char *end = text;
    while (is_digit(*end) || ((*end | 0x20) >= 'a' && (*end | 0x20) <= 'z') || *end == '_' ||
           (*end == '.' && is_digit(*text)))
        end++;
    return (size_t)(end - text);
}

static size_t quoted_length(const char *text)
{
    size_t length = 1;
    while (text[length] && text[length] != '\n' && text[length] != text[0])
        length += text[length] == '\\' && text[length + 1] ? 2 : 1;
    return length + (text[length] == text[0]);
}

static void measure(tp_token *token)
{
    const char *text = token->text;
    token->kind = TP_TOKEN_OTHER;
    if (text[0] == '/' && text[1] == '/') {
        token->kind = TP_TOKEN_COMMENT;
        token->length = strcspn(text, "\n");
    } else if (text[0] == '/' && text[1] == '*') {
        const char *end = strstr(text + 2, "*/");
        token->kind = TP_TOKEN_COMMENT;
        token->length = end ? (size_t)(end - text) + 2 : strlen(text);
    } else if (text[0] == '"' || text[0] == '\'') {
        token->length = quoted_length(text);
    } else if (word_length(text)) {
        token->kind = is_digit(*text) ? TP_TOKEN_OTHER : TP_TOKEN_NAME;
        token->length = word_length(text);
    } else {
        token->length = text[0] == '-' && text[1] == '>' ? 2 : text[0] != '\0';
    }
}

static tp_token scan(const char *at, bool starts_line, bool in_directive)
{
    for (;; at++) {
        if (at[0] == '\\' && at[1] == '\n') {
            at++;
        } else if (*at == '\n') {
            starts_line = true;
            in_directive = false;
        } else if (*at != ' ' && *at != '\t' && *at != '\f') {
            break;
        }
    }
    tp_token token = {.text = at, .starts_line = starts_line};
    token.in_directive = in_directive || *at == '#';
    measure(&token);
    return token;
}

tp_token tp_first_token(const char *code)
{
    return scan(code, true, false);
}

tp_token tp_next_token(tp_token token)
{
    return scan(token.text + token.length, false, token.in_directive);
}

tp_token tp_next_code(tp_token token)
{
    do
        token = tp_next_token(token);
    while (token.kind == TP_TOKEN_COMMENT);
    return token;
}

bool tp_token_is(tp_token token, const char *text)
{
    return token.length && *token.text == *text && strncmp(token.text, text, token.length) == 0 &&
           !text[token.length];
}

int tp_count_word(const char *code, const char *word)
{
    int count = 0;
    for (tp_token token = tp_first_token(code); token.length; token = tp_next_token(token))
        count += tp_token_is(token, word);
    return count;
}

bool tp_has_call(const char *code, const char *name)
{
    for (tp_token token = tp_first_token(code); token.length; token = tp_next_token(token)) {
        if (tp_token_is(token, name) && tp_token_is(tp_next_code(token), "("))
            return true;
    }
    return false;
}

bool tp_is_identifier(const char *text)
{
    return *text && !is_digit(*text) && !text[word_length(text)];
}

static bool is_listed(const char *list, const char *text, size_t length)
{
    char word[24];
    return snprintf(word, sizeof word, " %.*s ", (int)length, text) < (int)sizeof word &&
           strstr(list, word);
}

bool tp_is_type(const char *text)
{
    static const char types[] = " char uchar short ushort int uint long ulong half float double ";
    return is_listed(types, text, strcspn(text, DIGITS));
}

bool tp_is_keyword(const char *text)
{
    static const char words[] =
        " auto bool break case const constant continue default do else enum extern false for"
        " generic global goto if inline kernel local pipe private read_only read_write register"
        " restrict return signed size_t sizeof static struct switch true typedef union unsigned"
        " void volatile while write_only ";
    return is_listed(words, text, strlen(text)) || tp_is_type(text);
}

char *tp_trim_blanks(char *text)
{
    text += strspn(text, " \t");
    for (char *end = text + strlen(text); end > text && strchr(" \t", end[-1]);)
        *--end = '\0';
    return text;
}
