add_subdirectory(plugin)

add_library(graph_fixture STATIC programs.c)
target_link_libraries(graph_fixture PUBLIC fixture test_support)

foreach(name compiling forms misuse recording front_end step_ops)
    tenon_test(${name} LIBRARIES graph_fixture)
endforeach()
tenon_test(threads THREADS LIBRARIES graph_fixture Threads::Threads)
tenon_test(shared_weights THREADS LIBRARIES graph_fixture)
tenon_test(failures SOURCES ../support/scarcity.c LIBRARIES graph_fixture)
