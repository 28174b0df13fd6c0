add_executable(llama main.c model.c rope.c
    load/config.c load/config_gguf.c load/config_json.c load/load.c load/tensors.c load/weights.c)
target_include_directories(llama PRIVATE .)
target_link_libraries(llama PRIVATE language)
