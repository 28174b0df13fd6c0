#include "convert.h"

#include "half.h"

void cpu_to_f32(float *to, const void *from, tn_dtype dtype, int64_t stride, int64_t count)
{
    if (dtype == TN_F32) {
        for (int64_t i = 0; i < count; i++) {
            to[i] = ((const float *)from)[i * stride];
        }
        return;
    }
    for (int64_t i = 0; i < count; i += VF32_LANES) {
        const uint16_t *codes = (const uint16_t *)from + i * stride;
        int64_t lanes = cpu_min(VF32_LANES, count - i);
        if (stride == 1 && lanes == VF32_LANES) {
            vf32_store(to + i, dtype == TN_F16 ? vf32_load_f16(codes) : vf32_load_bf16(codes));
            continue;
        }
        uint16_t some[VF32_LANES] = {0};
        for (int64_t lane = 0; lane < lanes; lane++) {
            some[lane] = codes[lane * stride];
        }
        vf32_store_first(to + i, lanes,
                         dtype == TN_F16 ? vf32_load_f16(some) : vf32_load_bf16(some));
    }
}

void cpu_from_f32(void *to, tn_dtype dtype, const float *from, int64_t count)
{
    if (dtype == TN_F32) {
        memcpy(to, from, (size_t)count * sizeof *from);
        return;
    }
    for (int64_t i = 0; i < count; i += VF32_LANES) {
        uint16_t some[VF32_LANES];
        bool whole = count - i >= VF32_LANES;
        uint16_t *codes = whole ? (uint16_t *)to + i : some;
        vf32 value = whole ? vf32_load(from + i) : vf32_load_first(from + i, count - i, 0);
        if (dtype == TN_F16) {
            vf32_store_f16(codes, value);
        } else {
            vf32_store_bf16(codes, value);
        }
        if (!whole) {
            memcpy((uint16_t *)to + i, some, (size_t)(count - i) * sizeof *some);
        }
    }
}
