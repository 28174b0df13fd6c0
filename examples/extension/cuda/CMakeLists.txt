# It links NVIDIA's driver: the toolkit's stub to build, and the real one to run.
if(NOT TARGET tenon-cuda)
    return()
endif()
find_library(TENON_CUDA_STUB cuda HINTS ${TENON_CUDA_INCLUDE}/.. PATH_SUFFIXES lib64/stubs lib/stubs)
if(NOT TENON_CUDA_STUB)
    message(STATUS "Leaving out extension-cuda: the CUDA Toolkit has no libcuda.so")
    return()
endif()

add_custom_command(OUTPUT softsign.bin DEPENDS softsign.cu softsign.h VERBATIM
    COMMAND ${TENON_NVCC} -fatbin -arch=sm_75 ${CMAKE_CURRENT_SOURCE_DIR}/softsign.cu -o softsign.bin)
set_source_files_properties(main.c PROPERTIES OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/softsign.bin
    COMPILE_OPTIONS -Wa,-I${CMAKE_CURRENT_BINARY_DIR})

add_executable(extension-cuda main.c)
target_include_directories(extension-cuda SYSTEM PRIVATE ${TENON_CUDA_INCLUDE})
# By -L, since a path would put the stub's folder into the program's run path.
cmake_path(GET TENON_CUDA_STUB PARENT_PATH stubs)
target_link_options(extension-cuda PRIVATE -L${stubs})
target_link_libraries(extension-cuda PRIVATE tenon::tenon -lcuda)
