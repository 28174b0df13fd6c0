# It sees only the headers of ABI 1.0.
add_library(tenon-unruly MODULE unruly.c)
target_include_directories(tenon-unruly PRIVATE ../abi/1.0)
target_link_libraries(tenon-unruly PRIVATE Threads::Threads m)

set(wraps CPU_PLUGIN="$<TARGET_FILE:tenon-cpu>")
tenon_test_plugin(tenon-fickle fickle.c ${wraps} CAPTURES=0)
tenon_test_plugin(tenon-capturing fickle.c ${wraps} CAPTURES=1)
target_link_libraries(tenon-capturing PRIVATE ${CMAKE_DL_LIBS})
target_link_libraries(tenon-fickle PRIVATE ${CMAKE_DL_LIBS})

add_library(isolate_fixture STATIC fixture.c)
target_link_libraries(isolate_fixture PUBLIC test_support ${CMAKE_DL_LIBS})
add_dependencies(isolate_fixture tenon-isolate-proxy tenon-unruly tenon-fickle tenon-capturing
    tenon-cpu)

tenon_test(calls THREADS LIBRARIES isolate_fixture)
tenon_test(cpu LIBRARIES isolate_fixture tenon::io)
tenon_test(failures LIBRARIES isolate_fixture)
tenon_test(processes LIBRARIES isolate_fixture)
tenon_python_test(command SAMPLED)
