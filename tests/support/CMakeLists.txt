add_library(test_support STATIC expect.c footprint.c leftovers.c sandbox.c settings.c threads.c)
target_include_directories(test_support PUBLIC ..)
target_link_libraries(test_support PUBLIC tenon::tenon PkgConfig::CMOCKA Threads::Threads m)
target_compile_definitions(test_support PUBLIC
    BUILD_DIR="${PROJECT_BINARY_DIR}" SOURCE_DIR="${PROJECT_SOURCE_DIR}")
if(CMAKE_CROSSCOMPILING_EMULATOR)
    target_compile_definitions(test_support PUBLIC IS_EMULATED=1)
endif()
