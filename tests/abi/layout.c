/* Where each field of the plugin ABI lies on 64-bit Linux. A struct may grow at its end, unless it
 * is passed or embedded by value. No line here may change within a major version. */
#include <tenon/plugin.h>

/* NOLINTBEGIN(bugprone-sizeof-expression): some fields are pointers to structs */
#define AT(type, field, offset, bytes)                                                             \
    _Static_assert(offsetof(type, field) == (offset) && sizeof(((type *)0)->field) == (bytes),     \
                   #type "." #field " has moved or changed its size");
#define FIXED(type, bytes) _Static_assert(sizeof(type) == (bytes), #type " has changed its size");

#ifdef __LP64__
/* clang-format off */
AT(tn_scalar, type, 0, 4) AT(tn_scalar, real, 8, 8) AT(tn_scalar, integer, 16, 8)
FIXED(tn_scalar, 24)

AT(tn_shape, rank, 0, 4) AT(tn_shape, dims, 8, 128) FIXED(tn_shape, 136)

AT(tn_list, count, 0, 4) AT(tn_list, values, 8, 128) FIXED(tn_list, 136)

AT(tn_context, size, 0, 4) AT(tn_context, index, 4, 4) AT(tn_context, instance, 8, 8)
AT(tn_context, device, 16, 8) AT(tn_context, stream, 24, 8)

AT(tn_operand, size, 0, 4) AT(tn_operand, dtype, 4, 4) AT(tn_operand, rank, 8, 4)
AT(tn_operand, bits, 12, 4) AT(tn_operand, buffer, 16, 8) AT(tn_operand, immediate, 24, 8)
AT(tn_operand, offset, 32, 8) AT(tn_operand, count, 40, 8) AT(tn_operand, dims, 48, 128)
AT(tn_operand, strides, 176, 128)

AT(tn_attrs, size, 0, 4) AT(tn_attrs, approximate, 4, 1) AT(tn_attrs, saturate, 5, 1)
AT(tn_attrs, descending, 6, 1) AT(tn_attrs, largest, 7, 1) AT(tn_attrs, add, 8, 1)
AT(tn_attrs, causal, 9, 1) AT(tn_attrs, k, 16, 8) AT(tn_attrs, diagonal, 24, 8)
AT(tn_attrs, groups, 32, 8) AT(tn_attrs, seed, 40, 8) AT(tn_attrs, alpha, 48, 8)
AT(tn_attrs, eps, 56, 8) AT(tn_attrs, correction, 64, 8) AT(tn_attrs, scale, 72, 8)
AT(tn_attrs, min, 80, 24) AT(tn_attrs, max, 104, 24) AT(tn_attrs, kernel, 128, 16)
AT(tn_attrs, stride, 144, 16) AT(tn_attrs, padding, 160, 16) AT(tn_attrs, dilation, 176, 16)
AT(tn_attrs, scheme, 192, 4) AT(tn_attrs, block, 200, 8) AT(tn_attrs, custom, 208, 8)
AT(tn_attrs, ignore_index, 216, 24) AT(tn_attrs, probability, 240, 8) AT(tn_attrs, base, 248, 8)
AT(tn_attrs, interleaved, 256, 1) AT(tn_attrs, rotary_size, 264, 8) AT(tn_attrs, bits, 272, 8)

AT(tn_call, size, 0, 4) AT(tn_call, op, 4, 4) AT(tn_call, context, 8, 8) AT(tn_call, data, 16, 8)
AT(tn_call, attrs, 24, 8) AT(tn_call, input_count, 32, 4) AT(tn_call, output_count, 36, 4)
AT(tn_call, inputs, 40, 8) AT(tn_call, outputs, 48, 8)

AT(tn_kernel, size, 0, 4) AT(tn_kernel, op, 4, 4) AT(tn_kernel, dtypes, 8, 8)
AT(tn_kernel, to_dtypes, 16, 8) AT(tn_kernel, flags, 24, 4) AT(tn_kernel, function, 32, 8)
AT(tn_kernel, data, 40, 8) AT(tn_kernel, abi_minor, 48, 4)

AT(tn_output_type, size, 0, 4) AT(tn_output_type, dtype, 4, 4) AT(tn_output_type, shape, 8, 136)

AT(tn_custom_op, size, 0, 4) AT(tn_custom_op, flags, 4, 4)
AT(tn_custom_op, name, 8, 8) AT(tn_custom_op, input_count, 16, 4)
AT(tn_custom_op, output_count, 20, 4) AT(tn_custom_op, attributes, 24, 8)
AT(tn_custom_op, infer, 32, 8) AT(tn_custom_op, dtypes, 40, 8)
AT(tn_custom_op, function, 48, 8) AT(tn_custom_op, data, 56, 8) AT(tn_custom_op, gradient, 64, 8)
AT(tn_custom_op, composition, 72, 8) AT(tn_custom_op, precision, 80, 4)

AT(tn_device_desc, size, 0, 4) AT(tn_device_desc, host_memory, 4, 1) AT(tn_device_desc, model, 8, 8)
AT(tn_device_desc, uuid, 16, 8) AT(tn_device_desc, memory_bytes, 24, 8)
AT(tn_device_desc, dlpack_type, 32, 4) AT(tn_device_desc, dlpack_id, 36, 4)

AT(tn_allocation, size, 0, 4) AT(tn_allocation, bytes, 8, 8) AT(tn_allocation, alignment, 16, 8)

AT(tn_host, size, 0, 4) AT(tn_host, fail, 8, 8) AT(tn_host, log, 16, 8) AT(tn_host, option, 24, 8)
AT(tn_host, option_bool, 32, 8) AT(tn_host, option_int, 40, 8) AT(tn_host, option_choice, 48, 8)
AT(tn_host, reject_option, 56, 8) AT(tn_host, add_device, 64, 8) AT(tn_host, add_kernel, 72, 8)
AT(tn_host, scratch, 80, 8) AT(tn_host, add_op, 88, 8)

AT(tn_plugin, size, 0, 4) AT(tn_plugin, abi, 4, 4) AT(tn_plugin, description, 8, 8)
AT(tn_plugin, list_devices, 16, 8) AT(tn_plugin, allocate, 24, 8) AT(tn_plugin, free, 32, 8)
AT(tn_plugin, upload, 40, 8) AT(tn_plugin, download, 48, 8) AT(tn_plugin, create, 56, 8)
AT(tn_plugin, destroy, 64, 8) AT(tn_plugin, open_device, 72, 8) AT(tn_plugin, close_device, 80, 8)
AT(tn_plugin, open_stream, 88, 8) AT(tn_plugin, close_stream, 96, 8) AT(tn_plugin, sync, 104, 8)
AT(tn_plugin, copy, 112, 8) AT(tn_plugin, dtype_usage, 120, 8) AT(tn_plugin, native_handle, 128, 8)
AT(tn_plugin, list_kernels, 136, 8) AT(tn_plugin, extension, 144, 8)
/* clang-format on */
#endif
    /* NOLINTEND(bugprone-sizeof-expression) */
