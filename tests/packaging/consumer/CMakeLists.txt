# A user's project. It takes Tenon from the git URL in TENON_URL, or else from an install.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C CXX)

if(TENON_URL)
    include(FetchContent)
    FetchContent_Declare(tenon GIT_REPOSITORY ${TENON_URL} GIT_TAG main)
    FetchContent_MakeAvailable(tenon)
else()
    find_package(tenon 0.1 REQUIRED COMPONENTS io onnx plugin)
endif()

add_compile_options(-Wall -Wextra -Werror)

add_executable(in_c in_c.c)
target_link_libraries(in_c PRIVATE tenon::io)

add_executable(run_model run_model.c)
target_link_libraries(run_model PRIVATE tenon::onnx)

add_executable(in_cxx in_cxx.cpp)
target_link_libraries(in_cxx PRIVATE tenon::tenon)
