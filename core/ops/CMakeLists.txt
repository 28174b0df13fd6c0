target_sources(tenon PRIVATE
    attributes.c infer.c plan.c request.c
    api/attribute_text.c api/call.c api/create.c api/describe.c api/elementwise.c api/invoke.c
    api/movement.c api/networks.c api/reductions.c api/routes.c api/views.c
    compose/attention.c compose/compose.c compose/compositions.c compose/half.c
    compose/half_weights.c
    compose/host_indices.c compose/int8.c compose/quantized.c compose/rope.c
    compose/gradients/attention.c compose/gradients/blocks.c compose/gradients/shares.c
    compose/gradients/windows.c
    compose/windows/axes.c compose/windows/conv.c compose/windows/pool.c
    families/along.c families/arange.c families/attention.c families/checks.c families/copy.c
    families/create.c families/custom.c families/elementwise.c families/image.c families/index.c
    families/index_assign.c families/join.c families/loss.c families/matmul.c families/nonzero.c
    families/norm.c families/quantize.c families/reduce.c families/rope.c families/seeded.c
    families/triangle.c families/view.c families/window.c
    run/assign.c run/compute.c run/create.c run/custom.c run/dispatch.c run/empty.c run/fallback.c
    run/frame.c run/index_assign.c run/indices.c run/in_order.c run/inputs.c run/join.c run/launch.c
    run/narrow_indices.c run/nonzero.c run/origin.c run/outputs.c run/padding_rows.c run/pieces.c
    run/quantized_inputs.c run/reduce_tree.c run/view.c run/adapt.c run/narrowing.c run/slices.c
    api/sampling.c compose/grid_sample.c compose/index_nd.c compose/resize.c compose/tables.c
    compose/search.c families/index_nd.c families/sample.c families/search.c
    api/custom_routes.c compose/custom.c formula/build.c formula/evaluate.c formula/parse.c)
