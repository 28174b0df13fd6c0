add_executable(train adam.c ranks.c train.c)
target_link_libraries(train PRIVATE tenon::io console fashion_mnist Threads::Threads m)
