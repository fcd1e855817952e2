#include "formats/zarr/json.h"

#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* `word` is a run of letters, digits, signs and points outside any string. */
static bool needs_quotes(const char *word, size_t length)
{
    char copy[64];
    if (length >= sizeof copy)
        return false;
    memcpy(copy, word, length);
    copy[length] = '\0';
    if (strcmp(copy, "NaN") == 0 || strcmp(copy + (*copy == '-'), "Infinity") == 0)
        return true;
    char *end;
    errno = 0;
    (void)strtoll(copy, &end, 10);
    return errno == ERANGE && !*end;
}

static bool is_in_word(char c)
{
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '-' ||
           c == '+' || c == '.';
}

/* Of the string, the word or the single character that `text` starts with. */
static size_t token_length(const char *text, size_t size)
{
    size_t length = 1;
    if (*text == '"') {
        while (length < size && text[length] != '"')
            length += text[length] == '\\' ? 2 : 1;
        return TP_MIN(length + 1, size);
    }
    while (is_in_word(*text) && length < size && is_in_word(text[length]))
        length++;
    return length;
}

static bool make_standard(const char *text, size_t size, tp_text *standard, tp_error *error)
{
    size_t copied = 0;
    int depth = 0;
    for (size_t at = 0, length; at < size; at += length) {
        length = token_length(text + at, size - at);
        depth += (text[at] == '[' || text[at] == '{') - (text[at] == ']' || text[at] == '}');
        if (depth > TP_JSON_MAX_DEPTH)
            return tp_fail(error, "it is over the limit of %d levels of nesting",
                           TP_JSON_MAX_DEPTH);
        if (is_in_word(text[at]) && needs_quotes(text + at, length)) {
            tp_text_append(standard, text + copied, at - copied);
            tp_text_printf(standard, "\"%.*s\"", (int)length, text + at);
            copied = at + length;
        }
    }
    tp_text_append(standard, text + copied, size - copied);
    return !standard->failed || tp_no_memory(error);
}

json_t *tp_json_parse(const char *text, size_t size, tp_error *error)
{
    tp_text standard = {0};
    json_error_t cause;
    json_t *root = NULL;
    if (size > TP_JSON_MAX_BYTES)
        tp_fail(error, "it is over the limit of %s", tp_size_text(TP_JSON_MAX_BYTES).text);
    else if (make_standard(text, size, &standard, error) &&
             !(root =
                   json_loadb(tp_text_string(&standard), standard.length, JSON_ALLOW_NUL, &cause)))
        tp_fail(error, "it is not valid JSON, at line %d: %s", cause.line, cause.text);
    tp_text_free(&standard);
    if (!root || json_is_object(root))
        return root;
    json_decref(root);
    tp_fail(error, "it is not a JSON object");
    return NULL;
}

const char *tp_json_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}
