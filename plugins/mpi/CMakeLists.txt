# The MPI engine for collectives. It builds alone against an installed Tenon, or in Tenon's tree.
cmake_minimum_required(VERSION 3.22)
set(wanted AUTO)
if(NOT TARGET tenon::plugin)
    project(tenon-mpi LANGUAGES C)
    find_package(tenon REQUIRED)
    if(NOT CMAKE_BUILD_TYPE)
        set(CMAKE_BUILD_TYPE Release)
    endif()
    set(wanted ON)
elseif(DEFINED ENV{TENON_MPI})
    set(wanted $ENV{TENON_MPI})
endif()
set(TENON_MPI ${wanted} CACHE STRING "Build the MPI plugin: AUTO (where it can be built), ON or OFF")

if(NOT TENON_MPI)
    message(STATUS "Leaving out the MPI plugin: TENON_MPI is ${TENON_MPI}")
    return()
endif()
# The compiler wrapper that FindMPI would ask describes this machine's MPI, not the target's.
if(NOT CMAKE_CROSSCOMPILING OR MPI_C_COMPILER)
    find_package(MPI 3 QUIET COMPONENTS C)
endif()
if(NOT MPI_C_FOUND)
    string(CONCAT problem "it needs MPI 3 or later. Install Open MPI (Debian: libopenmpi-dev and "
        "openmpi-bin) or MPICH, or name its mpicc in MPI_C_COMPILER")
    if(NOT TENON_MPI STREQUAL AUTO)
        message(FATAL_ERROR "Cannot build the MPI plugin: ${problem}")
    endif()
    message(STATUS "Leaving out the MPI plugin: ${problem}")
    return()
endif()

add_library(tenon-mpi MODULE collectives.c farewell.c group.c plugin.c reduce.c world.c)
find_package(Threads REQUIRED)
target_compile_definitions(tenon-mpi PRIVATE _GNU_SOURCE)
# The conversions of f16 and bf16 are inline functions of the CPU backend.
target_compile_options(tenon-mpi PRIVATE -iquote ${CMAKE_CURRENT_SOURCE_DIR}/../cpu)
target_link_libraries(tenon-mpi PRIVATE tenon::plugin MPI::MPI_C Threads::Threads m)
# It leaves a thread and an exit handler behind. A site's MPI often lies outside the loader's path.
target_link_options(tenon-mpi PRIVATE LINKER:-z,nodelete)
set_target_properties(tenon-mpi PROPERTIES
    C_STANDARD 11
    C_VISIBILITY_PRESET hidden
    INSTALL_RPATH_USE_LINK_PATH ON
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tenon)
install(TARGETS tenon-mpi LIBRARY DESTINATION lib/tenon COMPONENT mpi)
