# A user's project, which links the archives into a static program and into a shared library.
cmake_minimum_required(VERSION 3.22)
project(product LANGUAGES C)
find_package(tenon REQUIRED COMPONENTS static io-static onnx-static cpu-static)
add_compile_definitions(LINKED)
link_libraries(tenon::io-static tenon::onnx-static tenon::cpu-static)

add_executable(static product.c)
target_link_options(static PRIVATE -static LINKER:--fatal-warnings)

add_library(inside SHARED product.c)
target_link_options(inside PRIVATE LINKER:-z,defs LINKER:-z,text)
file(CONFIGURE OUTPUT empty.c CONTENT "")
add_executable(through_library ${PROJECT_BINARY_DIR}/empty.c)
set_target_properties(through_library PROPERTIES LINK_LIBRARIES inside)
