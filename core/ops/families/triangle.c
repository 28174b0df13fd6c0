/* tril and triu. */
#include "base/layout.h"
#include "base/shape.h"
#include "ops/families/family.h"
#include "ops/run/dispatch.h"

#include <tenon/ops.h>

static tn_status infer(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    TRY(request_take_dtype(request, 0, 1));
    if (x->rank == 0) {
        return fail(TN_ERR_SHAPE, "expected a matrix, got a scalar");
    }
    request_set_shape(request, x->rank, x->dims);
    if (x->rank == 1) { /* as in NumPy, a vector is every row of a square */
        request_set_shape(request, DIMS(x->dims[0], x->dims[0]));
    }
    /* Past the corners all diagonals are alike, and a kernel's sums cannot overflow. */
    int64_t rows = request->result.dims[request->result.rank - 2];
    int64_t columns = request->result.dims[request->result.rank - 1];
    int64_t *diagonal = &request->args.attrs.diagonal;
    *diagonal = *diagonal < -rows ? -rows : *diagonal > columns ? columns : *diagonal;
    return TN_OK;
}

static tn_status lower(launch *to)
{
    const tn_shape *shape = &to->request->result;
    tn_operand x = *input_view(to->request, 0);
    layout_broadcast(&x, shape->rank, shape->dims);
    const int64_t dims[] = {shape_product(x.dims, 0, x.rank - 2), x.dims[x.rank - 2],
                            x.dims[x.rank - 1]};
    TRY(launch_input(to, &x, 3, dims));
    return launch_outputs(to, 3, dims);
}

const op_family triangle_family = {.infer = infer, .lower = lower};

tn_tensor *tn_tril(const tn_tensor *x, int64_t diagonal)
{
    return op_result(&(op_request){.op = TN_OP_TRIL, INPUTS(x), .args.attrs.diagonal = diagonal});
}

tn_tensor *tn_triu(const tn_tensor *x, int64_t diagonal)
{
    return op_result(&(op_request){.op = TN_OP_TRIU, INPUTS(x), .args.attrs.diagonal = diagonal});
}
