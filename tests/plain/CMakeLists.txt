# The backend is built against the frozen 1.0 headers. tests/cli/check plants bugs in its parts.
add_library(plain_loops OBJECT backend.c kernels.c loops/cast.c loops/elementwise.c loops/images.c
    loops/lines.c loops/movement.c loops/products.c)
set_target_properties(plain_loops PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(plain_loops BEFORE PUBLIC . ${PROJECT_SOURCE_DIR}/tests/abi/1.0)
target_compile_options(plain_loops PUBLIC -Wno-missing-field-initializers)
target_link_libraries(plain_loops PUBLIC m)

add_library(tenon-plain MODULE entry.c)
target_link_libraries(tenon-plain PRIVATE plain_loops)

configure_file(plain.ini ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/plain.ini COPYONLY)
