/* tril and triu. */
#include "base/layout.h"
#include "base/shape.h"
#include "ops/families/checks.h"

static tn_status infer(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    TRY(rule_take_dtype(request, 0, 1));
    if (x->rank == 0) {
        return fail(TN_ERR_SHAPE, "expected a matrix, got a scalar");
    }
    rule_set_shape_of(request, x);
    if (x->rank == 1) { /* as in NumPy, a vector is every row of a square */
        rule_set_shape(request, DIMS(x->dims[0], x->dims[0]));
    }
    /* Past the corners all diagonals are alike, and a kernel's sums cannot overflow. */
    int64_t rows = request->results[0].shape.dims[request->results[0].shape.rank - 2];
    int64_t columns = request->results[0].shape.dims[request->results[0].shape.rank - 1];
    int64_t *diagonal = &request->args->attrs.diagonal;
    *diagonal = *diagonal < -rows ? -rows : *diagonal > columns ? columns : *diagonal;
    return TN_OK;
}

static tn_status plan(const op_request *request, op_plan *to)
{
    const tn_shape *shape = &request->results[0].shape;
    tn_operand x = *input_view(request, 0);
    layout_broadcast(&x, shape->rank, shape->dims);
    const int64_t dims[] = {shape_product(x.dims, 0, x.rank - 2), x.dims[x.rank - 2],
                            x.dims[x.rank - 1]};
    plan_input(to, &x, 3, dims);
    plan_outputs(to, request, 3, dims);
    return TN_OK;
}

static bool split(const op_request *request, int32_t axis, int32_t *along)
{
    along[0] = axis;
    return axis < input_view(request, 0)->rank - 2;
}

const op_family triangle_family = {infer, plan, split};
