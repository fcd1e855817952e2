/* cmocka, with the headers that it needs first, and seeded random numbers. */
#ifndef TESTS_UNIT_H
#define TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "tilepipe.h"

/* cmocka's own checks return, as far as a static analyser can tell. */
#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fail_msg("%s", #condition);                                                            \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* From `low` to `high`, the same in every run. */
static inline int random_from(int low, int high)
{
    static uint64_t seed = 1;
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return low + (int)((seed >> 33) % (uint64_t)(high - low + 1));
}

/* Exactly `size` bytes, so that a sanitizer sees a step past them. */
static inline uint8_t *random_bytes(size_t size)
{
    uint8_t *bytes = malloc(size);
    REQUIRE(bytes);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)random_from(0, 255);
    return bytes;
}

/* `stages` ends with NULL. */
static inline tp_chain *chain_of(const char *const *stages)
{
    tp_error error;
    tp_chain *chain = tp_chain_create(&error);
    REQUIRE(chain);
    for (; *stages; stages++) {
        if (!tp_chain_add(chain, *stages, &error))
            fail_msg("%s", error.message);
    }
    return chain;
}

#define CHAIN(...) chain_of((const char *[]){__VA_ARGS__, NULL})

#endif
