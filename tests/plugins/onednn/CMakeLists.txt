if(NOT TARGET tenon-onednn)
    return()
endif()

# Tests share the machine's cores, and a thread that spins would keep its partner from running.
list(APPEND python_environment OMP_WAIT_POLICY=passive)

tenon_python_test(check SLOW)
tenon_python_test(programs)
tenon_python_test(networks)
tenon_test(processes)
add_dependencies(test_plugins_onednn_processes tenon-onednn)
if(NOT TENON_SANITIZE)
    tenon_python_test(building)
endif()

# oneDNN reads its limit once in a process. Under these it picks other code, and blocked layouts.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    foreach(isa SSE41 AVX)
        add_test(NAME plugins/onednn/programs_on_${isa} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
            COMMAND ${TENON_PYTHON} -m pytest test_programs.py)
        set_tests_properties(plugins/onednn/programs_on_${isa} PROPERTIES
            ENVIRONMENT "${python_environment};ONEDNN_MAX_CPU_ISA=${isa}" LABELS python)
    endforeach()
endif()
