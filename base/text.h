/* Building and reading text, whatever the locale. */
#ifndef TP_BASE_TEXT_H
#define TP_BASE_TEXT_H

#include "base/common.h"

/* A growing string; zero is the empty one. Running out of memory sets `failed` and makes later
 * calls do nothing, so one check at the end is enough. */
typedef struct tp_text {
    char *data;
    size_t length, capacity;
    bool failed;
} tp_text;

void tp_text_append(tp_text *text, const char *data, size_t length);
void tp_text_add(tp_text *text, const char *string);
void tp_text_printf(tp_text *text, const char *format, ...) TP_PRINTF(2);
void tp_text_free(tp_text *text);

static inline const char *tp_text_string(const tp_text *text)
{
    return text->data ? text->data : "";
}

/* Accepts a finite decimal number with a point, and nothing after it. */
bool tp_parse_number(const char *string, double *value);

typedef struct tp_short_text {
    char text[32];
} tp_short_text;

/* The shortest that reads back exactly, with a point. */
tp_short_text tp_number_text(double value);

/* Rounded up, as --memory takes it: "640K", "12M". */
tp_short_text tp_size_text(uint64_t bytes);

/* Collects the valid names for a mistyped one. */
typedef struct tp_hint {
    const char *typed;
    const char *nearest;
    int distance;
    char valid[1024];
} tp_hint;

void tp_hint_add(tp_hint *hint, const char *name);

/* A usage error: "unknown <what> 'typed'; did you mean 'nearest'? Valid: a, b". Is false. */
bool tp_hint_fail(const tp_hint *hint, const char *what, tp_error *error);

#endif
