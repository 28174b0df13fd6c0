set(plugin_dir ${PROJECT_SOURCE_DIR}/plugins/cpu)

include(CheckCSourceRuns)
check_c_source_runs("int main(void) { return !__builtin_cpu_supports(\"avx2\"); }" TENON_RUNS_AVX2)

# Every instruction set has the same sources, so the sanitizers watch the kernels that this CPU uses.
# The baseline ones then build sooner, and are quick as the reference of a check. The optimised build
# is the one that holds them to its warnings.
if(TENON_SANITIZE AND TARGET tenon-cpu-avx2 AND TENON_RUNS_AVX2)
    target_compile_options(tenon-cpu-baseline PRIVATE -fno-sanitize=all -Wno-error)
endif()

# This one compiles its part of the plugin in.
tenon_test(pool THREADS SOURCES ${plugin_dir}/pool.c)
target_include_directories(test_plugins_cpu_pool PRIVATE ${PROJECT_SOURCE_DIR})
target_link_options(test_plugins_cpu_pool PRIVATE LINKER:--wrap=pthread_create)

add_library(test_cpu_device STATIC cpu_device.c)
target_link_libraries(test_cpu_device PUBLIC test_support)
add_dependencies(test_cpu_device tenon-cpu)

tenon_test(accuracy LIBRARIES test_cpu_device)
tenon_test(affinity LIBRARIES test_cpu_device ${CMAKE_DL_LIBS})
tenon_test(float_modes LIBRARIES test_cpu_device)
tenon_test(huge LIBRARIES test_cpu_device)
tenon_test(keys LIBRARIES test_cpu_device)
tenon_test(winograd LIBRARIES test_cpu_device)
tenon_python_test(layouts SAMPLED)
tenon_python_test(scratch SAMPLED)

# The sanitizers bring their own heap, which holds freed blocks back on purpose.
if(NOT TENON_SANITIZE)
    tenon_test(resident_memory LIBRARIES test_cpu_device)
endif()

# A CPU without AVX, one whose OS has not enabled it, one with AVX but not AVX2, and one with AVX2
# but not VNNI. The sanitizers do not run under the emulator.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT TENON_SANITIZE)
    foreach(model qemu64 max,-xsave SandyBridge Haswell)
        string(MAKE_C_IDENTIFIER ${model} name)
        add_test(NAME plugins/cpu/keys_on_${name}
            COMMAND qemu-x86_64 -cpu ${model} $<TARGET_FILE:test_plugins_cpu_keys>)
    endforeach()
endif()

# An Arm CPU without the dot product.
if(CMAKE_CROSSCOMPILING_EMULATOR AND CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
    add_test(NAME plugins/cpu/keys_on_cortex_a53 COMMAND test_plugins_cpu_keys)
    set_tests_properties(plugins/cpu/keys_on_cortex_a53 PROPERTIES ENVIRONMENT QEMU_CPU=cortex-a53)
endif()

get_target_property(plugin_sources tenon-cpu SOURCES)
if(blas/blas.c IN_LIST plugin_sources)
    add_subdirectory(blas)
endif()
add_subdirectory(kernels)
add_subdirectory(graph)
