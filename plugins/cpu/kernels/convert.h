/* Runs of elements from one dtype to another, by the rules of `cast`. Runs do not overlap. */
#ifndef CPU_CONVERT_H
#define CPU_CONVERT_H

#include "kernels.h"

/* Reads `count` values of f16, bf16 or f32 that lie `stride` elements apart. */
#define cpu_to_f32 CPU_PER_ISA(cpu_to_f32)
void cpu_to_f32(float *to, const void *from, tn_dtype dtype, int64_t stride, int64_t count);

/* Writes `count` dense values of f16, bf16 or f32. */
#define cpu_from_f32 CPU_PER_ISA(cpu_from_f32)
void cpu_from_f32(void *to, tn_dtype dtype, const float *from, int64_t count);

#endif
