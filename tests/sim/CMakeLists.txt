# The stand-in drivers and BLAS libraries, under sim/ in the build tree. They are never installed.
#
#   sim/driver    libcuda.so.1 and libamdhip64.so.N, libnccl.so.2 and librccl.so.1
#   sim/blas      libcublas.so.N and librocblas.so.N
#   sim/no-blas   libraries of those names that hold nothing, to hide any that the machine has
include(${PROJECT_SOURCE_DIR}/plugins/gpu/Gpu.cmake)
tenon_switch(TENON_GPU_SIM "Build the stand-in GPU driver and the tests that use it")
find_program(TENON_SIM_CXX NAMES g++ c++)
if(NOT TENON_GPU_SIM OR NOT TARGET tenon-gpu OR NOT TENON_SIM_CXX
        OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    tenon_leave_out(TENON_GPU_SIM "the stand-in GPU driver"
        "it needs a GPU plugin, g++ and an x86-64 machine")
    return()
endif()

set(sim ${PROJECT_BINARY_DIR}/sim)

# A misaligned access, which a GPU does not forgive, traps.
set(compile_for_host COMMAND ${TENON_SIM_CXX} -x c++ -c -O2 -fPIC -fvisibility=hidden -mf16c
    -fno-strict-aliasing -fno-math-errno -fno-exceptions -fno-threadsafe-statics
    -fsanitize=alignment -fsanitize-undefined-trap-on-error -Wall -Wextra -Werror
    -I${CMAKE_CURRENT_SOURCE_DIR} --include=${CMAKE_CURRENT_SOURCE_DIR}/host_kernels.hpp
    HEADERS ${CMAKE_CURRENT_SOURCE_DIR}/host_kernels.hpp ${CMAKE_CURRENT_SOURCE_DIR}/machine/threads.h)
if(NOT TENON_WERROR)
    list(REMOVE_ITEM compile_for_host -Werror)
endif()
tenon_gpu_images(kernels o ${compile_for_host})
set(example ${PROJECT_SOURCE_DIR}/examples/extension/cuda)
list(APPEND kernels ${CMAKE_CURRENT_BINARY_DIR}/example_kernels.o)
tenon_gpu_compile(${CMAKE_CURRENT_SOURCE_DIR}/example_kernels.cu
    ${CMAKE_CURRENT_BINARY_DIR}/example_kernels.o
    ${compile_for_host} ${example}/softsign.cu ${example}/softsign.h)

# The sanitizers cannot follow its fibers, and it is not what they are there to check.
function(sim_library name folder file)
    add_library(${name} SHARED ${ARGN})
    set_target_properties(${name} PROPERTIES C_VISIBILITY_PRESET default PREFIX "" SUFFIX ""
        OUTPUT_NAME ${file} LIBRARY_OUTPUT_DIRECTORY ${sim}/${folder})
    target_compile_options(${name} PRIVATE -O2 -fno-sanitize=all -fcf-protection=none)
    target_link_options(${name} PRIVATE -fno-sanitize=all LINKER:-z,nodelete)
    if(NOT name STREQUAL sim-machine)
        target_link_libraries(${name} PUBLIC sim-machine)
    endif()
    add_dependencies(sim ${name})
endfunction()

add_custom_target(sim)
sim_library(sim-machine driver libtenon-sim.so ${kernels} machine/calls.c machine/captures.c
    machine/devices.c machine/gemm.c machine/graphs.c machine/memory.c machine/modules.c
    machine/clock.c machine/events.c machine/objects.c machine/streams.c machine/threads.c)
target_sources(sim-machine PRIVATE ranks/collectives.c ranks/meeting.c ranks/reductions.c)
target_include_directories(sim-machine PUBLIC .)
target_compile_options(sim-machine PRIVATE -mf16c -fopenmp-simd)
target_link_libraries(sim-machine PRIVATE Threads::Threads m ${CMAKE_DL_LIBS})

if(TARGET tenon-cuda)
    tenon_gpu_macro(major ${TENON_CUDA_INCLUDE}/cublas_api.h CUBLAS_VER_MAJOR)
    sim_library(sim-cuda driver libcuda.so.1 vendors/cuda.c)
    sim_library(sim-cublas blas libcublas.so.${major} vendors/cublas.c)
    sim_library(sim-no-cublas no-blas libcublas.so.${major} vendors/nothing.c)
    sim_library(sim-nccl driver libnccl.so.2 vendors/nccl.c)
    target_compile_definitions(sim-nccl PRIVATE VENDOR=SIM_CUDA)
    target_compile_options(sim-nccl PRIVATE -Wno-missing-prototypes)
    target_include_directories(sim-cuda SYSTEM PUBLIC ${TENON_CUDA_INCLUDE})
    target_include_directories(sim-cublas SYSTEM PRIVATE ${TENON_CUDA_INCLUDE})
endif()

if(TARGET tenon-hip)
    tenon_gpu_macro(major ${TENON_HIP_INCLUDE}/hip/hip_version.h HIP_VERSION_MAJOR)
    set(blas_major 0)
    if(major GREATER 5)
        math(EXPR blas_major "${major} - 2")
    endif()
    sim_library(sim-hip driver libamdhip64.so.${major} vendors/hip.c)
    sim_library(sim-rocblas blas librocblas.so.${blas_major} vendors/rocblas.c)
    sim_library(sim-no-rocblas no-blas librocblas.so.${blas_major} vendors/nothing.c)
    sim_library(sim-rccl driver librccl.so.1 vendors/nccl.c)
    target_compile_definitions(sim-rccl PRIVATE VENDOR=SIM_HIP)
    target_compile_options(sim-rccl PRIVATE -Wno-missing-prototypes)
    target_link_libraries(sim-rccl PRIVATE sim-hip)
    target_link_options(sim-rccl PRIVATE LINKER:--no-as-needed)
    target_include_directories(sim-hip SYSTEM PUBLIC ${TENON_HIP_INCLUDE})
    target_compile_definitions(sim-hip PUBLIC __HIP_PLATFORM_AMD__)
    target_compile_options(sim-rocblas PRIVATE -Wno-missing-prototypes)
    file(WRITE ${sim}/blas/rocblas/library/TensileLibrary_lazy_gfx90a.dat "")
endif()

# Their kernels run on fibers.
if(NOT TENON_SANITIZE)
    foreach(name IN ITEMS strictness capture_rules stream_rules)
        tenon_test(${name} SOURCES outcome.c LIBRARIES sim-machine Threads::Threads)
        set_target_properties(test_sim_${name} PROPERTIES ENABLE_EXPORTS ON)
    endforeach()
    if(TARGET sim-nccl)
        tenon_test(nccl_rules SOURCES outcome.c LIBRARIES sim-nccl)
        set_tests_properties(sim/nccl_rules PROPERTIES
            ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${sim}/driver)
    endif()
endif()
