tenon_python_test(usage usage released_flags)
foreach(name devices doctor config custom_ops inspect inspect_model op run quantize moved_tree)
    tenon_python_test(${name})
endforeach()

add_subdirectory(bench)
add_subdirectory(check)
add_subdirectory(new_plugin)
add_subdirectory(ops)

# A sanitizer reserves far more address space than these tests allow.
if(NOT TENON_SANITIZE)
    tenon_python_test(limits)
endif()
