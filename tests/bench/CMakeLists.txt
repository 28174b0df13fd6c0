tenon_python_test(command)
tenon_python_test(headline)
