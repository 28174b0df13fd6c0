/* The host's half of each op: it picks a kernel and a grid. The device is entered around each. */
#ifndef GPU_OPS_H
#define GPU_OPS_H

#include <tenon/plugin.h>

tn_status gpu_list_kernels(const tn_context *at, tn_device *device);

/* Which of the functions below serves an op on data of this dtype; NULL if none does. */
tn_kernel_fn gpu_function_for(tn_op op, tn_dtype dtype);

tn_status gpu_op_arithmetic(const tn_call *call);
tn_status gpu_op_common_function(const tn_call *call);
tn_status gpu_op_rare_function(const tn_call *call);
tn_status gpu_op_compare(const tn_call *call);
tn_status gpu_op_float_bits(const tn_call *call);
tn_status gpu_op_clip(const tn_call *call);
tn_status gpu_op_where(const tn_call *call);
tn_status gpu_op_triangle(const tn_call *call);
tn_status gpu_op_assign(const tn_call *call);
tn_status gpu_op_cast(const tn_call *call);
tn_status gpu_op_reduce(const tn_call *call);
tn_status gpu_op_scan(const tn_call *call);
tn_status gpu_op_sort(const tn_call *call);
tn_status gpu_op_softmax(const tn_call *call);
tn_status gpu_op_norm(const tn_call *call);
tn_status gpu_op_cross_entropy(const tn_call *call);
tn_status gpu_op_gather(const tn_call *call);
tn_status gpu_op_scatter(const tn_call *call);
tn_status gpu_op_index_assign(const tn_call *call);
tn_status gpu_op_nonzero(const tn_call *call);
tn_status gpu_op_matmul(const tn_call *call);
tn_status gpu_op_linear(const tn_call *call);
tn_status gpu_op_attention(const tn_call *call);
tn_status gpu_op_attention_gradient(const tn_call *call);
tn_status gpu_op_rope(const tn_call *call);
tn_status gpu_op_conv2d(const tn_call *call);
tn_status gpu_op_conv2d_input_gradient(const tn_call *call);
tn_status gpu_op_conv2d_weight_gradient(const tn_call *call);
tn_status gpu_op_pool(const tn_call *call);
tn_status gpu_op_pool_gradient(const tn_call *call);
tn_status gpu_op_random(const tn_call *call);
tn_status gpu_op_quantize(const tn_call *call);
tn_status gpu_op_dequantize(const tn_call *call);
tn_status gpu_op_quantized_product(const tn_call *call);

#endif
