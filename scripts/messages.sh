# shellcheck shell=bash
# How ./dev talks. All of it goes to stderr, which leaves stdout to the programs that it runs.

say() {
    printf '==> %s\n' "$*" >&2
}

die() {
    printf 'dev: %s\n' "$*" >&2
    exit 1
}

die_usage() {
    printf 'dev: %s\n\n' "$*" >&2
    usage >&2
    exit 2
}
