/* Compiling one routine for several processors, and choosing between them at run time. */
#ifndef TP_BASE_SIMD_H
#define TP_BASE_SIMD_H

/* Inlined into each caller, so that it is compiled for that caller's instructions and constants. */
#define TP_SPECIALISED static inline __attribute__((always_inline))

#ifdef __x86_64__
#define TP_AVX2 __attribute__((target("avx2,bmi,bmi2")))
#define TP_HAS_AVX2 (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
#else
#define TP_AVX2
#define TP_HAS_AVX2 0
#endif

#endif
