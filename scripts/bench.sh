# shellcheck shell=bash
# ./dev bench. The benchmarks themselves are the Python package bench/.

command_bench() {
    need_packages "${BENCH_PACKAGES[@]}"
    need_python
    local answer need
    answer=$("${python:?}" -m bench --needs "$@")
    if [[ $answer != needs:* ]]; then
        echo "$answer" # the help
        return
    fi
    for need in ${answer#needs:}; do
        "need_$need"
    done
    build_product tenon-cpu bench/all examples/all python/all
    TENON_TORCH_ENV=${torch_env:?} TENON_GPT2_DIR=${gpt2_dir:?} TENON_LLAMA_DIR=${llama_dir:?} \
        TENON_ONNX_DIR=${onnx_dir:?} "$python" -m bench "$@"
}

# The NPU is one of the tests' backends.
need_npu() {
    need_packages "${TEST_PACKAGES[@]}"
    build_product tenon-cpu tenon-npu
}

need_mpi() {
    type -P mpiexec >/dev/null || need_packages libopenmpi-dev openmpi-bin
    build_product tenon-cpu tenon-mpi
}
