# The engines nccl and rccl, on the stand-ins for their libraries.
foreach(backend cuda hip)
    if(NOT TARGET tenon-${backend})
        continue()
    endif()
    foreach(name results peers)
        set(id plugins/${backend}/collective/${name})
        string(MAKE_C_IDENTIFIER test_${id} target)
        add_executable(${target} ${name}.c ranks.c ../common.c)
        target_compile_definitions(${target} PRIVATE BACKEND="${backend}"
            EMPTY_LIBRARY="$<TARGET_FILE:sim-machine>")
        target_link_libraries(${target} PRIVATE test_support sim-machine Threads::Threads)
        add_dependencies(${target} sim tenon-${backend} tenon-cpu)
        add_test(NAME ${id} COMMAND ${target})
        set_tests_properties(${id} PROPERTIES ENVIRONMENT_MODIFICATION "${on_sim}")
    endforeach()
    if(TARGET tenon-mpi AND MPIEXEC_EXECUTABLE AND TENON_BUILD_EXAMPLES AND NOT TENON_SANITIZE)
        # The refusals are in code that both plugins share.
        gpu_python_test(collective/launched ${backend} test_launched.py
            -k $<IF:$<STREQUAL:${backend},cuda>,test_,test_train>)
        set_property(TEST plugins/${backend}/collective/launched APPEND PROPERTY
            ENVIRONMENT MPIEXEC=${MPIEXEC_EXECUTABLE})
    endif()
endforeach()

if(TARGET tenon-hip)
    set(sim ${PROJECT_BINARY_DIR}/sim)
    sim_library(sim-foreign-rccl foreign libforeign-rccl.so foreign_runtime.c
        ${PROJECT_SOURCE_DIR}/tests/sim/vendors/nccl.c)
    target_compile_definitions(sim-foreign-rccl PRIVATE VENDOR=SIM_HIP)
    target_compile_options(sim-foreign-rccl PRIVATE -Wno-missing-prototypes)
    target_compile_definitions(test_plugins_hip_collective_peers PRIVATE
        FOREIGN_LIBRARY="$<TARGET_FILE:sim-foreign-rccl>")
endif()

if(TARGET tenon-cuda)
    find_path(TENON_NCCL_INCLUDE nccl.h HINTS ${TENON_CUDA_INCLUDE})
endif()
if(TARGET tenon-cuda AND TENON_NCCL_INCLUDE)
    tenon_test(declarations)
    set(target test_plugins_gpu_collective_declarations)
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/plugins/gpu)
    target_include_directories(${target} SYSTEM PRIVATE ${TENON_NCCL_INCLUDE} ${TENON_CUDA_INCLUDE})
else()
    message(STATUS "Leaving out the test of NCCL's declarations: nccl.h was not found")
endif()
