tenon_test_plugin(remote plugin.c)
target_sources(remote PRIVATE kernels.c)
target_link_libraries(remote PRIVATE m)

add_library(fixture STATIC fixture.c)
target_link_libraries(fixture PUBLIC test_support)
add_dependencies(fixture remote)
