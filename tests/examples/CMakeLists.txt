tenon_python_test(knn)
