pkg_check_modules(INIH REQUIRED IMPORTED_TARGET inih)

add_library(tenon SHARED)
add_library(tenon::tenon ALIAS tenon)
add_subdirectory(base)
add_subdirectory(config)
add_subdirectory(runtime)
add_subdirectory(tensor)
add_subdirectory(ops)

target_include_directories(tenon PRIVATE .)
target_link_libraries(tenon
    PUBLIC tenon_plugin
    PRIVATE PkgConfig::INIH Threads::Threads m ${CMAKE_DL_LIBS})
tenon_library(tenon)

# A tiny op crosses several files, and must do so for almost nothing.
# -O2 keeps the library small. -O3 is for the flattened wrappers and the loops over elements. Pairing
# neighbouring stores into vectors costs more instructions than it saves.
target_compile_options(tenon PRIVATE -fno-semantic-interposition -fno-tree-slp-vectorize
    $<$<CONFIG:Release>:-O2>)
if(NOT TENON_COVERAGE)
    set_source_files_properties(ops/api/elementwise.c ops/api/views.c base/types/elements.c
        PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)

    # These run once, or do little but call ops, so their size matters more than their speed.
    set(cold config ops/compose ops/formula runtime/loader
        ${PROJECT_SOURCE_DIR}/layers/autodiff/rules)
    list(TRANSFORM cold APPEND /*.c)
    file(GLOB_RECURSE cold_sources ${cold})
    set_source_files_properties(${cold_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
endif()
include(CheckIPOSupported)
check_ipo_supported(RESULT has_lto LANGUAGES C)
set_target_properties(tenon PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ${has_lto})

# thread_local.c says why it has flags of its own.
include(CheckCCompilerFlag)
check_c_compiler_flag(-mtls-dialect=gnu2 TENON_HAS_TLS_DIALECT)
set_source_files_properties(base/platform/thread_local.c PROPERTIES
    COMPILE_OPTIONS "-fno-lto;$<$<BOOL:${TENON_HAS_TLS_DIALECT}>:-mtls-dialect=gnu2>")

# nodelete: threads run this library's destructors when they end, even after a dlclose.
target_link_options(tenon PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
