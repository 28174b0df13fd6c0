tenon_python_test(command)
