# Both GPU plugins, unchanged, on the stand-in driver.
if(NOT TARGET sim)
    return()
endif()

set(on_sim
    LD_LIBRARY_PATH=path_list_prepend:${PROJECT_BINARY_DIR}/sim/blas
    LD_LIBRARY_PATH=path_list_prepend:${PROJECT_BINARY_DIR}/sim/driver)

# gpu_test(NAME BACKEND [LIBRARY...]): NAME.c, a cmocka program, with BACKEND defined.
function(gpu_test name backend)
    cmake_path(GET name FILENAME stem)
    set(target test_plugins_${backend}_${stem})
    add_executable(${target} ${name}.c common.c)
    target_compile_definitions(${target} PRIVATE BACKEND="${backend}")
    target_link_libraries(${target} PRIVATE test_support sim-machine ${ARGN})
    add_dependencies(${target} sim tenon-${backend})
    add_test(NAME plugins/${backend}/${stem} COMMAND ${target})
    set_tests_properties(plugins/${backend}/${stem} PROPERTIES ENVIRONMENT_MODIFICATION "${on_sim}")
endfunction()

# gpu_python_test(NAME BACKEND FILE...): pytest, with that backend as the device.
function(gpu_python_test name backend)
    add_test(NAME plugins/${backend}/${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
        COMMAND ${TENON_PYTHON} -m pytest --device ${backend} ${ARGN})
    set_tests_properties(plugins/${backend}/${name} PROPERTIES LABELS python
        ENVIRONMENT "${python_environment}" ENVIRONMENT_MODIFICATION "${on_sim}")
endfunction()

foreach(backend cuda hip)
    if(NOT TARGET tenon-${backend})
        continue()
    endif()
    gpu_test(capture_guards ${backend} ${CMAKE_DL_LIBS})
    target_compile_definitions(test_plugins_${backend}_capture_guards PRIVATE
        PLUGIN="$<TARGET_FILE:tenon-${backend}>")
    gpu_test(device_graphs ${backend})
    gpu_test(failures ${backend})
    gpu_test(fusion ${backend} cpu_twins)
    gpu_test(../cpu/graph/random_chains ${backend} cpu_twins)
    target_compile_definitions(test_plugins_${backend}_random_chains PRIVATE
        run_on_each_isa=run_on_gpu)
    gpu_test(process ${backend})
    gpu_test(transfers ${backend})
    gpu_test(../${backend}/caller ${backend} sim-${backend})
    gpu_python_test(choosing ${backend} test_choosing.py)
    gpu_python_test(shapes ${backend} test_shapes.py)
    # The slowest of these tests is about host code, which the two plugins share.
    if(backend STREQUAL "cuda" OR NOT TARGET tenon-cuda)
        gpu_python_test(pieces ${backend} test_pieces.py)
    elseif(NOT TENON_SANITIZE)
        gpu_python_test(pieces ${backend} test_pieces.py -k "not unfolded_in_pieces")
    endif()
    # The sanitizers see only the host code, most of which the two plugins share.
    if(NOT TENON_SANITIZE)
        gpu_python_test(conformance ${backend} test_conformance.py)
        gpu_python_test(building ${backend} test_building.py)
    elseif(backend STREQUAL "cuda")
        gpu_python_test(conformance ${backend} test_conformance.py -k with_blas)
    endif()
endforeach()

if(TARGET tenon-cuda AND NOT TENON_SANITIZE)
    gpu_python_test(huge cuda test_huge.py)
    gpu_python_test(properties cuda ../../python/test_properties.py ../../python/test_values.py)
endif()
if(TARGET tenon-hip)
    get_target_property(hip_runtime sim-hip OUTPUT_NAME)
    if(hip_runtime STREQUAL "libamdhip64.so.5")
        gpu_python_test(old_runtime hip ../hip/test_old_runtime.py)
    endif()
endif()
if(TARGET extension-cuda)
    gpu_python_test(example cuda ../cuda/test_example.py)
endif()
if(TARGET tenon-cuda AND TARGET tenon-hip)
    gpu_test(both_vendors cuda)
endif()
add_subdirectory(collective)
