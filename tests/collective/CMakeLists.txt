add_library(threads_engine OBJECT engine.c)
set_target_properties(threads_engine PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(threads_engine PUBLIC tenon::plugin Threads::Threads)
tenon_test_plugin(tenon-threads standalone.c)
tenon_test_plugin(tenon-quad quad.c)
target_link_libraries(tenon-threads PRIVATE threads_engine)
target_link_libraries(tenon-quad PRIVATE threads_engine)

add_library(collective_fixture STATIC ranks.c)
target_link_libraries(collective_fixture PUBLIC test_support ${CMAKE_DL_LIBS})
add_dependencies(collective_fixture tenon-threads tenon-quad tenon-cpu tenon-npu tenon-half
    tenon-capturing tenon-isolate-proxy)

tenon_test(calls THREADS LIBRARIES collective_fixture)
tenon_test(engines SOURCES ../support/scarcity.c LIBRARIES collective_fixture)
tenon_test(programs THREADS LIBRARIES collective_fixture)
if(NOT TENON_SANITIZE)
    tenon_python_test(check)
endif()
