tenon_python_test(refusals)

# Other projects are not built with the sanitizers.
if(TENON_BUILD_EXAMPLES AND NOT TENON_SANITIZE)
    tenon_python_test(declarations SLOW)
    tenon_python_test(languages SLOW)
    tenon_python_test(shipping SLOW)
endif()
