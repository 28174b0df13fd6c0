/* The public functions of the products, of the neural-network ops, and of quantization. */
#include "base/sized.h"
#include "ops/run/dispatch.h"

#include <tenon/ops.h>
#include <tenon/quantize.h>

/* The class that PyTorch takes for padding. */
enum { PADDING_CLASS = -100 };

tn_tensor *tn_matmul(const tn_tensor *a, const tn_tensor *b)
{
    return op_result(TN_OP_MATMUL, INPUTS(a, b), NULL);
}

tn_tensor *tn_linear(const tn_tensor *x, const tn_tensor *weight, const tn_tensor *bias)
{
    return op_result(TN_OP_LINEAR, INPUTS(x, weight, bias), NULL);
}

tn_tensor *tn_matmul_int8(const tn_tensor *a, const tn_tensor *b, const tn_tensor *a_zero,
                          const tn_tensor *b_zero)
{
    return op_result(TN_OP_MATMUL_INT8, INPUTS(a, b, a_zero, b_zero), NULL);
}

tn_tensor *tn_layer_norm(const tn_tensor *x, const tn_tensor *weight, const tn_tensor *bias,
                         double eps)
{
    return op_result(TN_OP_LAYER_NORM, INPUTS(x, weight, bias), &(op_args){.attrs.eps = eps});
}

tn_tensor *tn_rms_norm(const tn_tensor *x, const tn_tensor *weight, double eps)
{
    return op_result(TN_OP_RMS_NORM, INPUTS(x, weight), &(op_args){.attrs.eps = eps});
}

tn_tensor *tn_batch_norm(const tn_tensor *x, const tn_tensor *mean, const tn_tensor *variance,
                         const tn_tensor *weight, const tn_tensor *bias, double eps)
{
    return op_result(TN_OP_BATCH_NORM, INPUTS(x, mean, variance, weight, bias),
                     &(op_args){.attrs.eps = eps});
}

tn_tensor *tn_group_norm(const tn_tensor *x, const tn_tensor *weight, const tn_tensor *bias,
                         int64_t groups, double eps)
{
    return op_result(TN_OP_GROUP_NORM, INPUTS(x, weight, bias),
                     &(op_args){.attrs = {.groups = groups, .eps = eps}});
}

tn_tensor *tn_attention(const tn_tensor *q, const tn_tensor *k, const tn_tensor *v,
                        const tn_tensor *mask, tn_scalar scale, bool causal)
{
    return op_result(TN_OP_ATTENTION, INPUTS(q, k, v, mask),
                     &(op_args){.scale = scale, .attrs.causal = causal});
}

tn_tensor *tn_attention_up_to(const tn_tensor *q, const tn_tensor *k, const tn_tensor *v,
                              const tn_tensor *length, const tn_tensor *mask, tn_scalar scale,
                              bool causal)
{
    return op_result(TN_OP_ATTENTION_UP_TO, INPUTS(q, k, v, length, mask),
                     &(op_args){.scale = scale, .attrs.causal = causal});
}

tn_tensor *tn_rope(const tn_tensor *x, const tn_tensor *positions, double base, int64_t rotary_size,
                   bool interleaved)
{
    return op_result(
        TN_OP_ROPE, INPUTS(x, positions),
        &(op_args){
            .attrs = {.base = base, .rotary_size = rotary_size, .interleaved = interleaved}});
}

tn_tensor *tn_dropout(const tn_tensor *x, const tn_tensor *seed, double probability)
{
    return op_result(TN_OP_DROPOUT, INPUTS(x, seed), &(op_args){.attrs.probability = probability});
}

tn_tensor *tn_conv2d(const tn_tensor *x, const tn_tensor *weight, const tn_tensor *bias,
                     tn_list stride, tn_list padding, tn_list dilation, int64_t groups)
{
    return op_result(TN_OP_CONV2D, INPUTS(x, weight, bias),
                     &(op_args){.stride = pair_of(&stride),
                                .padding = pair_of(&padding),
                                .dilation = pair_of(&dilation),
                                .attrs.groups = groups});
}

tn_tensor *tn_conv2d_int8(const tn_tensor *x, const tn_tensor *weight, const tn_tensor *bias,
                          const tn_tensor *x_zero, const tn_tensor *weight_zero, tn_list stride,
                          tn_list padding, tn_list dilation, int64_t groups)
{
    return op_result(TN_OP_CONV2D_INT8, INPUTS(x, weight, bias, x_zero, weight_zero),
                     &(op_args){.stride = pair_of(&stride),
                                .padding = pair_of(&padding),
                                .dilation = pair_of(&dilation),
                                .attrs.groups = groups});
}

static tn_tensor *pool(tn_op op, const tn_tensor *x, const tn_list *kernel_size,
                       const tn_list *stride, const tn_list *padding, const tn_list *dilation)
{
    return op_result(op, INPUTS(x),
                     &(op_args){.kernel = pair_of(kernel_size),
                                .stride = pair_of(stride),
                                .padding = pair_of(padding),
                                .dilation = pair_of(dilation)});
}

tn_tensor *tn_max_pool2d(const tn_tensor *x, tn_list kernel_size, tn_list stride, tn_list padding,
                         tn_list dilation)
{
    return pool(TN_OP_MAX_POOL2D, x, &kernel_size, &stride, &padding, &dilation);
}

tn_tensor *tn_avg_pool2d(const tn_tensor *x, tn_list kernel_size, tn_list stride, tn_list padding)
{
    return pool(TN_OP_AVG_POOL2D, x, &kernel_size, &stride, &padding, &TN_LIST(1));
}

tn_tensor *tn_conv2d_input_gradient(const tn_tensor *gradient, const tn_tensor *weight,
                                    tn_list size, tn_list stride, tn_list padding, tn_list dilation,
                                    int64_t groups)
{
    return op_result(TN_OP_CONV2D_INPUT_GRADIENT, INPUTS(gradient, weight),
                     &(op_args){.size = pair_of(&size),
                                .stride = pair_of(&stride),
                                .padding = pair_of(&padding),
                                .dilation = pair_of(&dilation),
                                .attrs.groups = groups});
}

tn_tensor *tn_conv2d_weight_gradient(const tn_tensor *gradient, const tn_tensor *x,
                                     tn_list kernel_size, tn_list stride, tn_list padding,
                                     tn_list dilation, int64_t groups)
{
    return op_result(TN_OP_CONV2D_WEIGHT_GRADIENT, INPUTS(gradient, x),
                     &(op_args){.kernel = pair_of(&kernel_size),
                                .stride = pair_of(&stride),
                                .padding = pair_of(&padding),
                                .dilation = pair_of(&dilation),
                                .attrs.groups = groups});
}

tn_tensor *tn_max_pool2d_gradient(const tn_tensor *gradient, const tn_tensor *x,
                                  tn_list kernel_size, tn_list stride, tn_list padding,
                                  tn_list dilation)
{
    return op_result(TN_OP_MAX_POOL2D_GRADIENT, INPUTS(gradient, x),
                     &(op_args){.kernel = pair_of(&kernel_size),
                                .stride = pair_of(&stride),
                                .padding = pair_of(&padding),
                                .dilation = pair_of(&dilation)});
}

tn_tensor *tn_avg_pool2d_gradient(const tn_tensor *gradient, tn_list size, tn_list kernel_size,
                                  tn_list stride, tn_list padding)
{
    return op_result(TN_OP_AVG_POOL2D_GRADIENT, INPUTS(gradient),
                     &(op_args){.size = pair_of(&size),
                                .kernel = pair_of(&kernel_size),
                                .stride = pair_of(&stride),
                                .padding = pair_of(&padding)});
}

/* `first` is the kernel of a pool, or the output padding of conv_transpose. */
static tn_tensor *over_windows(tn_op op, const tn_tensor *const *inputs, int32_t count,
                               const tn_list *first, const tn_list *stride, const tn_list *padding,
                               const tn_list *dilation, const tn_attrs *attrs)
{
    return op_result(op, inputs, count,
                     &(op_args){.attrs = *attrs,
                                .window = {{short_list_of(first)},
                                           short_list_of(stride),
                                           short_list_of(padding),
                                           short_list_of(dilation)}});
}

tn_tensor *tn_conv(const tn_tensor *x, const tn_tensor *weight, const tn_tensor *bias,
                   tn_list stride, tn_list padding, tn_list dilation, int64_t groups)
{
    return over_windows(TN_OP_CONV, INPUTS(x, weight, bias), &TN_LIST(0), &stride, &padding,
                        &dilation, &(tn_attrs){.groups = groups});
}

tn_tensor *tn_conv_transpose(const tn_tensor *x, const tn_tensor *weight, const tn_tensor *bias,
                             tn_list stride, tn_list padding, tn_list output_padding,
                             tn_list dilation, int64_t groups)
{
    return over_windows(TN_OP_CONV_TRANSPOSE, INPUTS(x, weight, bias), &output_padding, &stride,
                        &padding, &dilation, &(tn_attrs){.groups = groups});
}

tn_tensor *tn_max_pool(const tn_tensor *x, tn_list kernel_size, tn_list stride, tn_list padding,
                       tn_list dilation, bool ceil_mode)
{
    return over_windows(TN_OP_MAX_POOL, INPUTS(x), &kernel_size, &stride, &padding, &dilation,
                        &(tn_attrs){.ceil_mode = ceil_mode});
}

tn_tensor *tn_avg_pool(const tn_tensor *x, tn_list kernel_size, tn_list stride, tn_list padding,
                       tn_list dilation, bool ceil_mode, bool count_padding)
{
    return over_windows(TN_OP_AVG_POOL, INPUTS(x), &kernel_size, &stride, &padding, &dilation,
                        &(tn_attrs){.ceil_mode = ceil_mode, .count_padding = count_padding});
}

tn_status tn_attention_gradient(const tn_tensor *gradient, const tn_tensor *q, const tn_tensor *k,
                                const tn_tensor *v, const tn_tensor *mask, tn_scalar scale,
                                bool causal, tn_tensor *gradients[3])
{
    if (!gradients) {
        return named_status(fail(TN_ERR_INVALID_ARGUMENT, "expected room for 3 handles, got NULL"),
                            __func__);
    }
    const tn_tensor *inputs[] = {gradient, q, k, v, mask};
    op_args args = {.scale = scale, .attrs.causal = causal};
    op_request request;
    request_init(&request, TN_OP_ATTENTION_GRADIENT, inputs, COUNT_OF(inputs), &args);
    tn_status status = op_apply(&request);
    for (int32_t i = 0; i < 3; i++) {
        gradients[i] = status == TN_OK ? request.outputs[i] : NULL;
    }
    return status;
}

tn_tensor *tn_cross_entropy_with(const tn_tensor *logits, const tn_tensor *classes,
                                 tn_scalar ignore_index)
{
    return op_result(TN_OP_CROSS_ENTROPY, INPUTS(logits, classes),
                     &(op_args){.attrs.ignore_index = ignore_index});
}

tn_tensor *tn_cross_entropy(const tn_tensor *logits, const tn_tensor *classes)
{
    return tn_cross_entropy_with(logits, classes, TN_INT(PADDING_CLASS));
}

tn_tensor *tn_quantize(const tn_tensor *x, tn_scheme scheme, int64_t block)
{
    return op_result(TN_OP_QUANTIZE, INPUTS(x), &(op_args){.attrs.scheme = scheme, .block = block});
}

tn_tensor *tn_quantize_with(const tn_tensor *x, const tn_quantization *quantization)
{
    tn_quantization format = {0};
    if (quantization) {
        sized_read(&format, sizeof format, quantization);
    }
    return op_result(TN_OP_QUANTIZE, INPUTS(x),
                     &(op_args){.attrs = {.scheme = format.scheme, .bits = format.bits},
                                .block = format.block,
                                .dtype = format.scale_dtype});
}

tn_tensor *tn_dequantize(const tn_tensor *x, tn_dtype dtype)
{
    return op_result(TN_OP_DEQUANTIZE, INPUTS(x), &(op_args){.dtype = dtype});
}
