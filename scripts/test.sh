# shellcheck shell=bash
# ./dev test. It installs no toolchain of an optional plugin, and uses those that are here.

# Builds a preset and runs its tests: test_preset PRESET [CTEST_FLAG...]
# A failing test adds the preset to the caller's `failed`.
test_preset() {
    local preset=$1
    shift
    need_venv
    mkdir -p "build/$preset"
    configure_everything "$preset" 2>&1 | tee "build/$preset/configure.log" >&2
    # The build needs none of the Python tools, so they are installed beside it.
    need_python &
    local pip=$! status=0
    build "$preset" || status=$?
    wait $pip || die "could not install the Python tools of the tests"
    ((status == 0)) || die "could not build build/$preset"
    say "Testing build/$preset"
    ctest --preset "$preset" --parallel "${jobs:?}" "$@" || failed+=("$preset")
}

# Whether ctest's flags choose the tests. A slow test runs if it is chosen.
chooses_tests() {
    local flag
    for flag; do
        case $flag in
        -R* | --tests-regex* | -L* | --label-* | -I | --tests-information | --rerun-failed) return ;;
        esac
    done
    return 1
}

list_unbuilt_parts() {
    local parts
    parts=$(sed -n 's/^-- Leaving out /  - /p' build/release/configure.log)
    [[ -n $parts ]] || return 0
    say "Left out, with their tests, since they cannot be built here:"
    printf '%s\n' "$parts" \
        "  ./dev setup installs the toolchains of HIP, OpenCL and MPI. Where micromamba is installed, it" \
        "  adds oneDNN and ONNX Runtime's headers. The CUDA Toolkit comes from NVIDIA." >&2
}

list_slow_tests() {
    say "Left out, since they are slow or need Rust or Clang:"
    ctest --preset release --show-only --label-regex '^slow$' | sed -n 's/^ *Test *#[0-9]*: /  - /p' >&2
    echo "  ./dev test -L slow runs these, and ./dev test -R NAME runs one." >&2
}

list_other_builds() {
    say "Left out, since each needs a build of its own:"
    printf '  - %s\n' \
        "the tests under AddressSanitizer and UBSan: ./dev test --all, which runs the slow tests too" \
        "the tests under ThreadSanitizer: ./dev races" \
        "the tests on aarch64: ./dev cross" >&2
}

command_test() {
    local flag flags=() all=no failed=()
    for flag; do
        if [[ $flag == --all ]]; then all=yes; else flags+=("$flag"); fi
    done
    if [[ $all == yes ]] || chooses_tests "$@"; then
        need_packages "${ALL_TEST_PACKAGES[@]}"
        test_preset release "${flags[@]}"
        [[ $all == no ]] || test_preset sanitize "${flags[@]}"
    else
        need_packages "${TEST_PACKAGES[@]}"
        test_preset release --label-exclude '^slow$' "${flags[@]}"
        list_slow_tests
    fi
    list_unbuilt_parts
    [[ $all == yes ]] || list_other_builds
    ((${#failed[@]} == 0)) || die "tests failed in: ${failed[*]}"
}
