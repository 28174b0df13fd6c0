tenon_python_test(knn)
tenon_python_test(extension)
