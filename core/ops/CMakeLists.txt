target_sources(tenon PRIVATE
    attributes.c infer.c plan.c request.c
    api/attribute_text.c api/call.c api/create.c api/custom_routes.c api/describe.c
    api/elementwise.c api/invoke.c api/movement.c api/networks.c api/reductions.c api/routes.c
    api/sampling.c api/views.c
    compose/attention.c compose/compose.c compose/compositions.c compose/custom.c
    compose/grid_sample.c compose/index_nd.c compose/resize.c compose/rope.c compose/search.c
    compose/tables.c
    compose/gradients/attention.c compose/gradients/blocks.c compose/gradients/shares.c
    compose/gradients/windows.c
    compose/limited/half.c compose/limited/half_weights.c compose/limited/host_indices.c
    compose/limited/int8.c compose/limited/quantized.c
    compose/windows/axes.c compose/windows/conv.c compose/windows/pool.c
    families/along.c families/arange.c families/checks.c families/copy.c families/create.c
    families/custom.c families/elementwise.c families/join.c families/quantize.c families/reduce.c
    families/seeded.c families/triangle.c families/view.c
    families/indexing/index.c families/indexing/index_assign.c families/indexing/index_nd.c
    families/indexing/nonzero.c families/indexing/search.c
    families/networks/attention.c families/networks/image.c families/networks/loss.c
    families/networks/matmul.c families/networks/norm.c families/networks/rope.c
    families/networks/sample.c families/networks/window.c
    formula/build.c formula/evaluate.c formula/parse.c
    run/compute.c run/custom.c run/dispatch.c run/empty.c run/fallback.c run/frame.c run/in_order.c
    run/indices.c run/inputs.c run/launch.c run/nonzero.c run/origin.c run/outputs.c run/view.c
    run/copying/assign.c run/copying/create.c run/copying/index_assign.c run/copying/join.c
    run/copying/slices.c
    run/rewriting/adapt.c run/rewriting/narrow_indices.c run/rewriting/narrowing.c
    run/rewriting/padding_rows.c run/rewriting/quantized_inputs.c
    run/splitting/pieces.c run/splitting/reduce_tree.c)
