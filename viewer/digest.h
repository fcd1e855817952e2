/* A quick hash, to tell whether some numbers have changed without keeping them. */
#ifndef TP_VIEWER_DIGEST_H
#define TP_VIEWER_DIGEST_H

#include <stdint.h>

static inline uint64_t view_mix(uint64_t digest, uint64_t value)
{
    digest = (digest ^ digest >> 29) * 0x9e3779b97f4a7c15U + value; /* 2^64 over the golden ratio */
    return (digest ^ digest >> 32) * 0x9e3779b97f4a7c15U;
}

#endif
