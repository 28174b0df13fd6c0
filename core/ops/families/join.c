/* concat, stack and pad, which copy their inputs into parts of the result. */
#include "base/layout.h"
#include "base/scalar.h"
#include "base/shape.h"
#include "ops/families/family.h"
#include "ops/run/dispatch.h"
#include "tensor/copy/copy.h"

#include <tenon/ops.h>

/* A part with the rank of the result. */
static tn_operand part_view(const op_request *request, int32_t index)
{
    tn_operand view = *input_view(request, index);
    if (request->op == TN_OP_STACK) {
        layout_insert_axis(&view, (int32_t)request->args.axis);
    }
    return view;
}

static tn_status infer_join(op_request *request)
{
    const tn_operand *first = input_view(request, 0);
    bool stack = request->op == TN_OP_STACK;
    if (first->rank + stack > TN_MAX_RANK) {
        return fail(TN_ERR_SHAPE, "expected parts of a rank below %d, got %s", TN_MAX_RANK,
                    SHAPE_TEXT(*first));
    }
    TRY(axis_check(&request->args.axis, first->rank + stack));
    int64_t axis = request->args.axis;
    int64_t total = 0;
    tn_operand model = part_view(request, 0);
    for (int32_t i = 0; i < request->input_count; i++) {
        bool fits = input_view(request, i)->rank == first->rank;
        tn_operand part = fits ? part_view(request, i) : model;
        model.dims[axis] = part.dims[axis];
        if (!fits || !shape_equal(model.rank, model.dims, part.rank, part.dims)) {
            return fail(TN_ERR_SHAPE, "expected parts of one shape%s, got %s and, as part %d, %s",
                        stack ? "" : " but for the joined axis", SHAPE_TEXT(*first), i,
                        SHAPE_TEXT(*input_view(request, i)));
        }
        if (__builtin_add_overflow(total, part.dims[axis], &total)) {
            return fail(TN_ERR_SHAPE, "the joined axis is longer than 64 bits can count");
        }
    }
    model.dims[axis] = total;
    request_set_shape(request, model.rank, model.dims);
    return TN_OK;
}

static tn_status copy_parts(const op_request *request, const tn_operand *whole)
{
    int32_t axis = (int32_t)request->args.axis;
    int64_t start = 0;
    for (int32_t i = 0; i < request->input_count; i++) {
        tn_operand part = part_view(request, i);
        tn_operand place = *whole;
        layout_narrow(&place, axis, start, part.dims[axis], 1);
        TRY(view_copy(request->device, &place, &part));
        start += part.dims[axis];
    }
    return TN_OK;
}

static tn_status infer_pad(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    const tn_list *before = &request->args.before;
    const tn_list *after = &request->args.after;
    bool fits = before->count == x->rank && after->count == x->rank;
    request_set_shape(request, x->rank, x->dims);
    for (int32_t axis = 0; axis < x->rank && fits; axis++) {
        int64_t *size = &request->result.dims[axis];
        fits = before->values[axis] >= 0 && after->values[axis] >= 0 &&
               !__builtin_add_overflow(*size, before->values[axis], size) &&
               !__builtin_add_overflow(*size, after->values[axis], size);
    }
    if (!fits) {
        return fail(TN_ERR_SHAPE,
                    "expected a count of 0 or more before and after each axis of %s, got %s and %s",
                    SHAPE_TEXT(*x), shape_format(before->count, before->values).text,
                    shape_format(after->count, after->values).text);
    }
    return scalar_encode(request->args.value, x->dtype, &(uint64_t){0});
}

/* Peels the two borders off each axis in turn, which leaves the place of x. */
static tn_status copy_padded(const op_request *request, const tn_operand *whole)
{
    const tn_operand *x = input_view(request, 0);
    tn_operand inside = *whole;
    uint64_t code = 0;
    TRY(scalar_encode(request->args.value, x->dtype, &code));
    for (int32_t axis = 0; axis < x->rank; axis++) {
        int64_t before = request->args.before.values[axis];
        tn_operand border = inside;
        layout_narrow(&border, axis, 0, before, 1);
        TRY(view_fill(request->device, &border, code));
        border = inside;
        layout_narrow(&border, axis, before + x->dims[axis], request->args.after.values[axis], 1);
        TRY(view_fill(request->device, &border, code));
        layout_narrow(&inside, axis, before, x->dims[axis], 1);
    }
    return view_copy(request->device, &inside, x);
}

static tn_status join(op_request *request)
{
    bool pad = request->op == TN_OP_PAD;
    TRY(request_take_dtype(request, 0, request->input_count));
    TRY(pad ? infer_pad(request) : infer_join(request));
    TRY(request_allocate(request));
    const tn_tensor *result = request->outputs[0];
    return result->phantom ? TN_OK : (pad ? copy_padded : copy_parts)(request, &result->view);
}

const op_family join_family = {.direct = join};

static tn_tensor *join_parts(tn_op op, const tn_tensor *const *parts, int32_t count, int axis)
{
    if (!parts || count < 1) {
        return fail_null(TN_ERR_INVALID_ARGUMENT, "%s: expected at least one part, got none",
                         op_table[op].name);
    }
    return op_result(
        &(op_request){.op = op, .inputs = parts, .input_count = count, .args.axis = axis});
}

tn_tensor *tn_concat(const tn_tensor *const *parts, int32_t count, int axis)
{
    return join_parts(TN_OP_CONCAT, parts, count, axis);
}

tn_tensor *tn_stack(const tn_tensor *const *parts, int32_t count, int axis)
{
    return join_parts(TN_OP_STACK, parts, count, axis);
}

tn_tensor *tn_pad(const tn_tensor *x, tn_list before, tn_list after, tn_scalar value)
{
    return op_result(&(op_request){
        .op = TN_OP_PAD, INPUTS(x), .args = {.before = before, .after = after, .value = value}});
}
