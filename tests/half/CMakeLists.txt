add_library(tenon-half MODULE plugin.c)
target_link_libraries(tenon-half PRIVATE plain_loops)
configure_file(half.ini ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/half.ini COPYONLY)

tenon_test(edges LIBRARIES graph_fixture)
add_dependencies(test_half_edges tenon-half)
tenon_python_test(ops SAMPLED)
