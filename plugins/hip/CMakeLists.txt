# The HIP backend. It builds in Tenon's tree, or alone against an installed Tenon.
cmake_minimum_required(VERSION 3.22)
if(NOT TARGET tenon::plugin)
    project(tenon-hip LANGUAGES C)
    if(SKBUILD)
        include(../common/Wheel.cmake)
    else()
        find_package(tenon REQUIRED)
    endif()
    if(NOT CMAKE_BUILD_TYPE)
        set(CMAKE_BUILD_TYPE Release)
    endif()
endif()
include(../gpu/Gpu.cmake)

tenon_gpu_option(TENON_HIP "Build the HIP plugin")
find_program(TENON_HIPCC hipcc HINTS ENV ROCM_PATH PATHS /opt/rocm PATH_SUFFIXES bin)
if(TENON_HIPCC)
    cmake_path(GET TENON_HIPCC PARENT_PATH rocm)
    find_path(TENON_HIP_INCLUDE hip/hip_runtime_api.h HINTS ${rocm}/../include)
endif()
if(NOT TENON_HIP OR NOT TENON_HIPCC OR NOT TENON_HIP_INCLUDE)
    tenon_gpu_leave_out(TENON_HIP "the HIP plugin"
        "hipcc or HIP's headers were not found; install ROCm, or hipcc and libamdhip64-dev")
    return()
endif()

# Left to itself, hipcc hands the work to nvcc if it finds that.
set(hipcc ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd ${TENON_HIPCC} -x hip)

if(NOT TENON_HIP_ARCHITECTURES)
    set(probe ${CMAKE_CURRENT_BINARY_DIR}/probe.hip)
    file(WRITE ${probe} "")
    set(supported)
    foreach(target gfx90a gfx942 gfx1030 gfx1100)
        execute_process(COMMAND ${hipcc} --genco --offload-arch=${target} -E ${probe}
            RESULT_VARIABLE result OUTPUT_QUIET ERROR_QUIET)
        if(result EQUAL 0)
            list(APPEND supported ${target})
        endif()
    endforeach()
    if(NOT supported)
        tenon_gpu_leave_out(TENON_HIP "the HIP plugin" "${TENON_HIPCC} compiles for none of the \
default targets; install its device libraries, or set TENON_HIP_ARCHITECTURES")
        return()
    endif()
    set(TENON_HIP_ARCHITECTURES "${supported}" CACHE STRING "Targets of the HIP plugin" FORCE)
endif()

set(flags -Wall)
foreach(target IN LISTS TENON_HIP_ARCHITECTURES)
    if(NOT target MATCHES "^gfx[0-9a-f]+$")
        message(FATAL_ERROR "TENON_HIP_ARCHITECTURES: expected entries such as gfx90a, got '${target}'")
    endif()
    list(APPEND flags --offload-arch=${target})
endforeach()
if(TENON_WERROR)
    list(APPEND flags -Werror)
endif()

list(JOIN TENON_HIP_ARCHITECTURES " " targets)
message(STATUS "The HIP plugin is for ${targets}")
tenon_gpu_plugin(hip SOURCES blas.c calls.c rccl.c start.c COMMAND ${hipcc} -O3 --genco ${flags})
target_include_directories(tenon-hip SYSTEM PRIVATE ${TENON_HIP_INCLUDE})
target_compile_definitions(tenon-hip PRIVATE __HIP_PLATFORM_AMD__ HIP_TARGETS="${targets}")

# The kernels hold inline functions of HIP's headers, and parts of the device libraries.
include(../../cmake/Notices.cmake)
find_file(TENON_HIP_DEVICE_LIBRARY ocml.bc
    HINTS ${TENON_HIP_INCLUDE}/.. ${TENON_HIP_INCLUDE}/../lib/${CMAKE_LIBRARY_ARCHITECTURE}
    PATH_SUFFIXES amdgcn/bitcode lib/amdgcn/bitcode)
tenon_notices(hip tenon-hip HIP ${TENON_HIP_INCLUDE}/hip/hip_runtime_api.h
    ROCm-Device-Libs ${TENON_HIP_DEVICE_LIBRARY})
