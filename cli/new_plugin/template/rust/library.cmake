# Cargo knows what is out of date, so it runs in every build.
find_program(CARGO cargo PATHS $ENV{HOME}/.cargo/bin REQUIRED)
set(library ${PROJECT_BINARY_DIR}/libtenon-@NAME@.so)
set(target_folder ${PROJECT_BINARY_DIR}/cargo)
add_custom_target(tenon-@NAME@ ALL VERBATIM COMMAND_EXPAND_LISTS BYPRODUCTS ${library}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND ${CARGO} build --offline --target-dir ${target_folder} $<$<NOT:$<CONFIG:Debug>>:--release>
    COMMAND ${CMAKE_COMMAND} -E copy_if_different
        ${target_folder}/$<IF:$<CONFIG:Debug>,debug,release>/libtenon_backend.so ${library})

# The linker keeps only what the entry point needs of Rust's own library.
set(archive_parts DEPENDS tenon-@NAME@ ${library} LINK_OPTIONS -Wl,--gc-sections
    ${target_folder}/$<IF:$<CONFIG:Debug>,debug,release>/libtenon_backend.a)
install(FILES ${library} DESTINATION lib/tenon)
