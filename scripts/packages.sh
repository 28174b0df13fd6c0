# shellcheck shell=bash
# Finds and installs system packages, by their Debian names.

has_program() {
    command -v "$1" >/dev/null
}

has_library() {
    has_program pkg-config && pkg-config --exists "$1"
}

has_header() {
    has_program cc && cc -E -include "$1" -x c /dev/null >/dev/null 2>&1
}

has_apt() {
    has_program apt-get && has_program dpkg-query
}

is_installed() {
    has_apt && [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null) == installed* ]]
}

# Whether the machine has what a package provides, from that package or from anywhere else.
is_provided() {
    case $1 in
    build-essential) has_program cc && has_program c++ && has_program make ;;
    gcc) has_program cc ;;
    libc6-dev) has_header stdio.h ;;
    dpkg-dev) has_program dpkg-shlibdeps ;;
    groff-base) has_program groff ;;
    ca-certificates) ! has_apt || is_installed "$1" ;;
    ninja-build) has_program ninja ;;
    libinih-dev) has_library inih ;;
    libjansson-dev) has_library jansson ;;
    libxxhash-dev) has_library 'libxxhash >= 0.8' ;;
    zlib1g-dev) has_library zlib ;;
    libcmocka-dev) has_library cmocka ;;
    # Debian's serial OpenBLAS answers to the same name, and is not safe to call from two threads.
    # Other systems may have no archive to offer, and the CPU plugin builds without one.
    libopenblas-pthread-dev) is_installed "$1" || ! has_apt ;;
    # The tests build with Debian's Rust, which is the oldest that they support, beside any other.
    cargo | rustc) is_installed "$1" || { ! has_apt && has_program "$1"; } ;;
    dataset-fashion-mnist) [[ -d /usr/share/datasets/fashion-mnist ]] ;;
    abigail-tools) has_program abidiff ;;
    gcc-aarch64-linux-gnu) has_program aarch64-linux-gnu-gcc ;;
    time) type -P time >/dev/null ;;
    qemu-user) has_program qemu-x86_64 ;;
    python3-venv) "${TENON_BASE_PYTHON:-python3}" -c 'import ensurepip, venv' 2>/dev/null ;;
    libpthreadpool-dev) has_header pthreadpool.h ;;
    libpcre2-dev) has_library libpcre2-8 ;;
    libutf8proc-dev) has_library libutf8proc ;;
    libnanopb-dev) has_header pb_decode.h || has_header nanopb/pb_decode.h ;;
    libdlpack-dev) has_header dlpack/dlpack.h ;;
    lib*) is_installed "$1" ;;
    *) has_program "$1" || is_installed "$1" ;;
    esac
}

missing_packages() {
    local package
    local -A seen=()
    for package; do
        [[ -n ${seen[$package]:-} ]] || is_provided "$package" || echo "$package"
        seen[$package]=yes
    done
}

need_packages() {
    local missing as_root=()
    mapfile -t missing < <(missing_packages "$@")
    ((${#missing[@]} > 0)) || return 0

    has_apt || die "install what Debian calls these packages, and try again: ${missing[*]}"
    if ((EUID != 0)); then
        has_program sudo || die "run this as root, and try again:" \
            "apt-get update && apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    say "Installing ${missing[*]}"
    "${as_root[@]}" apt-get update -qq >&2 || say "Some package lists are stale; trying with them"
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 ||
        die "could not install: ${missing[*]}"
}

# For packages without which only a part of the project is left out.
want_packages() {
    (need_packages "$@") || say "Going on without them"
}

# want_conda_package FOLDER NAME VERSION BUILD [FLAG...] does the same with one of conda-forge's, if
# micromamba is here. conda writes a package's record once its files are in place.
want_conda_package() {
    local folder=$1 name=$2 version=$3 build=$4 verb=create
    if compgen -G "$folder/conda-meta/$name-$version-$build.json" >/dev/null ||
        ! has_program micromamba; then
        return
    fi
    [[ ! -d $folder/conda-meta ]] || verb=install
    say "Installing $name $version into $folder"
    micromamba $verb --yes --quiet "${@:5}" --prefix "$folder" --channel conda-forge \
        "$name=$version=$build" >&2 || say "Going on without it"
}
