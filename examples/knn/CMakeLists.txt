add_executable(knn knn.c)
target_link_libraries(knn PRIVATE tenon::tenon console fashion_mnist)
