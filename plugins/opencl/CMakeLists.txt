# The OpenCL backend. It builds alone against an installed Tenon, or in Tenon's tree.
cmake_minimum_required(VERSION 3.22)
if(NOT TARGET tenon::plugin)
    project(tenon-opencl LANGUAGES C)
    if(SKBUILD)
        include(../common/Wheel.cmake)
    else()
        find_package(tenon REQUIRED)
    endif()
    if(NOT CMAKE_BUILD_TYPE)
        set(CMAKE_BUILD_TYPE Release)
    endif()
    set(required REQUIRED)
endif()

find_package(Threads REQUIRED)
find_library(OPENCL_LIBRARY OpenCL ${required})
find_path(OPENCL_INCLUDE_DIR CL/cl.h ${required})
find_library(CLBLAST_LIBRARY clblast ${required})
find_path(CLBLAST_INCLUDE_DIR clblast_c.h ${required})
if(NOT (OPENCL_LIBRARY AND OPENCL_INCLUDE_DIR AND CLBLAST_LIBRARY AND CLBLAST_INCLUDE_DIR))
    message(STATUS "Leaving out the OpenCL plugin: it needs OpenCL and CLBlast "
        "(Debian: ocl-icd-opencl-dev and libclblast-dev)")
    return()
endif()

# The kernels' source goes into the library, and the device's driver compiles it on first use.
set(source_bytes "")
foreach(part kernels/arguments.h kernels/access.cl kernels/move.cl kernels/map.cl kernels/reduce.cl)
    file(READ ${part} hex HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
    string(APPEND source_bytes "${bytes}\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${part})
endforeach()
file(CONFIGURE OUTPUT kernel_source.inc CONTENT "${source_bytes}")

add_library(tenon-opencl MODULE
    devices.c
    elementwise.c
    errors.c
    index.c
    launch.c
    matmul.c
    memory.c
    plugin.c
    reduce.c
    streams.c
)
target_compile_definitions(tenon-opencl PRIVATE _GNU_SOURCE CL_TARGET_OPENCL_VERSION=120)
target_include_directories(tenon-opencl PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(tenon-opencl SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR} ${CLBLAST_INCLUDE_DIR})
target_link_libraries(tenon-opencl PRIVATE
    tenon::plugin ${OPENCL_LIBRARY} ${CLBLAST_LIBRARY} Threads::Threads)
set_target_properties(tenon-opencl PROPERTIES
    C_STANDARD 11
    C_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tenon)

set(drop_in ${CMAKE_CURRENT_SOURCE_DIR}/opencl.ini)
set_property(TARGET tenon-opencl APPEND PROPERTY LINK_DEPENDS ${drop_in})
add_custom_command(TARGET tenon-opencl POST_BUILD VERBATIM COMMAND
    ${CMAKE_COMMAND} -E copy ${drop_in} ${PROJECT_BINARY_DIR}/share/tenon/backends.d/opencl.ini)
install(TARGETS tenon-opencl LIBRARY DESTINATION lib/tenon COMPONENT opencl)
install(FILES ${drop_in} DESTINATION share/tenon/backends.d COMPONENT opencl)
