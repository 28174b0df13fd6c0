# The static libraries, with their CMake targets and pkg-config files: the install component
# `static`. They are made of the shared libraries' objects.

# Sorts a library that Tenon uses into one of two lists of the caller's. If the system has its
# archive, that becomes a private part of Tenon's. Otherwise each program must link it too.
function(tenon_take_in name file)
    cmake_path(GET file PARENT_PATH folder)
    string(REGEX REPLACE "^.*/lib([^/.]+)[^/]*$" "\\1" short ${file})
    if(EXISTS ${folder}/lib${short}.a)
        set(archives ${archives} ${folder}/lib${short}.a PARENT_SCOPE)
        set(notices ${notices} ${name} ${folder}/lib${short}.a PARENT_SCOPE)
    else()
        message(STATUS "There is no lib${short}.a, so the users of Tenon's archives link ${name}")
        set(needs ${needs} ${short} PARENT_SCOPE)
    endif()
endfunction()

# tenon_offer_archive(TARGET EXPORT_NAME FILE_NAME SUMMARY NEEDS): NEEDS are libraries of the system.
function(tenon_offer_archive target export_name file_name summary needs)
    add_library(tenon::${export_name} ALIAS ${target})
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${export_name} OUTPUT_NAME ${file_name}
        ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
    target_link_libraries(${target} INTERFACE tenon::plugin ${needs})
    install(TARGETS ${target} EXPORT tenon-static ARCHIVE DESTINATION lib COMPONENT static)

    list(TRANSFORM needs PREPEND -l)
    list(JOIN needs " " private_libraries)
    set(requires "")
    if(NOT target STREQUAL tenon_static)
        set(requires "tenon-static = ${PROJECT_VERSION}")
    endif()
    configure_file(cmake/archive.pc.in lib/pkgconfig/${file_name}-static.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/lib/pkgconfig/${file_name}-static.pc
        DESTINATION lib/pkgconfig COMPONENT static)
    set(${file_name}_private_libraries ${private_libraries} PARENT_SCOPE)
endfunction()

get_target_property(notices tenon-cpu-static TENON_NOTICES)
list(APPEND notices xxHash ${XXHASH_INCLUDEDIR}/xxhash.h)

add_library(tenon_archive_mark OBJECT core/config/discovery/archive_mark.c)
set(archives "")
set(needs m pthread ${CMAKE_DL_LIBS})
tenon_take_in(inih ${pkgcfg_lib_INIH_inih})
tenon_archive(tenon_static KEEP tn_* PRIORITY 102 FROM tenon tenon_archive_mark ARCHIVES ${archives})
tenon_offer_archive(tenon_static static tenon "Tenon's core" "${needs}")

add_library(tenon_io_no_stdin OBJECT io/json/no_stdin.c)
set(archives "")
set(needs "")
tenon_take_in(Jansson ${pkgcfg_lib_JANSSON_jansson})
tenon_take_in(zlib ${pkgcfg_lib_ZLIB_z})
tenon_archive(tenon_io_static KEEP tn_* PRIORITY 103 FROM tenon_io tenon_io_no_stdin
    ARCHIVES ${archives} LINK_OPTIONS -Wl,--wrap=stdin)
tenon_offer_archive(tenon_io_static io-static tenon-io "Tenon's tensor files" "${needs}")
target_link_libraries(tenon_io_static INTERFACE tenon_static)

set(archives "")
set(needs "")
tenon_take_in(nanopb ${NANOPB_LIBRARY})
tenon_archive(tenon_onnx_static KEEP tn_* PRIORITY 103 FROM tenon_onnx_objects ARCHIVES ${archives})
tenon_offer_archive(tenon_onnx_static onnx-static tenon-onnx "ONNX models on Tenon" "${needs}")
target_link_libraries(tenon_onnx_static INTERFACE tenon_static)

set(needs m pthread ${CMAKE_DL_LIBS})
if(TENON_HAS_LIBMVEC)
    list(PREPEND needs mvec)
endif()
tenon_offer_archive(tenon-cpu-static cpu-static tenon-cpu "Tenon's CPU backend" "${needs}")

# The backend has no shared library to link, so this is its archive too. It leaves the choice
# between the core's two libraries open.
configure_file(cmake/tenon-cpu.pc.in lib/pkgconfig/tenon-cpu.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/lib/pkgconfig/tenon-cpu.pc
    DESTINATION lib/pkgconfig COMPONENT static)

add_custom_target(tenon_archives
    DEPENDS tenon_static tenon_io_static tenon_onnx_static tenon-cpu-static)

include(cmake/Notices.cmake)
tenon_notices(static tenon-static ${notices})

export(EXPORT tenon-static NAMESPACE tenon::
    FILE ${PROJECT_BINARY_DIR}/lib/cmake/tenon/tenon-static-targets.cmake)
install(EXPORT tenon-static NAMESPACE tenon:: FILE tenon-static-targets.cmake
    DESTINATION lib/cmake/tenon COMPONENT static)
