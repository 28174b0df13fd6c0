tenon_python_test(refusals)

# Other projects are not built with the sanitizers.
if(TENON_BUILD_EXAMPLES AND NOT TENON_SANITIZE)
    tenon_python_test(declarations)
    tenon_python_test(languages)
    tenon_python_test(shipping)
endif()
