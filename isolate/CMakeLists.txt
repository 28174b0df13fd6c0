# The proxy, which libtenon loads if the config isolates a backend, and the helper program that it
# starts. They lie side by side, and use the private headers of the libtenon they are built with.
target_sources(tenon PRIVATE internals.c)

add_library(isolate_wire OBJECT
    wire/configs.c wire/operands.c wire/protocol.c wire/subgraphs.c wire/words.c)
target_include_directories(isolate_wire PUBLIC .. ../core)
target_link_libraries(isolate_wire PUBLIC tenon::plugin Threads::Threads)

add_library(tenon-isolate-proxy MODULE
    proxy/calls.c proxy/channel.c proxy/devices.c proxy/entry.c proxy/files.c proxy/groups.c
    proxy/health.c proxy/last_words.c proxy/lifetime.c proxy/memory.c proxy/process.c
    proxy/replies.c proxy/steps.c)
set_target_properties(tenon-isolate-proxy PROPERTIES OUTPUT_NAME tenon-isolate)
target_link_options(tenon-isolate-proxy PRIVATE LINKER:-z,nodelete)

add_executable(tenon-isolate
    helper/backend.c helper/calls.c helper/declined.c helper/facts.c helper/files.c helper/groups.c
    helper/inbox.c helper/main.c helper/memory.c helper/process.c helper/steps.c)

set(folder lib/tenon/isolate)
foreach(target tenon-isolate-proxy tenon-isolate)
    target_link_libraries(${target} PRIVATE isolate_wire tenon)
    set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN/../.."
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder}
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
    install(TARGETS ${target} DESTINATION ${folder} COMPONENT runtime)
endforeach()
add_dependencies(tenon-isolate-proxy tenon-isolate)
