/* The ops. Each borrows its inputs, runs on their device and returns a new handle, or NULL.
 *
 * Tensor operands have one device and one dtype, and broadcast as in NumPy. An axis may be
 * negative. docs/ops.md defines every result.
 */
#ifndef TENON_OPS_H
#define TENON_OPS_H

#include <tenon/op.h>
#include <tenon/tensor.h>

TN_BEGIN_DECLS

/* Elementwise, on floats. The last three give bools. */
TN_API tn_tensor *tn_exp(const tn_tensor *x);
TN_API tn_tensor *tn_expm1(const tn_tensor *x);
TN_API tn_tensor *tn_log(const tn_tensor *x);
TN_API tn_tensor *tn_log1p(const tn_tensor *x);
TN_API tn_tensor *tn_log2(const tn_tensor *x);
TN_API tn_tensor *tn_log10(const tn_tensor *x);
TN_API tn_tensor *tn_sqrt(const tn_tensor *x);
TN_API tn_tensor *tn_rsqrt(const tn_tensor *x);
TN_API tn_tensor *tn_recip(const tn_tensor *x);
TN_API tn_tensor *tn_sin(const tn_tensor *x);
TN_API tn_tensor *tn_cos(const tn_tensor *x);
TN_API tn_tensor *tn_tan(const tn_tensor *x);
TN_API tn_tensor *tn_asin(const tn_tensor *x);
TN_API tn_tensor *tn_acos(const tn_tensor *x);
TN_API tn_tensor *tn_atan(const tn_tensor *x);
TN_API tn_tensor *tn_sinh(const tn_tensor *x);
TN_API tn_tensor *tn_cosh(const tn_tensor *x);
TN_API tn_tensor *tn_tanh(const tn_tensor *x);
TN_API tn_tensor *tn_asinh(const tn_tensor *x);
TN_API tn_tensor *tn_acosh(const tn_tensor *x);
TN_API tn_tensor *tn_atanh(const tn_tensor *x);
TN_API tn_tensor *tn_erf(const tn_tensor *x);
TN_API tn_tensor *tn_floor(const tn_tensor *x);
TN_API tn_tensor *tn_ceil(const tn_tensor *x);
TN_API tn_tensor *tn_round(const tn_tensor *x);
TN_API tn_tensor *tn_trunc(const tn_tensor *x);
TN_API tn_tensor *tn_isnan(const tn_tensor *x);
TN_API tn_tensor *tn_isinf(const tn_tensor *x);
TN_API tn_tensor *tn_signbit(const tn_tensor *x);

/* Elementwise, on floats and ints. A bound of clip may be TN_NO_SCALAR. */
TN_API tn_tensor *tn_abs(const tn_tensor *x);
TN_API tn_tensor *tn_neg(const tn_tensor *x);
TN_API tn_tensor *tn_sign(const tn_tensor *x);
TN_API tn_tensor *tn_square(const tn_tensor *x);
TN_API tn_tensor *tn_relu(const tn_tensor *x);
TN_API tn_tensor *tn_clip(const tn_tensor *x, tn_scalar min, tn_scalar max);

/* Activations, on floats. gelu is the erf form, or with `approximate` the tanh form. */
TN_API tn_tensor *tn_sigmoid(const tn_tensor *x);
TN_API tn_tensor *tn_silu(const tn_tensor *x);
TN_API tn_tensor *tn_softplus(const tn_tensor *x);
TN_API tn_tensor *tn_mish(const tn_tensor *x);
TN_API tn_tensor *tn_leaky_relu(const tn_tensor *x, double alpha);
TN_API tn_tensor *tn_gelu(const tn_tensor *x, bool approximate);

/* Arithmetic. On ints, div truncates, floor_div and rem follow Python, and dividing by 0 gives 0.
 */
TN_API tn_tensor *tn_add(const tn_tensor *a, const tn_tensor *b);
TN_API tn_tensor *tn_sub(const tn_tensor *a, const tn_tensor *b);
TN_API tn_tensor *tn_mul(const tn_tensor *a, const tn_tensor *b);
TN_API tn_tensor *tn_div(const tn_tensor *a, const tn_tensor *b);
TN_API tn_tensor *tn_floor_div(const tn_tensor *a, const tn_tensor *b);
TN_API tn_tensor *tn_rem(const tn_tensor *a, const tn_tensor *b);
TN_API tn_tensor *tn_pow(const tn_tensor *a, const tn_tensor *b);
TN_API tn_tensor *tn_maximum(const tn_tensor *a, const tn_tensor *b);
TN_API tn_tensor *tn_minimum(const tn_tensor *a, const tn_tensor *b);
TN_API tn_tensor *tn_atan2(const tn_tensor *a, const tn_tensor *b);

/* On floats: sqrt(a^2 + b^2) and log(exp(a) + exp(b)), neither of which overflows on the way; `a`
 * with the sign of `b`; and the value of the dtype that follows `a` in the direction of `b`. */
TN_API tn_tensor *tn_hypot(const tn_tensor *a, const tn_tensor *b);
TN_API tn_tensor *tn_logaddexp(const tn_tensor *a, const tn_tensor *b);
TN_API tn_tensor *tn_copysign(const tn_tensor *a, const tn_tensor *b);
TN_API tn_tensor *tn_nextafter(const tn_tensor *a, const tn_tensor *b);

/* Comparisons, which give bools. */
TN_API tn_tensor *tn_eq(const tn_tensor *a, const tn_tensor *b);
TN_API tn_tensor *tn_ne(const tn_tensor *a, const tn_tensor *b);
TN_API tn_tensor *tn_lt(const tn_tensor *a, const tn_tensor *b);
TN_API tn_tensor *tn_le(const tn_tensor *a, const tn_tensor *b);
TN_API tn_tensor *tn_gt(const tn_tensor *a, const tn_tensor *b);
TN_API tn_tensor *tn_ge(const tn_tensor *a, const tn_tensor *b);

/* The same with a scalar, which takes the tensor's compute type (f32 for f16 and bf16). One that
 * an int dtype cannot hold is an error. */
TN_API tn_tensor *tn_add_scalar(const tn_tensor *a, tn_scalar b);
TN_API tn_tensor *tn_sub_scalar(const tn_tensor *a, tn_scalar b);
TN_API tn_tensor *tn_mul_scalar(const tn_tensor *a, tn_scalar b);
TN_API tn_tensor *tn_div_scalar(const tn_tensor *a, tn_scalar b);
TN_API tn_tensor *tn_floor_div_scalar(const tn_tensor *a, tn_scalar b);
TN_API tn_tensor *tn_rem_scalar(const tn_tensor *a, tn_scalar b);
TN_API tn_tensor *tn_pow_scalar(const tn_tensor *a, tn_scalar b);
TN_API tn_tensor *tn_maximum_scalar(const tn_tensor *a, tn_scalar b);
TN_API tn_tensor *tn_minimum_scalar(const tn_tensor *a, tn_scalar b);
TN_API tn_tensor *tn_atan2_scalar(const tn_tensor *a, tn_scalar b);
TN_API tn_tensor *tn_eq_scalar(const tn_tensor *a, tn_scalar b);
TN_API tn_tensor *tn_ne_scalar(const tn_tensor *a, tn_scalar b);
TN_API tn_tensor *tn_lt_scalar(const tn_tensor *a, tn_scalar b);
TN_API tn_tensor *tn_le_scalar(const tn_tensor *a, tn_scalar b);
TN_API tn_tensor *tn_gt_scalar(const tn_tensor *a, tn_scalar b);
TN_API tn_tensor *tn_ge_scalar(const tn_tensor *a, tn_scalar b);
TN_API tn_tensor *tn_scalar_sub(tn_scalar a, const tn_tensor *b);
TN_API tn_tensor *tn_scalar_div(tn_scalar a, const tn_tensor *b);
TN_API tn_tensor *tn_scalar_pow(tn_scalar a, const tn_tensor *b);

/* Logic on bools, and bits on ints. */
TN_API tn_tensor *tn_and(const tn_tensor *a, const tn_tensor *b);
TN_API tn_tensor *tn_or(const tn_tensor *a, const tn_tensor *b);
TN_API tn_tensor *tn_xor(const tn_tensor *a, const tn_tensor *b);
TN_API tn_tensor *tn_not(const tn_tensor *x);
TN_API tn_tensor *tn_shl(const tn_tensor *a, const tn_tensor *b);
TN_API tn_tensor *tn_shr(const tn_tensor *a, const tn_tensor *b);

/* `a` where the bool `condition` is true, else `b`. */
TN_API tn_tensor *tn_where(const tn_tensor *condition, const tn_tensor *a, const tn_tensor *b);

/* Converts to any dtype. Overflow to an 8-bit float gives its largest value, unless `saturate`
 * is false. */
TN_API tn_tensor *tn_cast(const tn_tensor *x, tn_dtype dtype);
TN_API tn_tensor *tn_cast_with(const tn_tensor *x, tn_dtype dtype, bool saturate);

/* Reductions over TN_AXES(...) or TN_ALL_AXES. Sums and products of ints and bools are 64-bit. */
TN_API tn_tensor *tn_sum(const tn_tensor *x, tn_list axes, bool keepdims);
TN_API tn_tensor *tn_prod(const tn_tensor *x, tn_list axes, bool keepdims);
TN_API tn_tensor *tn_mean(const tn_tensor *x, tn_list axes, bool keepdims);
TN_API tn_tensor *tn_max(const tn_tensor *x, tn_list axes, bool keepdims);
TN_API tn_tensor *tn_min(const tn_tensor *x, tn_list axes, bool keepdims);
TN_API tn_tensor *tn_any(const tn_tensor *x, tn_list axes, bool keepdims);
TN_API tn_tensor *tn_all(const tn_tensor *x, tn_list axes, bool keepdims);
TN_API tn_tensor *tn_var(const tn_tensor *x, tn_list axes, bool keepdims, double correction);

/* The i64 index of the first NaN, else of the first best element. */
TN_API tn_tensor *tn_argmax(const tn_tensor *x, int axis, bool keepdims);
TN_API tn_tensor *tn_argmin(const tn_tensor *x, int axis, bool keepdims);

/* Running sums and products. */
TN_API tn_tensor *tn_cumsum(const tn_tensor *x, int axis);
TN_API tn_tensor *tn_cumprod(const tn_tensor *x, int axis);

/* Stable orderings, with NaN as the largest. topk returns the values, and writes a new handle on
 * their indices to `*indices` unless that is NULL. */
TN_API tn_tensor *tn_sort(const tn_tensor *x, int axis, bool descending);
TN_API tn_tensor *tn_argsort(const tn_tensor *x, int axis, bool descending);
TN_API tn_tensor *tn_topk(const tn_tensor *x, int64_t k, int axis, bool largest,
                          tn_tensor **indices);

/* For each of the values, how many elements of the vector `sorted` come before it, as an i64. With
 * `right` the equal ones count too. The vector must be in the ascending order of tn_sort. */
TN_API tn_tensor *tn_searchsorted(const tn_tensor *sorted, const tn_tensor *values, bool right);

/* NumPy's take, take_along_axis, put_along_axis, add.at and argwhere; none changes `x`. Indices are
 * of any int dtype and may be negative; one out of range is TN_ERR_INDEX. */
TN_API tn_tensor *tn_take(const tn_tensor *x, const tn_tensor *indices, int axis);
TN_API tn_tensor *tn_gather(const tn_tensor *x, const tn_tensor *indices, int axis);
TN_API tn_tensor *tn_scatter(const tn_tensor *x, const tn_tensor *indices, const tn_tensor *values,
                             int axis, bool add);
TN_API tn_tensor *tn_index_add(const tn_tensor *x, const tn_tensor *indices,
                               const tn_tensor *values, int axis);
TN_API tn_tensor *tn_nonzero(const tn_tensor *x);

/* Indexing several axes at once, as x[i, j] does in NumPy. The last axis of `indices` holds an
 * index for each of the first axes of `x`, after the `batch_axes` that the two share. tn_scatter_nd
 * combines the values, which broadcast, into a copy of `x`. */
TN_API tn_tensor *tn_gather_nd(const tn_tensor *x, const tn_tensor *indices, int batch_axes);
TN_API tn_tensor *tn_scatter_nd(const tn_tensor *x, const tn_tensor *indices,
                                const tn_tensor *values, tn_reduction reduction);

/* Joining. The pads take one count per axis in each list, and a constant border is 0 unless it is
 * given as `value`. */
TN_API tn_tensor *tn_concat(const tn_tensor *const *parts, int32_t count, int axis);
TN_API tn_tensor *tn_stack(const tn_tensor *const *parts, int32_t count, int axis);
TN_API tn_tensor *tn_pad(const tn_tensor *x, tn_list before, tn_list after, tn_scalar value);
TN_API tn_tensor *tn_pad_with(const tn_tensor *x, tn_list before, tn_list after, tn_border border);
TN_API tn_tensor *tn_tril(const tn_tensor *x, int64_t diagonal);
TN_API tn_tensor *tn_triu(const tn_tensor *x, int64_t diagonal);

/* Views, which share storage. reshape takes one -1, and copies only where no view exists. slice
 * clamps as Python does, so INT64_MIN and INT64_MAX reach either end. */
TN_API tn_tensor *tn_reshape(const tn_tensor *x, tn_shape shape);
TN_API tn_tensor *tn_broadcast_to(const tn_tensor *x, tn_shape shape);
TN_API tn_tensor *tn_permute(const tn_tensor *x, tn_list axes);
TN_API tn_tensor *tn_transpose(const tn_tensor *x, int axis0, int axis1);
TN_API tn_tensor *tn_slice(const tn_tensor *x, int axis, int64_t start, int64_t stop, int64_t step);
TN_API tn_tensor *tn_flip(const tn_tensor *x, tn_list axes);
TN_API tn_tensor *tn_squeeze(const tn_tensor *x, tn_list axes);
TN_API tn_tensor *tn_unsqueeze(const tn_tensor *x, tn_list axes);

/* A row-major tensor with the same bits: a clone if `x` is one already, else a copy. */
TN_API tn_tensor *tn_contiguous(const tn_tensor *x);

/* Writes `source`, broadcast, through the view `destination`, as if it had been read first. */
TN_API TN_MUST_USE tn_status tn_assign(tn_tensor *destination, const tn_tensor *source);

/* Writes slice N of `values` along the axis over slice indices[N] of the view `destination`, as if
 * both had been read first. The indices have rank 0 or 1, and are otherwise as for tn_take. Of
 * equal ones the last wins. The values broadcast. */
TN_API TN_MUST_USE tn_status tn_index_assign(tn_tensor *destination, const tn_tensor *indices,
                                             const tn_tensor *values, int axis);

/* NumPy's matmul, and x times the transpose of weight [out, in] plus bias [out] or TN_NO_TENSOR.
 * Beside an f32 x the weight may be f16 or bf16, and the bias is then of either's dtype. */
TN_API tn_tensor *tn_matmul(const tn_tensor *a, const tn_tensor *b);
TN_API tn_tensor *tn_linear(const tn_tensor *x, const tn_tensor *weight, const tn_tensor *bias);

/* The matmul of a - a_zero and b - b_zero in i32, where each of a and b is i8 or u8. It is exact,
 * and wraps past the range of i32. A zero point has the dtype of its operand, or is TN_NO_TENSOR.
 * It is one element, or one for each row of a ([M] or [..., M, 1]) or for each column of b ([N] or
 * [..., 1, N]). For a weight [out, in], b is its tn_transpose, which copies nothing. */
TN_API tn_tensor *tn_matmul_int8(const tn_tensor *a, const tn_tensor *b, const tn_tensor *a_zero,
                                 const tn_tensor *b_zero);

/* Normalisation. The norms use the last axis, and their weight and bias may be TN_NO_TENSOR. */
TN_API tn_tensor *tn_softmax(const tn_tensor *x, int axis);
TN_API tn_tensor *tn_log_softmax(const tn_tensor *x, int axis);
TN_API tn_tensor *tn_layer_norm(const tn_tensor *x, const tn_tensor *weight, const tn_tensor *bias,
                                double eps);
TN_API tn_tensor *tn_rms_norm(const tn_tensor *x, const tn_tensor *weight, double eps);

/* Norms of x [batch, channels, ...]. Each other tensor is [channels], and the weight and the bias
 * may be TN_NO_TENSOR. With as many groups as channels, tn_group_norm is an instance norm. */
TN_API tn_tensor *tn_batch_norm(const tn_tensor *x, const tn_tensor *mean,
                                const tn_tensor *variance, const tn_tensor *weight,
                                const tn_tensor *bias, double eps);
TN_API tn_tensor *tn_group_norm(const tn_tensor *x, const tn_tensor *weight, const tn_tensor *bias,
                                int64_t groups, double eps);

/* Scaled dot-product attention on [batch, heads, length, size], where k and v may have fewer
 * heads. The mask is bool (true keeps), added to the scores, or TN_NO_TENSOR. A scale of
 * TN_NO_SCALAR is 1/sqrt(size). `causal` is aligned to the last key. Beside an f32 q, k and v may
 * both be f16 or both be bf16. */
TN_API tn_tensor *tn_attention(const tn_tensor *q, const tn_tensor *k, const tn_tensor *v,
                               const tn_tensor *mask, tn_scalar scale, bool causal);

/* The same over only the first `length` keys and values, whatever the others hold. The length is an
 * int tensor of shape [] or [1], or [batch] for one length each. It is clamped to between 0 and the
 * number of keys. `causal` is aligned to the last key within it. */
TN_API tn_tensor *tn_attention_up_to(const tn_tensor *q, const tn_tensor *k, const tn_tensor *v,
                                     const tn_tensor *length, const tn_tensor *mask,
                                     tn_scalar scale, bool causal);

/* Rotary position embedding. Of the first R = `rotary_size` elements of the last axis (0 for all),
 * pair N is turned by the angle position * base^(-2N / R). A pair is the elements N and N + R / 2,
 * or if `interleaved` 2N and 2N + 1. The int `positions` broadcast to the other axes of `x`. */
TN_API tn_tensor *tn_rope(const tn_tensor *x, const tn_tensor *positions, double base,
                          int64_t rotary_size, bool interleaved);

/* Zero where tn_uniform_from(x's shape, seed, TN_F32) is below `probability`, and elsewhere
 * x / (1 - probability). */
TN_API tn_tensor *tn_dropout(const tn_tensor *x, const tn_tensor *seed, double probability);

/* Images, NCHW. Each list is TN_LIST(both) or TN_LIST(height, width). An average counts the
 * padding. */
TN_API tn_tensor *tn_conv2d(const tn_tensor *x, const tn_tensor *weight, const tn_tensor *bias,
                            tn_list stride, tn_list padding, tn_list dilation, int64_t groups);
TN_API tn_tensor *tn_max_pool2d(const tn_tensor *x, tn_list kernel_size, tn_list stride,
                                tn_list padding, tn_list dilation);
TN_API tn_tensor *tn_avg_pool2d(const tn_tensor *x, tn_list kernel_size, tn_list stride,
                                tn_list padding);

/* The gradients of those three ops, from the `gradient` of the result and with the same attributes.
 * `size` is the height and width of x, and `kernel_size` those of the weight or of the window.
 * tn_conv2d_input_gradient is also known as a transposed convolution. */
TN_API tn_tensor *tn_conv2d_input_gradient(const tn_tensor *gradient, const tn_tensor *weight,
                                           tn_list size, tn_list stride, tn_list padding,
                                           tn_list dilation, int64_t groups);
TN_API tn_tensor *tn_conv2d_weight_gradient(const tn_tensor *gradient, const tn_tensor *x,
                                            tn_list kernel_size, tn_list stride, tn_list padding,
                                            tn_list dilation, int64_t groups);
TN_API tn_tensor *tn_max_pool2d_gradient(const tn_tensor *gradient, const tn_tensor *x,
                                         tn_list kernel_size, tn_list stride, tn_list padding,
                                         tn_list dilation);
TN_API tn_tensor *tn_avg_pool2d_gradient(const tn_tensor *gradient, tn_list size,
                                         tn_list kernel_size, tn_list stride, tn_list padding);

/* The same for tn_attention. It sets `gradients` to new handles for those of q, k and v, or to
 * NULLs if it fails. */
TN_API TN_MUST_USE tn_status tn_attention_gradient(const tn_tensor *gradient, const tn_tensor *q,
                                                   const tn_tensor *k, const tn_tensor *v,
                                                   const tn_tensor *mask, tn_scalar scale,
                                                   bool causal, tn_tensor *gradients[3]);

/* The tn_conv2d of x - x_zero and weight - weight_zero, with dtypes and sums as for tn_matmul_int8.
 * The padding counts as x_zero, which is one element. weight_zero is one element or [filters], and
 * the bias is i32. Each of those three may be TN_NO_TENSOR. */
TN_API tn_tensor *tn_conv2d_int8(const tn_tensor *x, const tn_tensor *weight, const tn_tensor *bias,
                                 const tn_tensor *x_zero, const tn_tensor *weight_zero,
                                 tn_list stride, tn_list padding, tn_list dilation, int64_t groups);

/* Windows over 1 to 3 spatial axes, which follow the batch and the channels. Each list has one int
 * for all of those axes, or one for each. `padding` may also have two for each: all those before
 * the image, and then all those after it. */
TN_API tn_tensor *tn_conv(const tn_tensor *x, const tn_tensor *weight, const tn_tensor *bias,
                          tn_list stride, tn_list padding, tn_list dilation, int64_t groups);

/* The weight is [channels, filters / groups, ...]. `padding` is cut off the result, and
 * `output_padding` lengthens its end. */
TN_API tn_tensor *tn_conv_transpose(const tn_tensor *x, const tn_tensor *weight,
                                    const tn_tensor *bias, tn_list stride, tn_list padding,
                                    tn_list output_padding, tn_list dilation, int64_t groups);

/* With `ceil_mode` the last window may run past the padding, if it starts before the image ends.
 * An average divides by the taps that meet the image, and with `count_padding` the padding too. */
TN_API tn_tensor *tn_max_pool(const tn_tensor *x, tn_list kernel_size, tn_list stride,
                              tn_list padding, tn_list dilation, bool ceil_mode);
TN_API tn_tensor *tn_avg_pool(const tn_tensor *x, tn_list kernel_size, tn_list stride,
                              tn_list padding, tn_list dilation, bool ceil_mode,
                              bool count_padding);

/* Resamples the last two axes to TN_LIST(height, width), or the last one to TN_LIST(width). */
TN_API tn_tensor *tn_resize(const tn_tensor *x, tn_list size, tn_interpolation interpolation,
                            tn_coordinates coordinates);

/* All the attributes of resize. A pair is for the height and the width. */
typedef struct tn_resize_options {
    uint32_t size;
    tn_interpolation interpolation;
    tn_coordinates coordinates;
    bool antialias;       /* widens the filter along an axis that shrinks */
    bool exclude_outside; /* leaves out the taps past an end, which else repeat the edge */
    tn_scalar alpha;      /* of the cubic filter; TN_NO_SCALAR is -0.75 */
    double scales[2];     /* 0 is the new size divided by the old one */
    double shifts[2];     /* added to each place in x */
} tn_resize_options;

TN_API tn_tensor *tn_resize_with(const tn_tensor *x, tn_list size,
                                 const tn_resize_options *options);

/* Samples x [batch, channels, 1 to 3 sizes] at the points of grid [batch, ..., as many
 * coordinates], which gives [batch, channels, ...]. A point's first coordinate is along the last
 * axis of x, and each runs from -1 to 1. */
TN_API tn_tensor *tn_grid_sample(const tn_tensor *x, const tn_tensor *grid,
                                 tn_interpolation interpolation, tn_coordinates coordinates,
                                 tn_border border);

/* The mean loss of logits [rows, classes] against class indices [rows]. A row whose class is
 * `ignore_index` is padding: it is left out of the sum, of the count and of the gradient. That
 * class is -100 in the first function, as in PyTorch. With TN_NO_SCALAR every row counts. */
TN_API tn_tensor *tn_cross_entropy(const tn_tensor *logits, const tn_tensor *classes);
TN_API tn_tensor *tn_cross_entropy_with(const tn_tensor *logits, const tn_tensor *classes,
                                        tn_scalar ignore_index);

TN_END_DECLS
#endif
