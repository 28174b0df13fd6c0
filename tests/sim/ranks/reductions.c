/* NCCL's arithmetic. Each step rounds to the dtype, ints wrap, and min and max pass over a NaN. */
#include <math.h>
#include <string.h>

#include "ranks/ranks.h"

/* In the order of ncclDataType_t. */
static const struct {
    size_t bytes;
    bool is_signed;
    sim_type floating;
} dtypes[SIM_NCCL_DTYPES] = {{1, true, SIM_UNKNOWN_TYPE}, {1, false, SIM_UNKNOWN_TYPE},
                             {4, true, SIM_UNKNOWN_TYPE}, {4, false, SIM_UNKNOWN_TYPE},
                             {8, true, SIM_UNKNOWN_TYPE}, {8, false, SIM_UNKNOWN_TYPE},
                             {2, true, SIM_F16},          {4, true, SIM_F32},
                             {8, true, SIM_F64},          {2, true, SIM_BF16}};

size_t sim_nccl_dtype_bytes(int dtype)
{
    return dtypes[dtype].bytes;
}

static double combine_floats(int reduction, double a, double b)
{
    if (reduction == SIM_SUM || reduction == SIM_PRODUCT) {
        return reduction == SIM_SUM ? a + b : a * b;
    }
    return reduction == SIM_MAX ? fmax(a, b) : fmin(a, b);
}

static uint64_t combine_ints(int reduction, uint64_t a, uint64_t b, uint64_t sign)
{
    if (reduction == SIM_SUM || reduction == SIM_PRODUCT) {
        return reduction == SIM_SUM ? a + b : a * b;
    }
    return ((a ^ sign) > (b ^ sign)) == (reduction == SIM_MAX) ? a : b;
}

void sim_reduce(const sim_signature *signature, void *total, const void *next)
{
    const size_t bytes = dtypes[signature->dtype].bytes;
    const sim_type type = dtypes[signature->dtype].floating;
    const uint64_t sign = (uint64_t)dtypes[signature->dtype].is_signed << (8 * bytes - 1);
    for (size_t i = 0; i < signature->count; i++) {
        if (type != SIM_UNKNOWN_TYPE) {
            const int64_t at = (int64_t)i;
            sim_put(type, total, at,
                    combine_floats(signature->reduction, sim_get(type, total, at),
                                   sim_get(type, next, at)));
            continue;
        }
        uint64_t a = 0, b = 0;
        memcpy(&a, (char *)total + i * bytes, bytes);
        memcpy(&b, (const char *)next + i * bytes, bytes);
        a = combine_ints(signature->reduction, a, b, sign);
        memcpy((char *)total + i * bytes, &a, bytes);
    }
}
