/* concat, stack and pad. */
#include "ops/families/join.h"
#include "base/layout.h"
#include "base/shape.h"
#include "base/types/scalar.h"
#include "ops/families/checks.h"

tn_operand join_part_view(const op_request *request, int32_t index)
{
    tn_operand view = *input_view(request, index);
    if (request->op == TN_OP_STACK) {
        layout_insert_axis(&view, (int32_t)request->args->axis);
    }
    return view;
}

/* The part of a padded axis that has its values already. */
typedef struct filled_part {
    int64_t start, end;
} filled_part;

/* Narrows both views to the next run of the border and to its source, and grows the filled part.
 * A run is as long as the whole periods that are filled, so a long border takes few runs. */
static void next_border_run(tn_border border, int32_t axis, int64_t size, filled_part *filled,
                            tn_operand *to, tn_operand *from)
{
    bool is_before = filled->start > 0;
    int64_t length = is_before ? filled->start : to->dims[axis] - filled->end;
    int64_t source = is_before ? filled->start : filled->end - 1;
    int64_t step = 0;
    if (border != TN_BORDER_EDGE && size > 1) {
        int64_t mirrors = border == TN_BORDER_REFLECT;
        int64_t reach = filled->end - filled->start - mirrors;
        reach -= reach % (size - mirrors);
        length = length < reach ? length : reach;
        step = mirrors ? -1 : 1;
        source += mirrors ? (is_before ? length : -1) : (is_before ? reach - length : 1 - reach);
    }
    layout_narrow(to, axis, is_before ? filled->start - length : filled->end, length, 1);
    layout_narrow(from, axis, source, length, step);
    filled->start -= is_before ? length : 0;
    filled->end += is_before ? 0 : length;
}

/* From the last axis on, so that each axis repeats the borders of those after it. */
tn_status pad_copy_borders(const op_args *args, const tn_operand *whole, border_copy copy,
                           void *context)
{
    for (int32_t axis = whole->rank - 1; axis >= 0 && whole->count > 0; axis--) {
        tn_operand region = *whole;
        filled_part filled = {0};
        for (int32_t each = 0; each <= axis; each++) {
            filled = (filled_part){args->before.values[each],
                                   whole->dims[each] - args->after.values[each]};
            if (each < axis) {
                layout_narrow(&region, each, filled.start, filled.end - filled.start, 1);
            }
        }
        for (int64_t size = filled.end - filled.start;
             filled.end - filled.start < whole->dims[axis];) {
            tn_operand to = region, from = region;
            next_border_run((tn_border)args->attrs.border, axis, size, &filled, &to, &from);
            TRY(copy(context, &to, &from));
        }
    }
    return TN_OK;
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
    TRY(rule_check_choices(request));
    for (int32_t axis = 0; axis < x->rank && request->args->attrs.border; axis++) {
        if (x->dims[axis] == 0 && request->results[0].shape.dims[axis] > 0) {
            return fail(TN_ERR_SHAPE, "only a constant can pad the empty axis %d of %s", axis,
                        SHAPE_TEXT(*x));
        }
    }
    return scalar_encode(request->args->value, request->dtype, &(uint64_t){0});
}

static tn_status infer(op_request *request)
{
    TRY(rule_take_dtype(request, 0, request->input_count));
    return request->op == TN_OP_PAD ? infer_pad(request) : infer_join(request);
}

const op_family join_family = {.infer = infer};
