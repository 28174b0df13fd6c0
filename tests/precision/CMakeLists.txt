tenon_test_plugin(loose loose.c)
target_sources(loose PRIVATE $<TARGET_OBJECTS:plain_loops>)
target_include_directories(loose PRIVATE ../plain)
target_link_libraries(loose PRIVATE m)

tenon_test(levels LIBRARIES fixture)
add_dependencies(test_precision_levels loose)
tenon_python_test(checking SLOW SAMPLED)
