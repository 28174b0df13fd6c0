# shellcheck shell=bash
# ./dev coverage: the share of the libraries' lines that the tests run.

COVERED_FOLDERS=(core graph layers collective io onnx)
COVERAGE_FLOOR=90

command_coverage() {
    need_packages "${ALL_TEST_PACKAGES[@]}" gcovr libopenmpi-dev openmpi-bin
    need_python
    configure_everything coverage
    build coverage
    find build/coverage -name '*.gcda' -delete
    local folder failed=() gcovr=(gcovr --root . --add-tracefile build/coverage/lines.json)
    ctest --preset coverage --parallel "${jobs:?}" "$@" || failed+=("the tests")
    gcovr --root . --json build/coverage/lines.json "${COVERED_FOLDERS[@]/#/--filter=}" build/coverage
    mkdir -p build/coverage/html
    "${gcovr[@]}" --html-details build/coverage/html/index.html --txt build/coverage/lines.txt
    for folder in "${COVERED_FOLDERS[@]}"; do
        printf '%-8s' "$folder/"
        # gcovr deletes its output before it writes it, so that must never be a device.
        "${gcovr[@]}" --filter "$folder/" --txt "build/coverage/$folder.txt" --print-summary \
            --fail-under-line $COVERAGE_FLOOR | grep '^lines' || failed+=("$folder/")
    done
    say "Each line is in build/coverage/html/index.html, and each file in build/coverage/lines.txt"
    ((${#failed[@]} == 0)) || die "failing, or under $COVERAGE_FLOOR%: ${failed[*]}"
}
