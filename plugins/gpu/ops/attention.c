/* The attention ops. One kernel does the calls in which launches or memory traffic set the time,
 * and matrix products do the rest, in tiles. */
#include "ops/attention.h"

#include "ops/ops.h"

enum { MOST_SCORES = 1 << 19, MOST_KEYS = 1 << 13 };

gpu_matrix gpu_planes_of(const tn_operand *operand)
{
    if (!operand) {
        return (gpu_matrix){0};
    }
    const int64_t *strides = operand->strides;
    return (gpu_matrix){gpu_data(operand), strides[2], strides[3], {strides[0], strides[1]}};
}

tn_status gpu_op_attention(const tn_call *call)
{
    const tn_operand *q = call->inputs[0], *v = call->inputs[2];
    const tn_operand *counts = call->op == TN_OP_ATTENTION_UP_TO ? call->inputs[3] : NULL;
    const tn_operand *mask = gpu_optional(call, counts ? 4 : 3);
    const int64_t queries = q->count / q->dims[3], keys = v->dims[2];
    /* Only the device knows a length, and the products would go over every key. So such a call
     * is judged by the keys of its own queries. */
    const int64_t seen = counts ? gpu_min(keys, q->dims[2]) : keys;
    if (q->dims[3] > GPU_BLOCK || v->dims[3] > GPU_BLOCK || seen > MOST_KEYS ||
        (q->dims[2] > 1 && queries > MOST_SCORES / seen)) {
        const gpu_attention_inputs inputs = {
            .q = q, .k = call->inputs[1], .v = v, .mask = mask, .key_counts = counts};
        return gpu_attend_in_tiles(call, &inputs);
    }
    gpu_attention_args args = {.q = gpu_planes_of(q),
                               .k = gpu_planes_of(call->inputs[1]),
                               .v = gpu_planes_of(v),
                               .mask = gpu_planes_of(mask),
                               .out = gpu_data(call->outputs[0]),
                               .key_counts = gpu_data(counts),
                               .key_count_step = counts ? counts->strides[0] : 0,
                               .queries = queries,
                               .heads = q->dims[1],
                               .heads_per_group = q->dims[1] / v->dims[1],
                               .length = q->dims[2],
                               .keys = keys,
                               .scale = call->attrs->scale,
                               .size = (int32_t)q->dims[3],
                               .value_size = (int32_t)v->dims[3],
                               .causal = call->attrs->causal,
                               .mask_is_bool = mask && mask->dtype == TN_BOOL};
    while (1 << args.columns_log2 < args.value_size) {
        args.columns_log2++;
    }
    return gpu_launch(call->context, GPU_KERNEL_ATTEND, q->dtype, queries, &args, sizeof args);
}

tn_status gpu_op_attention_gradient(const tn_call *call)
{
    const gpu_attention_inputs inputs = {.gradient = call->inputs[0],
                                         .q = call->inputs[1],
                                         .k = call->inputs[2],
                                         .v = call->inputs[3],
                                         .mask = gpu_optional(call, 4)};
    return gpu_attend_in_tiles(call, &inputs);
}
