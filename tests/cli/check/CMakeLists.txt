tenon_test_plugin(tenon-faulty faulty_plugin.c)
tenon_test_plugin(tenon-faulty-graphs faulty_graphs.c)
target_link_libraries(tenon-faulty-graphs PRIVATE m)

add_library(tenon-planted MODULE planted/plugin.c planted/draft.c planted/elementwise.c
    planted/images.c planted/lines.c planted/memory.c planted/products.c planted/state.c)
target_link_libraries(tenon-planted PRIVATE plain_loops Threads::Threads)

tenon_test(samples SOURCES ${PROJECT_SOURCE_DIR}/cli/check/calls/samples.c)
target_include_directories(test_cli_check_samples PRIVATE ${PROJECT_SOURCE_DIR}/cli)
target_compile_options(test_cli_check_samples PRIVATE -Wno-missing-field-initializers)

tenon_python_test(conformance)
tenon_python_test(faults SAMPLED)
tenon_python_test(graphs SLOW SAMPLED)
tenon_python_test(reports)

# A sanitizer would find some planted bugs before the suite does.
if(NOT TENON_SANITIZE)
    tenon_python_test(planted SLOW)
endif()

# The CPU plugin on a processor without AVX. The sanitizers do not run under the emulator.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT TENON_SANITIZE)
    tenon_python_test(without_avx SLOW)
endif()
