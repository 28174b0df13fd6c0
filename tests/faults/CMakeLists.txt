add_library(fault_plan OBJECT plan.c)
set_target_properties(fault_plan PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(fault_plan PUBLIC tenon::plugin Threads::Threads)

add_library(fault_sweep STATIC sweep.c programs.c $<TARGET_OBJECTS:fault_plan>)
target_link_libraries(fault_sweep PUBLIC test_support tenon::io)

foreach(wrapped tenon-cpu tenon-npu tenon-capturing tenon-quad tenon-threads lazy)
    string(REPLACE tenon- "" name ${wrapped})
    tenon_test_plugin(faulty-${name} faulty.c WRAPPED="$<TARGET_FILE:${wrapped}>"
        SHIELDED=$<STREQUAL:${name},lazy>)
    target_link_libraries(faulty-${name} PRIVATE fault_plan ${CMAKE_DL_LIBS})
    add_dependencies(fault_sweep faulty-${name} ${wrapped})
endforeach()

foreach(name collectives device_graphs embedding files graphs isolation streams)
    tenon_test(${name} SOURCES ../support/scarcity.c LIBRARIES fault_sweep)
endforeach()

add_library(scarce-helper MODULE scarce_helper.c ../support/scarcity.c)
target_include_directories(scarce-helper PRIVATE ..)
target_compile_options(scarce-helper PRIVATE -ftls-model=initial-exec) # the others call malloc
target_compile_definitions(scarce-helper PRIVATE FIRST_PLUGIN="$<TARGET_FILE:faulty-quad>")
target_link_libraries(scarce-helper PRIVATE fault_plan ${CMAKE_DL_LIBS})
add_dependencies(test_faults_isolation scarce-helper tenon-isolate-proxy)

add_executable(onnx_faults onnx.c ../support/scarcity.c)
target_link_libraries(onnx_faults PRIVATE fault_sweep tenon::onnx)
tenon_python_test(onnx)
