tenon_python_test(dev)
