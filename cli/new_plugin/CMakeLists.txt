# The files of a new plugin go into the command as {name, text} pairs.
set(sources project.cmake backend.c drop-in.ini readme.md)
set(names CMakeLists.txt @NAME@.c @NAME@.ini README.md)
set(pairs "")
foreach(source name IN ZIP_LISTS sources names)
    file(READ template/${source} hex HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" text "${hex}")
    string(APPEND pairs "{\"${name}\", \"${text}\"},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS template/${source})
endforeach()
file(GENERATE OUTPUT plugin_templates.inc CONTENT "${pairs}")

target_sources(tenon-cli PRIVATE command.c)
target_include_directories(tenon-cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# Built here too, so that the sample meets the same warnings and linters as everything else.
add_library(plugin_template OBJECT template/backend.c)
target_link_libraries(plugin_template PRIVATE tenon::plugin)
