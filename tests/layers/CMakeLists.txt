tenon_test(autodiff LIBRARIES fixture)
tenon_python_test(gradients)
tenon_python_test(trace_and_verify)
