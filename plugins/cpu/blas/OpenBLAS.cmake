# Finds OpenBLAS's static archive, to be linked privately, and sets these:
#   blas_sources       the plugin's files that call it, or those that do without it
#   blas_archive       its path, or nothing
#   blas_link_options  for whatever links that
#
# Only the pthread build will do. The serial one is wrong when threads call it at once, and the
# OpenMP one would need its runtime. A shared OpenBLAS would start threads, obey variables, and
# have one state with the program's own.
set(TENON_OPENBLAS AUTO CACHE STRING "Link OpenBLAS into the CPU plugin: AUTO, ON or OFF")
set_property(CACHE TENON_OPENBLAS PROPERTY STRINGS AUTO ON OFF)

# Sets RESULT to why the plugin cannot use the archive, or to nothing. The link takes a second or
# two, so it is tried again only for another archive.
function(tenon_openblas_flaw result archive headers)
    file(TIMESTAMP ${archive} time)
    set(subject "${archive} ${time} ${headers}")
    if(NOT subject STREQUAL TENON_OPENBLAS_TRIED)
        try_compile(TENON_OPENBLAS_LINKS ${CMAKE_CURRENT_BINARY_DIR}/openblas-probe
            SOURCES ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/probe.c
            CMAKE_FLAGS -DINCLUDE_DIRECTORIES=${headers} COMPILE_DEFINITIONS -fPIC -D_GNU_SOURCE
            LINK_OPTIONS -shared LINKER:-z,defs LINKER:--exclude-libs,ALL
            LINK_LIBRARIES ${archive} Threads::Threads m OUTPUT_VARIABLE output)
        if(TENON_OPENBLAS_LINKS)
            set(flaw "")
        elseif(output MATCHES "undefined [^\n]*[` ](GOMP_|omp_|__kmpc_)")
            set(flaw "is OpenBLAS's OpenMP build, which would need the OpenMP runtime")
        elseif(output MATCHES "undefined [^\n]*cblas_")
            set(flaw "has no CBLAS interface")
        elseif(output MATCHES "undefined [^\n]*blas_thread_init")
            set(flaw "is OpenBLAS's serial build, which two threads cannot call at once")
        else()
            string(REGEX MATCH "[^\n]*(error|undefined|relocation)[^\n]*" line "${output}")
            set(flaw "cannot be linked into a shared object (${line})")
        endif()
        set(TENON_OPENBLAS_FLAW "${flaw}" CACHE INTERNAL "")
        set(TENON_OPENBLAS_TRIED "${subject}" CACHE INTERNAL "")
    endif()
    set(${result} "${TENON_OPENBLAS_FLAW}" PARENT_SCOPE)
endfunction()

set(blas_sources blas/absent.c)
set(blas_archive "")
set(blas_link_options "")
if(NOT TENON_OPENBLAS)
    message(STATUS "The CPU plugin is built without OpenBLAS: TENON_OPENBLAS is OFF")
    return()
endif()

set(openblas_folder ${CMAKE_LIBRARY_ARCHITECTURE}/openblas-pthread)
find_library(TENON_OPENBLAS_ARCHIVE NAMES libopenblasp.a libopenblas.a
    HINTS /usr/lib/${openblas_folder} DOC "The static archive of OpenBLAS's pthread build")
find_path(TENON_OPENBLAS_INCLUDE_DIR openblas_config.h
    HINTS /usr/include/${openblas_folder} PATH_SUFFIXES openblas)
if(NOT TENON_OPENBLAS_ARCHIVE)
    set(openblas_flaw "no static archive of OpenBLAS was found")
elseif(NOT EXISTS ${TENON_OPENBLAS_ARCHIVE})
    set(openblas_flaw "${TENON_OPENBLAS_ARCHIVE} does not exist")
elseif(NOT TENON_OPENBLAS_ARCHIVE MATCHES "\\.a$")
    set(openblas_flaw "${TENON_OPENBLAS_ARCHIVE} is not a static archive")
elseif(NOT TENON_OPENBLAS_INCLUDE_DIR)
    set(openblas_flaw "the headers of OpenBLAS were not found")
else()
    tenon_openblas_flaw(openblas_flaw ${TENON_OPENBLAS_ARCHIVE} ${TENON_OPENBLAS_INCLUDE_DIR})
    if(openblas_flaw)
        string(PREPEND openblas_flaw "${TENON_OPENBLAS_ARCHIVE} ")
    endif()
endif()

if(openblas_flaw)
    string(CONCAT openblas_advice "Install the static archive of its pthread build (on Debian, "
        "libopenblas-pthread-dev), or set TENON_OPENBLAS_ARCHIVE and TENON_OPENBLAS_INCLUDE_DIR.")
    string(TOUPPER ${TENON_OPENBLAS} openblas_wish)
    if(NOT openblas_wish STREQUAL AUTO)
        message(FATAL_ERROR "TENON_OPENBLAS is ON, but ${openblas_flaw}. ${openblas_advice}")
    endif()
    message(WARNING "The CPU plugin is built without OpenBLAS: ${openblas_flaw}. Its own kernels "
        "will compute every product, and large ones may be slower. ${openblas_advice} With "
        "-DTENON_OPENBLAS=OFF there is no warning.")
    return()
endif()

set(blas_sources blas/blas.c blas/startup.c blas/workspace.c)
set(blas_archive ${TENON_OPENBLAS_ARCHIVE})

# startup.c and workspace.c answer these calls.
foreach(symbol IN ITEMS getenv sysconf gotoblas_dynamic_quit blas_memory_alloc blas_memory_free)
    list(APPEND blas_link_options -Wl,--wrap=${symbol})
endforeach()
