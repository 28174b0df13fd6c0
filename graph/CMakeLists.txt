# Its headers are included as "graph/...", from the top of the tree.
target_include_directories(tenon PRIVATE ${PROJECT_SOURCE_DIR})
target_sources(tenon PRIVATE
    plugin/claims.c plugin/compiled.c plugin/grouping.c)
add_subdirectory(plugin)
