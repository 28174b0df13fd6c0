tenon_python_test(text)
