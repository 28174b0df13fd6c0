pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_subdirectory(support)

# tenon_test(NAME [SOURCES more.c ...] [LIBRARIES ...]): NAME.c here is a cmocka program, and
# CTest knows it as FOLDER/NAME.
function(tenon_test name)
    cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
    file(RELATIVE_PATH id ${PROJECT_SOURCE_DIR}/tests ${CMAKE_CURRENT_SOURCE_DIR}/${name})
    string(MAKE_C_IDENTIFIER "test_${id}" target)
    add_executable(${target} ${name}.c ${ARG_SOURCES})
    target_link_libraries(${target} PRIVATE test_support ${ARG_LIBRARIES})
    add_test(NAME ${id} COMMAND ${target})
endfunction()

# tenon_test_plugin(NAME SOURCE [DEFINITION ...]) builds tests/libNAME.so in the build tree.
function(tenon_test_plugin name source)
    add_library(${name} MODULE ${source})
    target_link_libraries(${name} PRIVATE tenon::plugin)
    target_compile_definitions(${name} PRIVATE ${ARGN})
endfunction()

# The tests mirror the source tree.
