cmake_minimum_required(VERSION 3.22)
project(tenon-@NAME@ VERSION 0.1.0 LANGUAGES @LANGUAGE@)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()

# Tenon is under CMAKE_PREFIX_PATH, or pip installed it: for the Python that is building a wheel of
# this project, or in the environment whose `tenon` command is on the path.
find_program(tenon_on_path tenon NO_CACHE)
cmake_path(SET environment NORMALIZE "${Python_EXECUTABLE}/../../pyvenv.cfg")
if(Python_EXECUTABLE AND EXISTS ${environment})
    # An isolated build may have an environment of its own, which names the Python that made it.
    file(STRINGS ${environment} maker REGEX "^command = " ENCODING UTF-8)
    string(REGEX REPLACE "^command = (.*) -m venv.*" "\\1" maker "${maker}")
endif()
foreach(program IN ITEMS ${Python_EXECUTABLE} ${maker} ${tenon_on_path})
    cmake_path(SET root NORMALIZE ${program}/../../)
    string(REGEX REPLACE "[][]" "?" root ${root})
    file(GLOB packages ${root}lib*/python3*/*-packages/tenon)
    list(APPEND tenon_hints ${packages})
endforeach()
find_package(tenon QUIET HINTS ${tenon_hints})
if(NOT tenon_FOUND)
    message(FATAL_ERROR "Tenon was not found. Activate the Python environment that has it, or set "
        "CMAKE_PREFIX_PATH to the folder that holds its lib/cmake/tenon.")
endif()

#include "library"
install(FILES @NAME@.ini DESTINATION share/tenon/backends.d)

option(BUILD_ARCHIVE "Also build libtenon-@NAME@.a, to be linked into a program" OFF)
if(BUILD_ARCHIVE)
    enable_language(C)
    tenon_backend_archive(@NAME@ DROP_IN @NAME@.ini ${archive_parts})
    install(TARGETS tenon-@NAME@-static ARCHIVE DESTINATION lib)
endif()

# `ctest` runs the conformance suite, at each precision level.
enable_testing()
find_program(TENON_COMMAND tenon HINTS ${tenon_DIR}/../../../bin)
foreach(level strict relaxed reduced)
    add_test(NAME check-${level} COMMAND ${TENON_COMMAND} check ${library} --precision ${level})
endforeach()

# `cpack` makes a tarball, and `cpack -G DEB` a Debian package.
set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "The @NAME@ backend for Tenon")
set(CPACK_PACKAGE_CONTACT "unknown" CACHE STRING "Who maintains the package")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
string(REPLACE _ - CPACK_DEBIAN_PACKAGE_NAME ${PROJECT_NAME})
set(CPACK_DEBIAN_PACKAGE_DEPENDS "tenon (>= ${tenon_VERSION})")
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()
include(CPack)
