add_library(loader_plain_table STATIC plugins/plain_table.c)
target_link_libraries(loader_plain_table PUBLIC tenon::plugin)

tenon_test_plugin(loader_mock plugins/mock.c)
tenon_test_plugin(loader_served plugins/served.c)
tenon_test_plugin(loader_vendor plugins/vendor.c)
tenon_test_plugin(loader_newer_vendor plugins/vendor.c NEWER=1)
target_link_libraries(loader_vendor PRIVATE m)
target_link_libraries(loader_newer_vendor PRIVATE m)
set(plugins loader_mock loader_served loader_vendor loader_newer_vendor)

# One plugin for each oddity, since these show before any option is read.
foreach(oddity no_entry unresolved needy refusing null_slot short long next_major tiny
        crashing hanging exiting decoy twin_a twin_b static_tls)
    string(TOUPPER ${oddity} macro)
    tenon_test_plugin(loader_${oddity} plugins/odd.c ODD_${macro} ODD_NAME="${oddity}")
    list(APPEND plugins loader_${oddity})
endforeach()
foreach(plugin IN LISTS plugins)
    target_link_libraries(${plugin} PRIVATE loader_plain_table)
endforeach()

# A dependency that is there for the linker, and nowhere at run time.
add_library(loader_dependency SHARED plugins/plain_table.c)
target_link_libraries(loader_dependency PRIVATE tenon::plugin)
target_link_libraries(loader_needy PRIVATE loader_dependency)
target_link_options(loader_needy PRIVATE LINKER:--no-as-needed)
set_target_properties(loader_needy PROPERTIES SKIP_BUILD_RPATH ON)

add_custom_target(loader_plugins DEPENDS ${plugins})
foreach(name loading options choosing lifetime scarce_memory services)
    tenon_test(${name} SOURCES fixtures.c)
    add_dependencies(test_core_loader_${name} loader_plugins)
endforeach()
target_sources(test_core_loader_scarce_memory PRIVATE ../../support/scarcity.c)

add_executable(loader_ending ending.c)
target_link_libraries(loader_ending PRIVATE tenon::plugin Threads::Threads ${CMAKE_DL_LIBS})
tenon_python_test(ending)
