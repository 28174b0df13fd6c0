# libtenon-onnx. It uses the public API alone. The provider for ONNX Runtime shares its objects.
find_path(NANOPB_INCLUDE_DIR pb_decode.h PATH_SUFFIXES nanopb REQUIRED)
find_library(NANOPB_LIBRARY protobuf-nanopb REQUIRED)

add_library(tenon_onnx_objects OBJECT
    ../io/foreign.c
    ../io/gguf/rows.c
    ../io/gguf/types.c
    ../io/in_place.c
    ../io/message.c
    ../io/source.c
    base/arena.c
    base/list.c
    base/types.c
    file/elements.c
    file/external.c
    file/graph.c
    file/load.c
    file/port.c
    file/read.c
    file/tensor.c
    file/wire.c
    model/create.c
    model/describe.c
    model/effort.c
    model/functions.c
    model/fuse.c
    model/link.c
    model/names.c
    model/order.c
    model/survey.c
    ops/basic/arithmetic.c
    ops/basic/casts.c
    ops/basic/norms.c
    ops/basic/parts.c
    ops/basic/products.c
    ops/basic/random.c
    ops/basic/reductions.c
    ops/basic/shapes.c
    ops/basic/sources.c
    ops/basic/unary.c
    ops/checks.c
    ops/classic/experimental.c
    ops/classic/features.c
    ops/classic/loss.c
    ops/classic/n_grams.c
    ops/classic/optimizers.c
    ops/classic/trees.c
    ops/control/branches.c
    ops/control/iteration.c
    ops/control/loop.c
    ops/control/scan.c
    ops/control/sequence_map.c
    ops/helpers.c
    ops/microsoft/block_gather.c
    ops/microsoft/coded_ops.c
    ops/microsoft/coded_products.c
    ops/microsoft/codes.c
    ops/microsoft/embedding.c
    ops/microsoft/fused.c
    ops/microsoft/fused_gemm.c
    ops/microsoft/group_query.c
    ops/microsoft/multi_head.c
    ops/other/bits.c
    ops/other/containers.c
    ops/other/determinant.c
    ops/other/einsum.c
    ops/other/gated.c
    ops/other/grouped_matmul.c
    ops/other/log_scan.c
    ops/other/one_hot.c
    ops/other/packed_blocks.c
    ops/other/rearrange.c
    ops/other/unique.c
    ops/other/unit_vectors.c
    ops/quantized/block_products.c
    ops/quantized/codes.c
    ops/quantized/integer_products.c
    ops/sampling/channel_norms.c
    ops/sampling/grids.c
    ops/sampling/operands.c
    ops/sampling/pad.c
    ops/sampling/resize.c
    ops/sampling/resize_plan.c
    ops/sampling/roi_align.c
    ops/sampling/roi_pool.c
    ops/sampling/scatter.c
    ops/sampling/suppression.c
    ops/sequence/attend.c
    ops/sequence/attention.c
    ops/sequence/flex_attention.c
    ops/sequence/heads.c
    ops/sequence/linear_attention.c
    ops/sequence/recurrent.c
    ops/sequence/rotary.c
    ops/signal/fourier.c
    ops/signal/spectra.c
    ops/table.c
    ops/windows/convolution.c
    ops/windows/deform_conv.c
    ops/windows/integer_convolution.c
    ops/windows/pool.c
    ops/windows/unpool.c
    ops/windows/window.c
    run/attributes.c
    run/call.c
    run/constants.c
    run/inputs.c
    run/interpret.c
    run/programs.c
    run/reading.c
    run/record.c
    run/run.c
    run/values.c
)
target_include_directories(tenon_onnx_objects PUBLIC .)
target_include_directories(tenon_onnx_objects SYSTEM PRIVATE ${NANOPB_INCLUDE_DIR})
target_link_libraries(tenon_onnx_objects PUBLIC tenon::tenon ${NANOPB_LIBRARY} Threads::Threads m)
tenon_count_lines(tenon_onnx_objects INTERFACE)

add_library(tenon_onnx SHARED)
add_library(tenon::onnx ALIAS tenon_onnx)
target_link_libraries(tenon_onnx PUBLIC tenon::tenon PRIVATE tenon_onnx_objects)
set_target_properties(tenon_onnx PROPERTIES OUTPUT_NAME tenon-onnx EXPORT_NAME onnx)
tenon_library(tenon_onnx)

# nodelete: a tensor that uses a file in place calls back into this library when it is freed.
target_link_options(tenon_onnx PRIVATE LINKER:-z,nodelete)

install(TARGETS tenon_onnx EXPORT tenon
    LIBRARY DESTINATION lib COMPONENT runtime NAMELINK_COMPONENT development)
add_subdirectory(provider)
