# tenon_library(TARGET): the soname and the exports that Tenon's libraries share.
function(tenon_library target)
    set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map)
    set_target_properties(${target} PROPERTIES
        VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${exports})
    target_link_options(${target} PRIVATE LINKER:--version-script=${exports})
    tenon_count_lines(${target} PRIVATE)
endfunction()

# tenon_count_lines(TARGET SCOPE): for ./dev coverage. The SCOPE of an object library is INTERFACE.
function(tenon_count_lines target scope)
    if(TENON_COVERAGE)
        target_compile_options(${target} PRIVATE -O0 -fno-lto --coverage -fprofile-update=atomic)
        target_link_options(${target} ${scope} --coverage)
    endif()
endfunction()
