/* The types of samples.
 *
 * Every format and stage knows the basic depths, up to TP_DEPTH_F32. Those after it are extended:
 * they can be moved as they are and written, and to be computed on they read as a basic one. */
#ifndef TP_BASE_SAMPLES_H
#define TP_BASE_SAMPLES_H

#include "base/common.h"

#include <string.h>

#define TP_LAST_DEPTH TP_DEPTH_S64
#define TP_ALL_DEPTHS ((2U << TP_LAST_DEPTH) - 2) /* as bits */

static inline bool tp_is_extended(tp_depth depth)
{
    return depth > TP_DEPTH_F32;
}

static inline tp_depth tp_basic_depth(tp_depth depth)
{
    return !tp_is_extended(depth) ? depth : depth == TP_DEPTH_S8 ? TP_DEPTH_S16 : TP_DEPTH_F32;
}

static inline bool tp_is_float(tp_depth depth)
{
    return depth == TP_DEPTH_F16 || depth == TP_DEPTH_F32 || depth == TP_DEPTH_F64;
}

static inline bool tp_is_signed_integer(tp_depth depth)
{
    return depth == TP_DEPTH_S8 || depth == TP_DEPTH_S16 || depth == TP_DEPTH_S32 ||
           depth == TP_DEPTH_S64;
}

static inline size_t tp_sample_bytes(tp_depth depth)
{
    switch (depth) {
    case TP_DEPTH_U8:
    case TP_DEPTH_S8:
        return 1;
    case TP_DEPTH_F32:
    case TP_DEPTH_U32:
    case TP_DEPTH_S32:
        return 4;
    case TP_DEPTH_F64:
    case TP_DEPTH_U64:
    case TP_DEPTH_S64:
        return 8;
    default:
        return 2;
    }
}

/* The stored value that reads as 1. */
static inline double tp_full_scale(tp_depth depth)
{
    size_t unused = 64 - 8 * tp_sample_bytes(depth) + tp_is_signed_integer(depth);
    return tp_is_float(depth) ? 1 : (double)(UINT64_MAX >> unused);
}

/* As users write it: "16", "f32". */
const char *tp_depth_name(tp_depth depth);

/* True if a sample of that depth can have the value. For f32, one that it rounds to will do, as
 * readers round a stated value likewise. They widen halves instead, so a half must be exact. */
bool tp_is_sample(double value, tp_depth depth);

/* A value's bits as a sample, with the sign of an integer extended; and back from the sample's own
 * bits. An integer must be in range, though 2^63 and 2^64 count as the highest of 64 bits. */
uint64_t tp_sample_bits(double value, tp_depth depth);
double tp_sample_value(uint64_t bits, tp_depth depth);

double tp_extended_sample_at(const uint8_t *samples, size_t index, tp_depth depth);

/* `samples` need not be aligned. */
static inline double tp_sample_at(const uint8_t *samples, size_t index, tp_depth depth)
{
    if (depth == TP_DEPTH_U8)
        return samples[index];
    if (tp_is_extended(depth))
        return tp_extended_sample_at(samples, index, depth);
    float real;
    uint16_t whole;
    if (depth == TP_DEPTH_F32)
        return *(float *)memcpy(&real, samples + 4 * index, 4);
    memcpy(&whole, samples + 2 * index, 2);
    return depth == TP_DEPTH_S16 ? (int16_t)whole : whole;
}

/* For a basic depth. */
static inline void tp_set_sample(uint8_t *samples, size_t index, tp_depth depth, double value)
{
    if (depth == TP_DEPTH_U8)
        samples[index] = (uint8_t)value;
    else if (depth == TP_DEPTH_F32)
        memcpy(samples + 4 * index, &(float){(float)value}, 4);
    else
        memcpy(samples + 2 * index, &(uint16_t){(uint16_t)(int32_t)value}, 2);
}

#endif
