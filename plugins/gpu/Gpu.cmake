# What the builds of the CUDA and HIP plugins share.
include_guard(GLOBAL)
include(${CMAKE_CURRENT_LIST_DIR}/../common/Optional.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/Toolchain.cmake)

# A plugin that is built alone, such as for a wheel, is never left out for want of its toolchain.
if(CMAKE_CURRENT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR)
    set(tenon_part_is_required ON)
endif()

set(cache ${CMAKE_BINARY_DIR}/gpu-images)
if(DEFINED ENV{TENON_GPU_CACHE})
    set(cache $ENV{TENON_GPU_CACHE})
elseif(CMAKE_BINARY_DIR MATCHES "/build/[^/]+$")
    cmake_path(REPLACE_FILENAME CMAKE_BINARY_DIR gpu-images OUTPUT_VARIABLE cache)
endif()
set(TENON_GPU_CACHE ${cache} CACHE PATH "Where compiled kernels are kept; presets share one")

# tenon_gpu_compile(SOURCE OUTPUT COMMAND ... [HEADERS ...] [IDENTITY HASH]) compiles kernels through
# the cache.
function(tenon_gpu_compile source output)
    cmake_parse_arguments(ARG "" IDENTITY "COMMAND;HEADERS" ${ARGN})
    set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
    tenon_gpu_kernel_flags(flags includes)
    file(GLOB headers ${here}/kernels/*.cuh ${here}/kernels/*.h)
    list(APPEND headers ${includes}/tenon/op.h ${includes}/tenon/dtype.h ${ARG_HEADERS})
    list(APPEND ARG_COMMAND ${flags})
    list(JOIN ARG_COMMAND "|" command)
    list(JOIN headers "|" joined)
    cmake_path(GET output STEM name)
    add_custom_command(OUTPUT ${output} BYPRODUCTS ${output}.log VERBATIM
        COMMAND ${CMAKE_COMMAND} -DNAME=${name} "-DCOMMAND=${command}" -DSOURCE=${source}
            "-DHEADERS=${joined}" -DCACHE_DIR=${TENON_GPU_CACHE} -DOUTPUT=${output}
            -DIDENTITY=${ARG_IDENTITY} -P ${here}/Image.cmake
        DEPENDS ${source} ${headers} ${here}/Image.cmake)
endfunction()

# tenon_gpu_images(RESULT EXTENSION ...) compiles each image into the current binary folder. The
# other arguments are tenon_gpu_compile's.
function(tenon_gpu_images result extension)
    set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${here}/host/kernels.h)
    file(READ ${here}/host/kernels.h list)
    string(REGEX MATCHALL "X\\([a-z_]+\\)" names "${list}")
    list(TRANSFORM names REPLACE "X\\((.*)\\)" "\\1")
    set(outputs)
    foreach(name IN LISTS names)
        list(APPEND outputs ${CMAKE_CURRENT_BINARY_DIR}/${name}.${extension})
        tenon_gpu_compile(${here}/kernels/${name}.cu
            ${CMAKE_CURRENT_BINARY_DIR}/${name}.${extension} ${ARGN})
    endforeach()
    set(${result} ${outputs} PARENT_SCOPE)
endfunction()

# tenon_gpu_plugin(NAME SOURCES ... COMMAND ... [IDENTITY HASH]) makes the target tenon-NAME from the
# vendor's sources, the shared host code, and the images that COMMAND compiles.
function(tenon_gpu_plugin name)
    cmake_parse_arguments(ARG "" IDENTITY "SOURCES;COMMAND" ${ARGN})
    set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
    set(CMAKE_C_STANDARD 11)
    set(CMAKE_C_VISIBILITY_PRESET hidden)
    set(CMAKE_POSITION_INDEPENDENT_CODE ON)

    if(NOT TARGET tenon-gpu)
        find_package(Threads REQUIRED)
        set(sources
            ../common/space.c graph/capture.c graph/chain.c graph/fusion.c graph/registers.c
            host/blas.c host/device.c host/kernels.c host/library.c host/memory.c host/plugin.c
            host/process.c host/streams.c
            collective/engine.c collective/frees.c collective/group.c collective/interface.c
            collective/watcher.c
            ops/attention.c ops/copy.c ops/index.c ops/lines.c ops/map.c ops/matmul.c
            ops/normalize.c ops/operand.c ops/pieces.c ops/quantized.c ops/random.c ops/reduce.c
            ops/rope.c ops/sort.c ops/table.c ops/walk.c ops/window.c
            ops/attention_tiles.c ops/window_gradients.c)
        list(TRANSFORM sources PREPEND ${here}/)
        add_library(tenon-gpu OBJECT ${sources})
        target_compile_definitions(tenon-gpu PUBLIC _GNU_SOURCE)
        target_include_directories(tenon-gpu PUBLIC ${here} ${here}/..)
        target_link_libraries(tenon-gpu PUBLIC tenon::plugin Threads::Threads m ${CMAKE_DL_LIBS})
    endif()

    tenon_gpu_images(images bin COMMAND ${ARG_COMMAND} IDENTITY ${ARG_IDENTITY})
    set_source_files_properties(${here}/host/images.c PROPERTIES OBJECT_DEPENDS "${images}"
        COMPILE_OPTIONS -Wa,-I${CMAKE_CURRENT_BINARY_DIR})
    add_library(tenon-${name} MODULE ${ARG_SOURCES} ${here}/host/images.c ${images})
    target_link_libraries(tenon-${name} PRIVATE tenon-gpu)
    # It leaves handlers for fork and exit behind.
    target_link_options(tenon-${name} PRIVATE LINKER:-z,nodelete)
    set_target_properties(tenon-${name} PROPERTIES
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tenon)

    set(drop_in ${here}/../../config/${name}.ini)
    set_property(TARGET tenon-${name} APPEND PROPERTY LINK_DEPENDS ${drop_in})
    add_custom_command(TARGET tenon-${name} POST_BUILD VERBATIM COMMAND ${CMAKE_COMMAND} -E copy
        ${drop_in} ${PROJECT_BINARY_DIR}/share/tenon/backends.d/${name}.ini)
    install(TARGETS tenon-${name} LIBRARY DESTINATION lib/tenon COMPONENT ${name})
    install(FILES ${drop_in} DESTINATION share/tenon/backends.d COMPONENT ${name})
endfunction()
