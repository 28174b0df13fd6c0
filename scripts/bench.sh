# shellcheck shell=bash
# ./dev bench. The benchmarks themselves are the Python package bench/.

command_bench() {
    need_packages "${BENCH_PACKAGES[@]}"
    need_python
    local answer
    answer=$("${python:?}" -m bench --needs-torch "$@")
    case $answer in
    yes) need_torch ;;
    no) ;;
    *)
        echo "$answer" # the help
        return
        ;;
    esac
    build_product bench/all examples/all
    TENON_TORCH_ENV=${torch_env:?} "$python" -m bench "$@"
}
