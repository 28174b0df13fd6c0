# Finding oneDNN, and linking a plugin with it.

set(oldest_onednn 3.11)

# Sets `problem` to why the plugin cannot be built, or to nothing. A search that finds too old a
# library is not remembered, so that the next one can find a newer.
function(onednn_find problem)
    set(hints ${TENON_ONEDNN_ENV} $ENV{TENON_ONEDNN_ENV})
    find_path(ONEDNN_INCLUDE_DIR oneapi/dnnl/dnnl_version.h HINTS ${hints} PATH_SUFFIXES include)
    find_library(ONEDNN_LIBRARY dnnl HINTS ${ONEDNN_INCLUDE_DIR}/../lib)
    set(header ${ONEDNN_INCLUDE_DIR}/oneapi/dnnl/dnnl_version.h)
    set(found "none was found")
    if(EXISTS ${header} AND EXISTS ${ONEDNN_LIBRARY})
        file(STRINGS ${header} lines REGEX "^#define DNNL_VERSION_(MAJOR|MINOR) ")
        string(REGEX MATCHALL "[0-9]+" parts "${lines}")
        list(JOIN parts "." version)
        if(version VERSION_GREATER_EQUAL oldest_onednn AND version VERSION_LESS 4)
            set(${problem} "" PARENT_SCOPE)
            return()
        endif()
        set(found "${ONEDNN_INCLUDE_DIR} has ${version}")
    endif()
    unset(ONEDNN_INCLUDE_DIR CACHE)
    unset(ONEDNN_LIBRARY CACHE)
    string(CONCAT text "it needs oneDNN ${oldest_onednn} or a later 3.x, and ${found}; install "
        "conda-forge's onednn, and name its folder in TENON_ONEDNN_ENV or CMAKE_PREFIX_PATH")
    set(${problem} "${text}" PARENT_SCOPE)
endfunction()

# Whether the library needs a function that the system's C++ runtime lacks.
function(onednn_needs_copy result)
    set(function __cxa_call_terminate)
    include(CheckLibraryExists)
    set(CMAKE_REQUIRED_QUIET ON)
    check_library_exists(:libstdc++.so.6 ${function} "" ONEDNN_RUNTIME_IS_NEW)
    file(STRINGS ${ONEDNN_LIBRARY} wanted REGEX "^${function}$" LIMIT_COUNT 1 LIMIT_INPUT 1000000)
    set(${result} OFF PARENT_SCOPE)
    if(wanted AND NOT ONEDNN_RUNTIME_IS_NEW)
        set(${result} ON PARENT_SCOPE)
    endif()
endfunction()

# Links the plugin with the library where it lies, or with a private copy beside the plugin.
# tools/copy_library.c says why there may be one.
function(onednn_link plugin)
    onednn_needs_copy(needs_copy)
    option(TENON_ONEDNN_COPY "Give the oneDNN plugin a private copy of the library" ${needs_copy})
    if(NOT TENON_ONEDNN_COPY)
        target_link_libraries(${plugin} PRIVATE ${ONEDNN_LIBRARY})
        set_target_properties(${plugin} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
        # That property leaves out a folder inside the source tree or the build tree.
        cmake_path(GET ONEDNN_LIBRARY PARENT_PATH folder)
        cmake_path(IS_PREFIX CMAKE_SOURCE_DIR ${folder} NORMALIZE is_in_sources)
        cmake_path(IS_PREFIX CMAKE_BINARY_DIR ${folder} NORMALIZE is_in_build)
        if(is_in_sources OR is_in_build)
            set_property(TARGET ${plugin} APPEND PROPERTY INSTALL_RPATH ${folder})
        endif()
        return()
    endif()
    set(folder ${PROJECT_BINARY_DIR}/lib/tenon/onednn)
    set(copy ${folder}/libdnnl.so.3)
    add_executable(onednn-copy-library tools/copy_library.c)
    set_target_properties(onednn-copy-library PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    add_custom_command(OUTPUT ${copy} DEPENDS onednn-copy-library ${ONEDNN_LIBRARY} VERBATIM
        COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
        COMMAND onednn-copy-library ${ONEDNN_LIBRARY} ${copy})
    add_custom_target(onednn-library DEPENDS ${copy})
    add_library(onednn-copy SHARED IMPORTED)
    set_target_properties(onednn-copy PROPERTIES IMPORTED_LOCATION ${copy})
    add_dependencies(onednn-copy onednn-library)
    target_link_libraries(${plugin} PRIVATE onednn-copy)
    set_target_properties(${plugin} PROPERTIES
        BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/onednn")
    install(FILES ${copy} DESTINATION lib/tenon/onednn COMPONENT onednn)
endfunction()
