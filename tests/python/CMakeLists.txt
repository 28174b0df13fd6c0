tenon_python_test(dlpack)
tenon_python_test(small_floats SAMPLED)
tenon_python_test(properties SAMPLED)
tenon_python_test(values)
