#include "base/text.h"

#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

static bool make_room(tp_text *text, size_t length)
{
    size_t needed = text->length + length + 1;
    if (!text->failed && needed > text->capacity) {
        char *grown = realloc(text->data, 2 * needed);
        if (grown) {
            text->data = grown;
            text->capacity = 2 * needed;
        } else {
            text->failed = true;
        }
    }
    return !text->failed;
}

void tp_text_append(tp_text *text, const char *data, size_t length)
{
    if (!make_room(text, length))
        return;
    memcpy(text->data + text->length, data, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void tp_text_add(tp_text *text, const char *string)
{
    tp_text_append(text, string, strlen(string));
}

void tp_text_printf(tp_text *text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, args);
    va_end(args);
    if (!make_room(text, length))
        return;
    va_start(args, format);
    vsnprintf(text->data + text->length, length + 1, format, args);
    va_end(args);
    text->length += length;
}

void tp_text_free(tp_text *text)
{
    free(text->data);
    *text = (tp_text){0};
}

bool tp_parse_number(const char *string, double *value)
{
    if (!*string || string[strspn(string, "0123456789+-.eE")])
        return false;
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return false;
    char *end;
    *value = strtod_l(string, &end, plain);
    freelocale(plain);
    return !*end && isfinite(*value);
}

tp_short_text tp_number_text(double value)
{
    tp_short_text result;
    double back = 0;
    for (int digits = 6; digits <= 17 && (digits == 6 || back != value); digits++) {
        snprintf(result.text, sizeof result.text, "%.*g", digits, value);
        char *comma = strchr(result.text, ',');
        if (comma)
            *comma = '.';
        tp_parse_number(result.text, &back);
    }
    return result;
}

tp_short_text tp_size_text(uint64_t bytes)
{
    const char *unit = "KMGT";
    uint64_t count = TP_DIV_UP(bytes, 1024);
    for (; unit[1] && (count >= 10000 || (count && count % 1024 == 0)); unit++)
        count = TP_DIV_UP(count, 1024);
    tp_short_text result;
    snprintf(result.text, sizeof result.text, "%llu%c", (unsigned long long)count, *unit);
    return result;
}

/* How many characters must be added, removed, changed or swapped, ignoring case. */
static int edit_distance(const char *a, const char *b)
{
    enum {
        LONGEST = 32
    };
    int rows = (int)strnlen(a, LONGEST), columns = (int)strnlen(b, LONGEST);
    int edits[LONGEST + 1][LONGEST + 1] = {{0}};
    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            int best = i + j;
            if (i > 0 && j > 0) {
                bool same = tolower((unsigned char)a[i - 1]) == tolower((unsigned char)b[j - 1]);
                best = TP_MIN(edits[i - 1][j], edits[i][j - 1]) + 1;
                best = TP_MIN(best, edits[i - 1][j - 1] + !same);
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = TP_MIN(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = best;
        }
    }
    return edits[rows][columns];
}

void tp_hint_add(tp_hint *hint, const char *name)
{
    int distance = edit_distance(hint->typed, name);
    if (!hint->nearest || distance < hint->distance) {
        hint->nearest = name;
        hint->distance = distance;
    }
    size_t used = strlen(hint->valid);
    snprintf(hint->valid + used, sizeof hint->valid - used, "%s%s", used ? ", " : "", name);
}

bool tp_hint_fail(const tp_hint *hint, const char *what, tp_error *error)
{
    if (!hint->nearest)
        return tp_misuse(error, "unknown %s '%s': there are none", what, hint->typed);
    if (2 * (size_t)hint->distance > strlen(hint->typed))
        return tp_misuse(error, "unknown %s '%s'. Valid: %s", what, hint->typed, hint->valid);
    return tp_misuse(error, "unknown %s '%s'; did you mean '%s'? Valid: %s", what, hint->typed,
                     hint->nearest, hint->valid);
}
