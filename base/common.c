#include "base/common.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void tp_error_set(tp_error *error, tp_status status, const char *format, ...)
{
    if (!error)
        return;
    error->status = status;
    va_list args;
    va_start(args, format);
    vsnprintf(error->message, sizeof error->message, format, args);
    va_end(args);
}

void tp_error_prefix(tp_error *error, const char *format, ...)
{
    if (!error)
        return;
    char prefix[sizeof error->message / 2]; /* a long name must leave room for the cause */
    va_list args;
    va_start(args, format);
    vsnprintf(prefix, sizeof prefix, format, args);
    va_end(args);
    tp_error cause = *error;
    tp_error_set(error, cause.status, "%s: %s", prefix, cause.message);
}

void *tp_alloc(size_t count, size_t size, tp_error *error)
{
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (!memory)
        tp_no_memory(error);
    return memory;
}

void *tp_grow(void *items, size_t count, size_t size, tp_error *error)
{
    bool full = (count & (count - 1)) == 0; /* capacities are powers of two */
    if (!full)
        return items;
    void *grown = realloc(items, (count ? 2 * count : 1) * size);
    if (!grown)
        tp_no_memory(error);
    return grown;
}
