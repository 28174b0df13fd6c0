foreach(name first_trim fork memory policy)
    tenon_test(${name} LIBRARIES fixture)
endforeach()
tenon_test(attachments THREADS LIBRARIES fixture)

# This test calls functions that libtenon does not export, so it is linked from the library's objects.
pkg_check_modules(INIH REQUIRED IMPORTED_TARGET inih)
tenon_test(storage SOURCES $<TARGET_OBJECTS:tenon>
    LIBRARIES fixture PkgConfig::INIH ${CMAKE_DL_LIBS})
target_include_directories(test_core_runtime_storage PRIVATE ${PROJECT_SOURCE_DIR}/core)
get_target_property(has_lto tenon INTERPROCEDURAL_OPTIMIZATION_RELEASE)
set_target_properties(test_core_runtime_storage PROPERTIES
    INTERPROCEDURAL_OPTIMIZATION_RELEASE ${has_lto})
if(TENON_COVERAGE)
    target_link_options(test_core_runtime_storage PRIVATE --coverage)
endif()
