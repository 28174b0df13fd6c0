/* The single steps that cpu_cast puts together. */
#ifndef CPU_CONVERT_STEPS_H
#define CPU_CONVERT_STEPS_H

#include "kernels/kernels.h"

/* The floats that C has no type for. An f32 holds every value of each. */
#define CPU_DTYPES_SMALL (TN_DTYPES_HALF | TN_DTYPES_FLOAT8 | TN_DTYPES_PACKED)

#define cpu_decode_small CPU_PER_ISA(cpu_decode_small)
void cpu_decode_small(float *to, const void *from, tn_dtype dtype, int64_t count);

#define cpu_encode_small CPU_PER_ISA(cpu_encode_small)
void cpu_encode_small(void *to, tn_dtype dtype, const float *from, int64_t count, bool saturate);

/* Between two different dtypes, neither of them small. */
#define cpu_cast_native CPU_PER_ISA(cpu_cast_native)
void cpu_cast_native(void *to, tn_dtype to_dtype, const void *from, tn_dtype dtype, int64_t count);

/* From a dtype that is not small. Where f32 lacks the value, it gives the neighbour whose last bit
 * is 1, which then rounds to a small float just as the value itself would. */
#define cpu_round_to_odd CPU_PER_ISA(cpu_round_to_odd)
void cpu_round_to_odd(float *to, const void *from, tn_dtype dtype, int64_t count);

#endif
