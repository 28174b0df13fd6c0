target_include_directories(tenon PRIVATE .)
target_sources(tenon PRIVATE
    groups.c layers.c
    autodiff/custom_gradient.c autodiff/leaf.c autodiff/twin.c
    autodiff/backward.c autodiff/graph.c autodiff/record.c autodiff/step.c
    autodiff/rules/attention.c autodiff/rules/custom.c autodiff/rules/elementwise.c
    autodiff/rules/image.c autodiff/rules/index.c autodiff/rules/loss.c
    autodiff/rules/movement.c autodiff/rules/normalise.c autodiff/rules/product.c
    autodiff/rules/reduce.c autodiff/rules/rope.c autodiff/rules/rules.c
    autodiff/rules/sampling.c autodiff/rules/table.c
    trace/json_text.c trace/trace.c trace/trace_file.c
    tolerance/bound.c tolerance/chain.c tolerance/compare.c tolerance/floats.c tolerance/levels.c
    tolerance/measurement.c tolerance/noise.c tolerance/rules.c tolerance/scale.c tolerance/sums.c
    tolerance/gradients.c tolerance/sampling.c tolerance/unjudged.c
    verify/compare.c verify/composition.c verify/evidence.c verify/group.c verify/verify.c)
