tenon_python_test(text)
tenon_test(float_modes LIBRARIES fixture)
tenon_test(freezing LIBRARIES fixture)
tenon_test(versions LIBRARIES fixture)

# Released handles are treated in one of three ways, which the environment chooses.
tenon_test(released LIBRARIES fixture tenon::io)
if(TENON_SANITIZE MATCHES address)
    # Here the sanitizer would end the program at the first mistake.
    set_tests_properties(core/tensor/released PROPERTIES ENVIRONMENT TENON_CHECK_HANDLES=1)
endif()
add_test(NAME core/tensor/released_with_switch COMMAND test_core_tensor_released never-reused)
set_tests_properties(core/tensor/released_with_switch PROPERTIES ENVIRONMENT TENON_CHECK_HANDLES=1)

if(NOT TENON_SANITIZE AND CMAKE_C_COMPILER_ID STREQUAL GNU)
    add_executable(test_core_tensor_released_asan released.c)
    target_link_libraries(test_core_tensor_released_asan PRIVATE fixture tenon::io -fsanitize=address)
    add_test(NAME core/tensor/released_in_asan_program
        COMMAND test_core_tensor_released_asan never-reused)
endif()

find_program(VALGRIND valgrind)
if(NOT TENON_SANITIZE AND VALGRIND)
    add_test(NAME core/tensor/released_in_valgrind
        COMMAND ${VALGRIND} --exit-on-first-error=yes --error-exitcode=1
            $<TARGET_FILE:test_core_tensor_released>)
    set_tests_properties(core/tensor/released_in_valgrind PROPERTIES
        PASS_REGULAR_EXPRESSION "Invalid read[^\n]*\n[^\n]* tn_release ")
endif()
