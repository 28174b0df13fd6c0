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
add_subdirectory(tensor)
tenon_python_test(floors)
