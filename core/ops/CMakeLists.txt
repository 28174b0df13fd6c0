target_sources(tenon PRIVATE
    attributes.c compose.c dispatch.c fallback.c invoke.c launch.c recipes.c request.c route.c
    families/along.c families/arange.c families/arithmetic.c families/assign.c
    families/attention.c families/create.c families/elementwise.c families/image.c
    families/index.c families/indices.c families/join.c families/loss.c families/matmul.c
    families/nonzero.c families/norm.c families/parameters.c families/reduce.c
    families/custom.c families/quantize.c families/quantized_inputs.c families/triangle.c
    families/view.c)
