#include "ops/compose/search.h"
#include "base/types/dtype.h"
#include "ops/compose/operands.h"
#include "tensor/scope.h"

/* `last` holds the index of the last element that is known to come before each value, or -1. Each
 * moves on by `step`, if the element there comes before its value too. */
static tn_tensor *advanced(const op_request *request, const tn_tensor *last, int64_t step)
{
    const tn_tensor *sorted = request->inputs[0];
    const tn_tensor *values = request->inputs[1];
    bool right = request->args->attrs.right;
    tn_tensor *next =
        tn_minimum_scalar(tn_add_scalar(last, TN_INT(step)), TN_INT(sorted->view.count - 1));
    tn_tensor *element = tn_take(sorted, next, 0);
    tn_tensor *moved = right ? tn_where(tn_le(element, values), next, last)
                             : tn_where(tn_le(values, element), last, next);
    if (!dtype_in(request->dtype, TN_DTYPES_FLOAT)) {
        return moved;
    }
    /* NaN is the largest, so nothing lies right of it, and it lies left of nothing. */
    return right ? tn_where(tn_ne(values, values), next, moved)
                 : tn_where(tn_ne(element, element), last, moved);
}

tn_tensor *searchsorted_by_halving(const op_request *request)
{
    tn_tensor *last = tn_full(TN_SHAPE_SCALAR, TN_INT(-1),
                              TN_OPTIONS(.device = request->device, .dtype = TN_I64));
    uint64_t length = (uint64_t)input_view(request, 0)->count;
    for (int64_t step = (int64_t)1 << (63 - __builtin_clzll(length)); step && last; step /= 2) {
        scope temporaries;
        scope_enter(&temporaries);
        tn_tensor *moved = scope_leave(&temporaries, advanced(request, last, step));
        tn_release(last);
        last = moved;
    }
    return tn_add_scalar(last, TN_INT(1));
}
