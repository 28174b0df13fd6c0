find_package(ZLIB REQUIRED)

add_library(fashion_mnist STATIC fashion_mnist.c)
target_include_directories(fashion_mnist PUBLIC .)
target_link_libraries(fashion_mnist PUBLIC tenon::tenon PRIVATE ZLIB::ZLIB)

add_library(console STATIC console.c flags.c)
target_include_directories(console PUBLIC .)
