add_subdirectory(remote)

foreach(name base/dtypes base/errors tensor/conversions
        tensor/creation tensor/host_buffers tensor/scopes tensor/transfer ops/by_name ops/custom
        ops/quantized ops/routes)
    tenon_test(${name} LIBRARIES fixture)
endforeach()
tenon_test(failures SOURCES ../support/scarcity.c LIBRARIES fixture)
tenon_test(threads THREADS LIBRARIES fixture)

add_subdirectory(ops)
add_subdirectory(runtime)
add_subdirectory(streams)
add_subdirectory(tensor)
tenon_python_test(floors floors twice_stated)
file(GENERATE OUTPUT library_objects.txt
    CONTENT "${CMAKE_NM}\n$<JOIN:$<TARGET_OBJECTS:tenon>,\n>\n")

# The library exports none of this part, so the test compiles it in.
tenon_test(base/cgroup SOURCES ${PROJECT_SOURCE_DIR}/core/base/platform/cgroup.c)
target_include_directories(test_core_base_cgroup PRIVATE ${PROJECT_SOURCE_DIR}/core)
