tenon_python_test(symbols)
