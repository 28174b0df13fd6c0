# shellcheck shell=bash
# ./dev fuzz. Each target keeps what it has learnt, and any input that fails, under build/fuzz.

fuzz_target() {
    local name=$1 seconds=$2 corpus=build/fuzz/corpus/$1 words=tests/fuzz/words/$1.dict
    local options=(-max_total_time="$seconds" -timeout=20 -verbosity=0 -print_final_stats=1
        -entropic_scale_per_exec_time=1 -artifact_prefix="build/fuzz/$name-")
    [[ ! -f $words ]] || options+=(-dict="$words")
    if [[ $name == onnx_model && ! -d $corpus ]]; then
        need_python
        "${python:?}" tests/fuzz/onnx_corpus.py "$corpus"
    fi
    mkdir -p "$corpus"
    say "Fuzzing $name for $seconds s"
    "build/fuzz/tests/fuzz_$name" "${options[@]}" "$corpus" "tests/fuzz/seeds/$name"
}

command_fuzz() {
    local seconds=60 all=(tests/fuzz/seeds/*) name
    all=("${all[@]##*/}")
    if [[ ${1:-} =~ ^[1-9][0-9]*$ ]]; then
        seconds=$1
        shift
    fi
    for name in "$@"; do
        [[ " ${all[*]} " == *" $name "* && $name != *" "* ]] ||
            die_usage "expected the seconds for each target, and then some of: ${all[*]}"
    done
    [[ $# -gt 0 ]] || set -- "${all[@]}"
    need_packages "${FUZZ_PACKAGES[@]}"
    configure fuzz
    build fuzz "${@/#/fuzz_}" plugins/cpu/all
    for name in "$@"; do
        fuzz_target "$name" "$seconds"
    done
}
