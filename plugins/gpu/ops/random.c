/* uniform and normal. */
#include "ops/operand.h"
#include "ops/ops.h"

tn_status gpu_op_random(const tn_call *call)
{
    const tn_operand *out = call->outputs[0];
    const int64_t per_thread = out->dtype == TN_F64 ? 2 : 4;
    gpu_random_args args = {
        .out = gpu_array_of(out), .count = out->count, .seed = call->attrs->seed, .op = call->op};
    return gpu_launch(call->context, GPU_KERNEL_DRAW, out->dtype,
                      gpu_ceil_div(out->count, per_thread * GPU_BLOCK), &args, sizeof args);
}
