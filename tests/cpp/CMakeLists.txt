# Only these tests need a C++ compiler, and a cross build has none for its target.
if(NOT CMAKE_CROSSCOMPILING)
    include(CheckLanguage)
    check_language(CXX)
endif()
if(CMAKE_CROSSCOMPILING OR NOT CMAKE_CXX_COMPILER)
    message(STATUS "Leaving out the tests of <tenon/tenon.hpp>: there is no C++ compiler")
    return()
endif()

enable_language(CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
# Without the optimiser they build in a third of the time, and each call stays in the program.
add_compile_options(-O0 -Wpedantic -Wconversion)

tenon_test(values)
tenon_test(threads THREADS)
tenon_test(ops)
tenon_test(parallel)
tenon_test(models LIBRARIES tenon::onnx tenon::io)

if(NOT TENON_SANITIZE)
    tenon_python_test(headers SLOW)
endif()

if(TARGET tenon-cuda AND TARGET sim)
    add_test(NAME cpp/parallel_cuda COMMAND test_cpp_parallel cuda)
    set_tests_properties(cpp/parallel_cuda PROPERTIES
        ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${PROJECT_BINARY_DIR}/sim/driver)
endif()
if(TARGET mpi_results)
    list(APPEND python_environment MPIEXEC=${MPIEXEC_EXECUTABLE})
    tenon_python_test(ranks)
endif()
