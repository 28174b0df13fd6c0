cmake_minimum_required(VERSION 3.22)
project(tenon-@NAME@ VERSION 0.1.0 LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()

find_package(tenon REQUIRED)

# tenon::plugin is headers alone: a plugin links nothing of Tenon, and exports one symbol.
add_library(tenon-@NAME@ MODULE @NAME@.c)
target_link_libraries(tenon-@NAME@ PRIVATE tenon::plugin)
target_compile_options(tenon-@NAME@ PRIVATE -Wall -Wextra)
set_target_properties(tenon-@NAME@ PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden)

install(TARGETS tenon-@NAME@ LIBRARY DESTINATION lib/tenon)
install(FILES @NAME@.ini DESTINATION share/tenon/backends.d)

# `ctest` runs the conformance suite.
enable_testing()
find_program(TENON_COMMAND tenon HINTS ${tenon_DIR}/../../../bin)
add_test(NAME check COMMAND ${TENON_COMMAND} check $<TARGET_FILE:tenon-@NAME@>)

# `cpack` makes a tarball, and `cpack -G DEB` a Debian package.
set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "The @NAME@ backend for Tenon")
set(CPACK_PACKAGE_CONTACT "unknown" CACHE STRING "Who maintains the package")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
include(CPack)
