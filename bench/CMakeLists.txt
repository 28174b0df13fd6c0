# The C side of `./dev bench`.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

add_executable(first_result programs/first_result.c)
target_link_libraries(first_result PRIVATE tenon::tenon)

add_executable(tiny_ops programs/tiny_ops.c)
target_link_libraries(tiny_ops PRIVATE tenon::tenon console Threads::Threads)

foreach(name IN ITEMS call_costs gpu_graphs large_graphs tiny_programs)
    add_executable(${name} programs/${name}.c)
    target_link_libraries(${name} PRIVATE tenon::tenon console)
endforeach()

add_executable(take_tensors programs/take_tensors.c)
target_link_libraries(take_tensors PRIVATE tenon::io console)

if(TARGET tenon-mpi)
    find_package(MPI 3 QUIET COMPONENTS C)
    add_executable(all_reduce programs/all_reduce.c)
    target_link_libraries(all_reduce PRIVATE tenon::tenon console MPI::MPI_C)
    add_dependencies(all_reduce tenon-mpi)
endif()

add_library(repeat MODULE programs/repeat.c)
target_link_libraries(repeat PRIVATE tenon::tenon)

# It measures the machine that builds it, so it may use all that this machine has.
add_library(limits MODULE programs/limits.c)
target_link_libraries(limits PRIVATE tenon::plugin)
include(CheckCCompilerFlag)
check_c_compiler_flag(-march=native has_march_native)
target_compile_options(limits PRIVATE -ffp-contract=fast $<$<BOOL:${has_march_native}>:-march=native>)
