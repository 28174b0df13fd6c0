/* Ops whose operands all have the output's dims. */
#include "opencl.h"

tn_status opencl_elementwise(const tn_call *call)
{
    /* The driver's own copy, to which the core turns next, is faster for a dense one. */
    const tn_operand *to = call->outputs[0];
    if (call->op == TN_OP_ASSIGN && to->rank == 1 && to->strides[0] == 1 &&
        call->inputs[0]->strides[0] == 1) {
        return TN_DECLINED;
    }
    launch l = launch_over(call->op, to);
    for (int slot = 1; slot < MAX_OPERANDS; slot++) {
        launch_set_operand(&l, slot, call->inputs[slot <= call->input_count ? slot - 1 : 0]);
    }
    if (call->op == TN_OP_LEAKY_RELU) {
        l.arguments.factor = (cl_float)call->attrs->alpha;
    }
    return launch_enqueue(call->context, *(const kernel_id *)call->data, &l);
}
