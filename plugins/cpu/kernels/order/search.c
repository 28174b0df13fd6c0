/* searchsorted: a binary search for each value, which compares sort keys. */
#include "keys.h"

/* So many searches take each step together, so that they wait for memory at the same time. */
enum { TOGETHER = 64, GRAIN = 512 };

typedef union key_block {
    int64_t wide[TOGETHER];
    int32_t narrow[TOGETHER];
    char bytes[TOGETHER * sizeof(int64_t)];
} key_block;

/* Each of `places` moves on by `step` if the last element that it would pass comes before its
 * value. `size` is that of an element. */
CPU_INLINE void advance(const tn_call *call, int64_t *places, const key_block *wanted,
                        int64_t count, int64_t step, int64_t size)
{
    const tn_operand *sorted = call->inputs[0];
    const char *elements = tn_operand_data(sorted);
    const int64_t stride = sorted->strides[0] * size;
    const bool right = call->attrs->right;
    key_block probed, keys;
    for (int64_t i = 0; i < count; i++) {
        __builtin_memcpy(probed.bytes + i * size, elements + (places[i] + step - 1) * stride,
                         (size_t)size);
    }
    keys_encode(&keys, &probed, count, (ordering){.dtype = sorted->dtype});
    for (int64_t i = 0; i < count; i++) {
        const int64_t key = key_at(&keys, i, size == 8), goal = key_at(wanted, i, size == 8);
        places[i] += (key < goal) | (right & (key == goal)) ? step : 0;
    }
}

CPU_INLINE void search_block(const tn_call *call, int64_t first, int64_t count, int64_t size)
{
    const tn_operand *values = call->inputs[1];
    const char *elements = tn_operand_data(values);
    int64_t *places = (int64_t *)tn_operand_data(call->outputs[0]) + first;
    key_block given, wanted;
    for (int64_t i = 0; i < count; i++) {
        __builtin_memcpy(given.bytes + i * size, elements + (first + i) * values->strides[0] * size,
                         (size_t)size);
        places[i] = 0;
    }
    keys_encode(&wanted, &given, count, (ordering){.dtype = values->dtype});
    /* Each result is one of the `open` places from places[i] on. */
    for (int64_t open = call->inputs[0]->count + 1; open > 1; open -= open / 2) {
        advance(call, places, &wanted, count, open / 2, size);
    }
}

static void search_values(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const tn_call *call = context;
    for (; begin < end; begin += TOGETHER) {
        const int64_t count = cpu_min(TOGETHER, end - begin);
        switch (cpu_dtype_size(call->inputs[0]->dtype)) {
        case 1:
            search_block(call, begin, count, 1);
            break;
        case 2:
            search_block(call, begin, count, 2);
            break;
        case 4:
            search_block(call, begin, count, 4);
            break;
        default:
            search_block(call, begin, count, 8);
        }
    }
}

static tn_status searchsorted(const tn_call *call)
{
    cpu_parallel_for(cpu_pool_of(call), call->inputs[1]->count, GRAIN, search_values, (void *)call);
    return TN_OK;
}

static const cpu_kernel kernels[] = {
    {.op = TN_OP_SEARCHSORTED,
     .dtypes = TN_DTYPES_ORDERED,
     .flags = TN_KERNEL_STRIDED,
     .function = searchsorted,
     .abi_minor = 1},
};
CPU_KERNEL_GROUP(search, kernels)
