# Its headers are included as "graph/...", from the top of the tree.
target_include_directories(tenon PRIVATE ${PROJECT_SOURCE_DIR})
target_sources(tenon PRIVATE
    describe.c print.c
    compile/compile.c compile/externals.c compile/host_steps.c compile/kernel_steps.c
    compile/memory_plan.c compile/partition.c compile/routes.c compile/steps.c compile/subgraph.c
    ir/containers.c ir/extents.c ir/graph.c ir/node_call.c ir/usage.c
    passes/constants.c passes/dead.c passes/repeats.c passes/rewrite.c
    passes/forms/activations.c passes/forms/affine.c passes/forms/attention.c passes/forms/forms.c
    passes/forms/match.c passes/forms/norms.c
    plugin/cache_file.c plugin/cache_folder.c plugin/claims.c plugin/compiled.c plugin/digest.c
    plugin/eager_groups.c plugin/eager_kernels.c plugin/group_key.c plugin/grouping.c
    plugin/one_node.c
    record/api.c record/copies.c record/handles.c record/nodes.c record/recorder.c
    record/front_end.c
    run/api.c run/device_graph.c run/effects.c run/execute.c run/host.c run/run.c
    run/workspace.c)
add_subdirectory(plugin)
