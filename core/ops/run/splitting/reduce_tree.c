#include "ops/run/splitting/reduce_tree.h"
#include "base/types/dtype.h"
#include "ops/compose/compositions.h"
#include "ops/families/reduce.h"
#include "ops/run/dispatch.h"
#include "ops/run/outputs.h"
#include "ops/run/route.h"
#include "tensor/scope.h"

#include <stdlib.h>
#include <tenon/ops.h>

typedef struct tree {
    tn_op op;      /* reduces two partial results to one */
    tn_op part_op; /* reduces a part: `op`, or a mean, whose sum could overflow */
    tn_dtype part_dtype, total_dtype; /* wide enough that a step does not round or overflow */
    uint32_t mask;                    /* the reduced axes */
    tn_list axes;                     /* the same as a list */
    int32_t last_axis;                /* of those, the last that has several elements */
    int64_t part_size;                /* the most elements of a part */
    /* For a variance: what is taken off each term, unless NULL, and whether it is then squared. */
    const tn_tensor *centres[2];
    bool squares;
} tree;

static tn_tensor *reduce(const tree *how, tn_op op, const tn_tensor *x)
{
    return op_result(op, INPUTS(x), &(op_args){.axes = how->axes, .keepdims = true});
}

/* Joined along that axis, the two reach the kernel in the same form as the whole input would. */
static tn_tensor *combine(const tree *how, const tn_tensor *a, const tn_tensor *b)
{
    return reduce(how, how->op, tn_concat(INPUTS(a, b), how->last_axis));
}

static tn_tensor *of_part(const tree *how, const tn_tensor *x)
{
    tn_tensor *part = as_dtype(x, how->part_dtype);
    for (size_t i = 0; i < COUNT_OF(how->centres) && how->centres[i]; i++) {
        tn_tensor *centred = tn_sub(part, how->centres[i]);
        tn_release(part);
        part = centred;
    }
    tn_tensor *result = reduce(how, how->part_op, how->squares ? tn_mul(part, part) : part);
    result = as_dtype(result, how->total_dtype);
    return result && how->part_op == TN_OP_MEAN
               ? tn_mul_scalar(result, TN_INT(x->view.count / result->view.count))
               : result;
}

/* The reduced axis to cut next: a broadcast one, or else that with the longest stride. */
static int32_t axis_to_cut(const tn_operand *x, uint32_t mask)
{
    int32_t best = -1;
    for (int32_t axis = 0; axis < x->rank; axis++) {
        if (!(mask >> axis & 1) || x->dims[axis] == 1) {
            continue;
        }
        if (x->strides[axis] == 0) {
            return axis;
        }
        best = best < 0 || llabs(x->strides[axis]) > llabs(x->strides[best]) ? axis : best;
    }
    return best;
}

static tn_tensor *partial_result(const tree *how, const tn_tensor *x);

/* Every slice of a broadcast axis gives the same result, so doubling that gives all of them. */
static tn_tensor *repeated(const tree *how, const tn_tensor *x, int32_t axis)
{
    uint64_t times = (uint64_t)x->view.dims[axis];
    tn_tensor *one = partial_result(how, tn_slice(x, axis, 0, 1, 1));
    tn_tensor *total = tn_clone(one);
    for (int bit = 62 - __builtin_clzll(times); bit >= 0 && total; bit--) {
        scope temporaries;
        scope_enter(&temporaries);
        tn_tensor *next = combine(how, total, total);
        next = times >> bit & 1 ? combine(how, next, one) : next;
        tn_release(total);
        total = scope_leave(&temporaries, next);
    }
    return total;
}

static tn_tensor *of_part_or_halves(const tree *how, const tn_tensor *x)
{
    int32_t axis = axis_to_cut(&x->view, how->mask);
    if (axis < 0 || x->view.count <= how->part_size) {
        return of_part(how, x);
    }
    if (x->view.strides[axis] == 0) {
        return repeated(how, x, axis);
    }
    int64_t half = x->view.dims[axis] / 2;
    tn_tensor *first = partial_result(how, tn_slice(x, axis, 0, half, 1));
    return first ? combine(how, first, partial_result(how, tn_slice(x, axis, half, INT64_MAX, 1)))
                 : NULL;
}

/* The reduction of `x`, which may be a NULL, with its axes kept. */
static tn_tensor *partial_result(const tree *how, const tn_tensor *x)
{
    scope temporaries;
    scope_enter(&temporaries);
    return scope_leave(&temporaries, x ? of_part_or_halves(how, x) : NULL);
}

static bool can_cast(const tn_device *device, tn_dtype from, tn_dtype to)
{
    return from == to || device_has_cast(device, from, to);
}

static bool device_has_all_for(const op_request *request, const tree *how)
{
    const tn_device *device = request->device;
    tn_dtype total = how->total_dtype;
    bool is_float = dtype_in(request->dtype, TN_DTYPES_FLOAT) && dtype_in(total, TN_DTYPES_FLOAT);
    bool divides = how->op != request->op;
    return device_has_kernel(device, how->part_op, how->part_dtype) &&
           device_has_kernel(device, how->op, total) &&
           (!is_float || (can_cast(device, request->dtype, how->part_dtype) &&
                          can_cast(device, how->part_dtype, total) &&
                          can_cast(device, total, request->results[0].dtype))) &&
           (!divides || (device_has_kernel(device, TN_OP_DIV, total) &&
                         device_has_kernel(device, TN_OP_MUL, total))) &&
           (request->op != TN_OP_VAR || device_has_kernel(device, TN_OP_SUB, total));
}

/* These lose too much if a part's result is rounded to the input's dtype. */
static bool needs_wide_parts(const op_request *request)
{
    return request->op == TN_OP_VAR || request->op == TN_OP_PROD;
}

/* Totals of floats are kept in f64 if the device can. False if it cannot make the tree at all. */
static bool choose_dtypes(const op_request *request, tree *how)
{
    how->part_op = how->op;
    how->part_dtype = request->dtype;
    how->total_dtype = request->results[0].dtype;
    if (!dtype_in(request->dtype, TN_DTYPES_FLOAT) ||
        (how->op != TN_OP_SUM && how->op != TN_OP_PROD)) {
        return device_has_all_for(request, how);
    }
    tn_dtype computed = dtype_compute(request->dtype);
    tree wide = *how;
    wide.part_op = request->op == TN_OP_MEAN && computed != TN_F64 ? TN_OP_MEAN : how->op;
    wide.part_dtype = needs_wide_parts(request) ? TN_F64 : computed;
    wide.total_dtype = TN_F64;
    if (device_has_all_for(request, &wide)) {
        *how = wide;
        return true;
    }
    how->part_dtype = how->total_dtype = computed;
    return device_has_all_for(request, how);
}

/* Slices of the result read memory in order if the outermost axis in memory is one that stays. They
 * also cost less than wide parts, if the terms of one result fit a piece. */
static bool slices_serve_better(const op_request *request, const tree *how, size_t limit)
{
    const tn_operand *x = input_view(request, 0);
    int32_t cut = axis_to_cut(x, how->mask);
    if (cut < 0 || request->count > how->part_size / 16 ||
        (needs_wide_parts(request) && x->strides[cut] != 0 &&
         tn_dtype_bytes(x->dtype, x->count / request->count) <= limit)) {
        return true;
    }
    for (int32_t axis = 0; axis < x->rank && x->strides[cut] != 0; axis++) {
        if (x->dims[axis] > 1 && llabs(x->strides[axis]) > llabs(x->strides[cut])) {
            return true;
        }
    }
    return false;
}

static tn_tensor *whole_result(const op_request *request, tree *how)
{
    const tn_tensor *x = request->inputs[0];
    int64_t terms = x->view.count / request->count;
    tn_tensor *result = partial_result(how, x);
    result = how->op != request->op ? tn_div_scalar(result, TN_INT(terms)) : result;
    if (!result || request->op != TN_OP_VAR) {
        return result;
    }
    how->centres[0] = result;
    /* A mean that is no wider than the terms has rounded, and a second one takes off the rest. */
    if (how->total_dtype == request->dtype) {
        how->centres[1] = tn_div_scalar(partial_result(how, x), TN_INT(terms));
        if (!how->centres[1]) {
            return NULL;
        }
    }
    how->squares = true;
    double freedom = (double)terms - request->args->attrs.correction;
    return tn_div_scalar(partial_result(how, x), TN_FLOAT(freedom < 0 ? 0 : freedom));
}

tn_status reduce_as_tree(op_request *request, size_t limit)
{
    const tn_operand *x = input_view(request, 0);
    bool divides = request->op == TN_OP_MEAN || request->op == TN_OP_VAR;
    tree how = {.op = divides ? TN_OP_SUM : request->op,
                .mask = reduction_mask(request),
                .axes = request->args->axes};
    for (int32_t axis = 0; axis < x->rank; axis++) {
        how.last_axis = how.mask >> axis & 1 && x->dims[axis] > 1 ? axis : how.last_axis;
    }
    if (!choose_dtypes(request, &how)) {
        return TN_DECLINED;
    }
    /* A variance holds three tensors of a part's size at a time. */
    how.part_size =
        (int64_t)(limit / tn_dtype_bytes(how.part_dtype, request->op == TN_OP_VAR ? 3 : 1));
    if (slices_serve_better(request, &how, limit)) {
        return TN_DECLINED;
    }
    /* A kernel may decline a part, and yet take the whole. */
    saved_error earlier = error_suspend();
    tn_tensor *result = as_dtype(whole_result(request, &how), request->results[0].dtype);
    bool declined = !result && tn_last_status() == TN_ERR_UNSUPPORTED_OP;
    error_resume(earlier, result || declined);
    return declined ? TN_DECLINED
                    : output_give(request, tn_reshape(result, request->results[0].shape));
}
