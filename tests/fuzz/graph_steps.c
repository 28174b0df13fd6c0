/* The steps of a story that are one op, or little more. C leaves the order of arguments open, so
 * each call has at most one argument that makes a choice. */
#include "graph_story.h"

#include <math.h>

typedef tn_tensor *unary_fn(const tn_tensor *);
typedef tn_tensor *binary_fn(const tn_tensor *, const tn_tensor *);
typedef tn_tensor *scalar_fn(const tn_tensor *, tn_scalar);
typedef tn_tensor *reduce_fn(const tn_tensor *, tn_list, bool);

static int any_axis(story *self, const tn_tensor *x)
{
    int32_t rank = tn_tensor_shape(x).rank;
    return rank > 0 ? rank - 1 - choose(&self->input, (size_t)rank) : 0;
}

static tn_tensor *any_with_axes(story *self)
{
    tn_tensor *x = any_result(self);
    return tn_tensor_shape(x).rank > 0 ? x : tn_unsqueeze(x, TN_AXES(0));
}

static tn_scalar any_scalar(story *self, const tn_tensor *x)
{
    static const double numbers[] = {2, 1, 0, 3, 0.5, -1, -0.0, 0.1};
    int pick = choose(&self->input, is_float(x) ? 8 : 4);
    return is_float(x) ? TN_FLOAT(numbers[pick]) : TN_INT((int64_t)numbers[pick]);
}

tn_tensor *step_leaf(story *self)
{
    tn_shape shape = any_shape(self);
    return new_leaf(self, shape, any_dtype(self));
}

static tn_tensor *sliced(story *self, const tn_tensor *x)
{
    int axis = any_axis(self, x);
    int64_t length = tn_tensor_dim(x, axis);
    int64_t start = choose(&self->input, 256) % (length / 2 + 1);
    int64_t stop = length - choose(&self->input, 256) % (length / 2 + 1);
    return tn_slice(x, axis, start, stop, 1 + choose(&self->input, 5) / 2);
}

/* Some of its dims are the old ones, and others are split or joined. */
static tn_tensor *reshaped(story *self, const tn_tensor *x)
{
    tn_shape shape = {.rank = 1 + choose(&self->input, 4)};
    int64_t left = tn_tensor_count(x);
    for (int32_t axis = shape.rank - 1; axis > 0; axis--) {
        int64_t length = any_length(self);
        shape.dims[axis] = left % length == 0 ? length : 1;
        left /= shape.dims[axis];
    }
    shape.dims[0] = left;
    return tn_reshape(x, shape);
}

tn_tensor *step_view(story *self)
{
    tn_tensor *x = any_with_axes(self);
    int axis = any_axis(self, x);
    switch (choose(&self->input, 8)) {
    case 0:
        return tn_transpose(x, axis, any_axis(self, x));
    case 1:
        return tn_flip(x, TN_AXES(axis));
    case 2:
    case 3:
        return sliced(self, x);
    case 4:
        return reshaped(self, x);
    case 5: {
        x = tn_unsqueeze(x, TN_AXES(axis));
        tn_shape shape = tn_tensor_shape(x);
        shape.dims[axis] = any_length(self);
        return tn_broadcast_to(x, shape);
    }
    case 6:
        return tn_squeeze(tn_slice(x, axis, 0, 1, 1), TN_AXES(axis));
    default:
        return tn_contiguous(x);
    }
}

tn_tensor *step_unary(story *self)
{
    static unary_fn *const exact[] = {tn_neg,   tn_abs, tn_relu,      tn_square,
                                      tn_floor, tn_not, tn_ones_like, tn_zeros_like};
    static unary_fn *const curves[] = {tn_tanh, tn_sigmoid, tn_exp, tn_erf, tn_silu, tn_softplus};
    int way = choose(&self->input, 4);
    tn_tensor *x = way == 1 ? any_floats(self, 0) : any_result(self);
    if (way == 1) {
        return rounded(self, choose_from(&self->input, curves)(x));
    }
    return way == 3 ? tn_clip(x, TN_INT(0), any_scalar(self, x))
                    : choose_from(&self->input, exact)(x);
}

tn_tensor *step_binary(story *self)
{
    static binary_fn *const ops[] = {tn_add, tn_mul, tn_sub, tn_div, tn_maximum, tn_lt, tn_xor};
    static scalar_fn *const scalar_ops[] = {tn_add_scalar, tn_mul_scalar,     tn_sub_scalar,
                                            tn_div_scalar, tn_minimum_scalar, tn_ge_scalar};
    tn_tensor *a = any_result(self);
    int way = choose(&self->input, 4);
    if (way == 3) {
        tn_scalar number = any_scalar(self, a);
        scalar_fn *op = choose_from(&self->input, scalar_ops);
        expect_within(self, a, op == tn_div_scalar && number.real == 0 ? 0x1p-6 : 0, INFINITY);
        return op(a, number);
    }
    tn_tensor *b = way == 2 ? a : operand_beside(self, a, tn_tensor_dtype(a));
    binary_fn *op = choose_from(&self->input, ops);
    if (op == tn_div) {
        expect_within(self, way == 1 ? a : b, 0x1p-6, INFINITY);
    }
    return way == 1 ? op(b, a) : op(a, b);
}

tn_tensor *step_select(story *self)
{
    tn_tensor *a = any_result(self);
    tn_tensor *condition = operand_beside(self, a, TN_BOOL);
    return tn_where(condition, a, operand_beside(self, a, tn_tensor_dtype(a)));
}

tn_tensor *step_cast(story *self)
{
    tn_tensor *x = any_result(self);
    return converted(x, any_dtype(self));
}

tn_tensor *step_reduce(story *self)
{
    static reduce_fn *const ops[] = {tn_sum, tn_mean, tn_max, tn_min};
    tn_tensor *x = any_result(self);
    int mask = 1 + choose(&self->input, 32);
    tn_list axes = {0};
    for (int32_t back = 1; back <= tn_tensor_shape(x).rank; back++) {
        axes.values[axes.count] = -back;
        axes.count += mask >> (back - 1) & 1;
    }
    bool keeps = choose(&self->input, 2);
    int pick = choose(&self->input, 5);
    if (tn_tensor_dtype(x) == TN_BOOL) {
        return (pick % 2 ? tn_any : tn_all)(x, axes, keeps);
    }
    tn_tensor *result = pick == 4 ? tn_var(x, axes, keeps, 0) : ops[pick](x, axes, keeps);
    return pick == 2 || pick == 3 ? result : summed(self, result, x);
}

tn_tensor *step_line(story *self)
{
    tn_tensor *x = any_with_axes(self);
    int axis = any_axis(self, x);
    int way = choose(&self->input, 6);
    if (way == 4) {
        tn_tensor *indices = NULL;
        tn_tensor *values = tn_topk(x, (tn_tensor_dim(x, axis) + 1) / 2, axis, true, &indices);
        return choose(&self->input, 2) ? indices : values;
    }
    return way == 0   ? summed(self, tn_cumsum(x, axis), x)
           : way == 1 ? summed(self, tn_softmax(x, axis), x)
           : way == 2 ? tn_sort(x, axis, choose(&self->input, 2))
           : way == 3 ? tn_argmax(x, axis, choose(&self->input, 2))
                      : tn_tril(x, choose(&self->input, 3) - 1);
}

tn_tensor *step_join(story *self)
{
    tn_tensor *x = any_with_axes(self);
    int axis = any_axis(self, x);
    tn_shape shape = tn_tensor_shape(x);
    int way = choose(&self->input, 3);
    if (way == 2) {
        tn_list before = {.count = shape.rank}, after = {.count = shape.rank};
        before.values[axis] = choose(&self->input, 3);
        after.values[axis] = choose(&self->input, 3);
        return tn_pad(x, before, after, TN_INT(1));
    }
    shape.dims[axis] = way == 0 ? choose(&self->input, 4) : shape.dims[axis];
    const tn_tensor *parts[] = {x, operand(self, shape, tn_tensor_dtype(x)), x};
    return (way == 0 ? tn_concat : tn_stack)(parts, 2 + choose(&self->input, 2), axis);
}

/* Different indices along an axis of `x`, and the shape of what they pick. */
static tn_tensor *any_indices(story *self, const tn_tensor *x, int axis, tn_shape *picked)
{
    int64_t length = tn_tensor_dim(x, axis);
    *picked = tn_tensor_shape(x);
    picked->dims[axis] = length ? 1 + choose(&self->input, 256) % length : 0;
    return new_indices(self, picked->dims[axis], length);
}

tn_tensor *step_index(story *self)
{
    tn_tensor *x = any_with_axes(self);
    int axis = any_axis(self, x);
    tn_shape picked;
    tn_tensor *indices = any_indices(self, x, axis, &picked);
    return choose(&self->input, 2)
               ? tn_index_add(x, indices, operand(self, picked, tn_tensor_dtype(x)), axis)
               : tn_take(x, indices, axis);
}

/* It gives the whole of what it writes a part of, so that later steps read through an alias. */
tn_tensor *step_assign(story *self)
{
    tn_tensor *whole = any_writable(self);
    bool has_axes = tn_tensor_shape(whole).rank > 0;
    tn_tensor *part = has_axes && choose(&self->input, 2) ? sliced(self, whole) : whole;
    int way = choose(&self->input, 4);
    tn_tensor *source = way == 3 && has_axes ? tn_flip(part, TN_AXES(any_axis(self, part)))
                                             : operand_beside(self, part, tn_tensor_dtype(part));
    return tn_assign(part, way == 2 ? tn_add(part, source) : source) == TN_OK ? whole : NULL;
}

tn_tensor *step_index_assign(story *self)
{
    tn_tensor *x = any_writable(self);
    x = tn_tensor_shape(x).rank > 0 ? x : tn_unsqueeze(x, TN_AXES(0));
    int axis = any_axis(self, x);
    tn_shape picked;
    tn_tensor *indices = any_indices(self, x, axis, &picked);
    tn_tensor *values = operand(self, picked, tn_tensor_dtype(x));
    return tn_index_assign(x, indices, values, axis) == TN_OK ? x : NULL;
}
