pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_subdirectory(support)

add_custom_target(thread_tests DEPENDS tenon-cpu)

# tenon_test(NAME [THREADS] [SOURCES more.c ...] [LIBRARIES ...]): NAME.c or NAME.cpp here is a cmocka
# program, and CTest knows it as FOLDER/NAME. With THREADS, `./dev races` runs it under
# ThreadSanitizer too.
function(tenon_test name)
    cmake_parse_arguments(ARG "THREADS" "" "SOURCES;LIBRARIES" ${ARGN})
    file(RELATIVE_PATH id ${PROJECT_SOURCE_DIR}/tests ${CMAKE_CURRENT_SOURCE_DIR}/${name})
    string(MAKE_C_IDENTIFIER "test_${id}" target)
    set(source ${name}.c)
    if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cpp)
        set(source ${name}.cpp)
    endif()
    add_executable(${target} ${source} ${ARG_SOURCES})
    target_link_libraries(${target} PRIVATE test_support ${ARG_LIBRARIES})
    add_test(NAME ${id} COMMAND ${target})
    if(ARG_THREADS)
        set_tests_properties(${id} PROPERTIES LABELS threads)
        add_dependencies(thread_tests ${target})
    endif()
endfunction()

# tenon_test_plugin(NAME SOURCE [DEFINITION ...]) builds tests/libNAME.so in the build tree.
function(tenon_test_plugin name source)
    add_library(${name} MODULE ${source})
    target_link_libraries(${name} PRIVATE tenon::plugin)
    target_compile_definitions(${name} PRIVATE ${ARGN})
endfunction()

set(TENON_PYTHON ${PROJECT_SOURCE_DIR}/build/venv/bin/python CACHE FILEPATH
    "A Python that has scripts/requirements.txt; ./dev test makes one")
set(python_environment TENON_BUILD_DIR=${PROJECT_BINARY_DIR} PYTHONDONTWRITEBYTECODE=1
    OPENBLAS_NUM_THREADS=1)
if(TENON_SANITIZE MATCHES address)
    # The sanitizer must load first, and find libstdc++ loaded for NumPy. Python itself leaks.
    execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so
        OUTPUT_VARIABLE libasan OUTPUT_STRIP_TRAILING_WHITESPACE)
    list(APPEND python_environment LD_PRELOAD=${libasan}:libstdc++.so.6
        ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1)
endif()

# tenon_slow_test(ID): a plain `./dev test` leaves this test out, and CTest starts it early. Only such
# a test may need Rust or Clang.
function(tenon_slow_test id)
    set_property(TEST ${id} APPEND PROPERTY LABELS slow)
    set_property(TEST ${id} PROPERTY COST 1000)
endfunction()

# tenon_python_test(NAME [SLOW] [SAMPLED] [PART...]): pytest runs test_NAME.py here, or else each
# test_PART.py, and CTest knows it as FOLDER/NAME. Short files share a process, since the imports take
# time. SAMPLED is for many cases that run the same code: under sanitizers, a third of them run.
function(tenon_python_test name)
    cmake_parse_arguments(ARG "SLOW;SAMPLED" "" "" ${ARGN})
    set(files ${name})
    if(ARG_UNPARSED_ARGUMENTS)
        set(files ${ARG_UNPARSED_ARGUMENTS})
    endif()
    set(flags "")
    if(ARG_SAMPLED AND TENON_SANITIZE)
        set(flags --sample 3)
    endif()
    list(TRANSFORM files REPLACE ".+" "${CMAKE_CURRENT_SOURCE_DIR}/test_\\0.py")
    file(RELATIVE_PATH id ${PROJECT_SOURCE_DIR}/tests ${CMAKE_CURRENT_SOURCE_DIR}/${name})
    add_test(NAME ${id} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
        COMMAND ${TENON_PYTHON} -m pytest ${flags} ${files})
    set_tests_properties(${id} PROPERTIES ENVIRONMENT "${python_environment}" LABELS python)
    if(ARG_SLOW)
        tenon_slow_test(${id})
    endif()
endfunction()

# The tests mirror the source tree.
add_subdirectory(abi)
add_subdirectory(core)
add_subdirectory(graph)
add_subdirectory(layers)
add_subdirectory(core/dlpack)
add_subdirectory(python)
add_subdirectory(binding)
add_subdirectory(sim)
add_subdirectory(npu)
add_subdirectory(plain)
add_subdirectory(half)
add_subdirectory(precision)
add_subdirectory(plugins)
add_subdirectory(plugins/opencl)
add_subdirectory(plugins/onednn)
add_subdirectory(plugins/mpi)
add_subdirectory(plugins/cpu)
add_library(stream_programs STATIC EXCLUDE_FROM_ALL plugins/stream_programs.c)
target_link_libraries(stream_programs PUBLIC test_support)
add_subdirectory(plugins/gpu)

# Models run on each of these.
# "bare" is a plugin without kernels. The sanitizers see little more of the others than of it.
set(other_backends bare npu-wide)
if(TARGET tenon-opencl AND NOT TENON_SANITIZE)
    list(APPEND other_backends opencl)
endif()
if(TARGET tenon-onednn AND NOT TENON_SANITIZE)
    list(APPEND other_backends onednn)
endif()
foreach(vendor cuda hip)
    if(TARGET tenon-${vendor} AND TARGET sim AND NOT TENON_SANITIZE)
        list(APPEND other_backends ${vendor})
    endif()
endforeach()

if(TENON_BUILD_EXAMPLES)
    add_subdirectory(examples)
endif()
if(TENON_BUILD_EXAMPLES AND NOT TENON_SANITIZE)
    add_subdirectory(bench)
    add_subdirectory(docs)
    add_subdirectory(exports)
    add_subdirectory(scripts)
endif()
add_subdirectory(cli)
add_subdirectory(cpp)
add_subdirectory(fuzz)
add_subdirectory(io)
add_subdirectory(onnx)
add_subdirectory(isolate)
add_subdirectory(collective)
add_subdirectory(faults)
add_subdirectory(packaging)
add_subdirectory(embedding)
add_subdirectory(core/config)
add_subdirectory(core/loader)
