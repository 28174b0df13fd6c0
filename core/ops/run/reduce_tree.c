#include "ops/run/reduce_tree.h"
#include "base/dtype.h"
#include "ops/compose/compositions.h"
#include "ops/families/reduce.h"
#include "ops/run/dispatch.h"
#include "ops/run/outputs.h"
#include "ops/run/route.h"
#include "tensor/scope.h"

#include <math.h>
#include <stdlib.h>
#include <tenon/ops.h>

typedef struct tree {
    tn_op op;          /* reduces a part, and then two partial results to one */
    tn_dtype dtype;    /* of a part, which is f32 where f16 or bf16 would round at each step */
    uint32_t mask;     /* the reduced axes */
    tn_list axes;      /* the same as a list */
    int64_t part_size; /* the most elements of a part */
    const tn_tensor *centre; /* for a variance: the mean, from which each part's distance counts */
} tree;

static tn_tensor *reduce(const tree *how, const tn_tensor *x, tn_list axes)
{
    return op_result(how->op, INPUTS(x), &(op_args){.axes = axes, .keepdims = true});
}

static tn_tensor *combine(const tree *how, const tn_tensor *a, const tn_tensor *b, int32_t axis)
{
    return reduce(how, tn_concat(INPUTS(a, b), axis), TN_AXES(axis));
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
        tn_tensor *next = combine(how, total, total, axis);
        next = times >> bit & 1 ? combine(how, next, one, axis) : next;
        tn_release(total);
        total = scope_leave(&temporaries, next);
    }
    return total;
}

static tn_tensor *of_part_or_halves(const tree *how, const tn_tensor *x)
{
    int32_t axis = axis_to_cut(&x->view, how->mask);
    if (axis < 0 || x->view.count <= how->part_size) {
        tn_tensor *part = as_dtype(x, how->dtype);
        part = how->centre ? tn_sub(part, how->centre) : part;
        return reduce(how, how->centre ? tn_mul(part, part) : part, how->axes);
    }
    if (x->view.strides[axis] == 0) {
        return repeated(how, x, axis);
    }
    int64_t half = x->view.dims[axis] / 2;
    tn_tensor *first = partial_result(how, tn_slice(x, axis, 0, half, 1));
    return first ? combine(how, first, partial_result(how, tn_slice(x, axis, half, INT64_MAX, 1)),
                           axis)
                 : NULL;
}

/* The reduction of `x`, which may be a NULL, with its axes kept. */
static tn_tensor *partial_result(const tree *how, const tn_tensor *x)
{
    scope temporaries;
    scope_enter(&temporaries);
    return scope_leave(&temporaries, x ? of_part_or_halves(how, x) : NULL);
}

static bool device_has_all_for(const op_request *request, const tree *how)
{
    const tn_device *device = request->device;
    tn_dtype partial = how->dtype == request->dtype ? request->results[0].dtype : how->dtype;
    bool divides = how->op != request->op;
    return device_has_kernel(device, how->op, how->dtype) &&
           device_has_kernel(device, how->op, partial) &&
           (how->dtype == request->dtype ||
            (device_has_cast(device, request->dtype, how->dtype) &&
             device_has_cast(device, how->dtype, request->dtype))) &&
           (!divides || device_has_kernel(device, TN_OP_DIV, partial)) &&
           (request->op != TN_OP_VAR || (device_has_kernel(device, TN_OP_SUB, partial) &&
                                         device_has_kernel(device, TN_OP_MUL, partial)));
}

/* Slices of the result read memory in order if the outermost axis in memory is one that stays. */
static bool slices_serve_better(const tn_operand *x, uint32_t mask, int64_t part_size,
                                int64_t results)
{
    int32_t cut = axis_to_cut(x, mask);
    if (cut < 0 || results > part_size / 16) {
        return true;
    }
    for (int32_t axis = 0; axis < x->rank && x->strides[cut] != 0; axis++) {
        if (x->dims[axis] > 1 && llabs(x->strides[axis]) > llabs(x->strides[cut])) {
            return true;
        }
    }
    return false;
}

tn_status reduce_as_tree(op_request *request, size_t limit)
{
    const tn_tensor *x = request->inputs[0];
    bool divides = request->op == TN_OP_MEAN || request->op == TN_OP_VAR;
    bool rounds = divides || op_table[request->op].results[0] == RESULT_SUM;
    tree how = {.op = divides ? TN_OP_SUM : request->op,
                .dtype = rounds ? dtype_compute(request->dtype) : request->dtype,
                .mask = reduction_mask(request),
                .axes = request->args->axes};
    /* A variance holds three tensors of a part's size at a time. */
    how.part_size = (int64_t)(limit / tn_dtype_bytes(how.dtype, request->op == TN_OP_VAR ? 3 : 1));
    if (slices_serve_better(&x->view, how.mask, how.part_size, request->count) ||
        !device_has_all_for(request, &how)) {
        return TN_DECLINED;
    }
    int64_t terms = x->view.count / request->count;
    tn_tensor *result = partial_result(&how, x);
    result = divides ? tn_div_scalar(result, TN_INT(terms)) : result;
    if (result && request->op == TN_OP_VAR) {
        how.centre = result;
        result = tn_div_scalar(partial_result(&how, x),
                               TN_FLOAT(fmax((double)terms - request->args->attrs.correction, 0)));
    }
    return output_give(request, tn_reshape(as_dtype(result, request->results[0].dtype),
                                           request->results[0].shape));
}
