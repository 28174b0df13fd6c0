/* Matrix products: matmul and linear. */
#include "base/layout.h"
#include "base/shape.h"
#include "ops/families/family.h"
#include "ops/families/parameters.h"
#include "ops/run/dispatch.h"

#include <inttypes.h>
#include <tenon/ops.h>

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
    *a = *given_a;
    *b = *given_b;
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

static tn_status infer_matmul(op_request *request)
{
    product sizes;
    TRY(request_take_dtype(request, 0, 2));
    TRY(read_product(request, &sizes));
    tn_shape *result = &request->result;
    *result = sizes.batch;
    if (input_view(request, 0)->rank > 1) {
        result->dims[result->rank++] = sizes.rows;
    }
    if (input_view(request, 1)->rank > 1) {
        result->dims[result->rank++] = sizes.columns;
    }
    return TN_OK;
}

static tn_status add_matrices(launch *to, tn_operand *view, tn_shape stack)
{
    int64_t count = 0;
    int64_t batch = shape_product(stack.dims, 0, stack.rank);
    int64_t rows = stack.dims[stack.rank++] = view->dims[view->rank - 2];
    int64_t columns = stack.dims[stack.rank++] = view->dims[view->rank - 1];
    TRY(shape_check(stack.rank, stack.dims, &count));
    layout_broadcast(view, stack.rank, stack.dims);
    return launch_input(to, view, DIMS(batch, rows, columns));
}

static tn_status lower_matmul(launch *to)
{
    product p;
    TRY(read_product(to->request, &p));
    int64_t batch = shape_product(p.batch.dims, 0, p.batch.rank);
    if (p.b.count == p.inner * p.columns) { /* one matrix for the whole batch: one tall product */
        TRY(launch_input(to, &p.a, DIMS(1, batch * p.rows, p.inner)));
        TRY(launch_input(to, &p.b, DIMS(1, p.inner, p.columns)));
        return launch_outputs(to, DIMS(1, batch * p.rows, p.columns));
    }
    TRY(add_matrices(to, &p.a, p.batch));
    TRY(add_matrices(to, &p.b, p.batch));
    return launch_outputs(to, DIMS(batch, p.rows, p.columns));
}

static tn_status infer_linear(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    const tn_operand *weight = input_view(request, 1);
    TRY(request_take_dtype(request, 0, 3));
    if (x->rank == 0 || weight->rank != 2 || weight->dims[1] != x->dims[x->rank - 1]) {
        return fail(TN_ERR_SHAPE, "expected x [..., in] and weight [out, in], got %s and %s",
                    SHAPE_TEXT(*x), SHAPE_TEXT(*weight));
    }
    request_set_shape(request, x->rank, x->dims);
    request->result.dims[x->rank - 1] = weight->dims[0];
    return parameter_check(request, 2, "bias", weight->dims[0]);
}

static tn_status lower_linear(launch *to)
{
    const op_request *request = to->request;
    const tn_operand *weight = input_view(request, 1);
    int64_t rows = input_view(request, 0)->count / weight->dims[1];
    TRY(launch_input(to, input_view(request, 0), DIMS(rows, weight->dims[1])));
    TRY(launch_input(to, weight, 2, weight->dims));
    TRY(launch_input(to, optional_view(request, 2), DIMS(weight->dims[0])));
    return launch_outputs(to, DIMS(rows, weight->dims[0]));
}

const op_family matmul_family = {
    .infer = infer_matmul, .lower = lower_matmul, .when_empty = bias_alone};
const op_family linear_family = {
    .infer = infer_linear, .lower = lower_linear, .when_empty = bias_alone};

tn_tensor *tn_matmul(const tn_tensor *a, const tn_tensor *b)
{
    return op_result(&(op_request){.op = TN_OP_MATMUL, INPUTS(a, b)});
}

tn_tensor *tn_linear(const tn_tensor *x, const tn_tensor *weight, const tn_tensor *bias)
{
    return op_result(&(op_request){.op = TN_OP_LINEAR, INPUTS(x, weight, bias)});
}
