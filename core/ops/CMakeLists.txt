target_sources(tenon PRIVATE
    request.c
    api/attribute_text.c api/elementwise.c api/invoke.c
    compose/compose.c compose/compositions.c
    families/along.c families/arange.c families/attention.c families/create.c families/custom.c
    families/elementwise.c families/image.c families/index.c families/join.c families/loss.c
    families/matmul.c families/nonzero.c families/norm.c families/parameters.c families/quantize.c
    families/reduce.c families/triangle.c families/view.c
    run/assign.c run/dispatch.c run/fallback.c run/indices.c run/launch.c run/quantized_inputs.c
    run/route.c)
