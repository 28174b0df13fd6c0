add_executable(gpt2 load.c main.c model.c)
target_link_libraries(gpt2 PRIVATE language)
