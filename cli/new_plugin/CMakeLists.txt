function(read_template result file)
    file(READ template/${file} text)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS template/${file})
    set(${result} "${text}" PARENT_SCOPE)
endfunction()

# The files of each kind of plugin go into the command as {name, text} pairs. What the kinds share
# is pasted in where a file includes it.
set(names CMakeLists.txt @NAME@.c @NAME@.ini README.md)
read_template(memory memory.inc)
foreach(kind backend graph_backend)
    set(sources project.cmake ${kind}.c drop-in.ini readme.md)
    read_template(summary ${kind}.md)
    set(pairs "")
    foreach(source name IN ZIP_LISTS sources names)
        read_template(text ${source})
        string(REPLACE "#include \"memory.inc\"\n" "${memory}" text "${text}")
        string(REPLACE "#include \"summary\"\n" "${summary}" text "${text}")
        string(HEX "${text}" hex)
        string(REGEX REPLACE "(..)" "\\\\x\\1" text "${hex}")
        string(APPEND pairs "{\"${name}\", \"${text}\"},\n")
    endforeach()
    file(GENERATE OUTPUT ${kind}_files.inc CONTENT "${pairs}")
endforeach()

target_sources(tenon-cli PRIVATE command.c)
target_include_directories(tenon-cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# Built here too, so that the samples meet the same warnings and linters as everything else.
add_library(plugin_template OBJECT template/backend.c template/graph_backend.c)
target_link_libraries(plugin_template PRIVATE tenon::plugin)
