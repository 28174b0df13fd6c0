/* Matrix products: matmul, matmul_int8 and linear. */
#include "base/layout.h"
#include "base/shape.h"
#include "ops/families/checks.h"
#include "ops/families/quantize.h"

#include <inttypes.h>

/* Both operands as stacks of matrices, a vector having become a row or a column. */
typedef struct product {
    tn_operand a, b;
    tn_shape batch;
    int64_t rows, inner, columns;
} product;

static tn_status read_product(const op_request *request, product *out)
{
    const tn_operand *given_a = input_view(request, 0);
    const tn_operand *given_b = input_view(request, 1);
    tn_operand *a = &out->a;
    tn_operand *b = &out->b;
    layout_copy(a, given_a);
    layout_copy(b, given_b);
    if (a->rank == 0 || b->rank == 0) {
        return fail(TN_ERR_SHAPE,
                    "expected vectors or matrices, got %s and %s; use mul for scalars",
                    SHAPE_TEXT(*a), SHAPE_TEXT(*b));
    }
    if (a->rank == 1) {
        layout_insert_axis(a, 0);
    }
    if (b->rank == 1) {
        layout_insert_axis(b, 1);
    }
    out->rows = a->dims[a->rank - 2];
    out->inner = a->dims[a->rank - 1];
    out->columns = b->dims[b->rank - 1];
    out->batch = tn_shape_make(a->rank - 2, a->dims);
    if (b->dims[b->rank - 2] != out->inner) {
        return fail(TN_ERR_SHAPE,
                    "expected equal inner sizes, got %s and %s (%" PRId64 " and %" PRId64 ")",
                    SHAPE_TEXT(*given_a), SHAPE_TEXT(*given_b), out->inner, b->dims[b->rank - 2]);
    }
    if (!shape_broadcast(&out->batch, b->rank - 2, b->dims)) {
        return fail(TN_ERR_SHAPE, "expected batch sizes that broadcast, got %s and %s",
                    SHAPE_TEXT(*given_a), SHAPE_TEXT(*given_b));
    }
    return TN_OK;
}

static void set_product_shape(op_request *request, const product *sizes)
{
    tn_shape *result = &request->results[0].shape;
    *result = sizes->batch;
    if (input_view(request, 0)->rank > 1) {
        result->dims[result->rank++] = sizes->rows;
    }
    if (input_view(request, 1)->rank > 1) {
        result->dims[result->rank++] = sizes->columns;
    }
}

static tn_status infer_matmul(op_request *request)
{
    product sizes;
    TRY(rule_take_dtype(request, 0, 2));
    TRY(read_product(request, &sizes));
    set_product_shape(request, &sizes);
    return TN_OK;
}

/* Views the zero points of a (side 0) as [..., M, 1], or those of b (side 1) as [..., 1, N], with
 * the batch of that operand. One for all has the dims [1, 1, 1]. False if they do not fit. */
static bool read_zeros(const op_request *request, const product *p, int side, tn_operand *out)
{
    const tn_operand *operand = side ? &p->b : &p->a;
    tn_shape lines = tn_shape_make(operand->rank, operand->dims);
    lines.dims[lines.rank - 1 - side] = 1;
    layout_copy(out, input_view(request, 2 + side));
    if (out->count == 1) {
        return layout_reshape(out, DIMS(1, 1, 1));
    }
    if (out->rank == 1 && side == 0) {
        layout_insert_axis(out, 1);
    }
    int64_t count = 0;
    return shape_check(lines.rank, lines.dims, &count) == TN_OK &&
           layout_broadcast(out, lines.rank, lines.dims);
}

static tn_status infer_matmul_int8(op_request *request)
{
    static const char *const forms[] = {"a_zero of one element, or one for each row of a as [M] or "
                                        "[..., M, 1]",
                                        "b_zero of one element, or one for each column of b as [N] "
                                        "or [..., 1, N]"};
    product sizes;
    TRY(rule_take_int8(request, 2));
    TRY(read_product(request, &sizes));
    for (int side = 0; side < 2; side++) {
        tn_operand zeros;
        if (optional_view(request, 2 + side) && !read_zeros(request, &sizes, side, &zeros)) {
            return fail(TN_ERR_SHAPE, "expected %s, got %s for %s", forms[side],
                        SHAPE_TEXT(*input_view(request, 2 + side)),
                        SHAPE_TEXT(*input_view(request, side)));
        }
    }
    set_product_shape(request, &sizes);
    return TN_OK;
}

static tn_status add_matrices(op_plan *to, tn_operand *view, tn_shape stack)
{
    int64_t count = 0;
    int64_t batch = shape_product(stack.dims, 0, stack.rank);
    int64_t rows = stack.dims[stack.rank++] = view->dims[view->rank - 2];
    int64_t columns = stack.dims[stack.rank++] = view->dims[view->rank - 1];
    TRY(shape_check(stack.rank, stack.dims, &count));
    layout_broadcast(view, stack.rank, stack.dims);
    plan_input(to, view, DIMS(batch, rows, columns));
    return TN_OK;
}

/* If b is a broadcast of one matrix and all the rows of a are evenly spaced, makes a one tall
 * matrix and b that one. */
static bool fold_broadcast(product *p, int64_t batch)
{
    for (int32_t axis = 0; axis < p->b.rank - 2; axis++) {
        if (p->b.dims[axis] > 1 && p->b.strides[axis] != 0) {
            return false;
        }
    }
    if (p->a.count == 0 || p->b.count == 0 || p->a.count / p->rows / p->inner != batch ||
        !layout_reshape(&p->a, DIMS(batch * p->rows, p->inner))) {
        return false;
    }
    for (int32_t axis = 0; axis < p->b.rank - 2; axis++) {
        layout_narrow(&p->b, axis, 0, 1, 1);
    }
    return true;
}

/* Adds a, b and the output. */
static tn_status add_product(const op_request *request, op_plan *to, product *p, bool may_fold)
{
    int64_t batch = shape_product(p->batch.dims, 0, p->batch.rank);
    if (p->b.count == p->inner * p->columns || (may_fold && fold_broadcast(p, batch))) {
        plan_input(to, &p->a, DIMS(1, batch * p->rows, p->inner)); /* one tall product */
        plan_input(to, &p->b, DIMS(1, p->inner, p->columns));
        plan_outputs(to, request, DIMS(1, batch * p->rows, p->columns));
        return TN_OK;
    }
    TRY(add_matrices(to, &p->a, p->batch));
    TRY(add_matrices(to, &p->b, p->batch));
    plan_outputs(to, request, DIMS(batch, p->rows, p->columns));
    return TN_OK;
}

static tn_status plan_matmul(const op_request *request, op_plan *to)
{
    if (request->inputs[1]->quantized) {
        return quantized_product_plan(request, to);
    }
    product p;
    TRY(read_product(request, &p));
    return add_product(request, to, &p, true);
}

/* Adds the zero points of a product whose output is in the plan. */
static tn_status add_zeros(op_plan *to, tn_operand *zeros, const product *p, int side)
{
    const int64_t *out = to->output_views[0].dims;
    if (!zeros || zeros->count == 1) {
        plan_input(to, zeros, DIMS(1, 1, 1));
    } else if (out[0] > 1) {
        return add_matrices(to, zeros, p->batch);
    } else if (side == 0) {
        plan_input(to, zeros, DIMS(1, out[1], 1));
    } else {
        for (int32_t axis = 0; axis < zeros->rank - 1; axis++) {
            layout_narrow(zeros, axis, 0, 1, 1);
        }
        plan_input(to, zeros, DIMS(1, 1, out[2]));
    }
    return TN_OK;
}

static tn_status plan_matmul_int8(const op_request *request, op_plan *to)
{
    product p;
    tn_operand views[2];
    tn_operand *zeros[2];
    TRY(read_product(request, &p));
    for (int side = 0; side < 2; side++) {
        bool given =
            optional_view(request, 2 + side) && read_zeros(request, &p, side, &views[side]);
        zeros[side] = given ? &views[side] : NULL;
    }
    const tn_operand *b_zero = optional_view(request, 3);
    TRY(add_product(request, to, &p, !b_zero || b_zero->rank <= 2));
    TRY(add_zeros(to, zeros[0], &p, 0));
    return add_zeros(to, zeros[1], &p, 1);
}

static tn_status infer_linear(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    const tn_operand *weight = input_view(request, 1);
    TRY(rule_take_weights(request, true));
    if (x->rank == 0 || weight->rank != 2 || weight->dims[1] != x->dims[x->rank - 1]) {
        return fail(TN_ERR_SHAPE, "expected x [..., in] and weight [out, in], got %s and %s",
                    SHAPE_TEXT(*x), SHAPE_TEXT(*weight));
    }
    rule_set_shape_of(request, x)->dims[x->rank - 1] = weight->dims[0];
    return rule_check_vector(request, 2, "bias", weight->dims[0]);
}

static tn_status plan_linear(const op_request *request, op_plan *to)
{
    if (request->inputs[1]->quantized) {
        return quantized_product_plan(request, to);
    }
    const tn_operand *weight = input_view(request, 1);
    int64_t rows = input_view(request, 0)->count / weight->dims[1];
    plan_input(to, input_view(request, 0), DIMS(rows, weight->dims[1]));
    plan_input(to, weight, 2, weight->dims);
    plan_input(to, optional_view(request, 2), DIMS(weight->dims[0]));
    plan_outputs(to, request, DIMS(rows, weight->dims[0]));
    return TN_OK;
}

static bool split_matmul(const op_request *request, int32_t axis, int32_t *along)
{
    const tn_operand *a = input_view(request, 0);
    const tn_operand *b = input_view(request, 1);
    int32_t batch_rank = request->results[0].shape.rank - (a->rank > 1) - (b->rank > 1);
    if (axis < batch_rank) {
        along[0] = split_broadcast(a, batch_rank + 2, axis);
        bool many = b->rank > 2 && shape_product(b->dims, 0, b->rank - 2) > 1;
        along[1] = many ? split_broadcast(b, batch_rank + 2, axis) : SPLIT_WHOLE;
        return true;
    }
    if (axis == batch_rank && a->rank > 1) {
        along[0] = a->rank - 2;
        return true;
    }
    along[1] = b->rank - 1;
    return true;
}

/* A zero point is cut with its operand, along an axis that it has. */
static bool split_matmul_int8(const op_request *request, int32_t axis, int32_t *along)
{
    split_matmul(request, axis, along);
    for (int side = 0; side < 2; side++) {
        const tn_operand *zeros = optional_view(request, 2 + side);
        if (zeros && along[side] >= 0) {
            int32_t rank = input_view(request, side)->rank - (zeros->rank == 1 && side == 0);
            int32_t own = split_broadcast(zeros, rank, along[side]);
            along[2 + side] = own >= 0 ? own : SPLIT_WHOLE;
        }
    }
    return true;
}

static bool split_linear(const op_request *request, int32_t axis, int32_t *along)
{
    if (!split_rows(request, axis, along)) {
        along[0] = SPLIT_WHOLE;
        along[1] = along[2] = 0;
    }
    return true;
}

const op_family matmul_family = {infer_matmul, plan_matmul, split_matmul};
const op_family matmul_int8_family = {infer_matmul_int8, plan_matmul_int8, split_matmul_int8};
const op_family linear_family = {infer_linear, plan_linear, split_linear};
