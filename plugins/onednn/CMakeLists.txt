# The oneDNN backend. It builds alone against an installed Tenon, or in Tenon's tree. Like a
# vendor's plugin, it takes no file from outside its folder, so it has a switch of its own.
cmake_minimum_required(VERSION 3.22)
set(wanted AUTO)
if(NOT TARGET tenon::plugin)
    project(tenon-onednn LANGUAGES C)
    find_package(tenon REQUIRED)
    if(NOT CMAKE_BUILD_TYPE)
        set(CMAKE_BUILD_TYPE Release)
    endif()
    set(wanted ON)
elseif(DEFINED ENV{TENON_ONEDNN})
    set(wanted $ENV{TENON_ONEDNN})
endif()
set(TENON_ONEDNN ${wanted} CACHE STRING
    "Build the oneDNN plugin: AUTO (where it can be built), ON or OFF")
include(Library.cmake)

if(NOT TENON_ONEDNN)
    message(STATUS "Leaving out the oneDNN plugin: TENON_ONEDNN is ${TENON_ONEDNN}")
    return()
endif()
onednn_find(problem)
if(problem AND TENON_ONEDNN STREQUAL AUTO)
    message(STATUS "Leaving out the oneDNN plugin: ${problem}")
    return()
elseif(problem)
    message(FATAL_ERROR "Cannot build the oneDNN plugin: ${problem}")
endif()

add_library(tenon-onednn MODULE
    compile/arena.c
    compile/builder.c
    compile/compile.c
    compile/fusion.c
    compile/primitive.c
    compile/values.c
    function.c
    instance.c
    layout.c
    memory.c
    ops/copies.c
    ops/elementwise.c
    ops/lines.c
    ops/products.c
    ops/table.c
    ops/windows.c
    plan.c
    plugin.c
    run/guard.c
    run/loops.c
    run/run.c
    threads.c
)
find_package(Threads REQUIRED)
target_compile_definitions(tenon-onednn PRIVATE _GNU_SOURCE)
target_compile_options(tenon-onednn PRIVATE -iquote ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(tenon-onednn SYSTEM PRIVATE ${ONEDNN_INCLUDE_DIR})
target_link_libraries(tenon-onednn PRIVATE tenon::plugin Threads::Threads m)
set_target_properties(tenon-onednn PROPERTIES
    C_STANDARD 11
    C_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tenon)
onednn_link(tenon-onednn)

set(drop_in ${CMAKE_CURRENT_SOURCE_DIR}/onednn.ini)
set_property(TARGET tenon-onednn APPEND PROPERTY LINK_DEPENDS ${drop_in})
add_custom_command(TARGET tenon-onednn POST_BUILD VERBATIM COMMAND
    ${CMAKE_COMMAND} -E copy ${drop_in} ${PROJECT_BINARY_DIR}/share/tenon/backends.d/onednn.ini)
install(TARGETS tenon-onednn LIBRARY DESTINATION lib/tenon COMPONENT onednn)
install(FILES ${drop_in} DESTINATION share/tenon/backends.d COMPONENT onednn)
