tenon_python_test(bench)
