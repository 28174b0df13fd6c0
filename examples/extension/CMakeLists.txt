add_executable(extension extension.c)
target_link_libraries(extension PRIVATE tenon::tenon m)

add_subdirectory(cuda)
