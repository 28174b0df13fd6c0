cmake_minimum_required(VERSION 3.22)

file(STRINGS include/tenon/base.h version_lines REGEX "^#define TN_VERSION_")
string(REGEX MATCHALL "[0-9]+" version_parts "${version_lines}")
list(JOIN version_parts "." version)
project(tenon VERSION ${version} LANGUAGES C)

option(TENON_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TENON_BUILD_EXAMPLES "Build the examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(TENON_WERROR "Treat compiler warnings as errors" OFF)
option(TENON_COVERAGE "Count the lines of the libraries that run" OFF)
set(TENON_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/Settings.cmake)
include(cmake/Library.cmake)

# All that a plugin needs: the headers.
add_library(tenon_plugin INTERFACE)
add_library(tenon::plugin ALIAS tenon_plugin)
set_target_properties(tenon_plugin PROPERTIES EXPORT_NAME plugin)
target_include_directories(tenon_plugin INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)

add_subdirectory(core)
add_subdirectory(graph)
add_subdirectory(layers)
add_subdirectory(isolate)
add_subdirectory(io)
add_subdirectory(onnx)
add_subdirectory(cli)
add_subdirectory(plugins/cpu)
add_subdirectory(plugins/cuda)
add_subdirectory(plugins/hip)
add_subdirectory(plugins/opencl)
add_subdirectory(plugins/onednn)
add_subdirectory(python)

if(TENON_BUILD_EXAMPLES)
    add_subdirectory(examples)
    add_subdirectory(bench)
endif()

include(cmake/Install.cmake)
if(PROJECT_IS_TOP_LEVEL)
    include(cmake/Packages.cmake)
else()
    # A program that only links Tenon must still find a backend when it runs.
    add_dependencies(tenon tenon-cpu)
endif()

if(TENON_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
