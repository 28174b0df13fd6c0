add_library(npu_parts OBJECT array.c blob.c buffers.c claim.c instance.c program.c promises.c
    ops/attention.c ops/convolution.c ops/elementwise.c ops/index.c ops/lines.c ops/products.c
    ops/random.c ops/rope.c ops/table.c)
target_include_directories(npu_parts PRIVATE .)
# The conformance suite spends much of its time in these loops.
if(TENON_SANITIZE)
    target_compile_options(npu_parts PRIVATE -O2)
endif()
target_link_libraries(npu_parts PUBLIC tenon::plugin Threads::Threads m)

tenon_test_plugin(tenon-npu plugin.c GRAPH_FLAGS=TN_GRAPH_NONE)
tenon_test_plugin(tenon-npu-strided plugin.c GRAPH_FLAGS=TN_GRAPH_STRIDED)
target_link_libraries(tenon-npu PRIVATE npu_parts)
target_link_libraries(tenon-npu-strided PRIVATE npu_parts)
configure_file(npu.ini ${PROJECT_BINARY_DIR}/tests/npu.ini COPYONLY)

add_library(npu_fixture STATIC fixture.c)
target_link_libraries(npu_fixture PUBLIC graph_fixture)
add_dependencies(npu_fixture tenon-npu)

tenon_test(models LIBRARIES npu_fixture)
tenon_python_test(conformance SLOW)
