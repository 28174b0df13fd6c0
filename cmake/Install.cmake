# What `cmake --install` takes from the core. The command, libtenon-io and each plugin install
# themselves. Tenon finds its plugins and drop-ins relative to libtenon, so the folders are fixed.

install(TARGETS tenon tenon_plugin EXPORT tenon
    LIBRARY DESTINATION lib COMPONENT runtime NAMELINK_COMPONENT development)
install(DIRECTORY include/tenon DESTINATION include COMPONENT development)
install(FILES LICENSE DESTINATION share/doc/tenon COMPONENT runtime)
