# With the preset `fuzz` these are libFuzzer programs. Otherwise each is a test that runs its seeds,
# and as many seeded mutations of each as its line below says.
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(XXHASH REQUIRED libxxhash)

add_library(fuzz_harness OBJECT harness.c)
target_link_libraries(fuzz_harness PUBLIC tenon::io PkgConfig::ZLIB m)
target_include_directories(fuzz_harness PUBLIC ../..)
target_compile_definitions(fuzz_harness PUBLIC MOCK_PLUGIN="$<TARGET_FILE:loader_mock>"
    NPU_PLUGIN="$<TARGET_FILE:tenon-npu>" STRIDED_PLUGIN="$<TARGET_FILE:tenon-npu-strided>")
if(TENON_SANITIZE MATCHES fuzzer)
    target_link_options(fuzz_harness INTERFACE -fsanitize=fuzzer)
else()
    target_sources(fuzz_harness PRIVATE replay.c)
endif()

function(tenon_fuzz_target name runs)
    add_executable(fuzz_${name} ${ARGN})
    target_link_libraries(fuzz_${name} PRIVATE fuzz_harness)
    add_dependencies(fuzz_${name} loader_mock)
    file(GLOB seeds CONFIGURE_DEPENDS seeds/${name}/*)
    add_test(NAME fuzz/${name} COMMAND fuzz_${name} ${runs} ${seeds})
endfunction()

tenon_fuzz_target(api 2000 api.c)
tenon_fuzz_target(composition 2000 composition.c)
tenon_fuzz_target(config 2000 config.c)
tenon_fuzz_target(device_spec 2000 device_spec.c)
tenon_fuzz_target(dlpack 2000 dlpack.c)
tenon_fuzz_target(gguf 2000 tensor_file.c)
tenon_fuzz_target(npy 2000 tensor_file.c)
tenon_fuzz_target(npz 2000 tensor_file.c)
tenon_fuzz_target(safetensors 2000 tensor_file.c)
tenon_fuzz_target(shard_index 2000 shard_index.c)

tenon_fuzz_target(compile_cache 100 compile_cache.c
    ../../graph/plugin/cache_file.c ../../graph/plugin/digest.c)
target_include_directories(fuzz_compile_cache SYSTEM PRIVATE ${XXHASH_INCLUDE_DIRS})
add_dependencies(fuzz_compile_cache tenon-npu-strided)

tenon_fuzz_target(helper_replies 100 helper_replies.c honest_replies.c lying_helper.c
    reply_parsers.c ../../isolate/proxy/replies.c ../../isolate/wire/protocol.c
    ../../isolate/wire/words.c)
set_target_properties(fuzz_helper_replies PROPERTIES ENABLE_EXPORTS ON)
add_dependencies(fuzz_helper_replies tenon-isolate-proxy)

tenon_fuzz_target(onnx_model 25 onnx_model.c protobuf_mutator.c)
target_link_libraries(fuzz_onnx_model PRIVATE tenon::onnx)

tenon_fuzz_target(random_graph 50 random_graph.c graph_forms.c graph_layers.c graph_steps.c
    graph_story.c)
add_dependencies(fuzz_random_graph tenon-npu tenon-npu-strided)

# Clang takes many minutes to optimise the kernels with every check in them. The test NPU's loops
# would only slow the fuzzer down.
if(TENON_SANITIZE MATCHES fuzzer)
    target_compile_options(tenon-cpu-baseline PRIVATE -O0 -fno-sanitize=undefined,fuzzer-no-link)
    target_compile_options(npu_parts PRIVATE -fno-sanitize=fuzzer-no-link)
endif()
