# shellcheck shell=bash
# ./dev package and ./dev wheel. cmake/Packages.cmake says what goes into each package.

command_package() {
    (($# == 0)) || die_usage "package takes no argument, got '$1'"
    need_packages "${BUILD_PACKAGES[@]}"
    want_packages dpkg-dev file
    need_onnxruntime
    configure release -DTENON_BUILD_TESTS=OFF -DTENON_BUILD_EXAMPLES=OFF
    build release
    say "Packaging the plugins whose toolchains are installed"
    rm -f build/packages/*.deb build/packages/*.tar.gz
    cpack --config build/release/CPackConfig.cmake -B build/packages >&2
    rm -rf build/packages/_CPack_Packages
    printf '%s\n' "$PWD"/build/packages/*
}

# pip fetches what the build requires, so a bare environment will do.
command_wheel() {
    need_packages "${BUILD_PACKAGES[@]}" python3-dev python3-venv
    local tools=build/wheel-tools
    [[ -x $tools/bin/pip ]] || python3 -m venv $tools
    say "Building the wheel in build/wheel"
    CMAKE_BUILD_PARALLEL_LEVEL=${jobs:?} $tools/bin/pip wheel --no-deps --wheel-dir build/packages \
        --config-settings build-dir=build/wheel "$@" . >&2
    printf '%s\n' "$PWD"/build/packages/tenon-*.whl
}
