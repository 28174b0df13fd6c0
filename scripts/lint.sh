# shellcheck shell=bash
# The linters. All of them run, so that one run shows every finding.

# The steps that the analyzer may take in one function when the whole tree is checked. It visits new
# blocks first, so most of the 225,000 that it takes otherwise go to more paths through the same ones.
WHOLE_TREE_STEPS=25000

# Sets `selected` to the project's files under PATH..., or to all of them.
select_sources() {
    local path paths=()
    tidy_flags=()
    (($# > 0)) || tidy_flags=(--steps "$WHOLE_TREE_STEPS")
    for path; do
        [[ $path == /* ]] || path=${caller_dir:?}/$path
        [[ -e $path ]] || die_usage "expected a file or a folder, got '$path'"
        paths+=("$(realpath --relative-to=. -- "$path")")
    done
    mapfile -d '' selected < <(list_files "${paths[@]:-.}")
}

list_files() {
    if [[ -e .git ]] && has_program git; then
        git ls-files -z --cached --others --exclude-standard -- "$@"
    else
        find "$@" -path ./build -prune -o -type f -print0
    fi
}

# check PATTERN COMMAND...: runs the command on the selected files that match, if there are any.
check() {
    local file files=()
    for file in "${selected[@]}"; do
        if [[ $file =~ $1 && -f $file ]]; then
            files+=("$file")
        fi
    done
    ((${#files[@]} == 0)) || "${@:2}" "${files[@]}"
}

# Releases of the LLVM tools disagree, so take the one that the sources follow where it is there.
llvm_tool() {
    command -v "$1-14" || command -v "$1"
}

lint_format() {
    check '\.(c|h|cpp|hpp|cu|cuh)$' "$(llvm_tool clang-format)" --dry-run --Werror
}

lint_shell() {
    check '(^|/)(dev|\.ci/run)$|\.sh$' shellcheck --external-sources
}

lint_ruff() {
    local status=0
    check '\.pyi?$' "${python:?}" -m ruff check --quiet || status=1
    check '\.pyi?$' "$python" -m ruff format --diff --quiet || status=1
    return $status
}

lint_mypy() {
    check '^(\./)?(bench|examples|python|scripts)/.*\.py$' "$python" -m mypy --no-error-summary
}

lint_tidy() {
    [[ ${TENON_WERROR:-} != ON ]] || tidy_flags+=(--all)
    # A header is checked with the sources that include it.
    check '\.c$|(new_plugin|tests/cpp)/.*\.cpp$' "$python" scripts/tidy.py \
        --clang-tidy "$(llvm_tool clang-tidy)" --jobs "${jobs:?}" "${tidy_flags[@]}" build/lint
}

lint_sources() {
    local linter failed=()
    for linter in format shell ruff mypy tidy; do
        say "Linting: $linter"
        "lint_$linter" || failed+=("$linter")
    done
    ((${#failed[@]} == 0)) || die "lint failed: ${failed[*]}"
    say "Lint is clean"
}
