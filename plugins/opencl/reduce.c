/* Sums, means, extremes and their indices, and any and all. */
#include "opencl.h"

/* With fewer results than this, a long axis is cut into parts so that the device has work. */
enum { FEW_RESULTS = 256, PART_LENGTH = 16384 };

/* Reduces x [O, N, I] to out [O, parts, I]. */
static tn_status reduce_parts(const tn_context *at, tn_op op, const tn_operand *x,
                              const tn_operand *out, int64_t span, int64_t divisor)
{
    launch l = launch_over(op, out);
    launch_set_operand(&l, 1, x);
    l.arguments.operands[1].strides[1] = 0;
    l.arguments.along = x->dims[1];
    l.arguments.step = x->strides[1];
    l.arguments.span = span;
    l.arguments.factor = (cl_float)divisor;
    /* Neighbouring work-items should read neighbouring elements. */
    bool by_group = span >= 4 * (int64_t)GROUP_SIZE && x->dims[2] < GROUP_SIZE;
    l.arguments.lanes = by_group ? GROUP_SIZE : 1;
    return launch_enqueue(at, KERNEL_REDUCE, &l);
}

tn_status opencl_reduce(const tn_call *call)
{
    const tn_operand *x = call->inputs[0], *out = call->outputs[0];
    int64_t length = x->dims[1], parts = (length + PART_LENGTH - 1) / PART_LENGTH;
    if (parts == 1 || out->count >= FEW_RESULTS || call->op == TN_OP_ARGMAX ||
        call->op == TN_OP_ARGMIN) {
        return reduce_parts(call->context, call->op, x, out, length, length);
    }

    tn_operand partial = *out;
    partial.offset = 0;
    partial.count *= parts;
    partial.dims[1] = parts;
    partial.strides[0] = parts * out->dims[2];
    partial.strides[1] = out->dims[2];
    partial.strides[2] = 1;
    tn_status status =
        opencl_host->scratch(call, (size_t)(partial.count * partial.bits / 8), &partial.buffer);
    if (status == TN_OK) {
        status = reduce_parts(call->context, call->op, x, &partial, PART_LENGTH, 1);
    }
    return status == TN_OK ? reduce_parts(call->context, call->op, &partial, out, parts, length)
                           : status;
}
