# The target tenon-cpu-openblas: OpenBLAS's static archive, to be linked privately. The serial build
# is wrong when threads call it at once, and the OpenMP one would need its runtime.
set(openblas_folder ${CMAKE_LIBRARY_ARCHITECTURE}/openblas-pthread)
find_library(TENON_OPENBLAS_ARCHIVE NAMES libopenblasp.a libopenblas.a
    HINTS /usr/lib/${openblas_folder} DOC "The static archive of OpenBLAS's pthread build")
find_path(TENON_OPENBLAS_INCLUDE_DIR openblas_config.h
    HINTS /usr/include/${openblas_folder} PATH_SUFFIXES openblas)
if(NOT TENON_OPENBLAS_ARCHIVE OR NOT TENON_OPENBLAS_INCLUDE_DIR)
    message(FATAL_ERROR "The CPU plugin needs the static archive of OpenBLAS's pthread build. "
        "Install libopenblas-pthread-dev, or set TENON_OPENBLAS_ARCHIVE and "
        "TENON_OPENBLAS_INCLUDE_DIR.")
endif()

add_library(tenon-cpu-openblas INTERFACE)
target_include_directories(tenon-cpu-openblas SYSTEM INTERFACE ${TENON_OPENBLAS_INCLUDE_DIR})
target_link_libraries(tenon-cpu-openblas INTERFACE ${TENON_OPENBLAS_ARCHIVE} Threads::Threads m)

# startup.c and workspace.c answer these calls.
foreach(symbol IN ITEMS getenv gotoblas_dynamic_quit blas_memory_alloc blas_memory_free)
    target_link_options(tenon-cpu-openblas INTERFACE LINKER:--wrap=${symbol})
endforeach()
