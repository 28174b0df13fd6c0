#include "ops/families/indexing/index_assign.h"
#include "base/layout.h"
#include "base/shape.h"
#include "base/types/dtype.h"
#include "ops/families/checks.h"
#include "ops/families/copy.h"

tn_status index_assign_values(const op_request *request, tn_operand *values)
{
    int64_t count = 0;
    tn_shape written = tn_tensor_shape(request->inputs[0]);
    written.dims[request->args->axis] = input_view(request, 1)->count;
    TRY(shape_check(written.rank, written.dims, &count));
    *values = *input_view(request, 2);
    if (!layout_broadcast(values, written.rank, written.dims)) {
        return fail(TN_ERR_SHAPE, "expected values that broadcast to %s, got %s",
                    SHAPE_TEXT(written), SHAPE_TEXT(*values));
    }
    return TN_OK;
}

static tn_status infer(op_request *request)
{
    const tn_operand *to = input_view(request, 0);
    const tn_operand *indices = input_view(request, 1);
    TRY(rule_check_destination(request->inputs[0]));
    TRY(rule_take_dtype(request, 0, 1));
    TRY(rule_check_ints(request, "the indices"));
    if (input_dtype(request, 2) != request->dtype) {
        return dtype_mismatch(request->dtype, input_dtype(request, 2));
    }
    TRY(axis_check(&request->args->axis, to->rank));
    if (indices->rank > 1) {
        return fail(TN_ERR_SHAPE, "expected indices of rank 0 or 1, got %s; reshape them to [-1]",
                    SHAPE_TEXT(*indices));
    }
    rule_set_shape_of(request, to);
    tn_operand values;
    return index_assign_values(request, &values);
}

/* Puts the axis that was taken out of `whole` in front of `slice`. */
static void put_axis_first(tn_operand *slice, const tn_operand *whole, int32_t axis)
{
    layout_insert_axis(slice, 0);
    slice->dims[0] = whole->dims[axis];
    slice->strides[0] = whole->strides[axis];
    slice->count = whole->count;
}

/* The order of the other axes does not matter, so every destination has a view of this form. */
static tn_status plan(const op_request *request, op_plan *to)
{
    if (!(to->kernel_flags & TN_KERNEL_STRIDED)) {
        return TN_DECLINED;
    }
    int32_t axis = (int32_t)request->args->axis;
    const tn_operand *indices = input_view(request, 1);
    tn_operand spread;
    TRY(index_assign_values(request, &spread));
    tn_operand destination = *input_view(request, 0), values = spread;
    layout_narrow(&destination, axis, 0, 1, 1);
    layout_narrow(&values, axis, 0, 1, 1);
    layouts_merge((tn_operand *[]){&destination, &values}, 2);
    put_axis_first(&destination, input_view(request, 0), axis);
    put_axis_first(&values, &spread, axis);

    plan_input(to, indices, DIMS(indices->count));
    plan_input(to, &values, values.rank, values.dims);
    plan_outputs(to, request, destination.rank, destination.dims);
    to->output_views[0] = destination;
    return TN_OK;
}

const op_family index_assign_family = {.infer = infer, .plan = plan};
