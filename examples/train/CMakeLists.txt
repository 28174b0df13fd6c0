add_executable(train adam.c train.c)
target_link_libraries(train PRIVATE tenon::io console fashion_mnist m)
