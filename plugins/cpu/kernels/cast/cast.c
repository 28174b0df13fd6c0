/* cast, between any two plain dtypes. */
#include "convert.h"
#include "kernels/map/map.h"

static void cast_loop(void *restrict out, const void *const *in, int64_t count, const tn_call *call)
{
    cpu_cast(out, call->outputs[0]->dtype, in[0], call->inputs[0]->dtype, count,
             call->attrs->saturate);
}

static tn_status cast(const tn_call *call)
{
    return cpu_map_as_is(call, cast_loop);
}

/* Eight elements fill a whole number of bytes, so threads that take whole blocks share none. */
enum { GROUP = 8, BLOCK = 1024 };

CPU_INLINE void unpack(uint8_t *codes, const uint8_t *from, int64_t count, int bits)
{
    const int64_t bytes = (count * bits + 7) / 8;
    for (int64_t first = 0, at = 0; first < count; first += GROUP, at += bits) {
        uint64_t group = 0;
        for (int i = 0; i < bits; i++) {
            group |= (uint64_t)(at + i < bytes ? from[at + i] : 0) << 8 * i;
        }
        for (int i = 0; i < GROUP; i++) {
            codes[first + i] = (uint8_t)(group >> bits * i & ((1U << bits) - 1));
        }
    }
}

/* `codes` has zeros up to the end of its last group. */
CPU_INLINE void pack(uint8_t *to, const uint8_t *codes, int64_t count, int bits)
{
    const int64_t bytes = (count * bits + 7) / 8;
    for (int64_t first = 0, at = 0; first < count; first += GROUP, at += bits) {
        uint64_t group = 0;
        for (int i = 0; i < GROUP; i++) {
            group |= (uint64_t)codes[first + i] << bits * i;
        }
        for (int i = 0; i < bits && at + i < bytes; i++) {
            to[at + i] = (uint8_t)(group >> 8 * i);
        }
    }
}

static void cast_blocks(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const tn_call *call = context;
    const tn_operand *in = call->inputs[0];
    const tn_operand *out = call->outputs[0];
    for (int64_t first = begin; first < end; first += BLOCK) {
        const int64_t count = cpu_min(BLOCK, end - first);
        const uint8_t *from = (const uint8_t *)tn_operand_data(in) + first * in->bits / 8;
        uint8_t *to = (uint8_t *)tn_operand_data(out) + first * out->bits / 8;
        uint8_t read[BLOCK];
        uint8_t written[BLOCK] = {0};
        if (in->bits < 8) {
            in->bits == 4 ? unpack(read, from, count, 4) : unpack(read, from, count, 6);
            from = read;
        }
        cast_loop(out->bits < 8 ? written : to, &(const void *){from}, count, call);
        if (out->bits < 8) {
            out->bits == 4 ? pack(to, written, count, 4) : pack(to, written, count, 6);
        }
    }
}

static tn_status cast_packed(const tn_call *call)
{
    cpu_parallel_for(cpu_pool_of(call), call->outputs[0]->count, (int64_t)4 * BLOCK, cast_blocks,
                     (void *)call);
    return TN_OK;
}

#define CAST(from, to, kernel_flags, kernel)                                                       \
    {                                                                                              \
        .op = TN_OP_CAST, .dtypes = TN_DTYPES_##from, .to_dtypes = TN_DTYPES_##to,                 \
        .flags = (kernel_flags), .function = (kernel)                                              \
    }

static const cpu_kernel kernels[] = {
    CAST(UNPACKED, UNPACKED, TN_KERNEL_STRIDED, cast),
    CAST(UNPACKED, PACKED, TN_KERNEL_NONE, cast_packed),
    CAST(PACKED, PLAIN, TN_KERNEL_NONE, cast_packed),
};
CPU_KERNEL_GROUP(cast, kernels)
