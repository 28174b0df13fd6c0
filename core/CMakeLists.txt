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

# A tiny op crosses several files and reads thread-local state, and must do both for almost nothing.
target_compile_options(tenon PRIVATE -fno-semantic-interposition -ftls-model=initial-exec)
include(CheckIPOSupported)
check_ipo_supported(RESULT has_lto LANGUAGES C)
set_target_properties(tenon PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ${has_lto})

# nodelete: threads run this library's destructors when they end, even after a dlclose.
target_link_options(tenon PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
