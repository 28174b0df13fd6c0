/* Det, of all the matrices of a batch at once. */
#include "ops/checks.h"

/* One step of Gaussian elimination with partial pivoting, on [batch, size, size]. Gives matrices of
 * one size less, and the factors by which their determinants differ. */
static tn_tensor *eliminate(node_call *call, const tn_tensor *a, tn_tensor **factor)
{
    int64_t batch = tn_tensor_dim(a, 0), size = tn_tensor_dim(a, 1);
    tn_tensor *chosen = tn_argmax(tn_abs(tn_slice(a, 2, 0, 1, 1)), 1, true);
    tn_tensor *row = tn_gather(a, tn_broadcast_to(chosen, TN_SHAPE(batch, 1, size)), 1);
    tn_tensor *pivot = tn_slice(row, 2, 0, 1, 1);
    *factor = tn_where(tn_eq_scalar(chosen, TN_INT(0)), pivot, tn_neg(pivot));
    tn_tensor *is_chosen = tn_eq(chosen, along_axis(counting(call, size, TN_I64), 3, 1));
    tn_tensor *others = tn_slice(tn_where(is_chosen, tn_slice(a, 1, 0, 1, 1), a), 1, 1, size, 1);
    tn_tensor *divisor =
        tn_where(tn_eq_scalar(pivot, TN_FLOAT(0)),
                 filled(call, TN_SHAPE_SCALAR, TN_FLOAT(1), tn_tensor_dtype(a)), pivot);
    tn_tensor *ratios = tn_div(tn_slice(others, 2, 0, 1, 1), divisor);
    return tn_sub(tn_slice(others, 2, 1, size, 1), tn_mul(ratios, tn_slice(row, 2, 1, size, 1)));
}

static tn_status map_det(node_call *call)
{
    const tn_tensor *x = input(call, 0);
    tn_shape shape = tn_tensor_shape(x);
    TRY(expect_kind(call, 0, "X", TN_KIND_FLOAT));
    if (shape.rank < 2 || shape.dims[shape.rank - 1] != shape.dims[shape.rank - 2]) {
        return misfit("X must hold square matrices");
    }
    shape.rank -= 2;
    if (tn_tensor_count(x) == 0) {
        return give(call, 0, filled(call, shape, TN_FLOAT(1), tn_tensor_dtype(x)));
    }
    int64_t size = tn_tensor_dim(x, -1);
    tn_tensor *a = tn_reshape(widened(x), TN_SHAPE(-1, size, size));
    tn_tensor *product = filled(call, TN_SHAPE_SCALAR, TN_FLOAT(1), tn_tensor_dtype(a));
    for (; size > 1 && a; size--) {
        tn_scope *scope = tn_scope_begin();
        TRY(scope ? TN_OK : failed());
        tn_tensor *factor = NULL, *rest = tn_escape(eliminate(call, a, &factor));
        product = tn_escape(tn_mul(product, factor));
        tn_scope_end(scope);
        tn_release(a);
        a = rest;
    }
    return give(call, 0, as_dtype(tn_reshape(tn_mul(product, a), shape), tn_tensor_dtype(x)));
}

const op_mapping determinant_mappings[] = {
    {"Det", map_det, INPUTS(1, 1)},
    {0},
};
