foreach(name usage devices doctor config inspect op moved_tree)
    tenon_python_test(${name})
endforeach()

add_subdirectory(bench)
add_subdirectory(check)
add_subdirectory(new_plugin)
add_subdirectory(ops)
