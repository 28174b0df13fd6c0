# shellcheck shell=bash
# ./dev fuzz. Each target keeps what it has learnt, and any input that fails, under build/fuzz.

command_fuzz() {
    local seconds=${1:-60} seeds name
    [[ $# -le 1 && $seconds =~ ^[1-9][0-9]*$ ]] || die_usage "expected the seconds for each target"
    need_packages "${FUZZ_PACKAGES[@]}"
    configure fuzz
    build fuzz tests/fuzz/all plugins/cpu/all
    for seeds in tests/fuzz/seeds/*; do
        name=${seeds##*/}
        say "Fuzzing $name for $seconds s"
        mkdir -p "build/fuzz/corpus/$name"
        "build/fuzz/tests/fuzz_$name" -max_total_time="$seconds" -timeout=20 -verbosity=0 \
            -print_final_stats=1 -artifact_prefix=build/fuzz/ "build/fuzz/corpus/$name" "$seeds"
    done
}
