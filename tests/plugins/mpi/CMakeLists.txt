# MPI leaks by design, and loads its components in ways that the sanitizers refuse.
if(NOT TARGET tenon-mpi OR TENON_SANITIZE)
    return()
endif()
# The imported target belongs to the plugin's folder.
find_package(MPI 3 QUIET COMPONENTS C)
if(NOT MPIEXEC_EXECUTABLE)
    message(STATUS "Leaving out the MPI plugin's tests: they need mpiexec (Debian: openmpi-bin)")
    return()
endif()
list(APPEND python_environment MPIEXEC=${MPIEXEC_EXECUTABLE})

foreach(name results failures)
    add_executable(mpi_${name} ${name}.c)
    target_link_libraries(mpi_${name} PRIVATE tenon::tenon Threads::Threads m)
    add_dependencies(mpi_${name} tenon-mpi)
endforeach()
target_link_libraries(mpi_failures PRIVATE MPI::MPI_C)

tenon_python_test(results results python)
tenon_python_test(failures)
if(TENON_BUILD_EXAMPLES)
    tenon_python_test(benchmark)
    tenon_python_test(train)
    tenon_python_test(namespaces)
    # Where namespaces are forbidden, CTest lists it as not run, and its log has the reason.
    set_property(TEST plugins/mpi/namespaces APPEND PROPERTY ENVIRONMENT PYTEST_ADDOPTS=-rs)
    set_tests_properties(plugins/mpi/namespaces PROPERTIES SKIP_REGULAR_EXPRESSION "1 skipped")
endif()
