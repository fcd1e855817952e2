/* Small arithmetic, and the reporting of failures. */
#ifndef TP_BASE_COMMON_H
#define TP_BASE_COMMON_H

#include "tilepipe.h"

#define TP_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define TP_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TP_MAX(a, b) ((a) > (b) ? (a) : (b))
#define TP_CLAMP(value, low, high) TP_MAX(low, TP_MIN(value, high))
#define TP_DIV_UP(a, b) (((a) + (b)-1) / (b))
#define TP_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

#define TP_KIB ((size_t)1 << 10)
#define TP_MIB ((size_t)1 << 20)

void tp_error_set(tp_error *error, tp_status status, const char *format, ...) TP_PRINTF(3);

/* Puts "text: " before the message. */
void tp_error_prefix(tp_error *error, const char *format, ...) TP_PRINTF(2);

/* These fill `error` (if there is one) and are false, for `return tp_fail(...)`. */
static inline bool tp_false(void)
{
    return false;
}
#define tp_fail(error, ...) (tp_error_set(error, TP_FAILED, __VA_ARGS__), tp_false())
#define tp_misuse(error, ...) (tp_error_set(error, TP_USAGE, __VA_ARGS__), tp_false())
#define tp_fail_in(error, ...) (tp_error_prefix(error, __VA_ARGS__), tp_false())
#define tp_no_memory(error) tp_fail(error, "out of memory")

/* Zeroed memory, or NULL with `error` filled. */
void *tp_alloc(size_t count, size_t size, tp_error *error);

/* Returns `items`, moved if need be, with room for one after the first `count`. The capacity is
 * implied by `count`, so every item must be added this way. On failure `items` is still valid. */
void *tp_grow(void *items, size_t count, size_t size, tp_error *error);

#endif
