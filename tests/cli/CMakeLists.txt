foreach(name usage devices doctor config inspect op moved_tree)
    tenon_python_test(${name})
endforeach()
