# What `cmake --install` takes from the core. The command, the other libraries and each plugin
# install themselves. Tenon finds its plugins and drop-ins relative to libtenon, so the folders are
# fixed.

install(TARGETS tenon tenon_plugin EXPORT tenon
    LIBRARY DESTINATION lib COMPONENT runtime NAMELINK_COMPONENT development)
install(DIRECTORY include/tenon DESTINATION include COMPONENT development)
install(FILES LICENSE DESTINATION share/doc/tenon COMPONENT runtime)
install(DIRECTORY docs/ config/examples DESTINATION share/doc/tenon COMPONENT runtime)

include(cmake/Notices.cmake)
tenon_notices(runtime tenon inih ${pkgcfg_lib_INIH_inih} Jansson ${pkgcfg_lib_JANSSON_jansson}
    xxHash ${XXHASH_INCLUDEDIR}/xxhash.h zlib ${pkgcfg_lib_ZLIB_z} nanopb ${NANOPB_LIBRARY})
tenon_notices(development tenon-dev)
if(TARGET tenon-opencl)
    tenon_notices(opencl tenon-opencl CLBlast ${CLBLAST_LIBRARY} OpenCL ${OPENCL_LIBRARY})
endif()
if(TARGET tenon-mpi)
    tenon_notices(mpi tenon-mpi)
endif()
if(TARGET onednn-copy-library)
    set(TENON_ONEDNN_LICENSE ${ONEDNN_INCLUDE_DIR}/../share/doc/dnnl/LICENSE CACHE FILEPATH
        "The licence file of oneDNN; empty to search for it")
    tenon_notices(onednn tenon-onednn oneDNN ${ONEDNN_INCLUDE_DIR}/oneapi/dnnl/dnnl.h)
elseif(TARGET tenon-onednn)
    tenon_notices(onednn tenon-onednn)
endif()

# What other projects find Tenon by. The build tree has the same, so it can stand in for an install.
set(package_folder lib/cmake/tenon)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/${package_folder}/tenon-config-version.cmake
    COMPATIBILITY SameMajorVersion)
export(EXPORT tenon NAMESPACE tenon::
    FILE ${PROJECT_BINARY_DIR}/${package_folder}/tenon-targets.cmake)
install(EXPORT tenon NAMESPACE tenon:: FILE tenon-targets.cmake
    DESTINATION ${package_folder} COMPONENT development)
configure_file(cmake/tenon-config.cmake ${package_folder}/tenon-config.cmake COPYONLY)
configure_file(cmake/Archive.cmake ${package_folder}/Archive.cmake COPYONLY)
install(FILES cmake/tenon-config.cmake cmake/Archive.cmake
    ${PROJECT_BINARY_DIR}/${package_folder}/tenon-config-version.cmake
    DESTINATION ${package_folder} COMPONENT development)

foreach(name tenon tenon-io tenon-onnx)
    configure_file(cmake/${name}.pc.in lib/pkgconfig/${name}.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/lib/pkgconfig/${name}.pc
        DESTINATION lib/pkgconfig COMPONENT development)
endforeach()
if(NOT PROJECT_BINARY_DIR STREQUAL PROJECT_SOURCE_DIR)
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include SYMBOLIC)
endif()
