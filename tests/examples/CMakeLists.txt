tenon_python_test(knn)
tenon_python_test(extension)
tenon_python_test(train)
tenon_python_test(gpt2)
tenon_python_test(gpt2_tokenizer)
tenon_python_test(gpt2_refusals)

# "bare" is a plugin without kernels. The sanitizers see little more of the others than of it.
set(backends bare)
if(TARGET tenon-opencl AND NOT TENON_SANITIZE)
    list(APPEND backends opencl)
endif()
foreach(vendor cuda hip)
    if(TARGET tenon-${vendor} AND TARGET sim AND NOT TENON_SANITIZE)
        list(APPEND backends ${vendor})
    endif()
endforeach()
foreach(backend IN LISTS backends)
    add_test(NAME examples/on_${backend} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
        COMMAND ${TENON_PYTHON} -m pytest --device ${backend} test_other_backends.py)
    set_tests_properties(examples/on_${backend} PROPERTIES
        ENVIRONMENT "${python_environment}" LABELS python)
endforeach()
