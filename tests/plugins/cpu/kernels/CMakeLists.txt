add_library(cpu_samples STATIC samples.c)
target_link_libraries(cpu_samples PUBLIC test_support m)
add_dependencies(cpu_samples tenon-cpu)

foreach(name IN ITEMS attention byte_products casts images indexing orders products schemes small_calls)
    tenon_test(${name} LIBRARIES cpu_samples)
endforeach()
tenon_test(packed_weights LIBRARIES cpu_samples tenon::io)
tenon_test(random_values LIBRARIES cpu_samples tenon-cpu-settings)
# The linker drops the packing that it does not test, which calls other files.
tenon_test(bf16_tile LIBRARIES tenon-cpu-settings)
target_compile_options(test_plugins_cpu_kernels_bf16_tile PRIVATE -ffunction-sections)
target_link_options(test_plugins_cpu_kernels_bf16_tile PRIVATE LINKER:--gc-sections)
tenon_test(quicksort_limit SOURCES ${PROJECT_SOURCE_DIR}/plugins/cpu/pool.c
    LIBRARIES tenon-cpu-settings)

if(TENON_RUNS_AVX2)
    tenon_test(quad_tiles LIBRARIES tenon-cpu-settings)
    target_compile_options(test_plugins_cpu_kernels_quad_tiles PRIVATE -mavx2 -mfma)
endif()

tenon_python_test(code_schemes SAMPLED)
tenon_python_test(half_products SAMPLED)
tenon_python_test(quantized_products SAMPLED)
tenon_python_test(rounded_products SAMPLED)
tenon_python_test(int8 SAMPLED)
tenon_python_test(convolutions SAMPLED)
tenon_python_test(short_lines)
