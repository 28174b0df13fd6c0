/* uniform and normal, from either kind of seed. */
#include "ops/operand.h"
#include "ops/ops.h"

tn_status gpu_op_random(const tn_call *call)
{
    const tn_operand *out = call->outputs[0];
    const int64_t per_thread = out->dtype == TN_F64 ? 2 : 4;
    const bool normal = call->op == TN_OP_NORMAL || call->op == TN_OP_NORMAL_FROM;
    gpu_random_args args = {.out = gpu_array_of(out),
                            .count = out->count,
                            .seed = call->attrs->seed,
                            .held_seed = gpu_data(gpu_optional(call, 0)),
                            .op = normal ? TN_OP_NORMAL : TN_OP_UNIFORM};
    return gpu_launch(call->context, GPU_KERNEL_DRAW, out->dtype,
                      gpu_ceil_div(out->count, per_thread * GPU_BLOCK), &args, sizeof args);
}
