/* Integers in a file's byte order, and a hash of bytes. */
#ifndef TP_BASE_BYTES_H
#define TP_BASE_BYTES_H

#include "base/common.h"

#include <string.h>

#define TP_LITTLE_ENDIAN (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)

static inline uint64_t tp_get(const uint8_t *at, int bytes, bool little_endian)
{
    uint64_t value = 0;
    for (int i = 0; i < bytes; i++)
        value = value << 8 | at[little_endian ? bytes - 1 - i : i];
    return value;
}

static inline void tp_put(uint8_t *at, int bytes, bool little_endian, uint64_t value)
{
    for (int i = 0; i < bytes; i++, value >>= 8)
        at[little_endian ? i : bytes - 1 - i] = (uint8_t)value;
}

static inline uint32_t tp_get_be32(const uint8_t *at)
{
    return (uint32_t)tp_get(at, 4, false);
}

static inline void tp_put_be32(uint8_t *at, uint32_t value)
{
    tp_put(at, 4, false, value);
}

static inline bool tp_starts_with(const void *data, size_t size, const char *text)
{
    return size >= strlen(text) && memcmp(data, text, strlen(text)) == 0;
}

/* Turns each value of `bytes` bytes from the stated order into the host's, or back. */
static inline void tp_reorder(uint8_t *data, size_t size, int bytes, bool little_endian)
{
    for (size_t at = 0; little_endian != TP_LITTLE_ENDIAN && at + bytes <= size; at += bytes)
        tp_put(data + at, bytes, true, tp_get(data + at, bytes, false));
}

#define TP_EMPTY_HASH UINT64_C(0xcbf29ce484222325)

/* FNV-1a. Names of drafts and the records of partial stores hold its values, so it must not change.
 */
static inline void tp_hash_add(uint64_t *hash, const void *data, size_t size)
{
    for (const uint8_t *byte = data; size > 0; size--)
        *hash = (*hash ^ *byte++) * UINT64_C(0x100000001b3);
}

#endif
