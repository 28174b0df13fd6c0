# tenon::plugin is headers alone: a plugin links nothing of Tenon, and exports one symbol.
target_link_libraries(tenon-@NAME@ PRIVATE tenon::plugin)
file(CONFIGURE OUTPUT exports.map CONTENT "{ global: tn_plugin_entry; local: *; };")
target_link_options(tenon-@NAME@ PRIVATE
    -Xlinker "--version-script=${PROJECT_BINARY_DIR}/exports.map")

set(library $<TARGET_FILE:tenon-@NAME@>)
set(archive_parts FROM tenon-@NAME@)
install(TARGETS tenon-@NAME@ LIBRARY DESTINATION lib/tenon)
