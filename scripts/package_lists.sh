# shellcheck shell=bash disable=SC2034
# What each command needs, by Debian's names.

BUILD_PACKAGES=(
    cmake
    gcc
    libc6-dev
    libinih-dev
    libjansson-dev
    libnanopb-dev
    libopenblas-pthread-dev
    libpcre2-dev
    libutf8proc-dev
    libxxhash-dev
    make
    ninja-build
    pkg-config
    zlib1g-dev
)

RUN_PACKAGES=(
    "${BUILD_PACKAGES[@]}"
    dataset-fashion-mnist
)

TEST_PACKAGES=(
    "${RUN_PACKAGES[@]}"
    build-essential
    git
    groff-base
    iproute2
    libcmocka-dev
    libdlpack-dev
    python3-dev
    python3-venv
    qemu-user
    strace
    valgrind
)

# Only the tests with the label `slow` may need more than TEST_PACKAGES.
ALL_TEST_PACKAGES=(
    "${TEST_PACKAGES[@]}"
    cargo
    clang
    dpkg-dev
    file
    rustc
    rustfmt
)

# The toolchains of the optional plugins. Not every distribution has them.
TOOLCHAIN_PACKAGES=(
    clang-19
    clang-tools-19
    hipcc
    libamdhip64-dev
    libclblast-dev
    libopenmpi-dev
    lld-19
    ocl-icd-opencl-dev
    openmpi-bin
    pocl-opencl-icd
)

LINT_PACKAGES=(
    "${TEST_PACKAGES[@]}"
    clang
    clang-format
    clang-tidy
    shellcheck
)

BENCH_PACKAGES=(
    "${RUN_PACKAGES[@]}"
    build-essential
    python3-dev
    python3-venv
    time
    valgrind
)

FUZZ_PACKAGES=(
    "${BUILD_PACKAGES[@]}"
    build-essential
    clang
    libclang-rt-dev
    libcmocka-dev
)

ABI_PACKAGES=(
    "${BUILD_PACKAGES[@]}"
    abigail-tools
)

CROSS_PACKAGES=(
    "${BUILD_PACKAGES[@]}"
    gcc-aarch64-linux-gnu
    libc6-dev-arm64-cross
    qemu-user
)

# These are unpacked and not installed, so whatever they need in order to run is named too.
ARM64_PACKAGES=(
    libasan8 libc6 libgcc-s1 libstdc++6
    libcmocka-dev libcmocka0
    libdlpack-dev
    libinih-dev libinih1
    libjansson-dev libjansson4
    libnanopb-dev
    libopenblas-pthread-dev libopenblas0-pthread libgfortran5
    libxxhash-dev libxxhash0
    zlib1g zlib1g-dev
)
