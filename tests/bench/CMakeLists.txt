tenon_python_test(headline)
tenon_python_test(command SLOW)
