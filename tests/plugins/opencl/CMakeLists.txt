# The plugin is built as another project, and so without the sanitizers.
if(TARGET tenon-opencl AND TENON_BUILD_EXAMPLES AND NOT TENON_SANITIZE)
    tenon_python_test(opencl SLOW)
endif()

# It shares PoCL's compiled kernels with the Python tests.
if(TARGET tenon-opencl AND NOT TENON_SANITIZE)
    tenon_test(streams LIBRARIES stream_programs ${OPENCL_LIBRARY})
    add_dependencies(test_plugins_opencl_streams tenon-opencl)
    target_include_directories(test_plugins_opencl_streams SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
    target_compile_definitions(test_plugins_opencl_streams PRIVATE CL_TARGET_OPENCL_VERSION=120)
    cmake_path(GET PROJECT_BINARY_DIR PARENT_PATH builds)
    set_tests_properties(plugins/opencl/streams PROPERTIES TIMEOUT 600 ENVIRONMENT
        "OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd;POCL_CACHE_DIR=${builds}/pocl-cache")
endif()
