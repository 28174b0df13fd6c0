tenon_python_test(operators attention basic_ops channel_norms classic containers control einsum
    old_opsets op_limits other_ops programs recurrent regions resize scatter signal windows)
tenon_python_test(bad_files)
tenon_python_test(bad_graphs)
tenon_python_test(external_data)
tenon_python_test(narrow_device)
tenon_python_test(reading)
tenon_python_test(nodes)
tenon_test(threads THREADS SOURCES dense_model.c LIBRARIES tenon::onnx)
add_dependencies(test_onnx_threads lazy)
# A sanitizer or an emulator has a heap and mappings of its own, and locks that fork does not take.
if(NOT TENON_SANITIZE AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
    tenon_test(fork SOURCES dense_model.c LIBRARIES tenon::onnx)
    tenon_test(soak SOURCES dense_model.c LIBRARIES tenon::onnx)
endif()

foreach(backend IN LISTS other_backends)
    add_test(NAME onnx/on_${backend} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
        COMMAND ${TENON_PYTHON} -m pytest --device ${backend} test_other_backends.py)
    set_tests_properties(onnx/on_${backend} PROPERTIES
        ENVIRONMENT "${python_environment}" LABELS python)
endforeach()
add_subdirectory(microsoft)
add_subdirectory(provider)
