# The MPI engine for collectives. It builds alone against an installed Tenon, or in Tenon's tree.
cmake_minimum_required(VERSION 3.22)
if(NOT TARGET tenon::plugin)
    project(tenon-mpi LANGUAGES C)
    find_package(tenon REQUIRED)
    if(NOT CMAKE_BUILD_TYPE)
        set(CMAKE_BUILD_TYPE Release)
    endif()
    set(TENON_MPI ON CACHE STRING "Build the MPI plugin: AUTO (where it can be built), ON or OFF")
endif()

include(../common/Optional.cmake)
tenon_switch(TENON_MPI "Build the MPI plugin")
if(NOT TENON_MPI)
    tenon_leave_out(TENON_MPI "the MPI plugin" "")
    return()
endif()
# The compiler wrapper that FindMPI would ask describes this machine's MPI, not the target's.
if(NOT CMAKE_CROSSCOMPILING OR MPI_C_COMPILER)
    find_package(MPI 3 QUIET COMPONENTS C)
endif()
if(NOT MPI_C_FOUND)
    string(CONCAT problem "it needs MPI 3 or later. Install Open MPI (Debian: libopenmpi-dev and "
        "openmpi-bin) or MPICH, or name its mpicc in MPI_C_COMPILER")
    tenon_leave_out(TENON_MPI "the MPI plugin" "${problem}")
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
