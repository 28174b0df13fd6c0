# shellcheck shell=bash
# ./dev abi. The files in abi/ record the functions and types that programs are built against.

record_abi() {
    abidw --suppressions abi/private.ini --drop-undefined-syms --no-architecture \
        --no-corpus-path --no-comp-dir-path --no-show-locs --no-elf-needed --no-parameter-names \
        --short-locs --type-id-style hash --exported-interfaces-only --out-file "$2" "$1"
}

command_abi() {
    [[ $* == "" || $* == --update ]] || die_usage "expected --update or nothing, got '$*'"
    need_packages "${ABI_PACKAGES[@]}"
    configure abi
    build abi tenon tenon_io tenon_onnx
    local name changed=()
    for name in libtenon libtenon-io libtenon-onnx; do
        record_abi "build/abi/lib/$name.so" "build/abi/$name.abi"
        if (($# > 0)); then
            cp "build/abi/$name.abi" abi/
        elif ! abidiff --no-added-syms --leaf-changes-only "abi/$name.abi" "build/abi/$name.abi"; then
            changed+=("$name")
        fi
    done
    ((${#changed[@]} == 0)) || die "the ABI of ${changed[*]} has changed. If programs built" \
        "earlier still work, as when a struct with a size grows at its end: ./dev abi --update"
    say "The ABI is as abi/ records it"
}
