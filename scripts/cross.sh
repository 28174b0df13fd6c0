# shellcheck shell=bash
# ./dev cross: build for 64-bit Arm, and run the tests under qemu.

# Unpacks Debian's arm64 packages into a folder. Installing them would give the system a second
# architecture, and could replace its own libraries with other versions. So apt gets lists of its own.
need_arm64_libraries() {
    local root=$PWD/build/arm64 package link
    [[ -f $root/packages && $(<"$root/packages") == "${ARM64_PACKAGES[*]}" ]] && return
    has_apt || die "cross takes the arm64 libraries from Debian's packages, so it needs apt"
    say "Unpacking into build/arm64: ${ARM64_PACKAGES[*]}"
    rm -rf -- "$root"
    mkdir -p -- "$root/apt/lists/partial"
    touch -- "$root/apt/status"
    local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o Dir::State="$root/apt" -o Dir::State::status="$root/apt/status" -o Dir::Cache="$root/apt"
        -o APT::Sandbox::User="$(id -un)")
    "${apt[@]}" update >&2 || say "Some package lists are missing; trying without them"
    (cd -- "$root/apt" && "${apt[@]}" download "${ARM64_PACKAGES[@]}" >&2) ||
        die "could not download for arm64: ${ARM64_PACKAGES[*]}"
    for package in "$root"/apt/*.deb; do
        dpkg-deb --extract "$package" "$root"
    done
    rm -rf -- "$root/apt"
    # A link to an absolute path would lead out of the folder.
    while IFS= read -r -d '' link; do
        ln -sfr -- "$root$(readlink -- "$link")" "$link"
    done < <(find "$root" -lname '/*' -print0)
    # Installing would have chosen this among the alternatives.
    ln -s openblas-pthread/libopenblas.so.0 "$root/usr/lib/aarch64-linux-gnu"
    echo "${ARM64_PACKAGES[*]}" >"$root/packages"
}

# The folders under tests/ whose C programs run.
CROSS_TESTS=(core core/config core/dlpack core/loader graph io layers plugins/cpu)

# The tests in those folders that do not run, and why.
CROSS_LEFT_OUT=(
    "core/ops/bounded_copies: its large operands are slow under qemu, and its code is the same on Arm"
    "core/runtime/fork: qemu is slow to fork, and the code is the same on Arm"
    "core/tensor/released_in_valgrind: Valgrind runs only the host's programs"
    "plugins/cpu/affinity: it counts the threads of the process, and qemu adds one"
    "plugins/cpu/blas/callers: the same, and qemu ignores limits on the address space"
    "plugins/cpu/blas/far_apart: qemu keeps a record for each page of its terabyte mappings"
    "plugins/cpu/huge: 2^31 elements take minutes"
    "plugins/cpu/resident_memory: qemu's own memory counts as the program's"
)

# check_on MODEL ISA [FLAG...]: `tenon check` passes on that CPU, and has chosen that instruction set.
check_on() {
    local model=$1 isa=$2 report status=0
    shift 2
    say "On $model: tenon check $*"
    report=$(qemu-aarch64 -L build/arm64 -cpu "$model" \
        build/aarch64/bin/tenon --device cpu check --timeout 120 "$@") || status=$?
    echo "$report"
    ((status == 0)) && [[ $report == *"($isa, "* ]]
}

run_cross_tests() {
    local names=("${CROSS_LEFT_OUT[@]%%:*}") status=0
    local IFS='|'
    ctest --preset aarch64 --parallel "${jobs:?}" \
        --tests-regex "^(${CROSS_TESTS[*]})/" --exclude-regex "^(${names[*]})\$" || status=1
    printf 'Left out: %s\n' "${CROSS_LEFT_OUT[@]}" \
        "the tests in Python: they would need an interpreter and NumPy for Arm" \
        "the tests of isolation: under qemu a program cannot start another one for Arm"
    grep '^Left out: ' build/aarch64/Testing/Temporary/LastTest.log | sort -u
    return $status
}

command_cross() {
    (($# == 0)) || die_usage "cross takes no arguments"
    need_packages "${CROSS_PACKAGES[@]}"
    need_arm64_libraries
    configure aarch64
    local folders=("${CROSS_TESTS[@]/#/tests/}") failed=()
    build aarch64 cli/all isolate/all plugins/cpu/all "${folders[@]/%//all}"
    run_cross_tests || failed+=("the tests")
    check_on neoverse-n1 neon-dot --quick || failed+=("the check")
    check_on neoverse-n1 neon-dot --quick --precision relaxed --filter linear,matmul ||
        failed+=("the relaxed check")
    check_on neoverse-n1 neon-dot --filter matmul_int8,conv2d_int8 ||
        failed+=("the full check of the integer products")
    # This one has no dot product, and would end at an instruction that it lacks.
    check_on cortex-a53 baseline --quick --precision relaxed \
        --filter linear,matmul,matmul_int8,conv2d_int8 || failed+=("the check on cortex-a53")
    ((${#failed[@]} == 0)) || die "on aarch64 these failed: ${failed[*]}"
}
