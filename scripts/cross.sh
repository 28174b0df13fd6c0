# shellcheck shell=bash
# ./dev cross: the libraries and the CPU plugin compile for 64-bit Arm.

command_cross() {
    (($# == 0)) || die_usage "cross takes no arguments"
    need_packages "${CROSS_PACKAGES[@]}"
    configure abi
    python3 scripts/cross.py --jobs "${jobs:?}" aarch64-linux-gnu-gcc build/abi
}
