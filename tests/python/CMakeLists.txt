tenon_python_test(dlpack)
tenon_python_test(small_floats)
tenon_python_test(properties)
tenon_python_test(values)
