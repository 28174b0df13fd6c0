# shellcheck shell=bash
# ./dev races: the tests that are marked THREADS, under ThreadSanitizer.

command_races() {
    need_packages "${TEST_PACKAGES[@]}"
    configure races
    build races thread_tests
    ctest --preset races --parallel "${jobs:?}" "$@"
}
