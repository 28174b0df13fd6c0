tenon_python_test(ops)
