# The plugin is built as another project, and so without the sanitizers.
if(TARGET tenon-opencl AND TENON_BUILD_EXAMPLES AND NOT TENON_SANITIZE)
    tenon_python_test(opencl)
endif()
