# Other projects are not built with the sanitizers, and could not load a library that is.
if(NOT TENON_SANITIZE)
    tenon_python_test(install)
    tenon_python_test(from_source SLOW)
    tenon_python_test(manual)
    tenon_python_test(packages SLOW)
    tenon_python_test(wheel SLOW)
endif()
