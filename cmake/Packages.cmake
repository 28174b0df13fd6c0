# What `cpack` makes: one tarball, and a .deb for each install component. Every component but
# `runtime`, `development` and `static` is a plugin.

set(CPACK_GENERATOR TGZ)
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
    list(APPEND CPACK_GENERATOR DEB)
endif()

set(CPACK_PACKAGE_NAME tenon)
set(CPACK_PACKAGE_FILE_NAME tenon-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The Tenon authors" CACHE STRING "The packages' maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "tensors on backends that a config file chooses at run time")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

set(CPACK_DEBIAN_RUNTIME_PACKAGE_NAME tenon)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_RECOMMENDS tenon-cpu)
set(CPACK_DEBIAN_RUNTIME_DESCRIPTION "The libraries and the tenon command. Each backend is a package.")
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")

set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_NAME tenon-dev)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS "tenon (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_DEVELOPMENT_DESCRIPTION "The headers, the CMake package and the pkg-config files.")

set(CPACK_DEBIAN_STATIC_PACKAGE_NAME tenon-static)
set(CPACK_DEBIAN_STATIC_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_STATIC_PACKAGE_DEPENDS "tenon-dev (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_STATIC_DESCRIPTION "The static libraries, and the CPU backend as one.")

get_cmake_property(plugins COMPONENTS)
list(REMOVE_ITEM plugins runtime development static)
foreach(plugin IN LISTS plugins)
    string(TOUPPER ${plugin} id)
    set(CPACK_DEBIAN_${id}_PACKAGE_NAME tenon-${plugin})
    set(CPACK_DEBIAN_${id}_PACKAGE_DEPENDS "tenon (>= ${PROJECT_VERSION})")
    set(CPACK_DEBIAN_${id}_DESCRIPTION "The ${plugin} backend, and the drop-in that announces it.")
endforeach()
set(CPACK_DEBIAN_MPI_DESCRIPTION "The MPI engine for collectives, which serves every backend.")

include(CPack)
