add_subdirectory(common)
add_subdirectory(knn)
add_subdirectory(gpt2)
add_subdirectory(train)
