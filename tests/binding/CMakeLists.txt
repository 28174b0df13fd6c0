# The Python package.
tenon_python_test(compile)
tenon_python_test(compile_state)
tenon_python_test(files)
tenon_python_test(gradients)
tenon_python_test(graphs)
tenon_python_test(nn)
tenon_python_test(onnx)

tenon_python_test(elementwise SAMPLED)
if(TARGET tenon-opencl AND NOT TENON_SANITIZE)
    add_test(NAME binding/elementwise_opencl WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
        COMMAND ${TENON_PYTHON} -m pytest ${CMAKE_CURRENT_SOURCE_DIR}/test_elementwise.py
            --device opencl -k opencl)
    set_tests_properties(binding/elementwise_opencl PROPERTIES
        ENVIRONMENT "${python_environment}" LABELS python)
endif()
tenon_python_test(abuse)
tenon_python_test(arrays)
tenon_python_test(mixing)
tenon_python_test(messages messages python_limits released_api)
if(TENON_BUILD_EXAMPLES)
    tenon_python_test(training_example)
endif()
tenon_python_test(backends)
tenon_python_test(parallel streams collectives)

tenon_python_test(namespace_edges)
tenon_python_test(standard_indexing)
if(NOT TENON_SANITIZE)
    tenon_python_test(namespace)
    tenon_python_test(consumers)
endif()
if(TARGET tenon-opencl AND NOT TENON_SANITIZE)
    add_test(NAME binding/consumers_opencl WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
        COMMAND ${TENON_PYTHON} -m pytest ${CMAKE_CURRENT_SOURCE_DIR}/test_consumers.py
            --device opencl)
    set_tests_properties(binding/consumers_opencl PROPERTIES
        ENVIRONMENT "${python_environment}" LABELS python)
endif()
