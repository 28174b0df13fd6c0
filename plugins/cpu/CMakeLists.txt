# The CPU backend. It builds in Tenon's tree, or alone against an installed Tenon.
cmake_minimum_required(VERSION 3.22)
if(NOT TARGET tenon::plugin)
    project(tenon-cpu LANGUAGES C)
    find_package(tenon REQUIRED)
    if(NOT CMAKE_BUILD_TYPE)
        set(CMAKE_BUILD_TYPE Release)
    endif()
endif()
find_package(Threads REQUIRED)
include(blas/OpenBLAS.cmake)

# Compiled once, for the oldest CPU.
set(frame_sources
    ../common/space.c
    affinity.c
    ${blas_sources}
    graph/backend.c
    heap.c
    isa.c
    memory.c
    plugin.c
    pool.c
)

# Compiled once for each instruction set.
set(kernel_sources
    graph/chain/admit.c
    graph/chain/arithmetic_f32.c
    graph/chain/arithmetic_f64.c
    graph/chain/compile.c
    graph/chain/kind.c
    graph/chain/layout.c
    graph/chain/reduction.c
    graph/chain/steps.c
    graph/chain/terms.c
    graph/chain/worker.c
    graph/kinds.c
    graph/product/finish.c
    graph/product/form.c
    graph/product/kind.c
    kernels/attention/attention.c
    kernels/attention/gradient.c
    kernels/attention/panels.c
    kernels/attention/rope.c
    kernels/attention/rows.c
    kernels/attention/shared_keys.c
    kernels/cast/cast.c
    kernels/cast/convert.c
    kernels/cast/convert_native.c
    kernels/cast/convert_small.c
    kernels/copy/assign.c
    kernels/copy/copy.c
    kernels/copy/walk.c
    kernels/image/conv/channels_last.c
    kernels/image/conv/conv2d.c
    kernels/image/conv/depthwise_gradient.c
    kernels/image/conv/direct.c
    kernels/image/conv/input_gradient.c
    kernels/image/conv/panels.c
    kernels/image/conv/patches.c
    kernels/image/conv/sheet.c
    kernels/image/conv/weight_gradient.c
    kernels/image/conv/winograd.c
    kernels/image/conv/winograd_gradient.c
    kernels/image/conv/winograd_tiles.c
    kernels/image/finish.c
    kernels/image/padded.c
    kernels/image/planes.c
    kernels/image/pool2d.c
    kernels/image/pool_gradients.c
    kernels/image/strips.c
    kernels/image/window.c
    kernels/index/add_halves.c
    kernels/index/gather.c
    kernels/index/index_assign.c
    kernels/index/indices.c
    kernels/index/nonzero.c
    kernels/index/scatter.c
    kernels/index/triangle.c
    kernels/index/tuples.c
    kernels/int8/conv2d.c
    kernels/int8/depthwise.c
    kernels/int8/matmul.c
    kernels/int8/pair_tiles.c
    kernels/int8/product.c
    kernels/int8/quad_tiles.c
    kernels/kernels.c
    kernels/map/bits.c
    kernels/map/choose.c
    kernels/map/float.c
    kernels/map/integer.c
    kernels/map/map.c
    kernels/map/math.c
    kernels/normalize/columns.c
    kernels/normalize/lines.c
    kernels/normalize/parts.c
    kernels/order/keys.c
    kernels/order/order.c
    kernels/order/quicksort.c
    kernels/order/rank.c
    kernels/order/search.c
    kernels/product/bf16_tile.c
    kernels/product/blocked.c
    kernels/product/gemv.c
    kernels/product/grid.c
    kernels/product/half_dots.c
    kernels/product/matmul.c
    kernels/product/one_row.c
    kernels/product/packed.c
    kernels/product/packed_gemv.c
    kernels/product/span.c
    kernels/product/tile.c
    kernels/product/tiny.c
    kernels/quantized/dequantize.c
    kernels/quantized/dots.c
    kernels/quantized/encode.c
    kernels/quantized/expanded.c
    kernels/quantized/float_dots.c
    kernels/quantized/level_panel.c
    kernels/quantized/levels.c
    kernels/quantized/products.c
    kernels/quantized/quantize.c
    kernels/quantized/rounded/byte_dots.c
    kernels/quantized/rounded/rounded.c
    kernels/quantized/rounded/tiles.c
    kernels/quantized/row_sums.c
    kernels/quantized/scales.c
    kernels/random/random.c
    kernels/real/real_f32.c
    kernels/real/real_f64.c
    kernels/reduce/extreme.c
    kernels/reduce/reduce.c
    kernels/reduce/scan.c
    kernels/reduce/wide.c
)

option(TENON_CPU_BASELINE_ONLY "Leave out the AVX2 and AVX-512 kernels, for a quick build" OFF)
option(TENON_CPU_AVX512 "Build the AVX-512 kernels on x86-64" ON)
set(isas baseline)
if(TENON_CPU_BASELINE_ONLY)
    set_source_files_properties(isa.c PROPERTIES COMPILE_DEFINITIONS CPU_BASELINE_ONLY)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
    list(APPEND isas avx2)
    if(TENON_CPU_AVX512)
        list(APPEND isas avx512)
    else()
        set_source_files_properties(isa.c PROPERTIES COMPILE_DEFINITIONS CPU_WITHOUT_AVX512)
    endif()
endif()
set(avx2_flags -mavx2 -mfma -mf16c -mbmi -mbmi2)
set(avx512_flags ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mprefer-vector-width=512)

# On Arm only these files differ with the dot product, so the others are not compiled twice.
# Nothing calls into them on a CPU that lacks it.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    set(dot_sources ${kernel_sources})
    list(FILTER dot_sources INCLUDE REGEX "int8/quad_tiles|quantized/rounded/")
    set_source_files_properties(${dot_sources} PROPERTIES COMPILE_OPTIONS -march=armv8.2-a+dotprod)

    # There GCC schedules before it assigns registers, and so loads too early and spills the sums.
    set(baseline_flags $<$<C_COMPILER_ID:GNU>:-fno-schedule-insns>)
endif()

# None of these changes a value. A multiply and an add fuse only where the source says so.
add_library(tenon-cpu-settings INTERFACE)
target_compile_options(tenon-cpu-settings INTERFACE
    -fno-math-errno -fno-trapping-math -ffp-contract=off -fno-strict-aliasing)
target_compile_definitions(tenon-cpu-settings INTERFACE _GNU_SOURCE)
target_include_directories(tenon-cpu-settings INTERFACE . ..)
target_link_libraries(tenon-cpu-settings INTERFACE tenon::plugin Threads::Threads m)

include(CheckLibraryExists)
check_library_exists(mvec _ZGVbN4v_erff "" TENON_HAS_LIBMVEC)
if(TENON_HAS_LIBMVEC)
    target_compile_definitions(tenon-cpu-settings INTERFACE CPU_HAS_LIBMVEC)
    target_link_libraries(tenon-cpu-settings INTERFACE mvec)
endif()

# A second, narrower vector loop for each tail would double the code for a few elements.
target_compile_options(tenon-cpu-settings INTERFACE
    $<$<C_COMPILER_ID:GNU>:--param=vect-epilogues-nomask=0>)

# GCC interleaves the chains of several vectors only if it schedules before it assigns registers.
set_source_files_properties(kernels/map/math.c kernels/real/real_f32.c PROPERTIES
    COMPILE_OPTIONS "$<$<C_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>"
    SKIP_PRECOMPILE_HEADERS ON)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# cpu_plugin(TARGET DROP_IN): the plugin without its kernels. Linking it puts DROP_IN in the build tree.
function(cpu_plugin target drop_in)
    add_library(${target} MODULE ${frame_sources})
    target_link_libraries(${target} PRIVATE tenon-cpu-settings ${blas_archive} ${CMAKE_DL_LIBS})
    if(blas_archive)
        target_include_directories(${target} SYSTEM PRIVATE ${TENON_OPENBLAS_INCLUDE_DIR})
    endif()
    target_link_options(${target} PRIVATE
        ${blas_link_options} LINKER:--exclude-libs,ALL LINKER:-z,nodelete)
    set_target_properties(${target} PROPERTIES LINK_DEPENDS ${drop_in}
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tenon)
    add_custom_command(TARGET ${target} POST_BUILD VERBATIM COMMAND ${CMAKE_COMMAND} -E copy
        ${drop_in} ${PROJECT_BINARY_DIR}/share/tenon/backends.d/cpu.ini)
endfunction()

set(drop_in ${CMAKE_CURRENT_SOURCE_DIR}/../../config/cpu.ini)
cpu_plugin(tenon-cpu ${drop_in})

# tenon-cpu-only-ISA is a plugin with the kernels of one instruction set, for a quick first run. It is
# never installed. Building tenon-cpu uses the same objects, and removes it from the build tree.
file(READ ${drop_in} drop_in_text)
foreach(isa IN LISTS isas)
    if(NOT isa STREQUAL baseline)
        string(TOUPPER CPU_ISA_${isa} number)
        string(REPLACE libtenon-cpu.so libtenon-cpu-only-${isa}.so text "${drop_in_text}")
        file(CONFIGURE OUTPUT only-${isa}.ini CONTENT "${text}")
        cpu_plugin(tenon-cpu-only-${isa} ${CMAKE_CURRENT_BINARY_DIR}/only-${isa}.ini)
        set_target_properties(tenon-cpu-only-${isa} PROPERTIES
            EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)
        target_compile_definitions(tenon-cpu-only-${isa} PRIVATE CPU_ONLY_ISA=${number})
        target_sources(tenon-cpu-only-${isa} PRIVATE $<TARGET_OBJECTS:tenon-cpu-${isa}>)
        add_custom_command(TARGET tenon-cpu POST_BUILD VERBATIM COMMAND ${CMAKE_COMMAND} -E rm -f
            ${PROJECT_BINARY_DIR}/lib/tenon/libtenon-cpu-only-${isa}.so)
    endif()
endforeach()

foreach(isa IN LISTS isas)
    add_library(tenon-cpu-${isa} OBJECT ${kernel_sources})
    target_link_libraries(tenon-cpu-${isa} PRIVATE tenon-cpu-settings)
    target_compile_definitions(tenon-cpu-${isa} PRIVATE CPU_ISA=${isa})
    target_compile_options(tenon-cpu-${isa} PRIVATE ${${isa}_flags})
    # Half of the files read this header, which takes longer than compiling most of them.
    if(NOT isa STREQUAL baseline AND CMAKE_C_COMPILER_ID STREQUAL GNU)
        target_precompile_headers(tenon-cpu-${isa} PRIVATE <immintrin.h>)
    endif()
    target_sources(tenon-cpu PRIVATE $<TARGET_OBJECTS:tenon-cpu-${isa}>)
    list(APPEND kernel_targets tenon-cpu-${isa})
endforeach()

# With this in it, the plugin also loads where libmvec is absent. The wheel's has it.
if(TENON_HAS_LIBMVEC)
    add_library(tenon-cpu-optional-libmvec OBJECT optional_libmvec.c)
    target_link_libraries(tenon-cpu-optional-libmvec PRIVATE tenon-cpu-settings)
    target_compile_definitions(tenon-cpu-optional-libmvec PRIVATE CPU_ISA=baseline)
endif()

install(TARGETS tenon-cpu LIBRARY DESTINATION lib/tenon COMPONENT cpu)
install(FILES ${drop_in} DESTINATION share/tenon/backends.d COMPONENT cpu)

if(blas_archive)
    set(blas_notice OpenBLAS ${blas_archive})
endif()
include(../../cmake/Notices.cmake)
tenon_notices(cpu tenon-cpu ${blas_notice})

if(TENON_STATIC AND NOT PROJECT_NAME STREQUAL tenon-cpu)
    tenon_backend_archive(cpu DROP_IN ${drop_in} FROM tenon-cpu ${kernel_targets}
        ARCHIVES ${blas_archive} LINK_OPTIONS ${blas_link_options})
    set_target_properties(tenon-cpu-static PROPERTIES TENON_NOTICES "${blas_notice}")
endif()
