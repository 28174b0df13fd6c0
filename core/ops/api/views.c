/* The public functions of the view ops. Each sets only its own attributes, and has the general path
 * inlined with its own rule. */
#include "ops/run/dispatch.h"

#include <tenon/ops.h>

FLATTEN tn_tensor *tn_reshape(const tn_tensor *x, tn_shape shape)
{
    op_args args;
    args.shape = shape;
    return op_view_result(TN_OP_RESHAPE, x, &args);
}

FLATTEN tn_tensor *tn_broadcast_to(const tn_tensor *x, tn_shape shape)
{
    op_args args;
    args.shape = shape;
    return op_view_result(TN_OP_BROADCAST_TO, x, &args);
}

FLATTEN tn_tensor *tn_transpose(const tn_tensor *x, int axis0, int axis1)
{
    op_args args;
    args.axis = axis0;
    args.axis1 = axis1;
    return op_view_result(TN_OP_TRANSPOSE, x, &args);
}

FLATTEN tn_tensor *tn_slice(const tn_tensor *x, int axis, int64_t start, int64_t stop, int64_t step)
{
    op_args args;
    args.axis = axis;
    args.start = TN_INT(start);
    args.stop = TN_INT(stop);
    args.step = TN_INT(step);
    return op_view_result(TN_OP_SLICE, x, &args);
}

static NOINLINE FLATTEN tn_tensor *view_by_axes(tn_op op, const tn_tensor *x, const tn_list *axes)
{
    op_args args;
    args.axes = *axes;
    return op_view_result(op, x, &args);
}

tn_tensor *tn_permute(const tn_tensor *x, tn_list axes)
{
    return view_by_axes(TN_OP_PERMUTE, x, &axes);
}

tn_tensor *tn_flip(const tn_tensor *x, tn_list axes)
{
    return view_by_axes(TN_OP_FLIP, x, &axes);
}

tn_tensor *tn_squeeze(const tn_tensor *x, tn_list axes)
{
    return view_by_axes(TN_OP_SQUEEZE, x, &axes);
}

tn_tensor *tn_unsqueeze(const tn_tensor *x, tn_list axes)
{
    return view_by_axes(TN_OP_UNSQUEEZE, x, &axes);
}
