/* The steps of a story that the passes may rewrite: products with what follows them, and ops that
 * are spelled out. Each may be spelled a little wrongly, and must then be left as it is. */
#include "graph_story.h"

#include <math.h>

/* Now and then a part of a form is kept for later steps, is followed by a write, or is read
 * backwards. */
static tn_tensor *part(story *self, tn_tensor *x)
{
    int way = choose(&self->input, 32);
    self->spare = way >= 30 ? x : self->spare;
    if (way == 29) {
        tn_tensor *other = any_writable(self);
        insist(tn_assign(other, tn_ones_like(other)) == TN_OK);
    }
    return way == 28 && tn_tensor_shape(x).rank > 0 ? tn_flip(x, TN_AXES(-1)) : x;
}

static double about(story *self, double number)
{
    return choose(&self->input, 16) == 15 ? 1.5 * number : number;
}

static tn_tensor *times(story *self, tn_tensor *x, double number)
{
    number = about(self, number);
    const tn_options *like = TN_OPTIONS(.device = self->device, .dtype = tn_tensor_dtype(x));
    int way = choose(&self->input, 3);
    return part(self, way == 0   ? tn_mul_scalar(x, TN_FLOAT(number))
                      : way == 1 ? tn_div_scalar(x, TN_FLOAT(1 / number))
                                 : tn_mul(tn_full(TN_SHAPE(1), TN_FLOAT(number), like), x));
}

static tn_tensor *plus(story *self, tn_tensor *x, double number)
{
    return part(self, tn_add_scalar(x, TN_FLOAT(about(self, number))));
}

static tn_tensor *both(story *self, tn_tensor *a, tn_tensor *b)
{
    return choose(&self->input, 2) ? tn_mul(a, b) : tn_mul(b, a);
}

/* Up to three scales and shifts. `channels` is the shape of one with a value for each channel. */
static tn_tensor *with_affine(story *self, tn_tensor *y, tn_shape channels)
{
    for (int left = choose(&self->input, 4); y && left > 0; left--) {
        y = part(self, y);
        tn_dtype dtype = tn_tensor_dtype(y);
        int way = choose(&self->input, 12);
        tn_tensor *other =
            way < 6 ? new_leaf(self, channels, dtype) : operand_beside(self, y, dtype);
        y = way % 6 == 0   ? tn_add(y, other)
            : way % 6 == 1 ? both(self, y, other)
            : way % 6 == 2 ? tn_sub(y, other)
            : way % 6 == 3 ? tn_add(other, y)
            : way % 6 == 4 ? tn_sub(other, y)
                           : tn_div(y, tn_add_scalar(tn_abs(other), TN_INT(1)));
        y = summed(self, y, other);
    }
    return y;
}

static tn_tensor *weight_of(story *self, tn_shape shape, tn_dtype dtype)
{
    tn_tensor *weight = operand(self, shape, dtype);
    self->is_rounded = true;
    expect_within(self, weight, 0, MOST_TAME);
    return weight;
}

/* A length that keeps a result of that many rows small. */
static int64_t any_width(story *self, int64_t rows)
{
    int64_t width = any_length(self);
    return rows * width <= MOST_ELEMENTS ? width : 1;
}

static int64_t rows_of(const tn_tensor *x)
{
    return tn_tensor_dim(x, -1) ? tn_tensor_count(x) / tn_tensor_dim(x, -1) : MOST_ELEMENTS;
}

tn_tensor *step_product(story *self)
{
    tn_tensor *x = any_floats(self, 1);
    tn_dtype dtype = tn_tensor_dtype(x);
    int64_t depth = tn_tensor_dim(x, -1);
    int64_t width = any_width(self, rows_of(x) > depth ? rows_of(x) : depth);
    int way = choose(&self->input, 5);
    tn_tensor *weight =
        weight_of(self, way ? TN_SHAPE(width, depth) : TN_SHAPE(depth, width), dtype);
    const tn_tensor *bias = way == 3 ? weight_of(self, TN_SHAPE(width), dtype) : TN_NO_TENSOR;
    if (way == 4) {
        leaf fixed = {.shape = TN_SHAPE(width, depth), .dtype = dtype};
        weight = tn_quantize(leaf_values(&fixed, 0, self->device), TN_SCHEME_Q8, 32);
    }
    tn_tensor *y = way < 2 ? tn_matmul(x, way ? tn_transpose(weight, 0, 1) : weight)
                           : tn_linear(x, weight, bias);
    return with_affine(self, summed(self, y, x), TN_SHAPE(width));
}

tn_tensor *step_convolution(story *self)
{
    tn_tensor *x = any_floats(self, 4);
    if (tn_tensor_shape(x).rank > 4) {
        return NULL;
    }
    tn_dtype dtype = tn_tensor_dtype(x);
    int64_t inner = tn_tensor_dim(x, 1);
    int64_t outer = 1 + choose(&self->input, 3);
    int64_t size = 1 + choose(&self->input, 2);
    tn_tensor *weight = weight_of(self, TN_SHAPE(outer, inner, size, size), dtype);
    const tn_tensor *bias =
        choose(&self->input, 2) ? weight_of(self, TN_SHAPE(outer), dtype) : TN_NO_TENSOR;
    int way = choose(&self->input, 8);
    tn_list ones = TN_AXES(1, 1), padding = TN_AXES(size - 1, size - 1);
    tn_tensor *y = (way % 2 ? tn_conv : tn_conv2d)(x, weight, bias, ones, padding, ones, 1);
    y = summed(self, y, x);
    if (way >= 4) {
        tn_tensor *mean = weight_of(self, TN_SHAPE(outer), dtype);
        tn_tensor *variance = tn_abs(weight_of(self, TN_SHAPE(outer), dtype));
        y = summed(self,
                   tn_batch_norm(y, mean, variance, way < 6 ? mean : TN_NO_TENSOR, bias, 0.25), y);
    }
    return with_affine(self, y, TN_SHAPE(outer, 1, 1));
}

tn_tensor *step_activation(story *self)
{
    tn_tensor *x = any_floats(self, 1);
    int way = choose(&self->input, 4);
    tn_tensor *y = NULL;
    if (way == 0) {
        y = both(self, x, part(self, tn_sigmoid(x)));
    } else if (way == 1) {
        y = tn_div(x, plus(self, part(self, tn_exp(times(self, x, -1))), 1));
    } else {
        tn_tensor *cubic = way == 2 ? NULL : times(self, tn_pow_scalar(x, TN_INT(3)), 0.044715);
        tn_tensor *gate = way == 2 ? tn_erf(times(self, x, M_SQRT1_2))
                                   : tn_tanh(times(self, tn_add(x, cubic), sqrt(M_2_PI)));
        gate = plus(self, part(self, gate), 1);
        y = choose(&self->input, 2) ? times(self, both(self, x, gate), 0.5)
                                    : both(self, times(self, x, 0.5), gate);
    }
    return summed(self, y, x);
}

static tn_tensor *row_mean(story *self, tn_tensor *x)
{
    int way = choose(&self->input, 8);
    int64_t length = tn_tensor_dim(x, -1);
    tn_tensor *mean =
        way == 7   ? tn_mean(x, TN_AXES(0), true)
        : way == 6 ? tn_unsqueeze(tn_mean(x, TN_AXES(-1), false), TN_AXES(-1))
        : way < 4  ? tn_mean(x, TN_AXES(-1), true)
                   : times(self, tn_sum(x, TN_AXES(-1), true), 1.0 / (double)(length ? length : 1));
    return part(self, summed(self, mean, x));
}

tn_tensor *step_norm(story *self)
{
    tn_tensor *x = any_floats(self, 1);
    int way = choose(&self->input, 5);
    tn_tensor *top = way % 2 || way == 2 ? part(self, tn_sub(x, row_mean(self, x))) : x;
    tn_tensor *y = NULL;
    if (way >= 3) {
        y = way == 3 ? tn_rms_norm(top, TN_NO_TENSOR, 0.25)
                     : tn_layer_norm(top, TN_NO_TENSOR, TN_NO_TENSOR, 0.25);
    } else {
        tn_tensor *squares = choose(&self->input, 2) ? tn_square(top) : tn_mul(top, top);
        tn_tensor *spread = way == 2 ? summed(self, tn_var(x, TN_AXES(-1), true, 0), x)
                                     : row_mean(self, part(self, squares));
        spread = plus(self, spread, 0.25);
        y = choose(&self->input, 2) ? both(self, top, part(self, tn_rsqrt(spread)))
                                    : tn_div(top, part(self, tn_sqrt(spread)));
    }
    return with_affine(self, summed(self, y, x), TN_SHAPE(tn_tensor_dim(x, -1)));
}

tn_tensor *step_attention(story *self)
{
    tn_tensor *q = any_floats(self, 2);
    tn_dtype dtype = tn_tensor_dtype(q);
    tn_shape keys = tn_tensor_shape(q);
    keys.dims[keys.rank - 2] = any_width(self, tn_tensor_count(q) + rows_of(q));
    tn_tensor *k = weight_of(self, keys, dtype);
    tn_tensor *v = weight_of(self, keys, dtype);
    tn_tensor *scores = part(self, summed(self, tn_matmul(q, tn_transpose(k, -1, -2)), q));
    scores = choose(&self->input, 4) ? times(self, scores, 0.25) : scores;
    int way = choose(&self->input, 4);
    tn_tensor *mask = way ? operand_beside(self, scores, way == 1 ? dtype : TN_BOOL) : NULL;
    tn_tensor *hidden = tn_full(TN_SHAPE(1), TN_FLOAT(-INFINITY),
                                TN_OPTIONS(.device = self->device, .dtype = dtype));
    expect_within(self, mask, 0, MOST_TAME);
    scores = way == 0   ? scores
             : way == 1 ? rounded(self, tn_add(scores, mask))
             : way == 2 ? tn_where(mask, scores, hidden)
                        : tn_where(mask, hidden, scores);
    int axis = choose(&self->input, 16) == 15 ? -2 : -1;
    tn_tensor *weights = part(self, rounded(self, tn_softmax(part(self, scores), axis)));
    return rounded(self, tn_matmul(weights, v));
}
