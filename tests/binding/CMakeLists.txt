# The Python package.
tenon_python_test(compile)
tenon_python_test(compile_state)
tenon_python_test(files)
tenon_python_test(gradients)
tenon_python_test(graphs)
tenon_python_test(nn)
tenon_python_test(onnx)
