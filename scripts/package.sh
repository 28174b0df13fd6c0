# shellcheck shell=bash
# ./dev package. cmake/Packages.cmake says what goes into each package.

command_package() {
    (($# == 0)) || die_usage "package takes no argument, got '$1'"
    need_packages "${BUILD_PACKAGES[@]}"
    want_packages dpkg-dev file
    need_onnxruntime
    configure release -DTENON_BUILD_TESTS=OFF -DTENON_BUILD_EXAMPLES=OFF
    build release
    say "Packaging the plugins whose toolchains are installed"
    rm -rf build/packages
    cpack --config build/release/CPackConfig.cmake -B build/packages >&2
    rm -rf build/packages/_CPack_Packages
    printf '%s\n' "$PWD"/build/packages/*
}
