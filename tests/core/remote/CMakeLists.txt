tenon_test_plugin(remote plugin.c)
target_sources(remote PRIVATE kernels.c)
target_link_libraries(remote PRIVATE m)

add_library(rig STATIC rig.c)
target_link_libraries(rig PUBLIC test_support)
add_dependencies(rig remote)
