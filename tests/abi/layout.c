/* Where each field of the plugin ABI lies on 64-bit Linux. A struct may grow at its end, unless it
 * is passed or embedded by value. No line here may change within a major version. */
#include <tenon/plugin_collective.h>
#include <tenon/plugin_contents.h>
#include <tenon/plugin_graph.h>
#include <tenon/plugin_services.h>
#include <tenon/plugin_stream.h>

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

/* The rest came with 1.1. */
AT(tn_attachment, size, 0, 4) AT(tn_attachment, replaces_source, 4, 1)
AT(tn_attachment, only_if_mapped, 5, 1) AT(tn_attachment, source, 8, 8)
AT(tn_attachment, key, 16, 8) AT(tn_attachment, key_bytes, 24, 8) AT(tn_attachment, bytes, 32, 8)
AT(tn_attachment, fill, 40, 8) AT(tn_attachment, context, 48, 8)

AT(tn_attrs, ceil_mode, 280, 1) AT(tn_attrs, count_padding, 281, 1) AT(tn_attrs, window, 284, 60)
AT(tn_attrs, interpolation, 344, 8) AT(tn_attrs, coordinates, 352, 8) AT(tn_attrs, border, 360, 8)
AT(tn_attrs, reduction, 368, 8) AT(tn_attrs, antialias, 376, 1)
AT(tn_attrs, exclude_outside, 377, 1) AT(tn_attrs, scales, 384, 16) AT(tn_attrs, shifts, 400, 16)
AT(tn_attrs, right, 416, 1)

AT(tn_claim_rule, size, 0, 4) AT(tn_claim_rule, takes, 8, 8) AT(tn_claim_rule, fuses, 16, 8)
AT(tn_claim_rule, context, 24, 8)

AT(tn_collective, size, 0, 4) AT(tn_collective, kind, 4, 4) AT(tn_collective, dtype, 8, 4)
AT(tn_collective, reduction, 12, 4) AT(tn_collective, peer, 16, 4) AT(tn_collective, count, 24, 8)
AT(tn_collective, input, 32, 8) AT(tn_collective, output, 40, 8)
AT(tn_collective, input_offset, 48, 8) AT(tn_collective, output_offset, 56, 8)
AT(tn_collective, is_message, 64, 1)

AT(tn_collective_engine, size, 0, 4) AT(tn_collective_engine, name, 8, 8)
AT(tn_collective_engine, host_memory, 16, 1) AT(tn_collective_engine, start, 24, 8)
AT(tn_collective_engine, make_id, 32, 8) AT(tn_collective_engine, join, 40, 8)
AT(tn_collective_engine, leave, 48, 8) AT(tn_collective_engine, run, 56, 8)

AT(tn_communicator_id, bytes, 0, 128) FIXED(tn_communicator_id, 128)

AT(tn_contents, identity, 0, 8) AT(tn_contents, version, 8, 8) FIXED(tn_contents, 16)

AT(tn_contents_services, size, 0, 4) AT(tn_contents_services, identify, 8, 8)
AT(tn_contents_services, attach, 16, 8)

AT(tn_context, precision, 32, 4)

AT(tn_device_desc, float_dtype, 40, 4) AT(tn_device_desc, int_dtype, 44, 4)
AT(tn_device_desc, dlpack_shared_type, 48, 4) AT(tn_device_desc, device_addresses, 52, 1)

AT(tn_graph_backend, size, 0, 4) AT(tn_graph_backend, abi_minor, 4, 4)
AT(tn_graph_backend, flags, 8, 4) AT(tn_graph_backend, dtypes, 16, 8)
AT(tn_graph_backend, to_dtypes, 24, 8) AT(tn_graph_backend, precision, 32, 8)
AT(tn_graph_backend, claim, 40, 8) AT(tn_graph_backend, compile, 48, 8)
AT(tn_graph_backend, run, 56, 8) AT(tn_graph_backend, release, 64, 8)
AT(tn_graph_backend, driver, 72, 8) AT(tn_graph_backend, save, 80, 8)
AT(tn_graph_backend, load, 88, 8) AT(tn_graph_backend, capture, 96, 8)
AT(tn_graph_backend, replay, 104, 8) AT(tn_graph_backend, release_capture, 112, 8)

AT(tn_graph_services, size, 0, 4) AT(tn_graph_services, claim, 8, 8)
AT(tn_graph_services, claim_by_rule, 16, 8)

AT(tn_host, graphs, 96, 8) AT(tn_host, contents, 104, 8) AT(tn_host, services, 112, 8)

AT(tn_kernel, precision, 52, 4)

AT(tn_membership, size, 0, 4) AT(tn_membership, id, 8, 8) AT(tn_membership, rank, 16, 4)
AT(tn_membership, rank_count, 20, 4) AT(tn_membership, timeout_seconds, 24, 8)

AT(tn_node, size, 0, 4) AT(tn_node, op, 4, 4) AT(tn_node, name, 8, 8) AT(tn_node, offered, 16, 1)
AT(tn_node, dtype, 20, 4) AT(tn_node, input_count, 24, 4) AT(tn_node, output_count, 28, 4)
AT(tn_node, inputs, 32, 8) AT(tn_node, outputs, 40, 8) AT(tn_node, attrs, 48, 8)
AT(tn_node, axis, 56, 4) AT(tn_node, reduced_axes, 60, 4) AT(tn_node, after_count, 64, 4)
AT(tn_node, after, 72, 8)

AT(tn_pinned, size, 0, 4) AT(tn_pinned, data, 8, 8) AT(tn_pinned, handle, 16, 8)

AT(tn_plugin, graphs, 152, 8) AT(tn_plugin, at_exit, 160, 8) AT(tn_plugin, streams, 168, 8)
AT(tn_plugin, collectives, 176, 8)

AT(tn_plugin_services, size, 0, 4) AT(tn_plugin_services, option_path, 8, 8)
AT(tn_plugin_services, describe_option, 16, 8) AT(tn_plugin_services, cache_folder, 24, 8)
AT(tn_plugin_services, trace_clock, 32, 8) AT(tn_plugin_services, add_trace_event, 40, 8)
AT(tn_plugin_services, cpu_quota, 48, 8) AT(tn_plugin_services, usable_memory, 56, 8)
AT(tn_plugin_services, is_sealed, 64, 8)

AT(tn_stream_backend, size, 0, 4) AT(tn_stream_backend, create_event, 8, 8)
AT(tn_stream_backend, destroy_event, 16, 8) AT(tn_stream_backend, record_event, 24, 8)
AT(tn_stream_backend, wait_event, 32, 8) AT(tn_stream_backend, sync_event, 40, 8)
AT(tn_stream_backend, query_event, 48, 8) AT(tn_stream_backend, elapsed, 56, 8)
AT(tn_stream_backend, allocate_pinned, 64, 8) AT(tn_stream_backend, free_pinned, 72, 8)
AT(tn_stream_backend, upload_pinned, 80, 8) AT(tn_stream_backend, download_pinned, 88, 8)
AT(tn_stream_backend, wait_native, 96, 8) AT(tn_stream_backend, hold_native, 104, 8)

AT(tn_subgraph, size, 0, 4) AT(tn_subgraph, node_count, 4, 4) AT(tn_subgraph, value_count, 8, 4)
AT(tn_subgraph, input_count, 12, 4) AT(tn_subgraph, output_count, 16, 4)
AT(tn_subgraph, nodes, 24, 8) AT(tn_subgraph, values, 32, 8) AT(tn_subgraph, is_eager, 40, 1)

AT(tn_trace_event, size, 0, 4) AT(tn_trace_event, name, 8, 8) AT(tn_trace_event, detail, 16, 8)
AT(tn_trace_event, row, 24, 8) AT(tn_trace_event, start_ns, 32, 8) AT(tn_trace_event, end_ns, 40, 8)

AT(tn_value, size, 0, 4) AT(tn_value, role, 4, 4) AT(tn_value, layout, 8, 8)
AT(tn_value, in_place, 16, 1) AT(tn_value, producer, 20, 4) AT(tn_value, read_count, 24, 4)

AT(tn_view, size, 0, 4) AT(tn_view, value, 4, 4) AT(tn_view, layout, 8, 8) AT(tn_view, whole, 16, 1)

AT(tn_window, kernel, 0, 12) AT(tn_window, stride, 12, 12) AT(tn_window, dilation, 24, 12)
AT(tn_window, before, 36, 12) AT(tn_window, after, 48, 12) FIXED(tn_window, 60)
/* clang-format on */
#endif
    /* NOLINTEND(bugprone-sizeof-expression) */
