#include "base/text.h"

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
