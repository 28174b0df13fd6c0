/* concat, stack and pad. */
#include "ops/families/join.h"
#include "base/layout.h"
#include "base/scalar.h"
#include "base/shape.h"
#include "ops/families/checks.h"

tn_operand join_part_view(const op_request *request, int32_t index)
{
    tn_operand view = *input_view(request, index);
    if (request->op == TN_OP_STACK) {
        layout_insert_axis(&view, (int32_t)request->args->axis);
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
    TRY(axis_check(&request->args->axis, first->rank + stack));
    int64_t axis = request->args->axis;
    int64_t total = 0;
    tn_operand model = join_part_view(request, 0);
    for (int32_t i = 0; i < request->input_count; i++) {
        bool fits = input_view(request, i)->rank == first->rank;
        tn_operand part = fits ? join_part_view(request, i) : model;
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
    rule_set_shape(request, model.rank, model.dims);
    return TN_OK;
}

static tn_status infer_pad(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    const tn_list *before = &request->args->before;
    const tn_list *after = &request->args->after;
    bool fits = before->count == x->rank && after->count == x->rank;
    rule_set_shape_of(request, x);
    for (int32_t axis = 0; axis < x->rank && fits; axis++) {
        int64_t *size = &request->results[0].shape.dims[axis];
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
    return scalar_encode(request->args->value, request->dtype, &(uint64_t){0});
}

static tn_status infer(op_request *request)
{
    TRY(rule_take_dtype(request, 0, request->input_count));
    return request->op == TN_OP_PAD ? infer_pad(request) : infer_join(request);
}

const op_family join_family = {.infer = infer};
