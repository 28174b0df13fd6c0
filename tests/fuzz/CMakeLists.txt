# With the preset `fuzz` these are libFuzzer programs. Otherwise each is a test that runs its seeds
# and seeded mutations of them.
add_library(fuzz_harness OBJECT harness.c)
target_link_libraries(fuzz_harness PUBLIC tenon::io)
target_compile_definitions(fuzz_harness PRIVATE MOCK_PLUGIN="$<TARGET_FILE:loader_mock>")
if(TENON_SANITIZE MATCHES fuzzer)
    target_link_options(fuzz_harness INTERFACE -fsanitize=fuzzer)
else()
    target_sources(fuzz_harness PRIVATE replay.c)
endif()

function(tenon_fuzz_target name source)
    add_executable(fuzz_${name} ${source})
    target_link_libraries(fuzz_${name} PRIVATE fuzz_harness)
    add_dependencies(fuzz_${name} loader_mock)
    file(GLOB seeds CONFIGURE_DEPENDS seeds/${name}/*)
    add_test(NAME fuzz/${name} COMMAND fuzz_${name} ${seeds})
endfunction()

tenon_fuzz_target(api api.c)
tenon_fuzz_target(composition composition.c)
tenon_fuzz_target(config config.c)
tenon_fuzz_target(device_spec device_spec.c)
tenon_fuzz_target(dlpack dlpack.c)
tenon_fuzz_target(helper_replies helper_replies.c)
target_sources(fuzz_helper_replies PRIVATE ../../isolate/proxy/replies.c ../../isolate/wire/words.c)
target_include_directories(fuzz_helper_replies PRIVATE ../..)
tenon_fuzz_target(npy tensor_file.c)
tenon_fuzz_target(safetensors tensor_file.c)

# Clang takes many minutes to optimise the kernels with every check in them.
if(TENON_SANITIZE MATCHES fuzzer)
    target_compile_options(tenon-cpu-baseline PRIVATE -O0 -fno-sanitize=undefined,fuzzer-no-link)
endif()
