tenon_test_plugin(tenon-faulty faulty_plugin.c)

tenon_python_test(conformance)
tenon_python_test(faults)
tenon_python_test(reports)

# The CPU plugin on a processor without AVX. The sanitizers do not run under the emulator.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT TENON_SANITIZE)
    tenon_python_test(without_avx)
endif()
